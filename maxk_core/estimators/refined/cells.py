"""Quadrature points for the attention within cells. Eq. 4 and 9 to 11.

Attention has two degrees of freedom: the rival's score and the crowd's, each minus the maximum's.
We call these *gaps*. Shapes use N for cells, G for points of the rival's gap and H for points of
the crowd's, and otherwise follow `tables`. A cell's points form a (J, G, C, H) grid.
"""

from dataclasses import dataclass

import numpy as np

from maxk_core.arrays import Ints
from maxk_core.estimators.refined.crowd import Pairs
from maxk_core.estimators.refined.moments import TINY, Singles, standard_points
from maxk_core.estimators.refined.tables import Matrices, Seating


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
        """P(the last token is the maximum), (the rival) and (in the crowd), each (N, J). Eq. 4."""
        rival = self.seating.rival.is_last[self.m]
        maximum = np.zeros_like(rival)
        maximum[self.m == self.x.k - 1] = 1
        return maximum, rival, 1 - maximum - rival


def gaps(cells: Cells, rule: Rule) -> tuple[Singles, Singles, Singles]:
    """The rival's gap, the crowd's gap and the weight at each point: (N, J, G, C, H)."""
    x, seating, crowd = cells.x, cells.seating, cells.pairs.crowd
    pair, m, v, u = cells.pair, cells.m, cells.v, cells.u
    T, each = crowd.score.shape[-1], np.arange(len(m))

    is_v, is_u, in_crowd = cells.who_is_last()
    last = in_crowd[..., None] * cells.pairs.member[pair][:, None]  # (N, J, T): its distribution
    last[each, :, u] += is_u
    last[each, :, v] += is_v

    # Eq. 10: the rival's gap varies with the last token and, independently, with its position.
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

    # Eq. 11: the last token sharpens or blunts both gaps, so regress the crowd's on the rival's.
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
