"""Whether a model keeps to what `refined` presumes, judged from its circuits alone.

Each check measures how much *loss*, 1 - A, rests on one presumption, and compares that with the
*tolerance*, the error that an estimate may have without a warning. Related checks often fail
together, so there are at most two warnings: one about attention, and one about the logits.

The thresholds were set on the calibration part of benchmarks/refined_warnings.py. See "The checks"
in docs/derivations/refined.md.
"""

from dataclasses import dataclass

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.counting import MARGIN, outscored
from maxk_core.estimators.refined.last_tokens import by_last_token
from maxk_core.estimators.refined.moments import normal_fit, normalised, softened
from maxk_core.estimators.refined.passes import CHUNK, Grid, Plan, refined_accuracies
from maxk_core.estimators.refined.points import loss_of
from maxk_core.estimators.refined.strata import Rule
from maxk_core.estimators.refined.tables import Matrices, minus_logit_v
from maxk_core.estimators.refined.vetoes import Vetoes
from maxk_core.model.circuits import Circuits
from maxk_core.numerals import percents_apart, rough_percent, two_figures
from maxk_core.running import ticks

# The tolerance is one percentage point or this share of the loss, whichever is less.
POINT = 0.01
SHARE_OF_LOSS = 0.3
# Neither pass of the estimate uses this rule, so it gives a second opinion.
SECOND_RULE = Rule(position_groups=1, rival_points=3, crowd_groups=1, crowd_points=2)
_FEWEST_MAXIMA = 12  # that get a second look
_NOT_ZERO = 1e-300  # keeps a divisor positive


@dataclass(frozen=True)
class _SecondLook:
    """Means over all inputs, judged from the maxima with most at stake."""

    first_loss: float  # by the estimate
    second_loss: float  # by SECOND_RULE
    loss_without_variance: float  # by SECOND_RULE, with each logit at its mean
    counted_outscored: float  # P(the maximum is outscored), exactly
    predicted_outscored: float  # the same, by the points of SECOND_RULE
    on_crowd: float  # attention


def refined_warnings(circuits: Circuits, bins: int, accuracies: Floats) -> list[str]:
    """Sentences on the presumptions that fail, given what `refined_accuracies` returned."""
    inputs = circuits.inputs
    if vetoes := Vetoes.of(circuits):  # which have a check of their own, so these concern the rest
        circuits = vetoes.c
        accuracies = refined_accuracies(circuits, bins)
    groups = by_last_token(circuits)
    loss_share = SHARE_OF_LOSS * inputs.chance @ (1 - accuracies)
    tolerance = float(np.clip(loss_share, 1e-15, POINT))
    kept = np.cumsum(inputs.chance) > tolerance / 20  # the lowest v are too rare to matter
    maxima, chance, losses = inputs.maxima[kept], inputs.chance[kept], 1 - accuracies[kept]

    beaten = outscored(circuits, maxima, MARGIN)  # (V, n), by last token
    look = _second_look(
        groups, bins, maxima, chance=chance, losses=losses, beaten=beaten.sum(axis=1)
    )
    if inputs.k == 2 and Plan.of(inputs, bins).rivals == len(inputs.maxima):
        # Each stratum has one last token, so nothing is presumed about how last tokens differ.
        beaten_by_last, direct_error = np.zeros(inputs.n), 0.0
    else:
        beaten_by_last = inputs.n * chance @ beaten  # each token is last one time in n
        direct_error = float(sum(chance @ _direct_path_error(x, maxima) for x in groups))
    failures = [
        _attention_failure(look, beaten_by_last, tolerance),
        _logit_failure(look, direct_error, bins, tolerance),
    ]
    return [
        f"The estimate may be off: refined presumes that {failure}."
        for failure in failures
        if failure is not None
    ]


def _attention_failure(look: _SecondLook, by_last: Floats, tolerance: float) -> str | None:
    """The first presumption on attention that fails. `by_last` is (n,) P(outscored | last)."""
    counted, predicted = look.counted_outscored, look.predicted_outscored
    # Where being outscored is commoner than being wrong, it cannot be doing much harm.
    harm = min(1, look.first_loss / max(min(counted, predicted), _NOT_ZERO))
    miscounted = (counted - predicted) * harm

    usual = np.median(by_last)
    unusual = np.maximum(by_last - 3 * usual, 0).mean()
    blames_last = unusual > (counted - predicted) / 2
    if unusual > 0.9 * POINT or (blames_last and miscounted > 0.7 * tolerance):
        worst = by_last.argmax()
        for_worst, for_most = percents_apart(by_last[worst], usual)
        return (
            "attention ranks the tokens and positions alike whichever token is last, but when "
            f"token {worst} is last the maximum is clearly outscored in "
            f"{for_worst} of inputs, against {for_most} usually"
        )
    if abs(miscounted) > 0.7 * tolerance:
        really, if_smooth = percents_apart(counted, predicted)
        return (
            "attention scores vary smoothly with the last token and the positions, but the "
            f"maximum is clearly outscored in about {really} of inputs, where that "
            f"would give {if_smooth}"
        )
    return None


def _logit_failure(
    look: _SecondLook, direct_error: float, bins: int, tolerance: float
) -> str | None:
    """The first presumption that fails on the way from the attention to the answer."""
    if abs(direct_error) > 0.5 * tolerance:
        return (
            "the last token's direct effect on each logit (EU) is bell-shaped, but taking each "
            f"last token in turn moves the accuracy by {two_figures(abs(direct_error))}"
        )
    variance_effect = look.second_loss - look.loss_without_variance
    if abs(variance_effect) > 0.8 * tolerance:
        if look.on_crowd > 0.1:
            return (
                "attention goes to the maximum and one rival, but about "
                f"{rough_percent(look.on_crowd)} of it is spread over the other tokens"
            )
        return (
            "the logits vary little once the maximum, its rival and the attention are known, "
            f"but what variation is left moves the accuracy by {two_figures(abs(variance_effect))}"
        )
    rule_effect = look.second_loss - look.first_loss
    if abs(rule_effect) > 0.7 * tolerance:
        return (
            f"the few values of attention that it tries at b={bins} stand for all, but trying "
            f"others moves the accuracy by {two_figures(abs(rule_effect))}"
        )
    return None


def _second_look(
    groups: list[Matrices],
    bins: int,
    maxima: Ints,
    *,
    chance: Floats,
    losses: Floats,
    beaten: Floats,
) -> _SecondLook:
    """Look again at the quarter of the maxima with most at stake, and let them stand for all.

    For each of `maxima`, `chance` is P(v), `losses` is 1 - A_v, and `beaten` is P(outscored | v).
    """
    stake = chance * (losses + beaten) + _NOT_ZERO
    count = max(_FEWEST_MAXIMA, len(maxima) // 4)
    chosen = np.sort(np.argsort(-stake, kind="stable")[:count])
    weight = chance[chosen] * (stake.sum() / stake[chosen].sum())
    by_group = [_by_second_rule(x, bins, maxima[chosen]) for x in groups]
    loss, without_variance, predicted, on_crowd = np.sum(by_group, axis=0) @ weight
    return _SecondLook(
        first_loss=float(weight @ losses[chosen]),
        second_loss=loss,
        loss_without_variance=without_variance,
        counted_outscored=float(weight @ beaten[chosen]),
        predicted_outscored=predicted,
        on_crowd=on_crowd / weight.sum(),
    )


def _by_second_rule(x: Matrices, bins: int, maxima: Ints) -> Floats:
    """(4, V): the loss, the same with no variance, P(outscored) and the crowd's attention."""
    grid = Grid.of(x, maxima, Plan.of(x.inputs, max(bins, 10)).rivals)
    means = np.zeros((4, grid.mass.size))
    for index, points in grid.points(SECOND_RULE, grid.mass):
        without_variance = loss_of(points.mean.copy(), points.v)
        is_outscored = points.highest_gap > MARGIN
        values = np.stack([points.losses(), without_variance, is_outscored, points.on_crowd])
        means[:, index] = np.vecdot(values, points.weight)
        ticks.tick(1)
    return np.vecdot(means.reshape(4, *grid.mass.shape), grid.mass)


def _direct_path_error(x: Matrices, maxima: Ints) -> Floats:
    """(V,): with all attention on v, the loss over the group's last tokens, less a normal fit's."""
    errors = []
    chunks = min(len(maxima), 1 + len(maxima) * x.n**2 // CHUNK)
    for v in np.array_split(maxima, chunks):
        T = v[-1] + 1
        may_be_last = (np.arange(T) < v[:, None]) & x.in_group[:T]
        last = normalised(may_be_last.astype(np.float32))  # (V, T), if it is not v
        in_group = may_be_last.sum(axis=1) / np.maximum(v, 1)
        value = x.EVOU[v] + x.PVOU.mean(axis=0)  # (V, n): what attention adds to the logits
        copied = (value - value[np.arange(len(v)), v, None])[:, None]  # minus logit v
        direct = minus_logit_v(x.direct[:T], v)
        mean, variance = normal_fit(last[:, None], direct)
        fitted = loss_of(softened(copied + mean, variance), v)[:, 0]
        errors.append(in_group * (np.vecdot(last, loss_of(copied + direct, v)) - fitted))
        ticks.tick(1)
    return np.concatenate(errors) * (1 - x.inputs.last_is_v(maxima))
