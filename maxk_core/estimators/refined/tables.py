"""What cells share: who the rival and the crowd are, and where they sit.

Shapes use V for maxima, R for rivals, C for crowd groups, J for position groups, and T for the
tokens up to the largest of the V maxima. A variance over logits is that of each logit minus
logit v, which keeps the correlation between logits that the note drops.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import comb

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.moments import (
    TINY,
    Singles,
    central_moments,
    normal_fit,
)
from maxk_core.model.circuits import Circuits

# A softmax has long been an argmax at this size, and a fourth power still fits single precision.
LARGEST = 1e6
# e^-30 is no attention at all, and its square is not yet a (slow) subnormal number.
NO_ATTENTION = -30.0
# Ranks past this many mean gaps between the input's tokens hold the rival under e^-9 of the time.
RIVAL_REACH = 9


@dataclass(frozen=True, eq=False)
class Matrices:
    """The circuits in single precision. Scores are transposed, so that a token is a row."""

    token_score: Singles  # (n, n): attended token, last token
    position_score: Singles  # (k, n): attended position, last token
    EVOU: Singles  # (n, n)
    PVOU: Singles  # (k, n)
    direct: Singles  # (n, n): last token, logit; EU plus the last row of PU

    @classmethod
    def of(cls, c: Circuits) -> "Matrices":
        scores = _shrunk(c.EQKE, c.EQKP)
        return cls(*(s.T.copy() for s in scores), *_shrunk(c.EVOU, c.PVOU, c.EU + c.PU[-1]))

    @property
    def n(self) -> int:
        return self.PVOU.shape[1]

    @property
    def k(self) -> int:
        return self.PVOU.shape[0]


def _shrunk(*terms: Floats) -> list[Singles]:
    """The terms of one softmax, with rows centred and, past LARGEST, all scaled down alike."""
    centred = [term - np.median(term, axis=1, keepdims=True) for term in terms]
    scale = LARGEST / max(LARGEST, *(np.abs(term).max() for term in centred))
    return [(scale * term).astype(np.float32) for term in centred]


def _minus_logit_v(matrix: Singles, maxima: Ints) -> Singles:
    """(T, n) -> (V, T, n)."""
    return matrix - matrix[:, maxima].T[..., None]


def _all_among(lowest: Ints, pool: Ints, count: int) -> Floats:
    """P(`count` distinct tokens out of `pool` are all among a given `lowest` of them)."""
    ways = comb(np.arange(pool.max() + 1), count)  # at most 1e103 within the limits on n and k
    return ways[np.clip(lowest, 0, pool)] / ways[pool]


@dataclass(frozen=True, eq=False)
class Seats:
    """Where a token sits, given the maximum's position m and the rival's group of positions."""

    is_last: Singles  # (k, J): P(it is the last token)
    score: Singles  # (k, J, n): mean position score minus that of m, for each last token
    score_variance: Singles  # (k, J), for the mean last token
    score_third: Singles  # (k, J): third central moment, likewise
    value: Singles  # (k, J, n): mean row of PVOU
    doubt: Singles  # (k, J): the part of PVOU's variance that is left; 0 at a known position

    @classmethod
    def of(cls, x: Matrices, chances: Singles) -> "Seats":
        """From (k, J, k) distributions over positions."""
        _, variance, third = central_moments(chances, x.position_score.mean(axis=1))
        return cls(
            is_last=chances[..., -1],
            score=chances @ x.position_score - x.position_score[:, None],
            score_variance=variance,
            score_third=third,
            value=chances @ x.PVOU,
            doubt=1 - np.vecdot(chances, chances),
        )


@dataclass(frozen=True, eq=False)
class Seating:
    """The rival's k-1 possible positions, in J groups of similar score."""

    probability: Singles  # (J,)
    rival: Seats
    crowd: Seats  # of any one of its members

    @classmethod
    def of(cls, x: Matrices, groups: int) -> "Seating":
        k = x.k
        order = np.argsort(x.position_score.mean(axis=1), kind="stable")
        rival = np.zeros((k, groups, k), np.float32)
        for m in range(k):
            for j, group in enumerate(np.array_split(order[order != m], groups)):
                rival[m, j, group] = 1 / len(group)
        crowd = (1 - np.eye(k, dtype=np.float32)[:, None] - rival) / max(k - 2, 1)
        sizes = np.count_nonzero(rival[0], axis=1).astype(np.float32)
        return cls(sizes / (k - 1), Seats.of(x, rival), Seats.of(x, crowd))


def tokens_by_score(token_score: Singles, maxima: Ints) -> tuple[Ints, Singles]:
    """The tokens below v from the lowest score up, then the rest; and each token's score: (V, T).

    Scores are averaged over the last tokens below v. Size would not do, since noise and triggers
    make small tokens take the attention.
    """
    T = maxima.max() + 1
    below_v = np.arange(T) < maxima[:, None]
    score = (below_v / maxima[:, None]).astype(np.float32) @ token_score[:T, :T].T
    return np.argsort(np.where(below_v, score, np.inf), axis=1, kind="stable"), score


def rival_classes(n: int, k: int, maxima: Ints, count: int) -> tuple[Floats, Ints]:
    """Split the rival's rank among the tokens below v into `count` classes.

    Returns each class's probability given v, and its middle rank (0 scores lowest), both (V, R).
    The highest ranks, which take attention from v, have a class each; lower ones share.
    """
    v = maxima[:, None]
    reach = np.minimum(v - k + 2, math.ceil(RIVAL_REACH * n / (k - 1)))
    steps = np.arange(count + 1)
    depths = steps + (np.maximum(reach - count, 0) * (steps / count) ** 4).astype(np.int64)
    deeper = _all_among(v - depths, v, k - 1)
    deeper[:, -1] = 0  # the last class takes whatever is out of reach
    middle = v - 1 - (depths[:, :-1] + depths[:, 1:] - 1) // 2
    return -np.diff(deeper), np.maximum(middle, k - 2)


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
        order, score = tokens_by_score(x.token_score, maxima)
        T = order.shape[1]
        rank = np.argsort(order, axis=1)  # (V, T)
        pool = rival_ranks[..., None]
        member = ((rank[:, None] < pool) / np.maximum(pool, 1)).astype(np.float32)
        direct, direct_variance = normal_fit(member, _minus_logit_v(x.direct[:T], maxima))
        return cls(
            v=maxima,
            u=np.take_along_axis(order, rival_ranks, axis=1),
            member=member,
            direct=direct,
            direct_variance=direct_variance,
            position_variance=_minus_logit_v(x.PVOU, maxima).var(axis=1),
            crowd=_crowd(x, maxima, score, rank, _leaders(rank, pool, x.k - 2, groups)),
        )


def _leaders(rank: Ints, pool: Ints, size: int, groups: int) -> Singles:
    """(V, R, C, T): P(a token leads the crowd), in its group. Groups near the rival are narrow."""
    size = max(size, 1)  # k=2 has no crowd: this one stands in, and is given no attention
    pool = np.maximum(pool, size)
    no_higher = _all_among(rank[:, None] + 1, pool, size)  # (V, R, T)
    leads = (no_higher - _all_among(rank[:, None], pool, size)).astype(np.float32)
    group = np.minimum(np.sqrt(1 - no_higher) * groups, groups - 1).astype(np.int64)
    return leads[:, :, None] * (group[:, :, None] == np.arange(groups)[:, None])


def _shares(score: Singles, rank: Ints, followers: int) -> tuple[Singles, Singles, Singles]:
    """How the crowd's attention divides, for each leader.

    Returns (V, T) log Σ exp(score) with the followers at their mean, and the mean and mean
    square of each token's share, both (V, T, T): leader, token.
    """
    present = (followers / np.maximum(rank, max(followers, 1))).astype(np.float32)[..., None]
    weight = np.exp(np.clip(score[:, None] - score[..., None], NO_ATTENTION, 0))
    weight *= rank[:, None] < rank[..., None]
    total = 1 + present * weight.sum(axis=-1, keepdims=True)
    weight /= total  # a follower's share when it is present
    share = present * weight
    square = share * weight
    leader = np.arange(score.shape[1])
    share[:, leader, leader] = 1 / total[..., 0]
    square[:, leader, leader] = 1 / total[..., 0] ** 2
    return score + np.log(total[..., 0]), share, square


def _crowd(x: Matrices, maxima: Ints, score: Singles, rank: Ints, leaders: Singles) -> Crowd:
    V, R, C, T = leaders.shape
    log_total, share, square = _shares(score, rank, max(x.k - 3, 0))

    def normalised(weights: Singles) -> Singles:
        return weights / (weights.sum(axis=-1, keepdims=True) + np.float32(TINY))

    leader = normalised(leaders).reshape(V, R * C, T)
    mean, variance, third = central_moments(leader, log_total[:, None])
    # Another last token moves log Σ exp by the share-weighted change in scores, to first order.
    mean_share = leader @ share
    offset = mean - np.vecdot(mean_share, score[:, None])
    by_last = mean_share @ x.token_score[:T, :T] + offset[..., None]

    # A leader's value reaches the logits in proportion to the attention that it draws.
    excess = np.clip(log_total[:, None] - mean[..., None], NO_ATTENTION, -NO_ATTENTION)
    heard = normalised(leader * np.exp(excess))
    EVOU = _minus_logit_v(x.EVOU[:T], maxima)
    value = heard @ share @ EVOU
    squares = heard @ square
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
