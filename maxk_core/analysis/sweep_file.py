"""A sweep's CSV file (format 1), which grows by whole rows and can be resumed."""

import csv
import hashlib
import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from maxk_core.analysis.sweeps import COLUMNS, KEY, Row, grid
from maxk_core.atomic import write_whole
from maxk_core.errors import MaxKError
from maxk_core.model.variant import Variant
from maxk_core.model.weights import Model

# The hash comes last, so that a row which ends with it is known to be whole.
HEADER = (*COLUMNS, "samples", "model", "weights")


class SweepFile:
    def __init__(self, path: Path, model: Model, samples: int) -> None:
        self.path, self.done = path, set[tuple[object, ...]]()
        name = " ".join(model.name.split())
        if name.startswith(tuple("=+-@")):
            name = f"'{name}"  # or a spreadsheet would read it as a formula
        self._constant = {
            "samples": str(samples),
            "model": name,
            "weights": f"w{model.fingerprint[:16]}",
        }

    def _refuse(self, reason: str) -> MaxKError:
        return MaxKError(
            f"Cannot resume {self.path}: {reason}. It is unchanged. Name another file, or pass "
            "--force to replace it."
        )

    def _cell(self, number: int, fields: list[str]) -> tuple[object, ...]:
        row = dict(zip(HEADER, fields, strict=False))
        if len(fields) != len(HEADER):
            raise self._refuse(f"line {number} has {len(fields)} fields, not {len(HEADER)}")
        if row["weights"].strip() != self._constant["weights"]:
            raise self._refuse(f"line {number} is for a model with other weights")
        try:
            samples = int(row["samples"])
            if not all(0 <= float(row[name]) <= 1 for name in COLUMNS[len(KEY) :]):
                raise ValueError("a result is not between 0 and 1")
            cell = grid(
                Variant(),
                [float(row["sigma"])],
                [int(row["seed"])],
                [int(row["bins"])],
                [row["method"]],
            )[0]
        except ValueError as error:
            raise self._refuse(f"line {number} is damaged ({error})") from error
        if str(samples) != self._constant["samples"]:
            raise self._refuse(f"line {number} was made with {samples:,} samples")
        return cell.key

    def resume(self) -> None:
        """Note the rows that are there, and drop one that a crash cut short."""
        data = self.path.read_bytes()
        whole, _, tail = data.rpartition(b"\n")
        complete = not whole or tail.rstrip(b'"\r ').endswith(self._constant["weights"].encode())
        kept = (data if complete else whole) + b"\n"
        try:
            rows = list(csv.reader(io.StringIO(kept.decode("utf-8-sig"), newline="")))
        except (UnicodeDecodeError, csv.Error) as error:
            raise self._refuse("it is not CSV text in UTF-8") from error
        if tuple(rows[0]) != HEADER:
            raise self._refuse(f"its first line is not a sweep's header ({','.join(HEADER)})")
        self.done = {self._cell(i, row) for i, row in enumerate(rows[1:], 2) if any(row)}
        if kept != data:
            write_whole(self.path, kept, overwrite=True)

    def append(self, row: Row) -> None:
        with self.path.open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, HEADER, lineterminator="\n").writerow({**row, **self._constant})


@contextmanager
def open_sweep(path: Path, model: Model, samples: int, *, restart: bool) -> Iterator[SweepFile]:
    key = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    try:
        with FileLock(Path(tempfile.gettempdir()) / f"maxk-sweep-{key}.lock", timeout=0):
            file = SweepFile(path, model, samples)
            if restart or not path.is_file() or path.stat().st_size == 0:
                write_whole(path, f"{','.join(HEADER)}\n".encode(), overwrite=True)
            else:
                file.resume()
            yield file
    except Timeout as error:
        raise MaxKError(
            f"Another sweep is writing {path}. Wait for it, or name another file."
        ) from error
