"""A sweep's CSV file, which grows by whole rows and can be resumed."""

import hashlib
import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from maxk_core.analysis.saved.formats import SWEEP
from maxk_core.analysis.saved.reading import read_saved
from maxk_core.analysis.saved.spreadsheet import as_csv, on_one_line
from maxk_core.analysis.sweeps.grid import KEY, Case, Row
from maxk_core.atomic import check_writable, real_path, write_whole, writing
from maxk_core.errors import MaxKError
from maxk_core.model import phrases
from maxk_core.model.inputs import KINDS, Distinct, Repeats
from maxk_core.model.variant import Variant
from maxk_core.model.weights import MATRICES, Model

_HASH_LETTERS = {Distinct.name: "w", Repeats.name: "r"}  # so that a hash never reads as a number
_SPREADSHEET_PRECISION = 2e-14  # the most, relatively, that keeping 15 digits changes a number
_LONG_DECIMAL = 8  # a σ with this many digits may be a longer one, cut to fit its column
_ANOTHER_FILE = "or name another file (--force would discard this one's rows)"
_RESUMABLE = replace(SWEEP, required=(*SWEEP.required, "samples", "model", "weights"))


class SweepFile:
    def __init__(self, path: Path, model: Model, cases: Sequence[Case], samples: int) -> None:
        self.path = path
        self.to_do = list(cases)  # those with no row from the present revision of their method
        self.outdated = 0  # how many of those have a row from another revision
        self.dropped_line: int | None = None  # the number of a torn last line that was removed
        self._columns = list(SWEEP.columns)
        self._model = model
        self._variant = cases[0].variant
        self._in_every_row = {
            "samples": samples,
            "model": _model_name(model, self._variant),
            "weights": _model_hash(model, self._variant),
        }
        # Each σ of the grid, and the σ that its rows have in the file.
        self._sigma_in_file = {case.variant.sigma: case.variant.sigma for case in cases}

    def start(self) -> None:
        write_whole(self.path, as_csv(pd.DataFrame(columns=self._columns)), overwrite=True)

    def resume(self) -> None:
        """Note the rows that are there, and write them back plainly, without a torn last one."""
        try:
            saved = read_saved(self.path, _RESUMABLE)
            self._check(saved.table)
        except MaxKError as error:
            raise MaxKError(
                f"Cannot resume {self.path}: {error}. The file is unchanged."
            ) from error
        self.dropped_line = saved.torn_line
        self._note_done(saved.table)

        # The hash goes back after our other columns, so that a torn row can be told.
        table = saved.table.drop(columns="weights")
        end = max(place for place, name in enumerate(table) if name in SWEEP.columns) + 1
        table.insert(end, "weights", saved.table["weights"])
        self._columns = list(table.columns)
        title = "".join(f"{line}\n" for line in saved.title).encode()
        write_whole(self.path, title + as_csv(table, ours=SWEEP.columns), overwrite=True)

    def append(self, row: Row) -> None:
        values = {**row, **self._in_every_row, "sigma": self._sigma_in_file[row["sigma"]]}
        record = pd.DataFrame([[values.get(name, "") for name in self._columns]])
        remedy = "Put that right, then run the command again to resume."
        with writing(self.path, remedy), self.path.open("ab") as file:
            file.write(as_csv(record, header=False))

    def _check(self, table: pd.DataFrame) -> None:
        """Refuse a row that is about another model, or has another number of samples."""
        for line, model_hash in table["weights"].drop_duplicates().items():
            if model_hash != self._in_every_row["weights"]:
                raise MaxKError(f"line {line} {self._mismatch(model_hash)}, {_ANOTHER_FILE}")
        for line, samples in table["samples"].drop_duplicates().items():
            if samples != self._in_every_row["samples"]:
                raise MaxKError(
                    f"line {line} was made with {samples:,} samples. Pass --samples {samples}, "
                    f"{_ANOTHER_FILE}"
                )

    def _mismatch(self, model_hash: str) -> str:
        """What a row with another hash is about, and how to go on with it."""
        for kind in KINDS.values():
            if model_hash == _model_hash(self._model, replace(self._variant, inputs=kind.name)):
                return f"is about {kind.about}. Pass --inputs {kind.name}"
        return (
            "is for a model with other weights, noise or edits. Give the model and flags that "
            "made it"
        )

    def _note_done(self, table: pd.DataFrame) -> None:
        self._sigma_in_file |= _rounded_sigmas(self._sigma_in_file, set(table["sigma"]))
        done = set(table[[*KEY, "revision"]].itertuples(index=False, name=None))
        done_by_any_revision = {row[:-1] for row in done}

        def key(case: Case) -> tuple[object, ...]:
            sigma, *rest = case.key
            return self._sigma_in_file[sigma], *rest

        self.to_do = [case for case in self.to_do if (*key(case), case.method.revision) not in done]
        self.outdated = sum(key(case) in done_by_any_revision for case in self.to_do)


def _rounded_sigmas(in_grid: Collection[float], in_file: set[float]) -> dict[float, float]:
    """For each σ of the grid that the file holds only to fewer or more digits, the file's σ."""
    unclaimed = in_file.difference(in_grid)
    rounded = {}
    for sigma in set(in_grid) - in_file:
        if matches := [saved for saved in unclaimed if _is_saved_form(saved, sigma)]:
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


def _model_name(model: Model, variant: Variant) -> str:
    """The model's name on one line, with the changes to it that all rows share."""
    parts = [on_one_line(model.name), *phrases.changes_in_every_draw(variant)]
    if Variant(inputs=variant.inputs).of(model).input_kind == Repeats.name:
        parts.append(Repeats.phrase)
    return "; ".join(parts)


def _model_hash(model: Model, variant: Variant) -> str:
    """A hash of what all rows share: the model, and its variant but for σ and the seed."""
    shared = Variant(scale=variant.scale, inputs=variant.inputs).of(model)
    digest = shared.fingerprint
    if variant.edit or variant.noise_on != MATRICES:
        description = ",".join([digest, *variant.noise_on, *map(str, variant.edit)])
        digest = hashlib.sha256(description.encode()).hexdigest()
    return _HASH_LETTERS[shared.input_kind] + digest[:16]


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
