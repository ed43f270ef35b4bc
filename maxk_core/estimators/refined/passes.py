"""A coarse pass over every cell, then a fine pass over those that could be most wrong."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.cells import Cells, Rule, cell_accuracies, cell_points
from maxk_core.estimators.refined.tables import Matrices, Pairs, Seating, rival_classes
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import max_probabilities, possible_maxima
from maxk_core.running import ticks

MAX_USEFUL_BINS = 20  # more would take much longer to gain under 0.01 percentage points
CHUNK = 2**19  # elements in the largest array of one step
CELL_OVERHEAD = 6  # gathering a cell's rows costs about as much as this many points


@dataclass(frozen=True)
class Plan:
    """What b buys."""

    rivals: int  # classes of the rival's rank
    coarse: Rule
    fine: Rule
    fine_cells: int

    @classmethod
    def of(cls, n: int, k: int, bins: int) -> "Plan":
        b = min(bins, MAX_USEFUL_BINS)
        # Short inputs have few cells for each rival, and their rivals spread further.
        rivals = min(n - k + 1, max(b + 6, 128 // k))
        if k == 2:  # a cell leaves nothing unknown
            return cls(rivals, Rule(1, 1, 1, 1), Rule(1, 1, 1, 1), 0)
        coarse = Rule(1, min(b, 3), 1, 1)
        fine = Rule(min(k - 1, math.ceil(b / 4)), min(b, 3), math.isqrt(b), 1 if b < 4 else 2)
        cells = min(2 * b * n, (n - k + 1) * rivals * k)
        return cls(rivals, coarse, fine, 0 if fine == coarse else cells)


def refined_cost(n: int, k: int, bins: int) -> float:
    """Roughly how many array elements `refined_accuracies` processes."""
    return sum(_pass_costs(n, k, Plan.of(n, k, bins)))


def _pass_costs(n: int, k: int, plan: Plan) -> tuple[float, float]:
    def cost(rule: Rule, cells: int) -> float:
        tables = (n - k + 1) * n * n * (1 + plan.rivals * rule.crowd_groups / 64)
        points = rule.points + CELL_OVERHEAD * rule.position_groups
        return tables + cells * points * n if cells else 0

    return cost(plan.coarse, (n - k + 1) * plan.rivals * k), cost(plan.fine, plan.fine_cells)


def refined_accuracies(circuits: Circuits, bins: int) -> Floats:
    """A_v for each of `possible_maxima`."""
    n, k = circuits.n, circuits.k
    x, plan, maxima = Matrices.of(circuits), Plan.of(n, k, bins), possible_maxima(n, k)
    rival_probability, rival_ranks = rival_classes(n, k, maxima, plan.rivals)
    mass = np.repeat(rival_probability[..., None] / k, k, axis=2)  # (V, R, k): P(u, m | v)
    accuracy = np.zeros_like(mass)
    costs = _pass_costs(n, k, plan)

    def run(rule: Rule, wanted: Ints, spent: float, cost: float) -> None:
        done = 0
        for index, cells in _batches(x, rival_ranks, rule, wanted):
            accuracy.flat[index] = cell_accuracies(cells, rule)
            done += len(index)
            ticks.tick((spent + cost * done / len(wanted)) / sum(costs))

    run(plan.coarse, np.flatnonzero(mass), 0, costs[0])
    # The largest standard deviation that an output in [0, 1] with this mean could have.
    deviation = np.sqrt(np.maximum(accuracy * (1 - accuracy), 0))
    stake = (max_probabilities(n, k)[:, None, None] * mass * deviation).ravel()
    highest = np.argsort(-stake, kind="stable")[: plan.fine_cells]
    run(plan.fine, np.sort(highest[stake[highest] > 0]), *costs)
    return np.clip((mass * accuracy).sum(axis=(1, 2)), 0, 1)


def refined_given(circuits: Circuits, bins: int, v: int) -> float:
    """A_v for one v."""
    return float(refined_accuracies(circuits, bins)[v - circuits.k + 1])


def refined_distributions(
    circuits: Circuits, bins: int, v: int
) -> dict[str, tuple[Floats, Floats]]:
    """The predicted attention on the maximum and output given v, as points and their weights."""
    n, k = circuits.n, circuits.k
    plan = Plan.of(n, k, bins)
    probability, ranks = rival_classes(n, k, possible_maxima(n, k), plan.rivals)
    mass = np.repeat(probability[..., None] / k, k, axis=2)
    mass[possible_maxima(n, k) != v] = 0
    parts = []
    for index, cells in _batches(Matrices.of(circuits), ranks, plan.fine, np.flatnonzero(mass)):
        own, output, weights = cell_points(cells, plan.fine)
        parts.append([own, output, weights * mass.flat[index][:, None]])
    own, output, weights = (np.concatenate(part).ravel() for part in zip(*parts, strict=True))
    return {"attn_prob_max": (own, weights), "output": (output, weights)}


def _batches(
    x: Matrices, rival_ranks: Ints, rule: Rule, wanted: Ints
) -> Iterator[tuple[Ints, Cells]]:
    """Cut sorted flat indices into the (V, R, k) cells into batches of bounded size."""
    n, k = x.n, x.k
    seating = Seating.of(x, rule.position_groups)
    row, rival, m = np.unravel_index(wanted, (*rival_ranks.shape, k))
    rows = np.unique(row)
    row_step = max(1, CHUNK // (n * max(n, rival_ranks.shape[1] * rule.crowd_groups)))
    cell_step = max(1, CHUNK // (n * max(rule.points, CELL_OVERHEAD)))
    for first in range(0, len(rows), row_step):
        chunk = rows[first : first + row_step]
        pairs = Pairs.of(x, possible_maxima(n, k)[chunk], rival_ranks[chunk], rule.crowd_groups)
        start, stop = np.searchsorted(row, [chunk[0], chunk[-1] + 1])
        for low in range(start, stop, cell_step):
            batch = slice(low, min(low + cell_step, stop))
            pair = np.searchsorted(chunk, row[batch]), rival[batch]
            yield wanted[batch], Cells(x, seating, pairs, pair, m[batch])
