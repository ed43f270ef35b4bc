"""Where the maximum, the rival and the crowd sit. Eq. 3 and 4, and 3′ and 4′.

A position's *place* is its rank by mean attention score, from 0 for the lowest. A token that stands
several times has a *best* position, and its other copies sit in lower places. The maximum's best
position is m.

The tables here have a row for each m and each of P *patterns*, which are the counts c and d of the
maximum's and the rival's copies. Their shapes start with (k, P), or with N once `at` has picked the
rows of N strata. Other letters are as in `tables`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import comb

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.moments import Singles, central_moments, normalised, weighted_rows
from maxk_core.estimators.refined.shares import Shares
from maxk_core.estimators.refined.tables import Matrices

_ROUNDING = 1e-5  # of a probability, in single precision


@dataclass(frozen=True, eq=False)
class Positions:
    """Where one token's copies sit, given the rival's group of positions."""

    presence: Singles  # (..., J, k): P(a copy sits here)
    share: Singles  # (..., J, k): each position's mean share of the token's attention
    bonus: Singles  # (..., J): what the other copies add to the best one's score, on average
    offset: Singles  # (..., J): the score of all the copies, minus their mean score by `share`
    score_variance: Singles  # (..., J), for the mean last token
    score_third: Singles  # (..., J): third central moment, likewise
    share_variance: Singles  # (..., J): Σ Var(share) over positions (eq. 13); 0 if it is known

    @classmethod
    def of(cls, x: Matrices, best: Singles, copies: Ints) -> "Positions":
        """From (k, P, J, k) distributions of the best position, and (P,) numbers of copies."""
        place = places(x)
        is_free = ~np.eye(x.k, dtype=bool)  # m, position
        may_follow = (place < place[:, None]) & is_free[:, None]  # m, best position, other position
        score = x.mean_position_score
        shares = Shares.of(score[None], may_follow, copies[None], leader_copies=np.ones((1, 1, 1)))
        share = shares.share(best)
        log_total = np.log(shares.total)
        bonus = np.vecdot(best, log_total)
        _, variance, third = central_moments(best, score + log_total)
        return cls(
            presence=np.minimum(shares.presence(best), 1),
            share=share,
            bonus=bonus,
            offset=bonus + (best - share) @ score,
            score_variance=variance,
            score_third=third,
            share_variance=np.maximum(
                shares.square(best).sum(axis=-1) - np.vecdot(share, share), 0
            ),
        )

    def at(self, rows: tuple[Ints, Ints]) -> "Positions":
        return Positions(*(array[rows] for array in vars(self).values()))

    def score(self, x: Matrices, T: int) -> Singles:
        """(..., J, T): the mean of log Σ exp(position score) over copies, for each last token."""
        return weighted_rows(self.share, x.position_score[:, :T]) + self.offset[..., None]

    def value(self, x: Matrices) -> Singles:
        """(..., J, n): the attention-weighted mean row of PVOU."""
        return weighted_rows(self.share, x.PVOU)


@dataclass(frozen=True, eq=False)
class Arrangement:
    """Every token's positions, with the rival's best in one of J groups of similar score."""

    probability: Singles  # (..., J)
    is_last: Singles  # (..., J, 3): P(the last token is v), (the rival) and (in the crowd)
    maximum: Positions  # the same for every group, so its J is 1
    rival: Positions
    crowd: Positions  # of any one of its members

    @classmethod
    def of(cls, x: Matrices, groups: int, patterns: Ints) -> "Arrangement":
        """`patterns` is (P, 2): c and d."""
        k, (c, d) = x.k, patterns.T
        at_m = np.eye(k, dtype=np.float32)[:, None, None].repeat(len(patterns), axis=1)
        maximum = Positions.of(x, at_m, c)
        best_position = _rivals_best_position(x, c, d)[:, :, None] * _groups(x, groups)[:, None]
        rival = Positions.of(x, normalised(best_position), d)

        # The positions that the rival leaves go to v and to the crowd, in the ratio that they had.
        crowd_share = ((k - c - d) / (k - c)).astype(np.float32)[:, None, None]
        odds = np.stack([maximum.presence, (1 - maximum.presence) * crowd_share], axis=-1)
        left = (1 - rival.presence)[..., None] * normalised(odds)  # (k, P, J, k, 2)
        holds_v, holds_crowd = left[..., 0], left[..., 1]
        holds_rival = np.maximum(1 - holds_v - holds_crowd, 0)
        # The crowd's attention comes from its members at ordinary positions, if it has any.
        heard = holds_crowd * ~x.masked_positions
        crowd_positions = np.where(
            heard.sum(axis=-1, keepdims=True) > _ROUNDING, heard, holds_crowd
        )
        return cls(
            probability=best_position.sum(axis=-1),
            is_last=np.stack([holds_v, holds_rival, holds_crowd], axis=-1)[..., -1, :],
            maximum=maximum,
            rival=rival,
            crowd=Positions.of(x, normalised(crowd_positions), np.ones_like(c)),
        )

    def at(self, rows: tuple[Ints, Ints]) -> "Arrangement":
        """The rows of N strata, from the m and the pattern of each."""
        return Arrangement(
            probability=self.probability[rows],
            is_last=self.is_last[rows],
            maximum=self.maximum.at(rows),
            rival=self.rival.at(rows),
            crowd=self.crowd.at(rows),
        )


def places(x: Matrices) -> Ints:
    """(k,) the place of each position."""
    return np.argsort(np.argsort(x.mean_position_score, kind="stable"))


def best_position_chance(x: Matrices, copies: Ints) -> Floats:
    """(...) numbers of copies of v -> (..., k) P(m)."""
    c = np.arange(x.k + 1)[:, None]
    return (comb(places(x), c - 1) / comb(x.k, c))[copies]


def _rivals_best_position(x: Matrices, c: Ints, d: Ints) -> Singles:
    """(k, P, k): the distribution of the rival's best position, given m and the pattern."""
    of_max, of_rival = places(x)[:, None, None], places(x)
    c, d = c[:, None], d[:, None]
    # The token with the lower best position takes its other positions first.
    rival_above = comb(of_max, c - 1) * comb(of_rival - c, d - 1)
    rival_below = comb(of_rival, d - 1) * comb(of_max - d, c - 1)
    ways = np.select([of_rival > of_max, of_rival < of_max], [rival_above, rival_below])
    return normalised(ways.astype(np.float32))


def _groups(x: Matrices, count: int) -> Singles:
    """(k, J, k): for each m, 1 on each group's positions. The groups are even, by rising place.

    Any masked positions make up the last group.
    """
    order = np.argsort(places(x))
    order = order[~x.masked_positions[order]]
    has_masks = int(x.masked_positions.any())
    in_group = np.zeros((x.k, count, x.k), np.float32)
    in_group[:, -1] = x.masked_positions
    for m in range(x.k):
        for j, group in enumerate(np.array_split(order[order != m], count - has_masks)):
            in_group[m, j, group] = 1
    return in_group
