"""The input distributions. No other module works out which inputs there are, or how likely.

Shapes use V for the number of possible maxima, and S for a number of inputs.
"""

import itertools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import comb

from maxk_core import limits
from maxk_core.arrays import Floats, Ints, frozen
from maxk_core.errors import MaxKError


@dataclass(frozen=True)
class Inputs(ABC):
    """Sequences of k tokens from 0 to n - 1. Every sequence that is allowed is equally likely.

    Where the largest token v stands more than once, one copy, chosen at random, is "the maximum".
    So the maximum's position is always uniform, and the other copies count as other tokens.
    """

    n: int
    k: int

    name: ClassVar[str]  # in links, flags and files
    phrase: ClassVar[str]  # among other settings, as in a heading
    about: ClassVar[str]  # completes "Inputs are ..."

    def __str__(self) -> str:
        return f"{self.about} ({self.k} of the tokens 0 to {self.n - 1})"

    # The maximum v.

    @property
    @abstractmethod
    def lowest_max(self) -> int: ...

    @property
    def maxima(self) -> Ints:
        """(V,) the possible values of v, rising."""
        return np.arange(self.lowest_max, self.n)

    @property
    def chance(self) -> Floats:
        """(V,) P(max = v)."""
        total = self.count()
        return np.array([self.count(v) / total for v in self.maxima.tolist()])

    @property
    def typical_max(self) -> int:
        """A common maximum that, unlike the top token, has wrong answers on both sides."""
        return max(self.lowest_max, self.n - 3)

    def index(self, v: ArrayLike) -> Ints:
        """Where each v stands in `maxima`, and so in any (V,) array."""
        return np.subtract(v, self.lowest_max)

    def check_max(self, v: object) -> int:
        return limits.whole(f"The maximum v of {self}", v, self.lowest_max, self.n - 1)

    def by_maximum(self, **columns: ArrayLike) -> pd.DataFrame:
        """A table with a row for each v and its probability."""
        return pd.DataFrame({"v": self.maxima, "probability": self.chance, **columns})

    def overall(self, accuracies: Floats) -> float:
        """Σ P(v)·A_v, kept inside [0, 1] against rounding."""
        return float(np.clip(self.chance @ accuracies, 0, 1))

    # The other tokens, given v.

    @abstractmethod
    def tie_chance(self, v: ArrayLike) -> Floats:
        """(...): q, the chance that the token at a position other than the maximum's is v too."""

    def last_is_v(self, v: ArrayLike) -> Floats:
        """(...): the chance that the last token is v, as the maximum or as a copy of it."""
        return (1 + (self.k - 1) * self.tie_chance(v)) / self.k

    def other_token(self, v: ArrayLike) -> Floats:
        """(..., n): the law of the token at a position other than the maximum's."""
        tokens = np.arange(self.n)
        maximum = np.asarray(v)[..., None]
        q = self.tie_chance(maximum)
        each_below = (1 - q) / np.maximum(maximum, 1)  # no token lies below v = 0
        return (tokens < maximum) * each_below + (tokens == maximum) * q

    def last_token(self, v: ArrayLike) -> Floats:
        """(..., n): the law of the last token, whose position is the maximum's one time in k."""
        is_maximum = np.arange(self.n) == np.asarray(v)[..., None]
        return (is_maximum + (self.k - 1) * self.other_token(v)) / self.k

    # Counting, listing and sampling.

    @abstractmethod
    def count(self, v: int | None = None) -> int:
        """How many inputs there are, in all or with maximum v."""

    @abstractmethod
    def enumerate(self, v: int) -> Ints:
        """(count(v), k): every input whose maximum is v."""

    @abstractmethod
    def sample(
        self,
        rng: np.random.Generator,
        size: int,
        *,
        v: ArrayLike | None = None,
        last: int | None = None,
    ) -> Ints:
        """(size, k) inputs. `v` is the maximum of all, or of each. `last` needs one `v` for all."""

    @abstractmethod
    def others_at(self, maxima: Ints, points: Floats) -> Ints:
        """(S,) maxima and (k - 1, S) points in [0, 1) -> (k - 1, S) other tokens, in no position.

        Each row of points picks the next token from the largest down, by its inverse CDF. So
        uniform points give the tokens their true law. Any further copies of v come last.
        """


class Distinct(Inputs):
    """The note's inputs: no token stands twice."""

    name = "distinct"
    phrase = "distinct tokens"
    about = "sequences with no repeated token"

    @property
    def lowest_max(self) -> int:
        return self.k - 1

    def tie_chance(self, v: ArrayLike) -> Floats:
        return np.zeros(np.shape(v))

    def count(self, v: int | None = None) -> int:
        if v is None:
            return math.perm(self.n, self.k)
        return self.k * math.perm(v, self.k - 1)

    def enumerate(self, v: int) -> Ints:
        others = np.array(list(itertools.permutations(range(v), self.k - 1)))
        return np.concatenate([np.insert(others, m, v, axis=1) for m in range(self.k)])

    def sample(
        self,
        rng: np.random.Generator,
        size: int,
        *,
        v: ArrayLike | None = None,
        last: int | None = None,
    ) -> Ints:
        if v is None:
            return rng.permuted(_distinct_below(rng, np.full(size, self.n), self.k), axis=1)
        maxima = np.broadcast_to(np.asarray(v, dtype=np.int64), size)
        if last is None:
            others = _distinct_below(rng, maxima, self.k - 1)
            return rng.permuted(np.column_stack([others, maxima]), axis=1)
        if last == v:
            front = replace(self, n=last, k=self.k - 1).sample(rng, size)
        else:
            others = _distinct_below(rng, maxima - 1, self.k - 2)
            others[others >= last] += 1  # which leaves `last` out
            front = rng.permuted(np.column_stack([others, maxima]), axis=1)
        return np.column_stack([front, np.full(size, last)])

    def others_at(self, maxima: Ints, points: Floats) -> Ints:
        tokens = [maxima]
        for left, point in zip(range(self.k - 1, 0, -1), points, strict=True):
            subsets = comb(np.arange(self.n), left)  # of that many tokens, all below each token
            tokens.append(np.searchsorted(subsets, point * subsets[tokens[-1]], "right") - 1)
        return np.array(tokens[1:])


class Repeats(Inputs):
    """Each token is drawn independently, as by `torch.randint`."""

    name = "repeats"
    phrase = "with repeats"
    about = "sequences in which tokens may repeat"

    @property
    def lowest_max(self) -> int:
        return 0

    def tie_chance(self, v: ArrayLike) -> Floats:
        return _tie_chances(self)[np.asarray(v)]

    def count(self, v: int | None = None) -> int:
        if v is None:
            return int(self.n**self.k)
        up_to_v, below_v = (int(v) + 1) ** self.k, int(v) ** self.k  # Python's ints never overflow
        return int(up_to_v - below_v)

    def enumerate(self, v: int) -> Ints:
        rows: list[tuple[int, ...]] = []
        for first in range(self.k):  # the first position that holds v
            choices = [range(v)] * first + [range(v, v + 1)] + [range(v + 1)] * (self.k - 1 - first)
            rows += itertools.product(*choices)
        return np.array(rows)

    def sample(
        self,
        rng: np.random.Generator,
        size: int,
        *,
        v: ArrayLike | None = None,
        last: int | None = None,
    ) -> Ints:
        if v is None:
            return rng.integers(self.n, size=(size, self.k))
        maxima = np.broadcast_to(np.asarray(v, dtype=np.int64), size)
        if last is None:
            return _independent_with_maximum(rng, maxima, self.k)
        if last == v:
            front = rng.integers(last + 1, size=(size, self.k - 1))
        else:
            front = _independent_with_maximum(rng, maxima, self.k - 1)
        return np.column_stack([front, np.full(size, last)])

    def others_at(self, maxima: Ints, points: Floats) -> Ints:
        # The first point picks how many tokens lie below v, and what is left of it is uniform too.
        counts = np.arange(self.k)
        ways = comb(self.k, counts) * np.arange(self.n, dtype=float)[:, None] ** counts  # (n, k)
        edges = np.pad(ways.cumsum(axis=1), [(0, 0), (1, 0)])
        way = points[0] * edges[maxima, -1]
        below = (edges[maxima, 1:-1] <= way[:, None]).sum(axis=1)
        remainder = (way - edges[maxima, below]) / ways[maxima, below]

        # The largest of j numbers that are uniform up to x is x·u^(1/j). Tokens are their floors.
        left = below - np.arange(self.k - 1)[:, None]
        shrinks = np.vstack([remainder, points[1:]]) ** (1 / np.maximum(left, 1))
        tokens = (maxima * shrinks.cumprod(axis=0)).astype(np.int64)
        return np.where(left > 0, np.minimum(tokens, maxima - 1), maxima)


KINDS: dict[str, type[Distinct | Repeats]] = {kind.name: kind for kind in (Distinct, Repeats)}


def check_kind(name: object) -> str:
    return limits.one_of("The inputs", name, KINDS)


@cache
def _tie_chances(inputs: Repeats) -> Floats:
    """(n,) q for each v. Whole numbers keep it exact where q is tiny."""
    k = inputs.k
    chances = []
    for v in range(inputs.n):
        copies = k * (v + 1) ** (k - 1)  # of v, in all the inputs whose maximum is v
        count = inputs.count(v)
        chances.append((copies - count) / ((k - 1) * count))
    return frozen(np.array(chances))


def _independent_with_maximum(rng: np.random.Generator, maxima: Ints, k: int) -> Ints:
    """(S,) maxima -> (S, k) independent tokens, given that each row's largest is its maximum.

    Tokens before the first copy of v lie below v, and those after it are at most v. So that copy
    stands at position i with a chance in proportion to (v / (v + 1))^i.
    """
    v = maxima[:, None]
    positions = np.arange(k)
    cumulative = np.cumsum((v / (v + 1)) ** positions, axis=1)
    draw = rng.random(v.shape) * cumulative[:, -1:]
    first = (cumulative < draw).sum(axis=1, keepdims=True)
    choices = np.where(positions < first, v, v + 1)
    tokens = (rng.random(choices.shape) * choices).astype(np.int64)
    return np.where(positions == first, v, tokens)


def _distinct_below(rng: np.random.Generator, ceilings: Ints, count: int) -> Ints:
    """(S,) ceilings -> (S, count) uniform subsets of 0..ceiling-1, by Floyd's algorithm."""
    chosen = np.empty((count, len(ceilings)), dtype=np.int64)
    for i in range(count):
        top = ceilings - count + i
        pick = (rng.random(len(top)) * (top + 1)).astype(np.int64)
        chosen[i] = np.where((chosen[:i] == pick).any(axis=0), top, pick)
    return chosen.T


def check_tokens(tokens: ArrayLike, *, n: int, k: int) -> Ints:
    """Return `tokens` as a (..., k) array of tokens from 0 to n-1. Repeats are allowed."""
    try:
        array = np.atleast_1d(np.asarray(tokens))
    except ValueError as error:
        raise MaxKError(f"Every input must have the same length, k={k} tokens.") from error
    if array.shape[-1] != k:
        raise MaxKError(f"Wrong length: this model takes k={k} tokens, not {array.shape[-1]}.")
    if array.dtype.kind not in "iu":
        raise MaxKError(f"Tokens must be whole numbers (integers) from 0 to {n - 1}.")
    outside = array[(array < 0) | (array >= n)]
    if outside.size:
        raise MaxKError(f"Token {outside[0]} is out of range: tokens run from 0 to {n - 1}.")
    return array.astype(np.int64)
