"""Counting and sampling the inputs that have some traits, exactly.

Given the maximum v, the traits fix the tokens at up to two positions. The free positions are
shared out among *groups* of tokens: one for each token that is named, and one for all the others.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from maxk_core.analysis.failures.traits import Traits
from maxk_core.arrays import Floats, Ints, frozen
from maxk_core.model.inputs import Inputs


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


@lru_cache(maxsize=2**16)
def _ways(inputs: Inputs, groups: tuple[_Group, ...], free: int) -> int:
    """How many ways there are to fill so many free positions from these groups."""
    if not groups:
        return 1 if free == 0 else 0
    return sum(_ways_by_share(inputs, groups, free))


def _ways_by_share(inputs: Inputs, groups: tuple[_Group, ...], free: int) -> list[int]:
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


@lru_cache(maxsize=2**12)
def chance_by_max(inputs: Inputs, traits: Traits) -> Floats:
    """(V,) the probability that an input has these traits and each maximum."""
    total = inputs.count()
    return frozen(np.array([count(inputs, traits, v) / total for v in inputs.maxima.tolist()]))


def probability(inputs: Inputs, traits: Traits) -> float:
    return float(chance_by_max(inputs, traits).sum())


def sample(inputs: Inputs, traits: Traits, size: int, rng: np.random.Generator) -> Ints:
    """(size, k) inputs, uniform among those with these traits."""
    maxima = inputs.maxima.tolist()
    parts = []
    for index, rows in _shared_out(size, [count(inputs, traits, v) for v in maxima], rng):
        parts.append(_sample_given_max(inputs, traits, maxima[index], rows, rng))
    return rng.permutation(np.vstack(parts))


def _sample_given_max(
    inputs: Inputs, traits: Traits, v: int, size: int, rng: np.random.Generator
) -> Ints:
    layout = _layout(traits, inputs.k, v)
    assert layout is not None
    free = [position for position in range(inputs.k) if position not in layout.fixed]
    others = np.delete(np.arange(v + 1), layout.named)
    members = [others, *(np.array([token]) for token in layout.named)]
    tokens = np.empty((size, inputs.k), dtype=np.int64)
    filled = _fill(inputs, layout.groups, members, len(free), size, rng)
    tokens[:, free] = rng.permuted(filled, axis=1)
    for position, token in layout.fixed.items():
        tokens[:, position] = token
    return tokens


def _fill(
    inputs: Inputs,
    groups: tuple[_Group, ...],
    members: Sequence[Ints],
    free: int,
    size: int,
    rng: np.random.Generator,
) -> Ints:
    """(size, free) tokens, group after group. `members` are each group's tokens."""
    if free == 0:
        return np.empty((size, 0), dtype=np.int64)
    parts = []
    for taken, rows in _shared_out(size, _ways_by_share(inputs, groups, free), rng):
        picks = replace(inputs, n=len(members[0]), k=taken).sample(rng, rows)
        rest = _fill(inputs, groups[1:], members[1:], free - taken, rows, rng)
        parts.append(np.hstack([members[0][picks], rest]))
    return np.vstack(parts)


def _shared_out(size: int, ways: list[int], rng: np.random.Generator) -> Iterator[tuple[int, int]]:
    """Draw `size` indices in proportion to `ways`. Yields each that was drawn, and how often."""
    total = sum(ways)
    possible = [index for index, number in enumerate(ways) if number]
    times = rng.multinomial(size, [ways[index] / total for index in possible])
    for index, drawn in zip(possible, times.tolist(), strict=True):
        if drawn:
            yield index, drawn
