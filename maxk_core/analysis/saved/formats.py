"""The columns of a saved sweep (format 3) and of saved scores (format 2), and what each holds."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from maxk_core import limits
from maxk_core.analysis.saved import upgrades
from maxk_core.analysis.saved.spreadsheet import unguarded
from maxk_core.analysis.scoring.summary import STATUSES
from maxk_core.model.inputs import KINDS

_WHOLE = r"\d{1,15}(?:\.0*)?"  # a spreadsheet's 4.29E+09 has lost digits
_REAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


@dataclass(frozen=True)
class Column:
    must: str  # completes "it must ..."
    read: Callable[[pd.Series], pd.Series]  # texts -> values, which are missing where not valid
    dtype: type = str
    may_be_empty: bool = False

    @property
    def is_numeric(self) -> bool:
        return self.dtype is not str


@dataclass(frozen=True, eq=False)
class Format:
    columns: Mapping[str, Column]  # in the order in which they are written
    required: Collection[str]
    upgrade: Callable[[pd.DataFrame], pd.DataFrame]  # of the cells, from any older format


def _number(low: float, high: float, dtype: type = float) -> Column:
    def read(texts: pd.Series) -> pd.Series:
        is_number = texts.str.fullmatch(_WHOLE if dtype is int else _REAL, flags=re.ASCII)
        values = texts.astype(object).where(is_number).astype(float)
        return values.where(values.between(low, high))

    kind = "a whole number" if dtype is int else "a plain number"
    return Column(f"be {kind} from {low:,.0f} to {high:,.0f}", read, dtype)


def _one_of(options: Collection[str]) -> Column:
    def read(texts: pd.Series) -> pd.Series:
        return texts.str.lower().where(texts.str.lower().isin(list(options)))

    return Column(f"be {' or '.join(options)}", read)


def _matching(pattern: str, must: str) -> Column:
    return Column(must, lambda texts: texts.str.lower().where(texts.str.fullmatch(pattern, False)))


_TEXT = Column("be text", unguarded, may_be_empty=True)
_NAME = Column("be a name", lambda texts: unguarded(texts).where(texts != ""))
_REVISION = _matching(r"[\w.-]+", "be a revision, such as v1")
_PROBABILITY = _number(0, 1)
_ERROR = replace(_PROBABILITY, may_be_empty=True)
_SIZE = replace(_number(0, 1e12), may_be_empty=True)
_BINS = _number(1, limits.MAX_BINS, int)

SWEEP = Format(
    columns={
        "sigma": _number(0, limits.MAX_SIGMA),
        "seed": _number(0, limits.MAX_SEED, int),
        "bins": _BINS,
        "method": _NAME,
        "revision": _REVISION,
        "inputs": _one_of(KINDS),
        "estimate": _PROBABILITY,
        "truth": _PROBABILITY,
        "stderr": _PROBABILITY,
        "low": _PROBABILITY,
        "high": _PROBABILITY,
        "error_per_v": _ERROR,
        "truth_error": _ERROR,
        "truth_error_per_v": _ERROR,
        "warnings": _TEXT,
        "samples": _number(2, limits.MAX_SAMPLES, int),
        "model": _TEXT,
        # The hash comes last, so that a row which ends with it is known to be whole.
        "weights": _matching(r"[wr][0-9a-f]{16}", "be a whole hash"),
    },
    required=("sigma", "seed", "bins", "method", "estimate", "truth", "stderr", "low", "high"),
    upgrade=upgrades.sweep,
)
# Only the columns that a chart or a summary reads.
SCORES = Format(
    columns={
        "method": _NAME,
        "revision": _REVISION,
        "model": _NAME,
        "family": _TEXT,
        "parent": _TEXT,
        "error": _ERROR,
        "error_per_v": _ERROR,
        "loss_ratio": _SIZE,
        "seconds": _SIZE,
        "status": _one_of(STATUSES),
        "message": _TEXT,
        "truth_error_per_v": _ERROR,
        "suite": _NAME,
        "bins": _BINS,
        "package": _TEXT,
    },
    required=("method", "model", "error_per_v", "status", "suite", "bins", "package"),
    upgrade=upgrades.scores,
)
