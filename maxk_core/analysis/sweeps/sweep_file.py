"""A sweep's CSV file (format 1), which grows by whole rows and can be resumed."""

import csv
import hashlib
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from maxk_core.analysis.sweeps.grid import KEY, Cell, Row
from maxk_core.analysis.sweeps.sweep_rows import HEADER, WHOLE_ROW, read_rows, text_of
from maxk_core.atomic import write_whole
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import METHODS
from maxk_core.model import phrases
from maxk_core.model.variant import Variant
from maxk_core.model.weights import MATRICES, Model


class SweepFile:
    def __init__(self, path: Path, model: Model, cells: Sequence[Cell], samples: int) -> None:
        self.path, self.done = path, set[tuple[object, ...]]()
        variant = cells[0].variant
        changes = phrases.changes_in_every_draw(variant)
        name = "; ".join([" ".join(model.name.split()), *changes])
        if name.startswith(tuple("=+-@")):
            name = f"'{name}"  # or a spreadsheet would read it as a formula
        self._constant = {"samples": str(samples), "model": name}
        self._weights = _hash(model, variant)
        self._sources = {cell.method.name: cell.method.source for cell in cells}

    def _check(self, number: int, row: dict[str, Any]) -> None:
        weights, _, source = row["weights"].partition("-")
        if weights != self._weights:
            raise MaxKError(f"line {number} is for a model with other weights, noise or edits")
        if source != self._sources.get(row["method"], source):
            raise MaxKError(f"line {number} is from another estimator named {row['method']}")
        if not source and row["method"] not in METHODS:
            raise MaxKError(f"line {number} is damaged (there is no method {row['method']!r})")
        if str(row["samples"]) != self._constant["samples"]:
            raise MaxKError(f"line {number} was made with {row['samples']:,} samples")

    def resume(self) -> None:
        """Note the rows that are there, and write them back plainly, without a torn last one."""
        try:
            rows = read_rows(text_of(self.path), exact=True, is_whole=self._is_whole)
            for number, row in rows.items():
                self._check(number, row)
        except MaxKError as error:
            raise MaxKError(
                f"Cannot resume {self.path}: {error}. It is unchanged. Name another file, or pass "
                "--force to replace it."
            ) from error
        self.done = {tuple(row[name] for name in KEY) for row in rows.values()}
        self.write(rows.values())

    def _is_whole(self, line: str) -> bool:
        """A row of a plugin's can also be torn between its two hashes."""
        own = any(source and name in line for name, source in self._sources.items())
        return bool((match := WHOLE_ROW.search(line)) and (match[1] or not own))

    def write(self, rows: Iterable[dict[str, Any]]) -> None:
        text = io.StringIO()
        csv.DictWriter(text, HEADER, lineterminator="\n").writerows([{h: h for h in HEADER}, *rows])
        write_whole(self.path, text.getvalue().encode(), overwrite=True)

    def append(self, row: Row) -> None:
        weights = "-".join(filter(None, [self._weights, self._sources[row["method"]]]))
        with self.path.open("a", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, HEADER, lineterminator="\n")
            writer.writerow({**row, **self._constant, "weights": weights})


def _hash(model: Model, variant: Variant) -> str:
    """Of what every row has in common: the model, and its variant but for σ and the seed."""
    digest = Variant(variant.scale).of(model).fingerprint
    if variant.edit or variant.noise_on != MATRICES:
        more = ",".join([digest, *variant.noise_on, *map(str, variant.edit)])
        digest = hashlib.sha256(more.encode()).hexdigest()
    return f"w{digest[:16]}"


@contextmanager
def open_sweep(
    path: Path, model: Model, cells: Sequence[Cell], samples: int, *, restart: bool
) -> Iterator[SweepFile]:
    key = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    try:
        with FileLock(Path(tempfile.gettempdir()) / f"maxk-sweep-{key}.lock", timeout=0):
            file = SweepFile(path, model, cells, samples)
            if restart or not path.is_file() or path.stat().st_size == 0:
                file.write([])
            else:
                file.resume()
            yield file
    except Timeout as error:
        raise MaxKError(
            f"Another sweep is writing {path}. Wait for it, or name another file."
        ) from error
