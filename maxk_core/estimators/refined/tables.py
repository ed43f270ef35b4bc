"""What strata share: who the rival is, and where it and the crowd sit. Eq. 1 to 3.

A *stratum* is the set of inputs with one maximum, one position for it, and one rival.
The *rival* is the token other than the maximum v that attention scores highest, and the *crowd* is
the remaining k-2. A token's *rank* is its place by score among those below v, from 0 for the
lowest. A *seat* is a position in the input.

Shapes use V for maxima, R for rivals, C for crowd groups, J for position groups, and T for the
tokens up to the largest of the V maxima. A variance over logits is that of each logit minus
logit v, which keeps the correlation between logits that the note drops.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import comb

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.moments import Singles, central_moments
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Inputs

# The fourth power of this still fits single precision.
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
    inputs: Inputs

    @classmethod
    def of(cls, c: Circuits) -> "Matrices":
        EQKE, EQKP = _shrunk(c.EQKE, c.EQKP)
        EVOU, PVOU, direct = _shrunk(c.EVOU, c.PVOU, c.EU + c.PU[-1])
        return cls(EQKE.T.copy(), EQKP.T.copy(), EVOU, PVOU, direct, c.inputs)

    @property
    def n(self) -> int:
        return self.PVOU.shape[1]

    @property
    def k(self) -> int:
        return self.PVOU.shape[0]


def _shrunk(*terms: Floats) -> list[Singles]:
    """The terms of one softmax, with rows centred and, past LARGEST, all scaled down alike.

    A median centres a row without heeding a few extreme entries. Scaling does no harm where all
    the entries are large, as the softmax is then an argmax. Where only a few are, it flattens it.
    """
    centred = [term - np.median(term, axis=1, keepdims=True) for term in terms]
    scale = LARGEST / max(LARGEST, *(np.abs(term).max() for term in centred))
    return [(scale * term).astype(np.float32) for term in centred]


def minus_logit_v(matrix: Singles, maxima: Ints) -> Singles:
    """(T, n) -> (V, T, n): the matrix with column v taken from every column, for each v."""
    return matrix - matrix[:, maxima].T[..., None]


def all_among(lowest: Ints, pool: Ints, count: int) -> Floats:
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
    doubt: Singles  # (k, J): 1 - Σ chance² over positions (eq. 13); 0 at a known position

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
    """The rival's k-1 possible positions, in J groups of similar score. Eq. 3."""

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


def tokens_by_score(x: Matrices, maxima: Ints) -> tuple[Ints, Singles]:
    """The tokens below v from the lowest score up, then the rest; and each token's score: (V, T).

    Eq. 1: scores are averaged over the last tokens below v. Ordering tokens by their own value
    would not do, since noise or a planted fault can make a small token take the attention.
    """
    T = maxima.max() + 1
    other_token = x.inputs.other_token(maxima)[:, :T]
    score = other_token.astype(np.float32) @ x.token_score[:T, :T].T
    return np.argsort(np.where(other_token > 0, score, np.inf), axis=1, kind="stable"), score


def rival_classes(n: int, k: int, maxima: Ints, count: int) -> tuple[Floats, Ints]:
    """Split the rival's rank among the tokens below v into `count` classes. Eq. 2.

    Returns each class's probability given v, and its middle rank (0 scores lowest), both (V, R).
    The highest ranks, which take attention from v, have a class each; lower ones share. If there
    are fewer ranks than classes, the spare classes get probability 0 and the lowest rank.
    """
    v = maxima[:, None]
    lowest_rank = k - 2  # the crowd must fit below the rival
    reach = np.minimum(v - lowest_rank, math.ceil(RIVAL_REACH * n / (k - 1)))
    steps = np.arange(count + 1)
    # Where each class starts, counted down from the top rank. The fourth power widens later ones.
    depths = steps + (np.maximum(reach - count, 0) * (steps / count) ** 4).astype(np.int64)
    deeper = all_among(v - depths, v, k - 1)  # P(the rival is at least this far down)
    deeper[:, -1] = 0  # the last class takes whatever is out of reach
    middle = v - 1 - (depths[:, :-1] + depths[:, 1:] - 1) // 2
    return -np.diff(deeper), np.maximum(middle, lowest_rank)
