"""From each point's gaps to its attention, logits and loss. Eq. 12 to 14; shapes as in `cells`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.cells import Cells, Rule, gaps
from maxk_core.estimators.refined.moments import MAX_EXPONENT, Singles, softened
from maxk_core.estimators.refined.tables import NO_ATTENTION


@dataclass(frozen=True, eq=False)
class Points:
    """The P = J·G·C·H points of each of N cells."""

    v: Ints  # (N,)
    weight: Floats  # (N, P), summing to 1 in each cell
    gap: Singles  # (N, P): the highest other score, minus the maximum's
    gaps: tuple[Singles, Singles]  # (N, J, G, C, H): the rival's and the crowd's
    on_crowd: Singles  # (N, P): attention
    mean: Singles  # (N, P, n): of each logit minus logit v
    variance: Singles  # (N, P, n)

    @classmethod
    def of(cls, cells: Cells, rule: Rule) -> "Points":
        rival_gap, crowd_gap, weight = gaps(cells, rule)
        attention = _attention(rival_gap, crowd_gap)
        shape = len(cells.m), rule.points
        weight = weight.reshape(shape)
        leader = np.log(cells.pairs.crowd.concentration[cells.pair])  # about its share, in logs
        return cls(
            cells.v,
            weight / weight.sum(axis=1, keepdims=True, dtype=np.float64),
            np.maximum(rival_gap, crowd_gap + leader[:, None, None, :, None]).reshape(shape),
            (rival_gap, crowd_gap),
            attention[2].reshape(shape),
            *(moment.reshape(*shape, -1) for moment in _logit_moments(cells, *attention)),
        )

    def on_maximum(self) -> Floats:
        """(N, P) attention, in double precision, since single rounds much of it to 1."""
        return expit(-np.logaddexp(*self.gaps, dtype=np.float64)).reshape(self.weight.shape)

    def losses(self) -> Floats:
        """(N, P): one minus the output. Eq. 14."""
        return loss_of(softened(self.mean, self.variance), self.v)


def loss_of(log_odds: Singles, v: Ints) -> Floats:
    """(N, P, n) logits minus logit v -> (N, P) probability of a wrong answer. Overwrites them."""
    odds = np.clip(log_odds, -MAX_EXPONENT, MAX_EXPONENT, out=log_odds)
    # Logit v is left out of the sum, where its 1 would round a clean model's errors away.
    wrong = (np.arange(odds.shape[-1]) != v[:, None]).astype(np.float32)
    against = (np.exp(odds, out=odds) @ wrong[..., None])[..., 0].astype(np.float64)
    return against / (1 + against)


def _attention(rival_gap: Singles, crowd_gap: Singles) -> tuple[Singles, Singles, Singles]:
    """The attention on the maximum, on the rival and on the whole crowd. Eq. 12."""
    top = np.maximum(np.maximum(rival_gap, crowd_gap), 0)
    own, rival, crowd = (
        np.exp(np.maximum(gap - top, NO_ATTENTION)) for gap in (0, rival_gap, crowd_gap)
    )
    total = own + rival + crowd
    return own / total, rival / total, crowd / total


def _logit_moments(
    cells: Cells, on_own: Singles, on_rival: Singles, on_crowd: Singles
) -> tuple[Singles, Singles]:
    """The mean and variance of each logit minus logit v: (N, J, G·C·H, n). Eq. 13."""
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
