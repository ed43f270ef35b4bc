"""Counting and sampling the inputs that have some traits, exactly.

Given the maximum v, the traits fix the tokens at up to three positions. The free positions are
shared out among *groups* of tokens: one for each token that is named, and one for all the others.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from maxk_core.analysis.failures.traits import Traits
from maxk_core.arrays import Floats, Ints, frozen
from maxk_core.model.inputs import Inputs

_UNNAMED = -1  # stands for a token of the first group


class _Group(NamedTuple):
    size: int  # how many tokens it has
    placed: int = 0  # how many fixed positions hold one of them
    wanted: int = 0  # how many positions must, in all


@dataclass(frozen=True)
class _Layout:
    fixed: dict[int, int]  # the token at each fixed position
    named: list[int]  # the token of each group after the first
    groups: tuple[_Group, ...]


def _layout(traits: Traits, k: int, v: int) -> _Layout | None:
    """None if no input with these traits can have the maximum v."""
    if not traits.allows_max(v):
        return None
    fixed = {} if traits.last is None else {k - 1: traits.last}
    if traits.placed is not None:
        token, position = traits.placed
        fixed[position] = token
    if traits.position is not None and fixed.setdefault(traits.position, v) != v:
        return None
    placed = list(fixed.values())
    named = sorted({v, *placed, *traits.held})
    if named[-1] > v:
        return None
    groups = [_Group(size=v + 1 - len(named))]
    for token in named:
        groups.append(_Group(1, placed.count(token), wanted=max(1, traits.held.count(token))))
    return _Layout(fixed, named, tuple(groups))


def _ways(inputs: Inputs, groups: tuple[_Group, ...], free: int) -> int:
    """How many ways there are to fill so many free positions from these groups."""
    if not groups:
        return 1 if free == 0 else 0
    return sum(_ways_by_share(inputs, groups, free))


@lru_cache(maxsize=2**13)
def _ways_by_share(inputs: Inputs, groups: tuple[_Group, ...], free: int) -> Sequence[int]:
    """The same, for each number of those positions that the first group may take."""
    first, rest = groups[0], groups[1:]
    ways = [0] * (free + 1)
    for taken in range(max(0, first.wanted - first.placed), free + 1):
        # A fixed copy counts too, since distinct tokens allow no other.
        fillings = replace(inputs, n=first.size, k=first.placed + taken).count()
        ways[taken] = math.comb(free, taken) * fillings * _ways(inputs, rest, free - taken)
    return ways


def count(inputs: Inputs, traits: Traits, v: int) -> int:
    """How many inputs have these traits and the maximum v."""
    layout = _layout(traits, inputs.k, v)
    if layout is None:
        return 0
    return _ways(inputs, layout.groups, inputs.k - len(layout.fixed))


@lru_cache(maxsize=2**10)
def chance_by_max(inputs: Inputs, traits: Traits) -> Floats:
    """(V,) the probability that an input has these traits and each maximum."""
    total = inputs.count()
    return frozen(np.array([count(inputs, traits, v) / total for v in inputs.maxima.tolist()]))


def probability(inputs: Inputs, traits: Traits) -> float:
    return float(chance_by_max(inputs, traits).sum())


def sample(inputs: Inputs, traits: Traits, size: int, rng: np.random.Generator) -> Ints:
    """(size, k) inputs, uniform among those with these traits."""
    maxima = inputs.maxima[
        _drawn([count(inputs, traits, v) for v in inputs.maxima.tolist()], size, rng)
    ]
    tokens = np.empty((size, inputs.k), dtype=np.int64)
    for v in np.unique(maxima).tolist():
        rows = np.flatnonzero(maxima == v)
        tokens[rows] = _sample_given_max(inputs, traits, v, len(rows), rng)
    return tokens


def _sample_given_max(
    inputs: Inputs, traits: Traits, v: int, size: int, rng: np.random.Generator
) -> Ints:
    layout = _layout(traits, inputs.k, v)
    assert layout is not None
    free = [position for position in range(inputs.k) if position not in layout.fixed]
    taken = _shares(inputs, layout.groups, len(free), size, rng)

    # Each row lists its tokens group after group, and is then shuffled.
    by_group = np.tile([_UNNAMED, *layout.named], size)
    listed = np.repeat(by_group, taken.ravel()).reshape(size, len(free))
    others = np.delete(np.arange(v + 1), layout.named)
    most = int(taken[:, 0].max())
    picks = others[replace(inputs, n=len(others), k=most).sample(rng, size)]
    listed[:, :most] = np.where(listed[:, :most] == _UNNAMED, picks, listed[:, :most])

    tokens = np.empty((size, inputs.k), dtype=np.int64)
    tokens[:, free] = rng.permuted(listed, axis=1)
    for position, token in layout.fixed.items():
        tokens[:, position] = token
    return tokens


def _shares(
    inputs: Inputs, groups: tuple[_Group, ...], free: int, size: int, rng: np.random.Generator
) -> Ints:
    """(size, groups): how many free positions each group takes, in each input."""
    taken = np.empty((size, len(groups)), dtype=np.int64)
    left = np.full(size, free)
    for group in range(len(groups)):
        for positions in np.unique(left).tolist():
            rows = np.flatnonzero(left == positions)
            ways = _ways_by_share(inputs, groups[group:], positions)
            taken[rows, group] = _drawn(ways, len(rows), rng)
        left -= taken[:, group]
    return taken


def _drawn(ways: Sequence[int], size: int, rng: np.random.Generator) -> Ints:
    """(size,) indices, in proportion to `ways`."""
    cumulative = np.cumsum(np.array(ways, dtype=float))
    return np.searchsorted(cumulative, rng.random(size) * cumulative[-1], side="right")
