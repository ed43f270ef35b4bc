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
from maxk_core.model.inputs import Inputs

FREE = -1
Shorts = NDArray[Any]  # int16, to save memory. Beware that NumPy takes its log in float32.


@dataclass(frozen=True)
class Cells:
    tokens: Shorts  # (C, k), FREE where not fixed
    v: Shorts  # (C,)
    rank: Shorts  # (C,) how many of the ranked tokens have left the pool
    mass: Floats  # (C,) probability given v

    @staticmethod
    def empty(count: int, k: int) -> "Cells":
        return Cells(
            tokens=np.empty((count, k), np.int16),
            v=np.empty(count, np.int16),
            rank=np.empty(count, np.int16),
            mass=np.empty(count),
        )

    @staticmethod
    def one_for_each_v(inputs: Inputs) -> "Cells":
        v = inputs.maxima.astype(np.int16)
        tokens = np.full((len(v), inputs.k), FREE, np.int16)
        return Cells(tokens, v, rank=np.zeros_like(v), mass=np.ones(len(v)))

    def __len__(self) -> int:
        return len(self.v)

    def __getitem__(self, rows: Any) -> "Cells":
        return Cells(self.tokens[rows], self.v[rows], self.rank[rows], self.mass[rows])

    def __setitem__(self, rows: Any, cells: "Cells") -> None:
        self.tokens[rows] = cells.tokens
        self.v[rows] = cells.v
        self.rank[rows] = cells.rank
        self.mass[rows] = cells.mass

    @property
    def last(self) -> Shorts:
        return self.tokens[:, -1]

    @property
    def whole(self) -> NDArray[np.bool_]:
        return self.last == FREE

    @property
    def free(self) -> Ints:
        """r: how many positions are free."""
        return np.einsum("ck->c", self.tokens == FREE, dtype=np.int64)  # quicker than sum

    @property
    def pool_size(self) -> Ints:
        """L: the tokens below v, less the last token and those that have left the pool."""
        others_below_v = np.where(self.last < self.v, self.v - 1, self.v)
        return (others_below_v - self.rank).astype(np.int64)

    @property
    def pool_key(self) -> Ints:
        """Equal for cells that have the same pool."""
        v, last, rank = np.array([self.v, self.last, self.rank], np.int64)
        return (v << 32) + (last << 16) + rank

    @property
    def parts(self) -> Ints:
        """How many cells a split makes. A single input cannot be split, and makes 0."""
        k = self.tokens.shape[1]
        r = self.free
        can_be_absent = (r > 0) & (self.pool_size > r)
        parts = np.where(can_be_absent, r + 1, r)
        return np.where(self.whole, 1 + self.v.astype(np.int64) * (k - 1), parts)


class Ranking:
    """The order in which each last token attends to the others."""

    def __init__(self, c: Circuits) -> None:
        self._inputs = c.inputs
        self.order = np.argsort(-c.EQKE, axis=1, kind="stable").astype(np.int16)

    def pools(self, cells: Cells) -> tuple[Cells, Shorts, Ints]:
        """The P distinct pools: a cell that owns each, their tokens, and which pool each cell has.

        The tokens are (P, n), in rank order. Past a pool's size, its row is padding.
        """
        _, first_rows, pool_of_cell = np.unique(
            cells.pool_key, return_index=True, return_inverse=True
        )
        owners = cells[first_rows]
        ranked = self.order[owners.last]  # (P, n)
        is_other = (ranked < owners.v[:, None]) & (ranked != owners.last[:, None])
        place_among_others = is_other.cumsum(axis=1, dtype=np.int16)  # counted from 1
        in_pool = is_other & (place_among_others > owners.rank[:, None])

        pools = np.zeros_like(ranked)
        is_filled = np.arange(ranked.shape[1]) < owners.pool_size[:, None]
        pools[is_filled] = ranked[in_pool]
        return owners, pools, pool_of_cell

    def split(self, cells: Cells) -> Cells:
        """The pool's first token is at one of the free positions, or it is absent."""
        _, pools, pool_of_cell = self.pools(cells)
        first_token = pools[pool_of_cell, 0]
        k = cells.tokens.shape[1]
        L = cells.pool_size
        r = cells.free

        # Each part is a position that the token can take. Position k stands for its absence.
        can_be_absent = r < L
        parent, position = np.nonzero(np.column_stack([cells.tokens == FREE, can_be_absent]))
        present = position < k
        tokens = cells.tokens[parent]
        tokens[present, position[present]] = first_token[parent[present]]
        chance = np.where(present, 1, (L - r)[parent]) / L[parent]
        return Cells(tokens, cells.v[parent], cells.rank[parent] + 1, cells.mass[parent] * chance)

    def draw(self, cells: Cells, rng: np.random.Generator) -> Ints:
        """(C, k): an input from each cell, uniformly."""
        tokens = cells.tokens.astype(np.int64)
        whole = cells.whole
        tokens[whole] = self._inputs.sample(rng, int(whole.sum()), v=cells.v[whole])
        tokens[~whole] = self._draw_from_pools(cells[~whole], rng)
        return tokens

    def _draw_from_pools(self, cells: Cells, rng: np.random.Generator) -> Shorts:
        """Fill the free positions by a Fisher-Yates shuffle of each cell's pool, cut short."""
        _, pools, pool_of_cell = self.pools(cells)
        undrawn = pools[pool_of_cell]  # (C, n)
        undrawn_count = cells.pool_size
        tokens = cells.tokens.copy()
        for position in range(tokens.shape[1]):
            rows = np.flatnonzero(tokens[:, position] == FREE)
            pick = rng.integers(undrawn_count[rows])
            tokens[rows, position] = undrawn[rows, pick]
            undrawn_count[rows] -= 1
            undrawn[rows, pick] = undrawn[rows, undrawn_count[rows]]
        return tokens


def roots(v: int, k: int) -> Cells:
    """Split the whole cell of v by the last token and the position of v."""
    # Each lower last token goes with each earlier position of v. In the final cell, v is last.
    last = np.append(np.repeat(np.arange(v), k - 1), v)
    position_of_v = np.append(np.tile(np.arange(k - 1), v), k - 1)
    count = len(last)
    tokens = np.full((count, k), FREE, np.int16)
    tokens[:, -1] = last
    tokens[np.arange(count), position_of_v] = v
    mass = np.where(last == v, 1, 1 / v) / k
    return Cells(tokens, np.full(count, v, np.int16), np.zeros(count, np.int16), mass)
