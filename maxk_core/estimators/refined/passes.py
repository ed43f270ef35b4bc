"""The estimate itself: A_v is one minus the mean loss over the strata of v. Eq. 15.

A stratum is the set of inputs with one maximum v, one rival token and one position of the maximum,
and with one number of copies of each of those tokens. A coarse pass estimates the loss of every
stratum from a few points. A fine pass then repeats, with many points, those that could be most
wrong. Shapes are as in `tables`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.crowd import Pairs
from maxk_core.estimators.refined.last_tokens import by_last_token
from maxk_core.estimators.refined.points import Points
from maxk_core.estimators.refined.positions import Arrangement, best_position_chance
from maxk_core.estimators.refined.ranks import Rivals, rival_classes
from maxk_core.estimators.refined.strata import Rule, Strata
from maxk_core.estimators.refined.tables import Matrices
from maxk_core.estimators.refined.vetoes import Vetoes
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Distinct, Inputs
from maxk_core.running import ticks

MAX_USEFUL_BINS = 20  # more would take much longer to gain under 0.01 percentage points
CHUNK = 2**20  # elements in the largest array of one step
STRATUM_OVERHEAD = 6  # gathering a stratum's rows costs about as much as this many points
COARSE_RULE = Rule(position_groups=1, rival_points=2, crowd_groups=1, crowd_points=2)
_ELEMENT_SECONDS = 1e-8  # to process one element of an array


@dataclass(frozen=True, eq=False)
class Plan:
    """How much the two passes do at a given b. See "What b does" in docs/derivations/refined.md."""

    rivals: int  # classes of the rival's rank, not counting those of ties
    coarse: Rule
    fine: Rule
    fine_strata: Ints  # (V,): how many strata of each maximum the fine pass repeats

    @classmethod
    def of(cls, inputs: Inputs, bins: int) -> "Plan":
        n, k = inputs.n, inputs.k
        b = min(bins, MAX_USEFUL_BINS)
        # Short inputs have few strata for each rival, and their rivals spread further.
        rivals = min(len(inputs.maxima), max(b + 6, 128 // k))
        if k == 2 or b < 4:  # one pass
            points = 1 if k == 2 else b  # at k=2, a stratum leaves nothing unknown
            rule = Rule(position_groups=1, rival_points=points, crowd_groups=1, crowd_points=1)
            return cls(rivals, coarse=rule, fine=rule, fine_strata=np.zeros_like(inputs.maxima))
        usual_groups = math.ceil(b / 4)
        # With one group more, each position may have its own, which tells if the rival is last.
        groups = k - 1 if k - 1 <= usual_groups + 1 else usual_groups
        fine = Rule(groups, rival_points=3, crowd_groups=math.isqrt(b), crowd_points=2)
        budget = 2 * b * n * min(1, usual_groups / groups)  # strata, over all maxima
        # A clean model's errors sit at improbable v, which the root keeps in view.
        share = np.sqrt(inputs.chance)
        fine_strata = np.rint(budget * share / share.sum()).astype(np.int64)
        return cls(rivals, coarse=COARSE_RULE, fine=fine, fine_strata=fine_strata)


def refined_seconds(n: int, k: int, bins: int) -> float:
    """A rough forecast, from the number of array elements that it processes on distinct tokens."""
    inputs = Distinct(n, k)
    return _ELEMENT_SECONDS * sum(_pass_costs(inputs, Plan.of(inputs, bins)))


def _pass_costs(inputs: Inputs, plan: Plan) -> tuple[float, float]:
    """Roughly how many array elements the coarse pass and the fine pass process."""
    n, k, V = inputs.n, inputs.k, len(inputs.maxima)

    def cost(rule: Rule, strata: int) -> float:
        if strata == 0:
            return 0
        tables = V * n * n * (1 + plan.rivals * rule.crowd_groups / 64)
        points = rule.points + STRATUM_OVERHEAD * rule.position_groups
        return tables + strata * points * n

    strata_of_v = plan.rivals * k  # without ties
    fine_strata = int(np.minimum(plan.fine_strata, strata_of_v).sum())
    return cost(plan.coarse, V * strata_of_v), cost(plan.fine, fine_strata)


def refined_accuracies(circuits: Circuits, bins: int) -> Floats:
    """A_v for each of `circuits.maxima`."""
    return _accuracies(circuits, bins, circuits.maxima)


def refined_given(circuits: Circuits, bins: int, v: int) -> float:
    """A_v for one v, without estimating any other."""
    maxima = np.array([circuits.inputs.check_max(v)])
    return float(_accuracies(circuits, bins, maxima)[0])


def _accuracies(circuits: Circuits, bins: int, maxima: Ints) -> Floats:
    vetoes = Vetoes.of(circuits)
    if vetoes is None:
        return _over_groups(by_last_token(circuits), bins, maxima)
    is_vetoed = vetoes.answers[maxima]
    # Each vetoed v has circuits of its own. Those of any other v serve for all the rest.
    parts = [maxima == v for v in maxima[is_vetoed]] + ([] if is_vetoed.all() else [~is_vetoed])
    plain, unopposed = np.zeros((2, len(maxima)))
    for done, chosen in enumerate(parts):
        with ticks.part(done, len(parts)):
            groups = by_last_token(vetoes.circuits_for(maxima[chosen][0]))
            plain[chosen] = _over_groups(groups, bins, maxima[chosen])
            groups = [replace(x, ruled_out=vetoes.answers) for x in groups]
            unopposed[chosen] = _over_groups(groups, bins, maxima[chosen])
    return vetoes.applied(maxima, plain, unopposed)


def _over_groups(groups: list[Matrices], bins: int, maxima: Ints) -> Floats:
    loss = np.zeros(len(maxima))
    for done, x in enumerate(groups):
        with ticks.part(done, len(groups)):
            loss += _loss_in_group(x, bins, maxima)
    return np.clip(1 - loss, 0, 1)


def _loss_in_group(x: Matrices, bins: int, maxima: Ints) -> Floats:
    """(V,): the part of the loss that falls on inputs whose last token is in x's group."""
    inputs = x.inputs
    plan = Plan.of(inputs, bins)
    grid = Grid.of(x, maxima, plan.rivals)
    loss = np.zeros_like(grid.mass)  # of each stratum
    coarse_cost, fine_cost = _pass_costs(inputs, plan)

    def run_pass(rule: Rule, wanted: Floats, *, spent: float, cost: float) -> None:
        """Fill in `loss` wherever `wanted` is not 0. The costs only serve to report progress."""
        count = np.count_nonzero(wanted)
        done = 0
        for index, points in grid.points(rule, wanted):
            loss.flat[index] = np.vecdot(points.weight, points.losses())
            done += len(index)
            ticks.tick((spent + cost * done / count) / (coarse_cost + fine_cost))

    run_pass(plan.coarse, grid.mass, spent=0, cost=coarse_cost)
    # The root is the largest standard deviation that a loss in [0, 1] with this mean could have.
    stake = grid.mass * np.sqrt(np.maximum(loss * (1 - loss), 0))
    rank = np.argsort(np.argsort(-stake, kind="stable"))  # 0 for each v's largest stake
    is_repeated = rank < plan.fine_strata[inputs.index(maxima), None]
    run_pass(plan.fine, np.where(is_repeated, stake, 0), spent=coarse_cost, cost=fine_cost)
    return np.vecdot(grid.mass, loss)


def refined_distributions(
    circuits: Circuits, bins: int, v: int
) -> dict[str, tuple[Floats, Floats]]:
    """The predicted attention on the maximum and output given v, as points and their weights.

    Where v stands several times, the maximum is one copy chosen at random.
    Every stratum gets the fine rule. A point's output is a mean over what is left unknown there.
    """
    plan = Plan.of(circuits.inputs, bins)
    maxima = np.array([circuits.inputs.check_max(v)])
    on_maximum: list[Floats] = []  # each is (2, points): values and weights
    outputs: list[Floats] = []
    vetoes = Vetoes.of(circuits)
    for x in by_last_token(vetoes.circuits_for(v) if vetoes else circuits):
        grid = Grid.of(x, maxima, plan.rivals)
        for index, points in grid.points(plan.fine, grid.mass):
            mass = grid.mass.flat[index]
            on_maximum.append(_weighted(*points.on_maximum(), mass[:, None, None]))
            outputs.append(_weighted(points.outputs(), points.weight, mass[:, None]))
    if vetoes:
        _accuracies(circuits, bins, maxima)  # which refuses where they leave too much in doubt
        fatal = vetoes.of_right_answer(maxima)[0]
        outputs = [
            np.hstack(outputs) * [[1], [1 - fatal]],
            _weighted(np.zeros(1), np.ones(1), fatal),
        ]
    found = {"attn_prob_max": np.hstack(on_maximum), "output": np.hstack(outputs)}
    return {name: (values, weights) for name, (values, weights) in found.items()}


def _weighted(values: Floats, weights: Floats, mass: Floats) -> Floats:
    """(2, points): the values that have any weight, and their weights times the stratum's mass."""
    overall = weights * mass
    return np.stack([values, overall])[:, overall > 0]


@dataclass(frozen=True, eq=False)
class Grid:
    """Every stratum of V maxima: R classes of the rival by k positions of the maximum.

    Each v has one stratum more, the last, for the input that holds nothing but v.
    """

    x: Matrices
    maxima: Ints  # (V,)
    rivals: Rivals
    mass: Floats  # (V, R·k + 1): P(stratum | v)

    @classmethod
    def of(cls, x: Matrices, maxima: Ints, classes: int) -> "Grid":
        rivals = rival_classes(x.inputs, maxima, classes)
        mass = rivals.probability[..., None] * best_position_chance(x, rivals.max_copies)
        return cls(x, maxima, rivals, np.column_stack([mass.reshape(len(maxima), -1), rivals.none]))

    def points(self, rule: Rule, wanted: Floats) -> Iterator[tuple[Ints, Points]]:
        """The flat indices and points of the strata where `wanted` is not 0, in batches."""
        index = np.flatnonzero(wanted)
        row, column = np.unravel_index(index, wanted.shape)  # each v has a row
        has_rival = column < wanted.shape[1] - 1
        yield from self._points_with_rival(rule, index[has_rival])
        if not has_rival.all():
            yield index[~has_rival], Points.without_rival(self.x, self.maxima[row[~has_rival]])

    def _points_with_rival(self, rule: Rule, index: Ints) -> Iterator[tuple[Ints, Points]]:
        x, rivals = self.x, self.rivals
        if x.masked_positions.any():  # which are a group of their own
            rule = replace(rule, position_groups=rule.position_groups + 1)
        row, column = np.unravel_index(index, self.mass.shape)
        rival, m = np.divmod(column, x.k)
        copies = np.stack([rivals.max_copies, rivals.rival_copies], axis=-1).reshape(-1, 2)
        patterns, pattern_of_class = np.unique(copies, axis=0, return_inverse=True)
        pattern = pattern_of_class.reshape(rivals.rank.shape)[row, rival]
        arrangement = Arrangement.of(x, rule.position_groups, patterns)

        rows = np.unique(row)
        # Tables are built for a chunk of rows at a time, and points for a batch of its strata.
        row_step = max(1, CHUNK // (x.n * max(x.n, rivals.rank.shape[1] * rule.crowd_groups)))
        stratum_step = max(1, CHUNK // (x.n * max(rule.points, STRATUM_OVERHEAD)))
        for first in range(0, len(rows), row_step):
            chunk = rows[first : first + row_step]
            pairs = Pairs.of(x, self.maxima[chunk], rivals[chunk], rule.crowd_groups)
            start, stop = np.searchsorted(row, [chunk[0], chunk[-1] + 1])
            for low in range(start, stop, stratum_step):
                batch = slice(low, min(low + stratum_step, stop))
                pair = np.searchsorted(chunk, row[batch]), rival[batch]
                strata = Strata(x, arrangement.at((m[batch], pattern[batch])), pairs, pair)
                yield index[batch], Points.of(strata, rule)
