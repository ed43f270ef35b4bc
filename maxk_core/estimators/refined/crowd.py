"""What is known of the other tokens once the maximum v and its rival u are. Eq. 5 to 8.

Tokens below v are ranked by attention score, from 0 for the lowest. The *crowd* is the tokens of an
input that rank below the rival: k-2 of them, less any further copies of v and u. Its highest is the
*leader*, and the rest are *followers*. Shapes are as in `tables`.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.moments import (
    Singles,
    central_moments,
    normal_fit,
    normalised,
    weighted_rows,
)
from maxk_core.estimators.refined.ranks import Rivals, all_among, leader_copies
from maxk_core.estimators.refined.shares import Shares
from maxk_core.estimators.refined.tables import (
    NO_ATTENTION,
    Matrices,
    minus_logit_v,
    tokens_by_score,
)


@dataclass(frozen=True, eq=False)
class Crowd:
    """The tokens ranked below the rival, in C groups by the rank of their *leader*."""

    is_empty: NDArray[np.bool_]  # (V, R): if so, the other fields describe a crowd of one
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
    max_copies: Ints  # (V, R)
    member_in_group: Floats  # (V, R): P(a member of the crowd is in the group of last tokens)
    member: Singles  # (V, R, T): the distribution of such a member
    direct: Singles  # (V, R, n): the direct path when the last token is such a member
    direct_variance: Singles  # (V, R, n)
    position_variance: Singles  # (V, n): of PVOU over all positions
    crowd: Crowd

    @classmethod
    def of(cls, x: Matrices, maxima: Ints, rivals: Rivals, groups: int) -> "Pairs":
        by_score, score = tokens_by_score(x, maxima)
        # A copy of v is neither the rival nor in the crowd, so the tokens below v come first.
        below_v_first = np.argsort(by_score >= maxima[:, None], axis=1, kind="stable")
        order = np.take_along_axis(by_score, below_v_first, axis=1)
        T = order.shape[1]
        rank = np.argsort(order, axis=1)  # (V, T)
        pool = np.maximum(rivals.rank, 1)[..., None]  # (V, R, 1): how many the crowd draws from
        in_group = (rank[:, None] < pool) & x.in_group[:T]  # (V, R, T): of the crowd's candidates
        member = normalised(in_group.astype(np.float32))
        direct, direct_variance = normal_fit(member, minus_logit_v(x.direct[:T], maxima))
        size = x.k - rivals.max_copies - rivals.rival_copies
        leaders = _leaders(x, rank, pool, np.maximum(size, 1), groups)
        return cls(
            v=maxima,
            u=np.take_along_axis(order, rivals.rank, axis=1),
            max_copies=rivals.max_copies,
            member_in_group=in_group.sum(axis=-1) / pool[..., 0],
            member=member,
            direct=direct,
            direct_variance=direct_variance,
            position_variance=minus_logit_v(x.PVOU, maxima).var(axis=1),
            crowd=_crowd(x, maxima, score, rank, size, leaders),
        )


def _leaders(x: Matrices, rank: Ints, pool: Ints, size: Ints, groups: int) -> Singles:
    """(V, R, C, T): P(a token leads the crowd), in its group. Eq. 5."""
    no_higher = all_among(x.inputs, rank[:, None] + 1, pool, size[..., None])  # (V, R, T)
    lower = all_among(x.inputs, rank[:, None], pool, size[..., None])
    leads = (no_higher - lower).astype(np.float32)
    group = np.minimum(np.sqrt(1 - no_higher) * groups, groups - 1).astype(np.int64)
    in_group = group[:, :, None] == np.arange(groups)[:, None]
    return np.where(in_group, leads[:, :, None], 0)


def _crowd(
    x: Matrices, maxima: Ints, score: Singles, rank: Ints, size: Ints, leaders: Singles
) -> Crowd:
    """Average what each leader's crowd does over the leaders of each group. Eq. 6 to 8."""
    V, R, C, T = leaders.shape
    stand_in_size = np.maximum(size, 1)
    copies = leader_copies(x.inputs)[stand_in_size[..., None], rank[:, None]]  # (V, R, T)
    shares = Shares.of(score, rank[:, None] < rank[..., None], stand_in_size, copies)
    log_total = score[:, None, None] + np.log(shares.total)  # (V, R, 1, T): S, for each leader

    leader = normalised(leaders)
    mean, variance, third = central_moments(leader, log_total)
    # Eq. 7: to first order, another last token moves log Σ exp by the mean change in scores.
    mean_share = shares.share(leader)
    offset = mean - np.vecdot(mean_share, score[:, None, None])
    by_last = weighted_rows(mean_share, x.token_score[:T, :T]) + offset[..., None]

    # Eq. 8: a leader's value reaches the logits in proportion to the attention that it draws.
    excess = np.clip(log_total - mean[..., None], NO_ATTENTION, -NO_ATTENTION)
    by_attention = normalised(leader * np.exp(excess))
    EVOU = minus_logit_v(x.EVOU[:T], maxima)
    value = shares.share(by_attention).reshape(V, R * C, T) @ EVOU
    squares = shares.square(by_attention).reshape(V, R * C, T)
    concentration = squares.sum(axis=-1, keepdims=True)
    # Σ E[share²]·(EVOU - value)², expanded into matrix products.
    spread = squares @ (EVOU * EVOU) - 2 * value * (squares @ EVOU) + concentration * value**2
    return Crowd(
        is_empty=size == 0,
        probability=leaders.sum(axis=-1),
        score=by_last,
        score_variance=variance,
        score_third=third,
        concentration=np.clip(concentration, 1 / x.k, 1).reshape(V, R, C),
        value=value.reshape(V, R, C, x.n),
        value_variance=np.maximum(spread, 0).reshape(V, R, C, x.n),
    )
