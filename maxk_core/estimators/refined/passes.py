"""A coarse pass over every cell, then a fine pass over those that could be most wrong. Eq. 15."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.cells import Cells, Rule
from maxk_core.estimators.refined.crowd import Pairs
from maxk_core.estimators.refined.points import Points
from maxk_core.estimators.refined.tables import Matrices, Seating, rival_classes
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Distinct, Inputs
from maxk_core.running import ticks

MAX_USEFUL_BINS = 20  # more would take much longer to gain under 0.01 percentage points
CHUNK = 2**20  # elements in the largest array of one step
CELL_OVERHEAD = 6  # gathering a cell's rows costs about as much as this many points


@dataclass(frozen=True, eq=False)
class Plan:
    """What b buys."""

    rivals: int  # classes of the rival's rank
    coarse: Rule
    fine: Rule
    fine_cells: Ints  # how many each possible maximum gets

    @classmethod
    def of(cls, inputs: Inputs, bins: int) -> "Plan":
        n, k = inputs.n, inputs.k
        b = min(bins, MAX_USEFUL_BINS)
        # Short inputs have few cells for each rival, and their rivals spread further.
        rivals = min(len(inputs.maxima), max(b + 6, 128 // k))
        if k == 2 or b < 4:  # one pass; at k=2, a cell leaves nothing unknown
            only = Rule(1, 1 if k == 2 else b, 1, 1)
            return cls(rivals, only, only, np.zeros_like(inputs.maxima))
        # With one group more, each position may have its own, which tells if the rival is last.
        usual = math.ceil(b / 4)
        fine = Rule(k - 1 if k - 1 <= usual + 1 else usual, 3, math.isqrt(b), 2)
        budget = 2 * b * n * min(1, usual / fine.position_groups)
        # A clean model's errors sit at improbable v, which the root keeps in view.
        share = np.sqrt(inputs.chance)
        cells = np.rint(budget * share / share.sum()).astype(np.int64)
        return cls(rivals, Rule(1, 2, 1, 2), fine, np.minimum(cells, rivals * k))


def refined_seconds(n: int, k: int, bins: int) -> float:
    """A rough forecast, from the number of array elements that it processes."""
    inputs = Distinct(n, k)
    return 1e-8 * sum(_pass_costs(inputs, Plan.of(inputs, bins)))


def _pass_costs(inputs: Inputs, plan: Plan) -> tuple[float, float]:
    n, k, V = inputs.n, inputs.k, len(inputs.maxima)

    def cost(rule: Rule, cells: int) -> float:
        tables = V * n * n * (1 + plan.rivals * rule.crowd_groups / 64)
        points = rule.points + CELL_OVERHEAD * rule.position_groups
        return tables + cells * points * n if cells else 0

    every_cell = V * plan.rivals * k
    return cost(plan.coarse, every_cell), cost(plan.fine, int(plan.fine_cells.sum()))


def refined_accuracies(circuits: Circuits, bins: int) -> Floats:
    """A_v for each of `circuits.maxima`."""
    return _accuracies(circuits, bins, circuits.maxima)


def refined_given(circuits: Circuits, bins: int, v: int) -> float:
    """A_v for one v, without estimating any other."""
    maxima = np.array([circuits.inputs.check_max(v)])
    return float(_accuracies(circuits, bins, maxima)[0])


def _accuracies(circuits: Circuits, bins: int, maxima: Ints) -> Floats:
    inputs = circuits.inputs
    x, plan = Matrices.of(circuits), Plan.of(inputs, bins)
    grid = Grid.of(x, maxima, plan.rivals)
    loss = np.zeros_like(grid.mass)
    costs = _pass_costs(inputs, plan)

    def run(rule: Rule, wanted: Floats, spent: float, cost: float) -> None:
        done, count = 0, np.count_nonzero(wanted)
        for index, points in grid.points(rule, wanted):
            loss.flat[index] = np.vecdot(points.weight, points.losses())
            done += len(index)
            ticks.tick((spent + cost * done / count) / sum(costs))

    run(plan.coarse, grid.mass, 0, costs[0])
    # The largest standard deviation that a loss in [0, 1] with this mean could have.
    stake = grid.mass * np.sqrt(np.maximum(loss * (1 - loss), 0))
    place = np.argsort(np.argsort(-stake, kind="stable"))
    run(plan.fine, stake * (place < plan.fine_cells[inputs.index(maxima), None]), *costs)
    return np.clip(1 - np.vecdot(grid.mass, loss), 0, 1)


def refined_distributions(
    circuits: Circuits, bins: int, v: int
) -> dict[str, tuple[Floats, Floats]]:
    """The predicted attention on the maximum and output given v, as points and their weights.

    Every cell gets the fine rule. A point's output is a mean over what is left unknown there.
    """
    plan = Plan.of(circuits.inputs, bins)
    maxima = np.array([circuits.inputs.check_max(v)])
    grid = Grid.of(Matrices.of(circuits), maxima, plan.rivals)
    parts = []
    for index, points in grid.points(plan.fine, grid.mass):
        weights = points.weight * grid.mass.flat[index][:, None]
        parts.append([points.on_maximum(), 1 - points.losses(), weights])
    own, output, weights = (np.concatenate(part).ravel() for part in zip(*parts, strict=True))
    real = weights > 0
    return {"attn_prob_max": (own[real], weights[real]), "output": (output[real], weights[real])}


@dataclass(frozen=True, eq=False)
class Grid:
    """Every cell of V maxima: R classes of the rival by k positions of the maximum."""

    x: Matrices
    maxima: Ints  # (V,)
    rival_ranks: Ints  # (V, R)
    mass: Floats  # (V, R·k): P(cell | v)

    @classmethod
    def of(cls, x: Matrices, maxima: Ints, rivals: int) -> "Grid":
        probability, ranks = rival_classes(x.n, x.k, maxima, rivals)
        return cls(x, maxima, ranks, np.repeat(probability / x.k, x.k, axis=1))

    def points(self, rule: Rule, wanted: Floats) -> Iterator[tuple[Ints, Points]]:
        """The cells where `wanted` is not 0, and their flat indices, in batches of bounded size."""
        x, ranks, index = self.x, self.rival_ranks, np.flatnonzero(wanted)
        seating = Seating.of(x, rule.position_groups)
        row, rival, m = np.unravel_index(index, (*ranks.shape, x.k))
        rows = np.unique(row)
        row_step = max(1, CHUNK // (x.n * max(x.n, ranks.shape[1] * rule.crowd_groups)))
        cell_step = max(1, CHUNK // (x.n * max(rule.points, CELL_OVERHEAD)))
        for first in range(0, len(rows), row_step):
            chunk = rows[first : first + row_step]
            pairs = Pairs.of(x, self.maxima[chunk], ranks[chunk], rule.crowd_groups)
            start, stop = np.searchsorted(row, [chunk[0], chunk[-1] + 1])
            for low in range(start, stop, cell_step):
                batch = slice(low, min(low + cell_step, stop))
                pair = np.searchsorted(chunk, row[batch]), rival[batch]
                yield index[batch], Points.of(Cells(x, seating, pairs, pair, m[batch]), rule)
