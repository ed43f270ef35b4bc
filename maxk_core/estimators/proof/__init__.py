"""Bounds on a model's accuracy that cannot be wrong, by branch and bound over its inputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np
import pandas as pd

from maxk_core import limits
from maxk_core.estimators.proof.margins import EPS
from maxk_core.estimators.proof.search import Search
from maxk_core.model.weights import Model, check_model
from maxk_core.running.threads import one_blas_thread

METRICS = {"soft": "soft accuracy", "argmax": "arg-max accuracy"}
DEFAULT_CELLS = 300_000
MAX_CELLS = 10_000_000
MAX_BYTES = 600 * 10**6
MOST_DECIMALS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Proof:
    low: float
    high: float
    cells: int  # how many were bounded
    metric: str
    per_v: pd.DataFrame  # v, probability, low, high

    def __repr__(self) -> str:
        low, high = outward(self.low, self.high)
        return f"Proof({METRICS[self.metric]} from {low} to {high}, {self.cells:,} cells)"


def decimals_for(low: float, high: float) -> int:
    """Enough to show two figures of the width and, if that takes few more, the gap below 1."""
    width, gap = (-Decimal(max(x, 1e-20)).adjusted() for x in (high - low, 1 - high))
    return min(max(4, width + 1, min(gap, width + 2) * (high < 1)), MOST_DECIMALS)


def outward(low: float, high: float, decimals: int | None = None) -> tuple[str, str]:
    """Bounds as text, rounded outward."""
    unit = Decimal(10) ** -(decimals or decimals_for(low, high))
    below, above = Decimal(low), Decimal(high)  # exact, where a product of floats would round
    return f"{below.quantize(unit, ROUND_FLOOR):f}", f"{above.quantize(unit, ROUND_CEILING):f}"


def most_cells(k: int) -> int:
    """The largest budget: every cell stays in memory."""
    return min(MAX_CELLS, MAX_BYTES // (2 * k + 40) // 10**5 * 10**5)


def check_cells(cells: object, k: int) -> int:
    return limits.whole(f"The number of cells at k={k}", cells, 1, most_cells(k))


def proof_seconds(model: Model, cells: int) -> float:
    """Roughly, on one core."""
    return min(cells, 3 * model.inputs.count()) * (3e-8 * model.n + 1.5e-7 * model.k)


def tightening(model: Model, cells: int = DEFAULT_CELLS, metric: str = "soft") -> Iterator[Proof]:
    """Proofs, each inside the one before, until `cells` are spent or nothing is left to split."""
    cells = check_cells(cells, check_model(model).k)
    return _proofs(Search(model.circuits, limits.one_of("The metric", metric, METRICS), cells))


def _proofs(search: Search) -> Iterator[Proof]:
    n = search.c.n
    chance = search.c.inputs.chance
    for loss in search.rounds():
        overall = (loss * chance).sum(axis=1) * (1 + np.array([-2, 2]) * n * EPS)
        loss = np.column_stack([loss, overall])[::-1]
        outside = np.nextafter(1 - loss, [[0], [1]])
        low, high = np.clip(np.where(loss > 0, outside, 1), 0, 1)
        per_v = search.c.inputs.by_maximum(low=low[:-1], high=high[:-1])
        yield Proof(float(low[-1]), float(high[-1]), search.spent, search.metric, per_v)


def prove(model: Model, cells: int = DEFAULT_CELLS, metric: str = "soft") -> Proof:
    """Bound the accuracy, "soft" or "argmax", overall and given each maximum v.

    No input is sampled, and rounding is allowed for. More `cells` give tighter bounds.
    """
    with one_blas_thread():
        *_, proof = tightening(model, cells, metric)
    return proof
