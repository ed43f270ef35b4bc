"""From each quadrature point's gaps to its attention, logits and loss. Eq. 12 to 14.

A point fixes two *gaps*: the rival's attention score and the crowd's, each minus the maximum's.
That fixes the attention. What is still unknown leaves each logit a mean and a variance, and those
give the *loss*, the probability of a wrong answer. Shapes are as in `strata`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.masks import Mask
from maxk_core.estimators.refined.moments import MAX_EXPONENT, Singles, softened
from maxk_core.estimators.refined.strata import Rule, Strata, gaps
from maxk_core.estimators.refined.tables import NO_ATTENTION, Matrices


@dataclass(frozen=True, eq=False)
class Points:
    """The P = J·G·C·H points of each of N strata."""

    v: Ints  # (N,)
    weight: Floats  # (N, P), summing to P(the last token is in the group) in each stratum
    copy_share: Floats  # (N, K): the shares of the attention on v that one copy of it may have
    copy_chance: Floats  # (N, K): their probabilities, for a copy chosen at random
    highest_gap: Singles  # (N, P): another token's highest score, minus v's highest
    gaps: tuple[Singles, Singles]  # (N, J, G, C, H): the rival's and the crowd's
    on_crowd: Singles  # (N, P): attention
    mean: Singles  # (N, P, n): of each logit minus logit v
    variance: Singles  # (N, P, n)
    ruled_out: Mask  # (n,): answers that are never given by mistake

    @classmethod
    def of(cls, strata: Strata, rule: Rule) -> "Points":
        rival_gap, crowd_gap, weight = gaps(strata, rule)
        on_max, on_rival, on_crowd = _attention(rival_gap, crowd_gap)
        mean = _logit_mean(strata, on_max, on_rival, on_crowd)
        variance = _logit_variance(strata, on_max, on_rival, on_crowd)
        # The concentration is about the share of the crowd's attention that its leader has.
        log_share = np.log(strata.pairs.crowd.concentration[strata.pair])
        leader_gap = crowd_gap + log_share[:, None, None, :, None]
        best_rival_gap = rival_gap - strata.arrangement.rival.bonus[..., None, None, None]
        max_bonus = strata.arrangement.maximum.bonus  # (N, 1)
        copy_share, copy_chance = _one_copy(strata)
        N, P = len(strata.v), rule.points
        total = weight.sum(axis=(1, 2, 3, 4), dtype=np.float64)
        in_group = strata.last_in_group.sum(axis=-1)[..., None, None, None]
        return cls(
            v=strata.v,
            weight=(weight * in_group).reshape(N, P) / total[:, None],
            copy_share=copy_share,
            copy_chance=copy_chance,
            highest_gap=np.maximum(best_rival_gap, leader_gap).reshape(N, P) + max_bonus,
            gaps=(rival_gap, crowd_gap),
            on_crowd=on_crowd.reshape(N, P),
            mean=mean.reshape(N, P, -1),
            variance=variance.reshape(N, P, -1),
            ruled_out=strata.x.ruled_out,
        )

    @classmethod
    def without_rival(cls, x: Matrices, v: Ints) -> "Points":
        """The input that holds v at every position, which is a stratum of one point."""
        attention = softmax(x.position_score[:, v].T, axis=1)  # (N, k)
        logits = x.EVOU[v] + attention @ x.PVOU + x.direct[v]
        mean = (logits - logits[np.arange(len(v)), v, None])[:, None]
        no_gap = np.full((len(v), 1), -np.inf, np.float32)
        return cls(
            v=v,
            weight=x.in_group[v, None].astype(np.float64),
            copy_share=attention,
            copy_chance=np.full(attention.shape, 1 / x.k),
            highest_gap=no_gap,
            gaps=(no_gap, no_gap),
            on_crowd=np.zeros_like(no_gap),
            mean=mean,
            variance=np.zeros_like(mean),
            ruled_out=x.ruled_out,
        )

    def on_maximum(self) -> tuple[Floats, Floats]:
        """The attention on one copy of v chosen at random, and its weights: (N, P, K) each.

        It is in double precision, since single rounds much of it to 1.
        """
        on_v = expit(-np.logaddexp(*self.gaps, dtype=np.float64)).reshape(self.weight.shape)
        on_copy = on_v[..., None] * self.copy_share[:, None]
        return on_copy, self.weight[..., None] * self.copy_chance[:, None]

    def losses(self) -> Floats:
        """(N, P): one minus the output. Eq. 14."""
        log_odds = softened(self.mean, self.variance)
        log_odds[..., self.ruled_out] = -np.inf
        return loss_of(log_odds, self.v)

    def outputs(self) -> Floats:
        """(N, P): the same as 1 - `losses`, but a tiny output is not rounded to 0."""
        return 1 / (1 + _odds_against(softened(self.mean, self.variance), self.v))


def loss_of(log_odds: Singles, v: Ints) -> Floats:
    """(N, P, n) logits minus logit v -> (N, P) probability of a wrong answer. Overwrites them."""
    against = _odds_against(log_odds, v)
    return against / (1 + against)


def _odds_against(log_odds: Singles, v: Ints) -> Floats:
    np.clip(log_odds, -MAX_EXPONENT, MAX_EXPONENT, out=log_odds)
    odds = np.exp(log_odds, out=log_odds)
    # Logit v is left out of the sum, where its 1 would round a clean model's errors away.
    is_wrong = (np.arange(odds.shape[-1]) != v[:, None]).astype(np.float32)
    return (odds @ is_wrong[..., None])[..., 0].astype(np.float64)


def _one_copy(strata: Strata) -> tuple[Floats, Floats]:
    """(N, 2) shares and their chances: a copy of v is its best, or one of the others, all alike."""
    best_share = np.exp(-strata.arrangement.maximum.bonus[:, 0])
    copies = strata.pairs.max_copies[strata.pair]
    other_share = (1 - best_share) / np.maximum(copies - 1, 1)
    return np.column_stack([best_share, other_share]), np.column_stack([1 / copies, 1 - 1 / copies])


def _attention(rival_gap: Singles, crowd_gap: Singles) -> tuple[Singles, Singles, Singles]:
    """The attention on the maximum, on the rival and on the whole crowd. Eq. 12."""
    top = np.maximum(np.maximum(rival_gap, crowd_gap), 0)
    maximum, rival, crowd = (
        np.exp(np.maximum(gap - top, NO_ATTENTION)) for gap in (0, rival_gap, crowd_gap)
    )
    total = maximum + rival + crowd
    return maximum / total, rival / total, crowd / total


def _logit_mean(strata: Strata, on_max: Singles, on_rival: Singles, on_crowd: Singles) -> Singles:
    """M of eq. 13, the mean of each logit minus logit v: (N, J, G·C·H, n)."""
    x, arrangement, pairs = strata.x, strata.arrangement, strata.pairs
    pair, v, u = strata.pair, strata.v, strata.u
    is_v, is_u, in_crowd = (chance[..., None] for chance in strata.who_is_last())

    def minus_logit_v(rows: Singles) -> Singles:
        return rows - rows[np.arange(len(v)), :, v][..., None]

    direct = is_v * x.direct[v, None] + is_u * x.direct[u, None]
    direct += in_crowd * pairs.direct[pair][:, None]
    return _weighted_sum(
        constant=minus_logit_v(direct),
        terms=[
            (on_max, minus_logit_v(x.EVOU[v, None] + arrangement.maximum.value(x))),
            (on_rival, minus_logit_v(x.EVOU[u, None] + arrangement.rival.value(x))),
            (on_crowd, minus_logit_v(arrangement.crowd.value(x))),
        ],
        by_group=(on_crowd, pairs.crowd.value[pair]),
    )


def _logit_variance(
    strata: Strata, on_max: Singles, on_rival: Singles, on_crowd: Singles
) -> Singles:
    """W of eq. 13, the variance of each logit minus logit v: (N, J, G·C·H, n)."""
    arrangement, pairs, pair = strata.arrangement, strata.pairs, strata.pair
    _, _, in_crowd = strata.who_is_last()
    # How much of PVOU's variance reaches the logits, since positions are not known exactly.
    share_variance = on_max**2 * arrangement.maximum.share_variance[..., None, None, None]
    share_variance += on_rival**2 * arrangement.rival.share_variance[..., None, None, None]
    crowd_share_variance = (
        arrangement.crowd.share_variance[..., None] * pairs.crowd.concentration[pair][:, None]
    )
    share_variance += on_crowd**2 * crowd_share_variance[:, :, None, :, None]
    return _weighted_sum(
        constant=in_crowd[..., None] * pairs.direct_variance[pair][:, None],
        terms=[(share_variance, pairs.position_variance[pair[0], None])],
        by_group=(on_crowd**2, pairs.crowd.value_variance[pair]),
    )


def _weighted_sum(
    constant: Singles, terms: list[tuple[Singles, Singles]], by_group: tuple[Singles, Singles]
) -> Singles:
    """constant + Σ factor · row at each point, as one matrix product: (N, J, G·C·H, n).

    Factors are (N, J, G, C, H). The rows of `terms` are (N, J or 1, n). `by_group` is one more
    term, with a row for each crowd group: (N, C, n).
    """
    group_factor, group_rows = by_group
    N, J, G, C, H = group_factor.shape
    count = C + len(terms) + 1
    factors = np.zeros((N, J, count, G, C, H), np.float32)
    rows = np.empty((N, J, count, constant.shape[-1]), constant.dtype)
    for group in range(C):
        factors[:, :, group, :, group] = group_factor[:, :, :, group]
    rows[:, :, :C] = group_rows[:, None]
    for i, (factor, row) in enumerate(terms, start=C):
        factors[:, :, i] = factor
        rows[:, :, i] = row
    factors[:, :, -1] = 1
    rows[:, :, -1] = constant
    return factors.reshape(N, J, count, -1).swapaxes(2, 3) @ rows
