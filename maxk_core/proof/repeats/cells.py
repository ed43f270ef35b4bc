"""How cells with repeats are split. See "Cells with repeats" in docs/derivations/proof.md.

The pool starts with v, and then come the tokens below v. Besides its fixed tokens, a cell holds
*loose* ones: it knows that they are there, but not where. The u positions that are not fixed are
*open*. They hold the loose tokens and r draws from the pool, in any order. A row of `tokens` lists
these in its open positions: the loose tokens in the pool's order, and then FREE r times.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from maxk_core.arrays import Floats, Ints
from maxk_core.limits import MAX_K
from maxk_core.proof.cells import FREE, Cells, Shorts, Splitter, count_in_rows

MOST_PLACINGS = 5000  # a token that can stand in more ways stays loose


def toggled(entries: Shorts) -> Shorts:
    """Tokens -> the entries that stand for them when loose, and back. FREE stays FREE."""
    return -2 - entries


def pool_size(cells: Cells) -> Ints:
    """L: the tokens up to v, less those that have left the pool."""
    return (cells.v + 1 - cells.rank).astype(np.int64)


def chance_of_copies(cells: Cells, first_token: Shorts) -> Floats:
    """(k, C) the chance that 0, 1, … of the r draws are the pool's first token.

    With c loose copies already, its count is binomial in r + c draws, given that it is at least c.
    Each chance is a fraction times the one before, so no large power is ever formed.
    """
    r = cells.free
    c = _loose_copies(cells, first_token)
    other_tokens = np.maximum(pool_size(cells) - 1, 1)  # a pool of one token has no draws left
    i = np.arange(cells.tokens.shape[1] - 1)[:, None]
    ratios = np.maximum(r - i, 0) / ((c + i + 1) * other_tokens)
    odds = np.vstack([np.ones(len(cells)), ratios.cumprod(axis=0)])
    return odds / odds.sum(axis=0)


class RepeatsSplitter(Splitter):
    smallest_round = 250  # most splits make only two parts, so it takes more rounds to go deep

    @property
    def mass_roundings(self) -> int:
        """A mass is a product of at most n + 2k chances, each right to within 4kε."""
        n, k = self._circuits.n, self._circuits.k
        return 4 * k * (n + 2 * k)

    def root_count(self, v: Ints) -> Ints:
        return v + 1

    def roots(self, v: int) -> Cells:
        """Split the whole cell of v by the last token. If that is not v, then one v is loose."""
        inputs = self._circuits.inputs
        last = np.arange(v + 1, dtype=np.int16)
        maxima = np.full(v + 1, v, np.int16)
        tokens = np.full((v + 1, inputs.k), FREE, np.int16)
        tokens[:, -1] = last
        tokens[:-1, 0] = toggled(maxima[:-1])

        # Python divides whole numbers of any size with one rounding.
        ending_in_a_lower_token = replace(inputs, k=inputs.k - 1).count(v) / inputs.count(v)
        ending_in_v = (v + 1) ** (inputs.k - 1) / inputs.count(v)
        mass = np.where(last < v, ending_in_a_lower_token, ending_in_v)
        roots = Cells(tokens, maxima, np.zeros_like(maxima), mass)
        self._settle(roots)
        return roots

    def pool_tokens(self, cells: Cells, places: Ints | int) -> Shorts:
        """(..., C) the token at each place in a cell's pool, from 0. Past its end, the last one."""
        ranked = np.column_stack([cells.v, self._order[cells.last]])  # (C, n + 1)
        was_in_pool = ranked < cells.v[:, None]
        was_in_pool[:, 0] = True
        end_to_end = ranked[was_in_pool]  # each cell's v + 1 tokens, one cell after another
        ends = np.cumsum(cells.v + 1, dtype=np.int64)
        return end_to_end[np.minimum(ends - pool_size(cells) + places, ends - 1)]

    def in_rest(self, cells: Cells) -> NDArray[np.bool_]:
        """(C, n) whether each token is in the cell's pool, other than as its first."""
        ranked = self._order[cells.last]
        is_below_v = ranked < cells.v[:, None]
        rank = is_below_v.cumsum(axis=1, dtype=np.int16)  # v itself has rank 0
        in_rest = np.empty_like(is_below_v)
        np.put_along_axis(in_rest, ranked, is_below_v & (rank > cells.rank[:, None]), axis=1)
        return in_rest

    def part_count(self, cells: Cells) -> Ints:
        placings = self._placings(cells, self.pool_tokens(cells, 0))
        parts_by_count = np.where(cells.free > 0, 2, 0)
        return np.where(placings > 0, placings, parts_by_count)

    def split(self, cells: Cells) -> Cells:
        """Place the first loose token, or else learn more of the count of the pool's first."""
        first_token = self.pool_tokens(cells, 0)
        to_place = self._placings(cells, first_token) > 0
        counted = _split_by_count(cells[~to_place], first_token[~to_place])
        parts = Cells.joined([counted, *_split_by_placing(cells[to_place])])
        self._settle(parts)
        return parts

    def _placings(self, cells: Cells, first_token: Shorts) -> Ints:
        """(C,) in how many ways the first loose token can stand, or 0 if it is to stay loose.

        Its count must be settled. Placing makes many parts, so it also waits until the token
        outweighs the draws that many times over. This choice affects only tightness.
        """
        token = _first_loose(cells)
        r = cells.free
        placings = _placings_table()[cells.open, _loose_copies(cells, token)]
        EQKE = self._circuits.EQKE
        lead = EQKE[cells.last, token] - EQKE[cells.last, first_token]
        outweighs_draws = lead > np.log(np.maximum(r * placings, 1))  # never so for the first token
        is_ready = (token != FREE) & ((r == 0) | outweighs_draws)
        return np.where(is_ready, placings, 0)

    def _settle(self, cells: Cells) -> None:
        """Fill in what can be only one way, in place."""
        # Every draw from a pool of one token is that token.
        rows = np.flatnonzero(pool_size(cells) == 1)
        only_token = self.pool_tokens(cells[rows], 0)[:, None]
        entries = cells.tokens[rows]
        cells.tokens[rows] = np.where(entries == FREE, toggled(only_token), entries)

        # If the open positions all hold one loose token, they are fixed.
        token = _first_loose(cells)
        all_alike = _loose_copies(cells, token) == cells.open
        np.copyto(cells.tokens, token[:, None], where=(cells.tokens < 0) & all_alike[:, None])

    def _draw_from_pools(self, cells: Cells, rng: np.random.Generator) -> Shorts:
        """Draw the first token's count, then the other draws, and shuffle the open positions."""
        count, k = cells.tokens.shape
        at_most = chance_of_copies(cells, self.pool_tokens(cells, 0)).cumsum(axis=0)  # (k, C)
        copies = np.sum(at_most < rng.random(count), axis=0)

        entries = cells.tokens.T  # (k, C)
        is_draw = entries == FREE
        is_copy = is_draw.cumsum(axis=0) <= copies
        later_places = rng.integers(1, np.maximum(pool_size(cells), 2), size=(k, count))
        drawn = self.pool_tokens(cells, np.where(is_copy, 0, later_places))
        held = np.where(is_draw, drawn, toggled(entries)).T  # right at the open positions

        is_open = cells.tokens < 0
        open_first = np.argsort(np.where(is_open, rng.random((count, k)), 1), axis=1)
        shuffled = np.take_along_axis(held, open_first, axis=1)
        tokens = cells.tokens.copy()
        tokens[is_open] = shuffled[np.arange(k) < cells.open[:, None]]
        return tokens


def _first_loose(cells: Cells) -> Shorts:
    """(C,) each cell's first loose token, or FREE if it has draws alone."""
    first_open = np.argmax(cells.tokens < 0, axis=1)
    entry = cells.tokens[np.arange(len(cells)), first_open]
    return toggled(np.minimum(entry, FREE))  # a single input has no open position


def _loose_copies(cells: Cells, token: Shorts) -> Ints:
    """(C,) how many loose copies each cell has of its own `token`."""
    return count_in_rows(cells.tokens == toggled(token)[:, None])


def _split_by_count(cells: Cells, first_token: Shorts) -> Cells:
    """No draw is the pool's first token, which then leaves it; or one more copy is loose."""
    chances = chance_of_copies(cells, first_token)
    no_more = replace(cells, rank=cells.rank + 1, mass=cells.mass * chances[0])

    tokens = cells.tokens.copy()
    first_draw = np.argmax(tokens == FREE, axis=1)
    tokens[np.arange(len(cells)), first_draw] = toggled(first_token)
    one_more = replace(cells, tokens=tokens, mass=cells.mass * chances[1:].sum(axis=0))
    return Cells.joined([no_more, one_more])


def _split_by_placing(cells: Cells) -> Iterator[Cells]:
    """The c copies of the first loose token stand at any c of the u open positions."""
    open_counts = cells.open
    copy_counts = _loose_copies(cells, _first_loose(cells))
    for u, c in sorted(set(zip(open_counts.tolist(), copy_counts.tolist(), strict=True))):
        alike = cells[(open_counts == u) & (copy_counts == c)]
        entries = alike.tokens[alike.tokens < 0].reshape(-1, u)
        entries[:, :c] = toggled(entries[:, :c])
        arrangements = _arrangements(u, c)
        parts = alike[np.arange(len(alike)).repeat(len(arrangements))]
        parts.tokens[parts.tokens < 0] = entries[:, arrangements].ravel()
        yield replace(parts, mass=parts.mass / len(arrangements))


@cache
def _arrangements(u: int, c: int) -> NDArray[np.int8]:
    """(C(u, c), u): each way to mix the first c of u entries among the others, in their orders."""
    rows = []
    for chosen in itertools.combinations(range(u), c):
        others = [position for position in range(u) if position not in chosen]
        rows.append(np.argsort([*chosen, *others]))
    return np.array(rows, np.int8)


@cache
def _placings_table() -> Ints:
    """By u and c: C(u, c), or 0 if that is above `MOST_PLACINGS`."""
    ways = np.array([[math.comb(u, c) for c in range(MAX_K)] for u in range(MAX_K)], np.int64)
    return np.where(ways <= MOST_PLACINGS, ways, 0)
