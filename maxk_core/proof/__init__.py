"""Bounds on a model's accuracy that cannot be wrong, by branch and bound over its inputs.

A cell is a set of inputs whose loss, 1 - accuracy, is bounded all at once. The search splits the
cells that leave most doubt, within a budget of cells. docs/derivations/proof.md has the argument.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from maxk_core import limits
from maxk_core.arrays import Floats
from maxk_core.model.weights import Model, check_model
from maxk_core.numerals import outward
from maxk_core.proof import allowances
from maxk_core.proof.search import BranchAndBound
from maxk_core.running.threads import one_blas_thread

METRICS = {"soft": "soft accuracy", "argmax": "arg-max accuracy"}
DEFAULT_CELLS = 300_000  # for `prove`; the link parameter has a default of its own
MAX_CELLS = 10_000_000
MAX_BYTES = 600 * 10**6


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


def prove(model: Model, cells: int = DEFAULT_CELLS, metric: str = "soft") -> Proof:
    """Bound the accuracy, "soft" or "argmax", overall and given each maximum v.

    No input is sampled, and rounding is allowed for. More `cells` give tighter bounds.
    """
    with one_blas_thread():
        *_, proof = tightening(model, cells, metric)
    return proof


def tightening(model: Model, cells: int = DEFAULT_CELLS, metric: str = "soft") -> Iterator[Proof]:
    """Proofs, each inside the one before, until `cells` are spent or nothing is left to split."""
    check_model(model)
    budget = check_cells(cells, model.k)
    limits.one_of("The metric", metric, METRICS)
    # If this function yielded, the checks would wait until the first proof was asked for.
    return proofs_of(BranchAndBound(model.circuits, metric, budget))


def proofs_of(search: BranchAndBound) -> Iterator[Proof]:
    inputs = search.c.inputs
    chance = inputs.chance
    relative_error = allowances.for_sum_over_maxima(inputs.n)
    for least_loss, most_loss in search.rounds():
        per_v = inputs.by_maximum(low=_least_accuracy(most_loss), high=_most_accuracy(least_loss))
        low = _least_accuracy(np.sum(chance * most_loss) * (1 + relative_error))
        high = _most_accuracy(np.sum(chance * least_loss) * (1 - relative_error))
        yield Proof(float(low), float(high), search.spent, search.metric, per_v)


def _least_accuracy(most_loss: Floats | float) -> Floats:
    """1 - loss, rounded down. With no loss at all, it is exactly 1."""
    rounded_down = np.maximum(np.nextafter(1 - most_loss, 0), 0)
    return np.where(most_loss == 0, 1.0, rounded_down)


def _most_accuracy(least_loss: Floats | float) -> Floats:
    """1 - loss, rounded up. The step is towards 1, so it never passes 1."""
    return np.nextafter(1 - least_loss, 1)


def bytes_per_cell(k: int) -> int:
    return 2 * k + 40  # two for each token; the rest is its mass, bounds and such


def most_cells(k: int) -> int:
    """The largest budget, in round hundreds of thousands: every cell stays in memory."""
    cells_that_fit = MAX_BYTES // bytes_per_cell(k)
    return min(MAX_CELLS, cells_that_fit // 100_000 * 100_000)


def check_cells(cells: object, k: int) -> int:
    return limits.whole(f"The number of cells at k={k}", cells, 1, most_cells(k))
