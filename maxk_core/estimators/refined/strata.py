"""Quadrature points for the attention within strata. Eq. 9 to 11.

A *stratum* is the set of inputs with one maximum v, one position m for it, and one rival u, the
other token that attention scores highest. Where tokens may repeat, it also fixes how many times v
and u stand. The remaining tokens are the crowd. Within a stratum, attention has two degrees of
freedom: the rival's score and the crowd's, each minus the maximum's. We call these *gaps*. A
token's score is that of all its copies together.

Shapes use N for strata, G for points of the rival's gap and H for points of the crowd's, and
otherwise follow `tables`. A stratum's points form a (J, G, C, H) grid.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.crowd import Pairs
from maxk_core.estimators.refined.moments import TINY, Singles, normalised, standard_points
from maxk_core.estimators.refined.positions import Arrangement
from maxk_core.estimators.refined.tables import Matrices

# A group of positions is small, so its scores are given the kurtosis of three even steps.
_POSITION_KURTOSIS = 1.5


@dataclass(frozen=True)
class Rule:
    """The size of the grid in each stratum."""

    position_groups: int  # J
    rival_points: int  # G, at most 3
    crowd_groups: int  # C
    crowd_points: int  # H, at most 2

    @property
    def points(self) -> int:
        return self.position_groups * self.rival_points * self.crowd_groups * self.crowd_points


@dataclass(frozen=True, eq=False)
class Strata:
    """N strata and the tables that describe them."""

    x: Matrices
    arrangement: Arrangement  # with a row for each stratum
    pairs: Pairs
    pair: tuple[Ints, Ints]  # (N,) each: indices into the V and R axes of `pairs`

    @property
    def v(self) -> Ints:
        return self.pairs.v[self.pair[0]]

    @property
    def u(self) -> Ints:
        return self.pairs.u[self.pair]

    @cached_property
    def last_in_group(self) -> Floats:
        """(N, J, 3): P(the last token is in the group, and is v), (is u) and (is in the crowd)."""
        in_group = self.x.in_group
        chances = [in_group[self.v], in_group[self.u], self.pairs.member_in_group[self.pair]]
        # In double precision, or the rounding of their sum would swamp an accuracy near 0.
        is_last = self.arrangement.is_last.astype(np.float64)
        return is_last / is_last.sum(axis=-1, keepdims=True) * np.stack(chances, axis=-1)[:, None]

    def who_is_last(self) -> tuple[Singles, Singles, Singles]:
        """The same, given that it is in the group: each (N, J). Eq. 4."""
        is_last = normalised(self.last_in_group.astype(np.float32))
        return is_last[..., 0], is_last[..., 1], is_last[..., 2]


def gaps(strata: Strata, rule: Rule) -> tuple[Singles, Singles, Singles]:
    """The rival's gap, the crowd's gap and the weight at each point: (N, J, G, C, H)."""
    last = _last_token(strata)
    rival = _rival_gap(strata, last, rule.rival_points)
    crowd_gap, y_weights = _crowd_gap(strata, last, rival, rule.crowd_points)

    rival_weights = strata.arrangement.probability[..., None] * rival.z_weights  # (N, J, G)
    group_chance = strata.pairs.crowd.probability[strata.pair]  # (N, C)
    crowd_weights = group_chance[:, None, :, None] * y_weights  # (N, J, C, H)
    weights = rival_weights[..., None, None] * crowd_weights[:, :, None]
    return np.broadcast_to(rival.points[..., None, None], weights.shape), crowd_gap, weights


def _last_token(strata: Strata) -> Singles:
    """(N, J, T): the distribution of the last token. Eq. 4."""
    is_v, is_u, in_crowd = strata.who_is_last()
    each = np.arange(len(strata.v))
    last = in_crowd[..., None] * strata.pairs.member[strata.pair][:, None]
    last[each, :, strata.u] += is_u
    last[each, :, strata.v] += is_v
    return last


@dataclass(frozen=True, eq=False)
class _RivalGap:
    """The points of the rival's gap, and what is needed to regress the crowd's gap on it."""

    points: Singles  # (N, J, G)
    z: Singles  # (N, J, G): the same points, in standard deviations from the mean
    z_weights: Singles  # (N, J, G)
    deviation: Singles  # (N, J, 1): the standard deviation
    weighted_offsets: Singles  # (N, J, T): P(last token) · (its gap minus the mean gap)


def _rival_gap(strata: Strata, last: Singles, count: int) -> _RivalGap:
    """Eq. 10: the rival's gap varies with the last token and, independently, with its position."""
    x, positions = strata.x, strata.arrangement.rival
    T = last.shape[-1]
    token_gap = x.token_score[strata.u, None, :T] - x.token_score[strata.v, None, :T]
    position_gap = positions.score(x, T) - strata.arrangement.maximum.score(x, T)
    g = token_gap + position_gap  # (N, J, T): the gap under each last token
    mean = np.vecdot(last, g)
    offsets = g - mean[..., None]
    weighted_offsets = last * offsets
    squares = offsets * offsets

    last_variance = np.vecdot(last, squares)
    position_variance = positions.score_variance
    variance = last_variance + position_variance
    third = np.vecdot(weighted_offsets, squares) + positions.score_third
    fourth = (
        np.vecdot(weighted_offsets * offsets, squares)
        + 6 * last_variance * position_variance
        + _POSITION_KURTOSIS * position_variance**2
    )
    z, z_weights = standard_points(count, variance, third, fourth)
    deviation = np.sqrt(variance + TINY)[..., None]
    return _RivalGap(
        points=mean[..., None] + deviation * z,
        z=z,
        z_weights=z_weights,
        deviation=deviation,
        weighted_offsets=weighted_offsets,
    )


def _crowd_gap(
    strata: Strata, last: Singles, rival: _RivalGap, count: int
) -> tuple[Singles, Singles]:
    """Eq. 11: the crowd's gap, (N, J, G, C, H), and the weights of its H points, (N, J, C, H)."""
    x, crowd, positions, pair = strata.x, strata.pairs.crowd, strata.arrangement.crowd, strata.pair
    T = last.shape[-1]
    token_gap = crowd.score[pair] - x.token_score[strata.v, None, :T]
    position_gap = positions.score(x, T) - strata.arrangement.maximum.score(x, T)
    h = token_gap[:, None] + position_gap[:, :, None]  # (N, J, C, T): under each last token
    mean = np.vecdot(last[:, :, None], h)  # (N, J, C)
    offsets = h - mean[..., None]

    # The last token sharpens or blunts both gaps, so regress the crowd's on the rival's.
    beta = np.vecdot(rival.weighted_offsets[:, :, None], offsets) / rival.deviation
    last_variance = np.maximum(np.vecdot(last[:, :, None], offsets * offsets) - beta * beta, 0)

    # Members that share the attention average their positions' scores. Matching a log-normal to
    # that average takes δ from one member's variance, and adds δ/2 to the mean.
    member_variance = positions.score_variance[..., None]
    gamma = crowd.concentration[pair][:, None]
    delta = -np.log(gamma + (1 - gamma) * np.exp(-member_variance))
    position_variance = np.maximum(member_variance - delta, 0)
    position_third = (
        positions.score_third[..., None] * (position_variance / (member_variance + TINY)) ** 1.5
    )

    variance = last_variance + position_variance + crowd.score_variance[pair][:, None]
    third = position_third + crowd.score_third[pair][:, None]
    y, y_weights = standard_points(count, variance, third)  # (N, J, C, H)
    residual = (mean + delta / 2)[..., None] + np.sqrt(variance)[..., None] * y
    points = residual[:, :, None] + beta[:, :, None, :, None] * rival.z[..., None, None]
    points[crowd.is_empty[pair]] = -np.inf  # no attention
    return points, y_weights
