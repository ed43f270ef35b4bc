"""A sweep's CSV file (format 2), which grows by whole rows and can be resumed."""

import csv
import hashlib
import io
import math
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from maxk_core.analysis.spreadsheet import as_text
from maxk_core.analysis.sweeps import sweep_rows
from maxk_core.analysis.sweeps.grid import LATER_COLUMNS, Case, Row
from maxk_core.analysis.sweeps.sheet import HEADER, Line, Sheet, read_sheet
from maxk_core.analysis.sweeps.sweep_rows import Ending
from maxk_core.atomic import check_writable, real_path, write_whole, writing
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import METHODS
from maxk_core.model import phrases
from maxk_core.model.inputs import KINDS, Repeats
from maxk_core.model.variant import Variant
from maxk_core.model.weights import MATRICES, Model

_FORMAT_1 = tuple(column for column in HEADER if column not in LATER_COLUMNS)
_SPREADSHEET_PRECISION = 2e-14  # the most, relatively, that keeping 15 digits changes a number
_LONG_DECIMAL = 8  # a σ with this many digits may be a longer one, cut to fit its column
_ANOTHER_FILE = "or name another file (--force would discard this one's rows)"


class SweepFile:
    def __init__(self, path: Path, model: Model, cases: Sequence[Case], samples: int) -> None:
        self.path = path
        self.done: set[tuple[float, int, int, str]] = set()  # the keys of the cases that have rows
        self.dropped_line: int | None = None  # the number of a torn last line that was removed
        self._columns = list(HEADER)
        self._samples = samples
        self._model = model
        self._variant = cases[0].variant
        self._model_name = _model_name(model, self._variant)
        self._model_hash = _model_hash(model, self._variant)
        self._sources = {case.method.name: case.method.source for case in cases}
        # Each σ of the grid, and the σ that its rows have in the file.
        self._sigma_in_file = {case.variant.sigma: case.variant.sigma for case in cases}

    def start(self) -> None:
        write_whole(self.path, _as_csv([self._columns]), overwrite=True)

    def resume(self) -> None:
        """Note the rows that are there, and write them back plainly, without a torn last one."""
        try:
            sheet = read_sheet(sweep_rows.text_of(self.path), _FORMAT_1)
            lines = self._whole_lines(sheet)
            rows = [self._checked_row(sheet.columns, line) for line in lines]
        except MaxKError as error:
            raise MaxKError(
                f"Cannot resume {self.path}: {error}. The file is unchanged."
            ) from error

        self._sigma_in_file |= _rounded_sigmas(self._sigma_in_file, {row["sigma"] for row in rows})
        sigma_in_grid = {saved: sigma for sigma, saved in self._sigma_in_file.items()}
        for row in rows:
            sigma = sigma_in_grid.get(row["sigma"], row["sigma"])
            self.done.add((sigma, row["seed"], row["bins"], row["method"]))

        self._columns = _without_trailing_separators(sheet.columns, lines)
        records = [self._record(row, line.fields) for row, line in zip(rows, lines, strict=True)]
        self._add_later_columns(records)
        write_whole(self.path, _as_csv([self._columns, *records]), overwrite=True)

    def _add_later_columns(self, records: list[list[Any]]) -> None:
        """Bring a file of format 1 up to date. Its old rows leave the new columns empty."""
        for column in LATER_COLUMNS:
            if column not in self._columns:
                place = self._columns.index("samples")
                self._columns.insert(place, column)
                for record in records:
                    record.insert(place, "")

    def append(self, row: Row) -> None:
        source = self._sources[row["method"]]
        values = {
            **row,
            "sigma": self._sigma_in_file[row["sigma"]],
            "samples": self._samples,
            "model": self._model_name,
            "weights": f"{self._model_hash}-{source}" if source else self._model_hash,
        }
        remedy = "Put that right, then run the command again to resume."
        with writing(self.path, remedy), self.path.open("ab") as file:
            file.write(_as_csv([self._record(values, old_fields=[])]))

    def _record(self, values: dict[str, Any], old_fields: list[str]) -> list[Any]:
        """A row in the file's order of columns. The user's columns keep their `old_fields`."""
        pairs = zip_longest(self._columns, old_fields[: len(self._columns)], fillvalue="")
        return [values[column] if column in HEADER else field for column, field in pairs]

    def _whole_lines(self, sheet: Sheet) -> list[Line]:
        """A last line that may be torn is dropped, unless the user has written on it."""
        line = sheet.open_line
        if line is None:
            return sheet.lines
        fields = dict(zip(sheet.columns, line.fields, strict=False))
        is_whole = sweep_rows.ending_of(sheet, line) is Ending.WHOLE
        if is_whole and not _lacks_method_mark(fields):
            return [*sheet.lines, line]
        if any(field.strip() for column, field in fields.items() if column not in HEADER):
            raise sweep_rows.maybe_cut_short(line)
        self.dropped_line = line.number
        return sheet.lines

    def _checked_row(self, columns: list[str], line: Line) -> dict[str, Any]:
        """The line's values, if this sweep could have written them."""
        row = sweep_rows.read_row(columns, line)
        method = row["method"]
        if not sweep_rows.WHOLE_HASH.fullmatch(row["weights"]):
            raise sweep_rows.damaged(line, "weights", row["weights"], "it must be a whole hash")
        model_hash, _, source = row["weights"].partition("-")
        if model_hash != self._model_hash:
            raise MaxKError(f"line {line.number} {self._mismatch(model_hash)}, {_ANOTHER_FILE}")
        if source != self._sources.get(method, source):
            raise MaxKError(
                f"line {line.number} is from another estimator named {method}. Rename the new "
                f"estimator, {_ANOTHER_FILE}"
            )
        if not source and method not in METHODS:
            raise sweep_rows.damaged(line, "method", method, "there is no such method")
        if row["samples"] != self._samples:
            raise MaxKError(
                f"line {line.number} was made with {row['samples']:,} samples. Pass --samples "
                f"{row['samples']}, {_ANOTHER_FILE}"
            )
        return row

    def _mismatch(self, model_hash: str) -> str:
        """What a row with another hash is about, and how to go on with it."""
        for kind in KINDS.values():
            if model_hash == _model_hash(self._model, replace(self._variant, inputs=kind.name)):
                return f"is about {kind.about}. Pass --inputs {kind.name}"
        return (
            "is for a model with other weights, noise or edits. Give the model and flags that "
            "made it"
        )


def _lacks_method_mark(fields: dict[str, str]) -> bool:
    """The row of a plugin or a changed method can be torn just after the model's hash."""
    method = METHODS.get(fields["method"].strip())
    needs_mark = method is None or bool(method.source)
    return needs_mark and "-" not in fields["weights"]


def _rounded_sigmas(in_grid: Collection[float], in_file: set[float]) -> dict[float, float]:
    """For each σ of the grid that the file holds only to fewer or more digits, the file's σ."""
    unclaimed = sorted(in_file.difference(in_grid))
    rounded = {}
    for sigma in in_grid:
        if sigma in in_file:
            continue
        place = bisect(unclaimed, sigma)
        neighbours = unclaimed[max(place - 1, 0) : place + 1]
        matches = [saved for saved in neighbours if _is_saved_form(saved, sigma)]
        if matches:
            rounded[sigma] = matches[0]
            unclaimed.remove(matches[0])
    return rounded


def _is_saved_form(saved: float, sigma: float) -> bool:
    """Whether a spreadsheet could have turned `sigma` into `saved`."""
    if math.isclose(saved, sigma, rel_tol=_SPREADSHEET_PRECISION):
        return True
    _, digits, exponent = Decimal(repr(saved)).as_tuple()
    last_place = 10.0 ** int(exponent)
    return len(digits) >= _LONG_DECIMAL and abs(saved - sigma) < last_place


def _without_trailing_separators(columns: list[str], lines: list[Line]) -> list[str]:
    """A separator at the end of each line makes a last column with no name and no values."""
    width = 0
    for fields in (columns, *(line.fields for line in lines)):
        filled = [place for place, field in enumerate(fields, start=1) if field.strip()]
        width = max(width, *filled)
    return columns[:width]


def _as_csv(records: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(records)
    return text.getvalue().encode(errors="replace")  # a file's name need not be valid Unicode


def _model_name(model: Model, variant: Variant) -> str:
    """The model's name on one line, with the changes to it that all rows share."""
    name = " ".join(model.name.split())
    parts = [name, *phrases.changes_in_every_draw(variant)]
    if Variant(inputs=variant.inputs).of(model).input_kind == Repeats.name:
        parts.append(Repeats.phrase)
    return as_text("; ".join(parts))


def _model_hash(model: Model, variant: Variant) -> str:
    """A hash of what all rows share: the model, and its variant but for σ and the seed."""
    shared = Variant(scale=variant.scale, inputs=variant.inputs).of(model)
    digest = shared.fingerprint
    if variant.edit or variant.noise_on != MATRICES:
        description = ",".join([digest, *variant.noise_on, *map(str, variant.edit)])
        digest = hashlib.sha256(description.encode()).hexdigest()
    return sweep_rows.HASH_LETTERS[shared.input_kind] + digest[:16]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keep other sweeps away from `path`, by whatever link they reach it.

    The system frees the lock when its process ends, so a lock file left by a kill blocks nobody.
    """
    target = real_path(path)
    lock_path = target.with_name(f".{target.name}.lock")
    lock = FileLock(lock_path, timeout=0)
    with writing(path):
        try:
            lock.acquire()
        except Timeout as error:
            raise MaxKError(
                f"Another sweep is writing {path}. Wait for it, or name another file."
            ) from error
    try:
        yield
    finally:
        # The file goes while it is still locked, or it might by then be another sweep's lock.
        with suppress(OSError):  # Windows keeps an open file, and there `release` removes it
            lock_path.unlink()
        lock.release()


@contextmanager
def open_sweep(
    path: Path, model: Model, cases: Sequence[Case], samples: int, *, restart: bool
) -> Iterator[SweepFile]:
    check_writable(path, overwrite=True)
    with _locked(path):
        file = SweepFile(path, model, cases, samples)
        if restart or not path.is_file() or path.stat().st_size == 0:
            file.start()
        else:
            file.resume()
        yield file
