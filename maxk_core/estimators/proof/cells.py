"""Cells: sets of equally likely inputs, and how one is split. docs/proof.md has the argument.

A cell fixes the maximum v and the tokens at some positions. Its free positions take distinct
tokens from its pool: the other tokens below v, ranked by the score that the last token gives them,
less the first `rank`. A whole cell fixes v alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Distinct

FREE = -1
Shorts = NDArray[Any]  # int16, to save memory. Beware that NumPy takes its log in float32.


@dataclass(frozen=True)
class Cells:
    tokens: Shorts  # (C, k), FREE where not fixed
    v: Shorts  # (C,)
    rank: Shorts  # (C,)
    mass: Floats  # (C,) probability given v

    @staticmethod
    def empty(count: int, k: int) -> "Cells":
        v, rank = np.empty((2, count), np.int16)
        return Cells(np.empty((count, k), np.int16), v, rank, np.empty(count))

    @staticmethod
    def one_for_each_v(n: int, k: int) -> "Cells":
        v = Distinct(n, k).maxima.astype(np.int16)
        return Cells(np.full((len(v), k), FREE, np.int16), v, np.zeros_like(v), np.ones(len(v)))

    def __len__(self) -> int:
        return len(self.v)

    def __getitem__(self, rows: Any) -> "Cells":
        return Cells(self.tokens[rows], self.v[rows], self.rank[rows], self.mass[rows])

    def __setitem__(self, rows: Any, cells: "Cells") -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(cells, name)

    @property
    def last(self) -> Shorts:
        return self.tokens[:, -1]

    @property
    def whole(self) -> NDArray[np.bool_]:
        return self.last == FREE

    @property
    def free(self) -> Ints:
        """How many positions are free."""
        return np.einsum("ck->c", self.tokens == FREE, dtype=np.int64)

    @property
    def pool_size(self) -> Ints:
        return (self.v - (self.last < self.v) - self.rank).astype(np.int64)

    @property
    def pool_key(self) -> Ints:
        """Equal for cells that have the same pool."""
        v, last, rank = np.array([self.v, self.last, self.rank], np.int64)
        return (v << 32) + (last << 16) + rank

    @property
    def parts(self) -> Ints:
        """How many cells a split makes: 0 of a single input."""
        free, k = self.free, self.tokens.shape[1]
        parts = free + ((free > 0) & (self.pool_size > free))
        return np.where(self.whole, 1 + self.v.astype(np.int64) * (k - 1), parts)


class Ranking:
    """The order in which each last token attends to the others."""

    def __init__(self, c: Circuits) -> None:
        self.order = np.argsort(-c.EQKE, axis=1, kind="stable").astype(np.int16)

    def pools(self, cells: Cells) -> tuple[Cells, Shorts, Ints]:
        """A cell for each distinct pool, its (P, n) tokens in rank order, and each cell's row.

        Past a pool's size, its row is padding.
        """
        _, first, row = np.unique(cells.pool_key, return_index=True, return_inverse=True)
        owners = cells[first]
        ranked = self.order[owners.last]
        inside = (ranked < owners.v[:, None]) & (ranked != owners.last[:, None])
        inside &= inside.cumsum(axis=1, dtype=np.int16) > owners.rank[:, None]
        pools = np.zeros_like(ranked)
        pools[np.arange(ranked.shape[1]) < owners.pool_size[:, None]] = ranked[inside]
        return owners, pools, row

    def split(self, cells: Cells) -> Cells:
        """The pool's first token is at one of the free positions, or it is absent."""
        _, pools, row = self.pools(cells)
        size, free = cells.pool_size, cells.free
        parent, position = np.nonzero(np.column_stack([cells.tokens == FREE, size > free]))
        present = position < cells.tokens.shape[1]
        tokens = cells.tokens[parent]
        tokens[present, position[present]] = pools[row[parent[present]], 0]
        share = np.where(present, 1, (size - free)[parent]) / size[parent]
        return Cells(tokens, cells.v[parent], cells.rank[parent] + 1, cells.mass[parent] * share)

    def draw(self, cells: Cells, rng: np.random.Generator) -> Ints:
        """(C, k): an input from each cell, uniformly."""
        tokens, whole = cells.tokens.astype(np.int64), cells.whole
        tokens[whole] = Distinct(len(self.order), tokens.shape[1]).sample(
            rng, whole.sum(), v=cells.v[whole]
        )
        rest, at = cells[~whole], np.flatnonzero(~whole)
        _, pools, row = self.pools(rest)
        pools, left = pools[row], rest.pool_size
        for position, column in enumerate(rest.tokens.T):  # a Fisher-Yates shuffle, cut short
            i = np.flatnonzero(column == FREE)
            pick = rng.integers(left[i])
            tokens[at[i], position] = pools[i, pick]
            left[i] -= 1
            pools[i, pick] = pools[i, left[i]]
        return tokens


def roots(v: int, k: int) -> Cells:
    """Split the whole cell of v by the last token and the position of v."""
    last = np.append(np.repeat(np.arange(v), k - 1), v)
    position = np.append(np.tile(np.arange(k - 1), v), k - 1)
    tokens = np.full((len(last), k), FREE, np.int16)
    tokens[:, -1] = last
    tokens[np.arange(len(last)), position] = v
    maxima = np.full(len(last), v, np.int16)
    return Cells(tokens, maxima, np.zeros_like(maxima), np.where(last == v, 1, 1 / v) / k)
