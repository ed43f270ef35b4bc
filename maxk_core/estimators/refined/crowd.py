"""What is known of the other tokens once the maximum v and its rival u are. Eq. 5 to 8.

Tokens below v are ranked by attention score, from 0 for the lowest. The *crowd* is the k-2 tokens
of an input that rank below the rival. Its highest is the *leader*, and the rest are *followers*.
Shapes are as in `tables`.
"""

from dataclasses import dataclass

import numpy as np

from maxk_core.arrays import Ints
from maxk_core.estimators.refined.moments import TINY, Singles, central_moments, normal_fit
from maxk_core.estimators.refined.tables import (
    NO_ATTENTION,
    Matrices,
    all_among,
    minus_logit_v,
    tokens_by_score,
)


@dataclass(frozen=True, eq=False)
class Crowd:
    """The k-2 tokens ranked below the rival, in C groups by the rank of their *leader*."""

    probability: Singles  # (V, R, C)
    score: Singles  # (V, R, C, T): mean of log Σ exp(token score), for each last token
    score_variance: Singles  # (V, R, C), for the mean last token
    score_third: Singles  # (V, R, C): third central moment, likewise
    concentration: Singles  # (V, R, C): Σ share², 1 when the leader has all the crowd's attention
    value: Singles  # (V, R, C, n): the attention-weighted mean of EVOU
    value_variance: Singles  # (V, R, C, n)


@dataclass(frozen=True, eq=False)
class Pairs:
    """What is known of the tokens given v and u."""

    v: Ints  # (V,)
    u: Ints  # (V, R)
    member: Singles  # (V, R, T): the distribution of any one member of the crowd
    direct: Singles  # (V, R, n): the direct path when the last token is such a member
    direct_variance: Singles  # (V, R, n)
    position_variance: Singles  # (V, n): of PVOU over all positions
    crowd: Crowd

    @classmethod
    def of(cls, x: Matrices, maxima: Ints, rival_ranks: Ints, groups: int) -> "Pairs":
        order, score = tokens_by_score(x, maxima)
        T = order.shape[1]
        rank = np.argsort(order, axis=1)  # (V, T)
        pool = rival_ranks[..., None]  # (V, R, 1): how many tokens the crowd is drawn from
        member = ((rank[:, None] < pool) / np.maximum(pool, 1)).astype(np.float32)
        direct, direct_variance = normal_fit(member, minus_logit_v(x.direct[:T], maxima))
        leaders = _leaders(rank, pool, x.k - 2, groups)
        return cls(
            v=maxima,
            u=np.take_along_axis(order, rival_ranks, axis=1),
            member=member,
            direct=direct,
            direct_variance=direct_variance,
            position_variance=minus_logit_v(x.PVOU, maxima).var(axis=1),
            crowd=_crowd(x, maxima, score, rank, leaders),
        )


def _leaders(rank: Ints, pool: Ints, size: int, groups: int) -> Singles:
    """(V, R, C, T): P(a token leads the crowd), in its group. Eq. 5."""
    size = max(size, 1)  # k=2 has no crowd: this one stands in, and is given no attention
    pool = np.maximum(pool, size)
    no_higher = all_among(rank[:, None] + 1, pool, size)  # (V, R, T)
    leads = (no_higher - all_among(rank[:, None], pool, size)).astype(np.float32)
    group = np.minimum(np.sqrt(1 - no_higher) * groups, groups - 1).astype(np.int64)
    in_group = group[:, :, None] == np.arange(groups)[:, None]
    return np.where(in_group, leads[:, :, None], 0)


def _shares(score: Singles, rank: Ints, followers: int) -> tuple[Singles, Singles, Singles]:
    """How the crowd's attention divides, for each leader. Eq. 6.

    Returns (V, T) log Σ exp(score) with the followers at their mean, and the mean and mean
    square of each token's share, both (V, T, T): leader, token.
    """
    # π, the chance that a given token below the leader is one of its followers.
    present = (followers / np.maximum(rank, max(followers, 1))).astype(np.float32)[..., None]
    weight = np.exp(np.clip(score[:, None] - score[..., None], NO_ATTENTION, 0))
    weight *= rank[:, None] < rank[..., None]  # masks all but the tokens below the leader
    total = 1 + present * weight.sum(axis=-1, keepdims=True)
    weight /= total  # a follower's share when it is present
    share = present * weight
    square = share * weight
    leader = np.arange(score.shape[1])
    share[:, leader, leader] = 1 / total[..., 0]
    square[:, leader, leader] = 1 / total[..., 0] ** 2
    return score + np.log(total[..., 0]), share, square


def _crowd(x: Matrices, maxima: Ints, score: Singles, rank: Ints, leaders: Singles) -> Crowd:
    """Average what each leader's crowd does over the leaders of each group. Eq. 7 and 8."""
    V, R, C, T = leaders.shape
    log_total, share, square = _shares(score, rank, max(x.k - 3, 0))

    def normalised(weights: Singles) -> Singles:
        return weights / (weights.sum(axis=-1, keepdims=True) + np.float32(TINY))

    leader = normalised(leaders).reshape(V, R * C, T)
    mean, variance, third = central_moments(leader, log_total[:, None])
    # Eq. 7: to first order, another last token moves log Σ exp by the mean change in scores.
    mean_share = leader @ share
    offset = mean - np.vecdot(mean_share, score[:, None])
    by_last = mean_share @ x.token_score[:T, :T] + offset[..., None]

    # Eq. 8: a leader's value reaches the logits in proportion to the attention that it draws.
    excess = np.clip(log_total[:, None] - mean[..., None], NO_ATTENTION, -NO_ATTENTION)
    by_attention = normalised(leader * np.exp(excess))
    EVOU = minus_logit_v(x.EVOU[:T], maxima)
    value = by_attention @ share @ EVOU
    squares = by_attention @ square
    concentration = squares.sum(axis=-1, keepdims=True)
    # Σ E[share²]·(EVOU - value)², expanded into matrix products.
    spread = squares @ (EVOU * EVOU) - 2 * value * (squares @ EVOU) + concentration * value**2
    return Crowd(
        probability=leaders.sum(axis=-1),
        score=by_last.reshape(V, R, C, T),
        score_variance=variance.reshape(V, R, C),
        score_third=third.reshape(V, R, C),
        concentration=np.clip(concentration, 1 / x.k, 1).reshape(V, R, C),
        value=value.reshape(V, R, C, x.n),
        value_variance=np.maximum(spread, 0).reshape(V, R, C, x.n),
    )
