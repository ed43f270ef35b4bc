"""The input distribution. No other module works out which inputs there are, or how likely."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from maxk_core import limits
from maxk_core.arrays import Floats, Ints
from maxk_core.errors import MaxKError


@dataclass(frozen=True)
class Distinct:
    """The note's inputs: k distinct tokens from 0 to n - 1, every sequence equally likely.

    Shapes use V for the number of possible maxima, and S for a number of inputs.
    """

    n: int
    k: int

    name: ClassVar[str] = "distinct"
    about: ClassVar[str] = "sequences with no repeated token"

    def __str__(self) -> str:
        return f"{self.about} ({self.k} of the tokens 0 to {self.n - 1})"

    # The maximum v.

    @property
    def lowest_max(self) -> int:
        return self.k - 1

    @property
    def maxima(self) -> Ints:
        """(V,) the possible values of v, rising."""
        return np.arange(self.lowest_max, self.n)

    @property
    def chance(self) -> Floats:
        """(V,) P(max = v)."""
        subsets = math.comb(self.n, self.k)
        return np.array([math.comb(v, self.k - 1) / subsets for v in self.maxima.tolist()])

    @property
    def typical_max(self) -> int:
        """A common maximum that, unlike the top token, has wrong answers on both sides."""
        return max(self.lowest_max, self.n - 3)

    def index(self, v: ArrayLike) -> Ints:
        """Where each v stands in `maxima`, and so in any (V,) array."""
        return np.subtract(v, self.lowest_max)

    def check_max(self, v: object) -> int:
        name = f"The maximum v of {self.k} distinct tokens"
        return limits.whole(name, v, self.lowest_max, self.n - 1)

    def by_maximum(self, **columns: ArrayLike) -> pd.DataFrame:
        """A table with a row for each v and its probability."""
        return pd.DataFrame({"v": self.maxima, "probability": self.chance, **columns})

    def overall(self, accuracies: Floats) -> float:
        """Σ P(v)·A_v, kept inside [0, 1] against rounding."""
        return float(np.clip(self.chance @ accuracies, 0, 1))

    # The other tokens, given v.

    def other_token(self, v: ArrayLike) -> Floats:
        """(..., n): the law of the token at a position other than the maximum's."""
        maximum = np.asarray(v)[..., None]
        return (np.arange(self.n) < maximum) / maximum

    def last_token(self, v: ArrayLike) -> Floats:
        """(..., n): the law of the last token, whose position is the maximum's one time in k."""
        is_maximum = np.arange(self.n) == np.asarray(v)[..., None]
        return (is_maximum + (self.k - 1) * self.other_token(v)) / self.k

    # Counting, listing and sampling.

    def count(self, v: int | None = None) -> int:
        """How many inputs there are, in all or with maximum v."""
        if v is None:
            return math.perm(self.n, self.k)
        return self.k * math.perm(v, self.k - 1)

    def enumerate(self, v: int) -> Ints:
        """(count(v), k): every input whose maximum is v."""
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
        """(size, k) inputs. `v` is the maximum of all, or of each. `last` needs one `v` for all."""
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


Inputs = Distinct  # what any input distribution must offer; this is the only one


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
