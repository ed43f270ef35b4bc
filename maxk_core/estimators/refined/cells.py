"""The soft accuracy within cells, by quadrature over the attention.

Attention has two degrees of freedom: the rival's score and the crowd's, each minus the maximum's.
We call these *gaps*. Shapes use N for cells, G for points of the rival's gap and H for points of
the crowd's, and otherwise follow `tables`. A cell's points form a (J, G, C, H) grid.
"""

from dataclasses import dataclass

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.moments import (
    MAX_EXPONENT,
    TINY,
    Singles,
    softened,
    standard_points,
)
from maxk_core.estimators.refined.tables import NO_ATTENTION, Matrices, Pairs, Seating


@dataclass(frozen=True)
class Rule:
    """The size of the grid in each cell."""

    position_groups: int  # J
    rival_points: int  # G, at most 3
    crowd_groups: int  # C
    crowd_points: int  # H, at most 2

    @property
    def points(self) -> int:
        return self.position_groups * self.rival_points * self.crowd_groups * self.crowd_points


@dataclass(frozen=True, eq=False)
class Cells:
    """N cells and the tables that describe them."""

    x: Matrices
    seating: Seating
    pairs: Pairs
    pair: tuple[Ints, Ints]  # (N,) each: indices into the V and R axes of `pairs`
    m: Ints  # (N,)

    @property
    def v(self) -> Ints:
        return self.pairs.v[self.pair[0]]

    @property
    def u(self) -> Ints:
        return self.pairs.u[self.pair]

    def who_is_last(self) -> tuple[Singles, Singles, Singles]:
        """P(the last token is the maximum), (the rival) and (in the crowd), each (N, J)."""
        rival = self.seating.rival.is_last[self.m]
        maximum = np.zeros_like(rival)
        maximum[self.m == self.x.k - 1] = 1
        return maximum, rival, 1 - maximum - rival


def cell_accuracies(cells: Cells, rule: Rule) -> Floats:
    """(N,) soft accuracies."""
    _, output, weights = cell_points(cells, rule)
    return np.vecdot(output, weights)


def cell_points(cells: Cells, rule: Rule) -> tuple[Floats, Floats, Floats]:
    """The attention on the maximum, the output and the weight at each point: (N, points)."""
    rival_gap, crowd_gap, weights = _gaps(cells, rule)
    attention = _attention(rival_gap, crowd_gap)
    log_odds = softened(*_logit_moments(cells, *attention))
    odds = np.exp(np.clip(log_odds, -MAX_EXPONENT, MAX_EXPONENT, out=log_odds), out=log_odds)
    # Logit v is left out of the sum, where its 1 would round a clean model's errors away.
    wrong = (np.arange(cells.x.n) != cells.v[:, None]).astype(np.float32)
    against = odds.reshape(len(wrong), rule.points, -1) @ wrong[..., None]
    own, odds, share = (
        part.reshape(len(wrong), -1).astype(np.float64) for part in (attention[0], against, weights)
    )
    return own, 1 / (1 + odds), share / share.sum(axis=1, keepdims=True)


def _gaps(cells: Cells, rule: Rule) -> tuple[Singles, Singles, Singles]:
    """The rival's gap, the crowd's gap and the weight at each point: (N, J, G, C, H)."""
    x, seating, crowd = cells.x, cells.seating, cells.pairs.crowd
    pair, m, v, u = cells.pair, cells.m, cells.v, cells.u
    T, each = crowd.score.shape[-1], np.arange(len(m))

    is_v, is_u, in_crowd = cells.who_is_last()
    last = in_crowd[..., None] * cells.pairs.member[pair][:, None]  # (N, J, T): its distribution
    last[each, :, u] += is_u
    last[each, :, v] += is_v

    # The rival's gap varies with the last token and, independently, with the position in its group.
    own_score = x.token_score[v, None, :T]
    gap = x.token_score[u, None, :T] - own_score + seating.rival.score[m, :, :T]  # (N, J, T)
    mean = np.vecdot(last, gap)
    gap -= mean[..., None]
    weighted, square = last * gap, gap * gap
    by_last, by_seat = np.vecdot(last, square), seating.rival.score_variance[m]
    third = np.vecdot(weighted, square) + seating.rival.score_third[m]
    # A group of positions is small, so it takes the kurtosis of three even steps, 3/2.
    fourth = np.vecdot(weighted * gap, square) + 6 * by_last * by_seat + 1.5 * by_seat**2
    z, z_weights = standard_points(rule.rival_points, by_last + by_seat, third, fourth)
    deviation = np.sqrt(by_last + by_seat + TINY)[..., None]
    rival_gap = mean[..., None] + deviation * z  # (N, J, G)

    # The last token sharpens or blunts both gaps at once, so regress the crowd's on the rival's.
    gap = (crowd.score[pair] - own_score)[:, None] + seating.crowd.score[m, :, None, :T]
    mean = np.vecdot(last[:, :, None], gap)  # (N, J, C)
    gap -= mean[..., None]
    slope = np.vecdot(weighted[:, :, None], gap) / deviation
    by_last = np.maximum(np.vecdot(last[:, :, None], gap * gap) - slope * slope, 0)

    # Members that share attention average their positions' effects: match a log-normal to that.
    one_seat = seating.crowd.score_variance[m][..., None]
    concentration = crowd.concentration[pair][:, None]
    averaged = -np.log(concentration + (1 - concentration) * np.exp(-one_seat))
    by_seat = np.maximum(one_seat - averaged, 0)
    mean += averaged / 2
    variance = by_last + by_seat + crowd.score_variance[pair][:, None]
    third = seating.crowd.score_third[m][..., None] * (by_seat / (one_seat + TINY)) ** 1.5
    third += crowd.score_third[pair][:, None]
    y, y_weights = standard_points(rule.crowd_points, variance, third)  # (N, J, C, H)
    residual = mean[..., None] + np.sqrt(variance)[..., None] * y
    crowd_gap = residual[:, :, None] + slope[:, :, None, :, None] * z[..., None, None]
    if x.k == 2:
        crowd_gap[:] = -np.inf

    weights = (seating.probability[:, None] * z_weights)[..., None, None] * (
        crowd.probability[pair][:, None, :, None] * y_weights
    )[:, :, None]
    return np.broadcast_to(rival_gap[..., None, None], weights.shape), crowd_gap, weights


def _attention(rival_gap: Singles, crowd_gap: Singles) -> tuple[Singles, Singles, Singles]:
    """The attention on the maximum, on the rival and on the whole crowd."""
    top = np.maximum(np.maximum(rival_gap, crowd_gap), 0)
    own, rival, crowd = (
        np.exp(np.maximum(gap - top, NO_ATTENTION)) for gap in (0, rival_gap, crowd_gap)
    )
    total = own + rival + crowd
    return own / total, rival / total, crowd / total


def _logit_moments(
    cells: Cells, on_own: Singles, on_rival: Singles, on_crowd: Singles
) -> tuple[Singles, Singles]:
    """The mean and variance of each logit minus logit v, at each point: (N, J, G·C·H, n)."""
    x, seating, pairs, crowd = cells.x, cells.seating, cells.pairs, cells.pairs.crowd
    pair, m, v, u = cells.pair, cells.m, cells.v, cells.u
    is_v, is_u, in_crowd = (chance[..., None] for chance in cells.who_is_last())

    def minus_logit_v(rows: Singles) -> Singles:
        return rows - rows[np.arange(len(v)), :, v][..., None]

    direct = is_v * x.direct[v, None] + is_u * x.direct[u, None]
    direct += in_crowd * pairs.direct[pair][:, None]
    mean = _weighted_sum(
        minus_logit_v(direct),
        [
            (on_own, minus_logit_v((x.EVOU[v] + x.PVOU[m])[:, None])),
            (on_rival, minus_logit_v(x.EVOU[u, None] + seating.rival.value[m])),
            (on_crowd, minus_logit_v(seating.crowd.value[m])),
        ],
        (on_crowd, crowd.value[pair]),
    )
    seat_doubt = on_rival**2 * seating.rival.doubt[m][..., None, None, None]
    crowd_doubt = seating.crowd.doubt[m][..., None] * crowd.concentration[pair][:, None]
    seat_doubt += on_crowd**2 * crowd_doubt[:, :, None, :, None]
    variance = _weighted_sum(
        in_crowd * pairs.direct_variance[pair][:, None],
        [(seat_doubt, pairs.position_variance[pair[0], None])],
        (on_crowd**2, crowd.value_variance[pair]),
    )
    return mean, variance


def _weighted_sum(
    constant: Singles, terms: list[tuple[Singles, Singles]], by_group: tuple[Singles, Singles]
) -> Singles:
    """constant + Σ factor · row at each point, as one matrix product: (N, J, G·C·H, n).

    Factors are (N, J, G, C, H). Rows are (N, J or 1, n), but (N, C, n) in `by_group`.
    """
    group_factor, group_rows = by_group
    N, J, G, C, H = group_factor.shape
    count = C + len(terms) + 1
    factors = np.zeros((N, J, count, G, C, H), np.float32)
    rows = np.empty((N, J, count, constant.shape[-1]), np.float32)
    for group in range(C):
        factors[:, :, group, :, group] = group_factor[:, :, :, group]
    rows[:, :, :C] = group_rows[:, None]
    for i, (factor, row) in enumerate(terms, start=C):
        factors[:, :, i], rows[:, :, i] = factor, row
    factors[:, :, -1], rows[:, :, -1] = 1, constant
    return factors.reshape(N, J, count, -1).swapaxes(2, 3) @ rows
