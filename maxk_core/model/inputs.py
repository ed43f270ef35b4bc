"""The input distribution: k distinct tokens from 0 to n-1, every sequence equally likely."""

import itertools
import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from maxk_core import limits
from maxk_core.arrays import Floats, Ints
from maxk_core.errors import MaxKError


def possible_maxima(n: int, k: int) -> Ints:
    return np.arange(k - 1, n)


def max_probabilities(n: int, k: int) -> Floats:
    """P(max = v) for each of `possible_maxima`."""
    total = math.comb(n, k)
    return np.array([math.comb(v, k - 1) / total for v in range(k - 1, n)])


def by_maximum(n: int, k: int, **columns: ArrayLike) -> pd.DataFrame:
    """A table with a row for each v and its probability."""
    return pd.DataFrame(
        dict(v=possible_maxima(n, k), probability=max_probabilities(n, k), **columns)
    )


def typical_max(n: int, k: int) -> int:
    """A common maximum that, unlike the top token, has wrong answers on both sides."""
    return max(k - 1, n - 3)


def check_max(v: object, *, n: int, k: int) -> int:
    return limits.whole(f"The maximum v of {k} distinct tokens", v, k - 1, n - 1)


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


def _distinct_below(rng: np.random.Generator, ceilings: Ints, count: int) -> Ints:
    """(S,) ceilings -> (S, count) uniform subsets of 0..ceiling-1, by Floyd's algorithm."""
    chosen = np.empty((count, len(ceilings)), dtype=np.int64)
    for i in range(count):
        top = ceilings - count + i
        pick = (rng.random(len(top)) * (top + 1)).astype(np.int64)
        chosen[i] = np.where((chosen[:i] == pick).any(axis=0), top, pick)
    return chosen.T


def sample_inputs(rng: np.random.Generator, count: int, *, n: int, k: int) -> Ints:
    """(count, k) inputs."""
    return rng.permuted(_distinct_below(rng, np.full(count, n), k), axis=1)


def sample_given_max(rng: np.random.Generator, maxima: Ints, k: int) -> Ints:
    """(S,) maxima -> (S, k) inputs with those maxima."""
    return rng.permuted(np.column_stack([_distinct_below(rng, maxima, k - 1), maxima]), axis=1)


def sample_given_last(rng: np.random.Generator, count: int, *, v: int, last: int, k: int) -> Ints:
    """(count, k) inputs with maximum v that end in `last`."""
    if last == v:
        front = sample_inputs(rng, count, n=v, k=k - 1)
    else:
        others = _distinct_below(rng, np.full(count, v - 1), k - 2)
        others += others >= last
        front = rng.permuted(np.column_stack([others, np.full(count, v)]), axis=1)
    return np.column_stack([front, np.full(count, last)])


def count_given_max(v: int, k: int) -> int:
    return k * math.perm(v, k - 1)


def enumerate_given_max(v: int, k: int) -> Ints:
    """Every input whose maximum is v: (count_given_max, k)."""
    others = np.array(list(itertools.permutations(range(v), k - 1)))
    return np.concatenate([np.insert(others, m, v, axis=1) for m in range(k)])
