"""From a cell's margins to bounds on its loss, which is 1 - accuracy.

The symbols are those of "From margins to loss" in docs/derivations/proof.md. C counts cells. A
margin's `slack` is how far rounding may have moved it, and `far` is larger than any margin.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.proof.allowances import LAST_STEPS
from maxk_core.proof.margins import Ends, Margins

_TINY = 1e-300  # keeps a divisor or a slope above 0
_STEEPEST = 0.25  # the greatest slope of σ
_MOST_LOG_THETA = 100.0  # a greater θ1 could overflow, and is too great to be of use


@dataclass(frozen=True)
class Losses:
    """Bounds on the loss of each cell, each of shape (C,)."""

    lambda0: Floats  # no input's loss is lower
    lambda1: Floats  # no input's loss is higher
    tilted_low: Floats  # at most E_Q[loss]
    tilted_high: Floats  # at least E_Q[loss]


def pointwise(ends: Ends, metric: str) -> tuple[Floats, Floats]:
    """λ0 and λ1 of steps 9 and 10, which need no mean."""
    if metric == "soft":
        z_l = _Exponentials.of(ends.l_j).log_sum() - ends.slack
        z_h = _Exponentials.of(ends.h_j).log_sum() + ends.slack
        return _rounded_down(expit(z_l)), _rounded_up(expit(z_h))
    max_l = ends.l_j.max(axis=0) - ends.slack
    max_h = ends.h_j.max(axis=0) + ends.slack
    return np.where(max_l > 0, 1.0, 0.0), np.where(max_h < 0, 0.0, 1.0)


def soft(margins: Margins) -> Losses:
    """Step 9. The loss is σ(z), where z = log Σ exp d_j."""
    slack = margins.slack
    exp_l = _Exponentials.of(margins.l_j)
    if margins.of_single_inputs:
        z = exp_l.log_sum()
        lambda0 = _rounded_down(expit(z - slack))
        lambda1 = _rounded_up(expit(z + slack))
        return Losses(lambda0, lambda1, lambda0, lambda1)

    exp_h = _Exponentials.of(margins.h_j)
    z_l = exp_l.log_sum() - slack
    z_h = exp_h.log_sum() + slack
    z_c = np.clip(_Exponentials.of(margins.c_j).log_sum() - slack, z_l, z_h)
    return Losses(
        lambda0=_rounded_down(expit(z_l)),
        lambda1=_rounded_up(expit(z_h)),
        tilted_low=_rounded_down(_soft_from_below(z_l, z_c, z_h)),
        tilted_high=_rounded_up(_soft_from_above(margins, exp_l, exp_h)),
    )


def argmax(margins: Margins) -> Losses:
    """Step 10. The loss is 1 where some margin is above 0. The means are by Markov's inequality."""
    slack = margins.slack
    lambda0, lambda1 = pointwise(margins, "argmax")
    if margins.of_single_inputs:
        return Losses(lambda0, lambda1, lambda0, lambda1)

    max_h = margins.h_j.max(axis=0) + slack
    max_c = np.maximum(margins.c_j.max(axis=0) - slack, 0)
    # E[max d] ≤ max h · P(max d > 0), and max c ≤ E[max d].
    tilted_low = max_c / np.maximum(max_h, max_c + _TINY)
    threshold = -slack.astype(margins.l_j.dtype)  # a margin computed as this may truly be 0
    chance_to_win = np.where(margins.h_j >= threshold, _part_of_the_way(margins, threshold), 0)
    tilted_high = chance_to_win.sum(axis=0, dtype=np.float64)
    return Losses(lambda0, lambda1, _rounded_down(tilted_low), _rounded_up(tilted_high))


def untilted(losses: Losses, margins: Margins) -> tuple[Floats, Floats]:
    """Step 11: (C,) bounds on each cell's mean loss, from those on its mean under the tilt."""
    lambda0, lambda1 = losses.lambda0, losses.lambda1
    theta0 = np.exp(margins.log_theta0)
    theta1 = np.exp(np.minimum(margins.log_theta1, _MOST_LOG_THETA))
    low = lambda0 + theta0 * (losses.tilted_low - lambda0)
    high = lambda0 + theta1 * (losses.tilted_high - lambda0)
    high = np.where(margins.log_theta1 > _MOST_LOG_THETA, lambda1, high)
    return np.clip(low, lambda0, lambda1), np.clip(high, lambda0, lambda1)


def first_twins(circuits: Circuits) -> Ints:
    """(n,) for each token, the lowest one whose logit is the same function of the input."""
    values = np.vstack([circuits.EVOU, circuits.PVOU, circuits.EU, circuits.PU[-1]])
    columns = values.T + 0.0  # turns -0.0 into 0.0, so that equal columns have equal bytes
    first_with: dict[bytes, int] = {}
    for j, column in enumerate(columns):
        first_with.setdefault(column.tobytes(), j)
    return np.array([first_with[column.tobytes()] for column in columns])


def break_ties(margins: Ends, v: Ints, first_twin: Ints, far: float) -> None:
    """Settle the exact ties of v with its twins, in place. The lowest token wins them.

    The margin of a twin is 0, which any allowance for rounding would leave in doubt.
    """
    if np.array_equal(first_twin, np.arange(len(first_twin))):
        return
    is_twin_of_v = first_twin[:, None] == first_twin[v]  # (n, C)
    settled = np.where(first_twin[v] < v, far, -far)
    for margin in margins.arrays:
        np.copyto(margin, settled, where=is_twin_of_v)


@dataclass(frozen=True)
class _Exponentials:
    """The exponentials of margins, as exp(top) × scaled, so that none overflows."""

    top: Floats  # (C,) the largest margin, in float64
    scaled: Floats  # (n, C)

    @staticmethod
    def of(margin: Floats) -> "_Exponentials":
        top = margin.max(axis=0)
        scaled = margin - top
        np.exp(scaled, out=scaled)
        return _Exponentials(top.astype(np.float64), scaled)

    def log_sum(self) -> Floats:
        return self.top + np.log(self.scaled.sum(axis=0), dtype=np.float64)


def _soft_from_above(margins: Margins, exp_l: _Exponentials, exp_h: _Exponentials) -> Floats:
    """At least E_Q[loss]: each exp d_j lies under its chord, and the loss is concave in the sum."""
    weight_of_h = _part_of_the_way(margins, margins.h_j)
    from_h = np.einsum("jc,jc->c", exp_h.scaled, weight_of_h).astype(np.float64)
    from_l = np.einsum("jc,jc->c", exp_l.scaled, 1 - weight_of_h)
    # Rounding can put the top l_j above the top h_j, by two slacks at most. The minimum then lowers
    # every l_j by that much, and the two slacks in the last line restore it.
    scale_of_l = np.exp(np.minimum(exp_l.top - exp_h.top, 0))
    log_chords = exp_h.top + np.log(from_h + scale_of_l * from_l)
    return expit(log_chords + 2 * margins.slack)


def _soft_from_below(z_l: Floats, z_c: Floats, z_h: Floats) -> Floats:
    """At most E_Q[σ(z)], for z from z_l to z_h with a mean of at least z_c.

    Every slope κ gives a true bound, so the rounding of κ does no harm.
    """
    sigma_l, sigma_c, sigma_h = expit([z_l, z_c, z_h])
    tangent_at_c = sigma_c * (1 - sigma_c)
    chord_from_c = (sigma_h - sigma_c) / (z_h - z_c + _TINY)
    chord_from_l = (sigma_h - sigma_l) / (z_h - z_l + _TINY)
    kappa = np.clip([np.minimum(tangent_at_c, chord_from_c), chord_from_l], _TINY, _STEEPEST)

    # σ(z) - κz is least at z_h, or as near as z can come to its one local minimum, which is the
    # lower root of σ'(z) = κ.
    local_minimum = np.log(4 * kappa / (1 + np.sqrt(1 - 4 * kappa)) ** 2)
    z_star = np.clip(local_minimum, z_l, z_h)
    through_z_star = expit(z_star) + kappa * (z_c - z_star)
    through_z_h = sigma_h + kappa * (z_c - z_h)
    return np.minimum(through_z_star, through_z_h).max(axis=0)


def _part_of_the_way(margins: Margins, end: Floats) -> Floats:
    """(n, C) (c_j - l_j) / (end - l_j), once l_j is lowered and the others raised by the slack.

    Only differences count, so lowering l_j by two slacks is the same. The result is above 0, and
    it is 1 where c_j is past the end.
    """
    start = margins.l_j - (2 * margins.slack).astype(margins.l_j.dtype)
    to_mean = margins.c_j - start
    to_end = end - start
    return to_mean / np.maximum(to_end, to_mean)


def _rounded_down(loss: Floats) -> Floats:
    return np.clip(loss - LAST_STEPS, 0, 1)


def _rounded_up(loss: Floats) -> Floats:
    return np.clip(loss + LAST_STEPS, 0, 1)
