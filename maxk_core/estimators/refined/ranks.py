"""The laws of the ranks: who the rival is, and who leads the crowd. Eq. 2 and 5, and 2′ and 5′.

A token's *rank* is its place by attention score among those below the maximum v, from 0 for the
lowest. Within the estimate, only this module asks whether tokens may repeat. The others are told
how many copies of a token there are, which for distinct tokens is one. Shapes are as in `tables`.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from maxk_core.arrays import Floats, Ints, frozen
from maxk_core.model.inputs import Distinct, Inputs

# Ranks past this many mean gaps between the input's tokens hold the rival under e^-9 of the time.
RIVAL_REACH = 9
# With repeats, the ranks past this many share one class, which leaves time for the ties' classes.
REPEATS_REACH = 3


class Tie(NamedTuple):
    """The inputs in which v and the rival each stand a number of times within a range."""

    max_copies: slice
    rival_copies: slice
    classes: int  # of the rival's rank


def _exactly(copies: int) -> slice:
    return slice(copies, copies + 1)


def _at_least(copies: int) -> slice:
    return slice(copies, None)


# The rarer ties get fewer classes. The rival's copies are told apart furthest, since a clean model
# may err only when enough of them outweigh v.
TIES = [
    Tie(_exactly(1), _exactly(2), classes=6),
    Tie(_exactly(1), _exactly(3), classes=3),
    Tie(_exactly(1), _exactly(4), classes=2),
    Tie(_exactly(1), _at_least(5), classes=2),
    Tie(_at_least(2), _exactly(1), classes=5),
    Tie(_at_least(2), _at_least(2), classes=3),
]


@dataclass(frozen=True, eq=False)
class Rivals:
    """For each of V maxima, R classes of the rival. Spare classes have probability 0."""

    probability: Floats  # (V, R), given v
    rank: Ints  # (V, R): the one that stands for the class
    max_copies: Ints  # (V, R): c, how many times v stands
    rival_copies: Ints  # (V, R): d
    none: Floats  # (V,): P(there is no rival | v), since the input holds nothing but v

    def __getitem__(self, rows: Ints) -> "Rivals":
        return Rivals(*(array[rows] for array in vars(self).values()))


def rival_classes(inputs: Inputs, maxima: Ints, count: int) -> Rivals:
    """Split the inputs of each maximum by their rival, with `count` classes of its rank. Eq. 2."""
    if isinstance(inputs, Distinct):
        return _distinct_classes(inputs, maxima, count)
    return _repeated_classes(inputs, maxima, count)


def _distinct_classes(inputs: Inputs, maxima: Ints, count: int) -> Rivals:
    n, k, v = inputs.n, inputs.k, maxima[:, None]
    lowest_rank = k - 2  # the crowd must fit below the rival
    reach = np.minimum(v - lowest_rank, math.ceil(RIVAL_REACH * n / (k - 1)))
    depths = _depths(reach, count)
    deeper = all_among(inputs, v - depths, v, k - 1)  # P(the rival is at least this far down)
    deeper[:, -1] = 0  # the last class takes whatever is out of reach
    middle = v - 1 - (depths[:, :-1] + depths[:, 1:] - 1) // 2
    once = np.ones_like(middle)
    return Rivals(-np.diff(deeper), np.maximum(middle, lowest_rank), once, once, np.zeros(len(v)))


def _repeated_classes(inputs: Inputs, maxima: Ints, count: int) -> Rivals:
    """Eq. 2′. Each of `TIES` adds classes. A class's mean rank, c and d stand for it."""
    k, v = inputs.k, maxima[:, None]
    rank, c, d = np.ogrid[: maxima.max(), : k + 1, : k + 1]
    crowds = _ways(inputs)[rank, np.maximum(k - c - d, 0)]
    ways = comb(k, c) * comb(k - c, d) * crowds  # how many inputs have this rank, c and d
    summands = np.stack([ways, ways * rank, ways * c, ways * d])  # (4, rank, c, d)
    reach = np.minimum(v, np.ceil(REPEATS_REACH * v / (k - 1)))

    sums = []  # of the summands over each class: (4, V, classes) for each tie
    for tie in [Tie(_exactly(1), _exactly(1), count), *TIES]:
        by_rank = summands[:, :, tie.max_copies, tie.rival_copies].sum(axis=(2, 3))
        below_rank = np.pad(np.cumsum(by_rank, axis=1), [(0, 0), (1, 0)])
        depths = _depths(reach, tie.classes)
        edges = np.where(depths < reach, v - depths, 0)  # the last class takes all deeper ranks
        sums.append(-np.diff(below_rank[:, edges]))
    counts, *totals = np.concatenate(sums, axis=-1)

    mean_rank, mean_c, mean_d = np.rint(totals / np.maximum(counts, 1)).astype(np.int64)
    max_copies = np.maximum(mean_c, 1)
    all_inputs = np.array([float(inputs.count(maximum)) for maximum in maxima.tolist()])
    return Rivals(
        probability=counts / all_inputs[:, None],
        rank=mean_rank,
        max_copies=max_copies,
        rival_copies=np.clip(mean_d, 1, k - max_copies),
        none=1 / all_inputs,
    )


def _depths(reach: Ints | Floats, count: int) -> Ints:
    """(V, 1) -> (V, count + 1): where each class starts, counted down from the top rank.

    The highest ranks, which take attention from v, have a class each. The fourth power widens the
    later classes until they cover `reach` ranks.
    """
    steps = np.arange(count + 1)
    return steps + (np.maximum(reach - count, 0) * (steps / count) ** 4).astype(np.int64)


def all_among(inputs: Inputs, lowest: Ints, pool: Ints, size: Ints | int) -> Floats:
    """P(`size` tokens that are drawn from `pool` tokens are all among a given `lowest` of them)."""
    ways = _ways(inputs)
    return ways[np.clip(lowest, 0, pool), size] / np.maximum(ways[pool, size], 1)


@cache
def _ways(inputs: Inputs) -> Floats:
    """(n + 1, k + 1): the ways to draw from a pool, by the pool's size and the draw's."""
    pool, size = np.ogrid[: inputs.n + 1.0, : inputs.k + 1]
    ways = comb(pool, size) if isinstance(inputs, Distinct) else pool**size
    return frozen(ways)  # at most 1e193 within the limits on n and k


@cache
def leader_copies(inputs: Inputs) -> Floats:
    """(k + 1, n): how many times a crowd's leader stands on average, by size and leader's rank.

    A crowd is to its leader what an input is to its maximum.
    """
    copies = np.ones((inputs.k + 1, inputs.n))
    for size in range(2, inputs.k + 1):
        copies[size] += (size - 1) * replace(inputs, k=size).tie_chance(np.arange(inputs.n))
    return frozen(copies)
