"""Whether a model keeps to what `refined` presumes, judged from its circuits alone.

Each check measures how much loss rests on one presumption. See "Warnings" in docs/refined.md.
"""

from collections.abc import Iterator

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.cells import Rule
from maxk_core.estimators.refined.counting import outscored
from maxk_core.estimators.refined.moments import normal_fit, softened
from maxk_core.estimators.refined.passes import CHUNK, Grid, Plan
from maxk_core.estimators.refined.points import loss_of
from maxk_core.estimators.refined.tables import Matrices, minus_logit_v
from maxk_core.model.circuits import Circuits
from maxk_core.running import ticks

POINT, SHARE_OF_LOSS = 0.01, 0.3  # the tolerance is the smaller of the two
# Neighbouring tokens often tie harmlessly, so only a clear lead over the maximum is counted.
MARGIN = 1.0
SECOND_RULE = Rule(1, 3, 1, 2)  # neither pass uses it


def refined_warnings(circuits: Circuits, bins: int, accuracies: Floats) -> list[str]:
    """Sentences on the presumptions that fail, given what `refined_accuracies` returned."""
    n, k = circuits.n, circuits.k
    if k == 2 and Plan.of(circuits.inputs, bins).rivals == n - 1:  # each cell is one input
        return []
    chance, losses = circuits.inputs.chance, 1 - accuracies
    tolerance = float(np.clip(SHARE_OF_LOSS * chance @ losses, 1e-15, POINT))
    kept = np.cumsum(chance) > tolerance / 20  # the lowest v are too rare to matter
    maxima = circuits.maxima[kept]
    failures = _failures(circuits, bins, maxima, chance[kept], losses[kept], tolerance)
    return [f"The estimate may be off: refined presumes that {failure}." for failure in failures]


def _failures(
    c: Circuits, bins: int, maxima: Ints, chance: Floats, losses: Floats, tolerance: float
) -> Iterator[str]:
    """At most one failure of the scores, and one of the rest. `chance` is P(v), `losses` 1 - A_v.

    The thresholds were set on the calibration part of benchmarks/refined_warnings.py.
    """
    x, beaten = Matrices.of(c), outscored(c, maxima, MARGIN)
    # Most checks look again at the maxima with most at stake, which stand for all.
    stake = chance * (losses + beaten.sum(axis=1)) + 1e-300
    some = np.sort(np.argsort(-stake, kind="stable")[: max(12, len(maxima) // 4)])
    weight = chance[some] * (stake.sum() / stake[some].sum())
    again, unblurred, expected, on_crowd = _second_look(x, bins, maxima[some]) @ weight
    first, counted = weight @ losses[some], weight @ beaten[some].sum(axis=1)
    # Where being outscored is commoner than being wrong, it cannot be doing much harm.
    miscounted = (counted - expected) * min(1, first / max(min(counted, expected), 1e-300))

    by_last = c.n * chance @ beaten
    usual, worst = np.median(by_last), by_last.argmax()
    unusual = np.maximum(by_last - 3 * usual, 0).mean()
    blames_last = unusual > (counted - expected) / 2
    if unusual > 0.9 * POINT or (blames_last and miscounted > 0.7 * tolerance):
        yield (
            "attention ranks the tokens and positions alike whichever token is last, but when "
            f"token {worst} is last the maximum is clearly outscored in "
            f"{_percent(by_last[worst])} of inputs, against {_percent(usual)} usually"
        )
    elif abs(miscounted) > 0.7 * tolerance:
        yield (
            "attention scores vary smoothly with the last token and the positions, but the "
            f"maximum is clearly outscored in about {_percent(counted)} of inputs, where that "
            f"would give {_percent(expected)}"
        )
    if abs(moved := float(chance @ _direct_path_error(x, maxima))) > 0.5 * tolerance:
        yield (
            "the last token's direct effect on each logit (EU) is bell-shaped, but taking each "
            f"last token in turn moves the accuracy by {_size(moved)}"
        )
    elif abs(moved := again - unblurred) > 0.8 * tolerance:
        spread = on_crowd / weight.sum()
        yield (
            f"attention goes to the maximum and one rival, but about {_percent(spread)} of it is "
            "spread over the other tokens"
            if spread > 0.1
            else "the logits vary little once the maximum, its rival and the attention are known, "
            f"but what variation is left moves the accuracy by {_size(moved)}"
        )
    elif abs(moved := again - first) > 0.7 * tolerance:
        yield (
            f"the few values of attention that it tries at b={bins} stand for all, but trying "
            f"others moves the accuracy by {_size(moved)}"
        )


def _second_look(x: Matrices, bins: int, maxima: Ints) -> Floats:
    """(4, V): the loss, the same with no variance, P(outscored) and the crowd's attention."""
    grid = Grid.of(x, maxima, Plan.of(x.inputs, max(bins, 10)).rivals)
    means = np.zeros((4, grid.mass.size))
    for index, at in grid.points(SECOND_RULE, grid.mass):
        values = np.stack(
            [at.losses(), loss_of(at.mean.copy(), at.v), at.gap > MARGIN, at.on_crowd]
        )
        means[:, index] = np.vecdot(values, at.weight)
        ticks.tick(1)
    return np.vecdot(means.reshape(4, *grid.mass.shape), grid.mass)


def _direct_path_error(x: Matrices, maxima: Ints) -> Floats:
    """(V,): with all attention on v, the loss over real last tokens minus that of a normal fit."""
    errors = []
    for v in np.array_split(maxima, min(len(maxima), 1 + len(maxima) * x.n**2 // CHUNK)):
        last = x.inputs.other_token(v)[:, : v[-1]].astype(np.float32)  # (V, T)
        copied = x.EVOU[v] + x.PVOU.mean(axis=0)
        copied = (copied - copied[np.arange(len(v)), v, None])[:, None]
        direct = minus_logit_v(x.direct[: v[-1]], v)
        mean, variance = normal_fit(last[:, None], direct)
        fitted = loss_of(softened(copied + mean, variance), v)[:, 0]
        errors.append(np.vecdot(last, loss_of(copied + direct, v)) - fitted)
        ticks.tick(1)
    return np.concatenate(errors) * (x.k - 1) / x.k


def _size(value: float) -> str:
    return np.format_float_positional(abs(value), 2, fractional=False, trim="-")


def _percent(share: float) -> str:
    return f"{_size(100 * min(share, 1))}%"
