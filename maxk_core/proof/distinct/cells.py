"""How cells of distinct tokens are split. "Cells" in docs/derivations/proof.md has the argument.

The pool holds tokens below v, other than the last token. Each may stand at one free position.
"""

import numpy as np

from maxk_core.arrays import Ints
from maxk_core.proof.cells import FREE, Cells, Shorts, Splitter


def pool_size(cells: Cells) -> Ints:
    """L: the tokens below v, less the last token and those that have left the pool."""
    others_below_v = np.where(cells.last < cells.v, cells.v - 1, cells.v)
    return (others_below_v - cells.rank).astype(np.int64)


class DistinctSplitter(Splitter):
    smallest_round = 2000

    @property
    def mass_roundings(self) -> int:
        """A mass is a product of at most n fractions."""
        return 4 * self._circuits.n

    def root_count(self, v: Ints) -> Ints:
        return 1 + v * (self._circuits.k - 1)

    def roots(self, v: int) -> Cells:
        """Split the whole cell of v by the last token and the position of v."""
        k = self._circuits.k
        # Each lower last token goes with each earlier position of v. In the final cell, v is last.
        last = np.append(np.repeat(np.arange(v), k - 1), v)
        position_of_v = np.append(np.tile(np.arange(k - 1), v), k - 1)
        count = len(last)
        tokens = np.full((count, k), FREE, np.int16)
        tokens[:, -1] = last
        tokens[np.arange(count), position_of_v] = v
        mass = np.where(last == v, 1, 1 / v) / k
        return Cells(tokens, np.full(count, v, np.int16), np.zeros(count, np.int16), mass)

    def part_count(self, cells: Cells) -> Ints:
        r = cells.free
        can_be_absent = (r > 0) & (pool_size(cells) > r)
        return np.where(can_be_absent, r + 1, r)

    def pools(self, cells: Cells) -> tuple[Cells, Shorts, Ints]:
        """The P distinct pools: a cell that owns each, their tokens, and which pool each cell has.

        The tokens are (P, n), in rank order. Past a pool's size, its row is padding.
        """
        owners, pool_of_cell = cells.by_pool()
        ranked = self._order[owners.last]  # (P, n)
        is_other = (ranked < owners.v[:, None]) & (ranked != owners.last[:, None])
        place_among_others = is_other.cumsum(axis=1, dtype=np.int16)  # counted from 1
        in_pool = is_other & (place_among_others > owners.rank[:, None])

        pools = np.zeros_like(ranked)
        is_filled = np.arange(ranked.shape[1]) < pool_size(owners)[:, None]
        pools[is_filled] = ranked[in_pool]
        return owners, pools, pool_of_cell

    def split(self, cells: Cells) -> Cells:
        """The pool's first token is at one of the free positions, or it is absent."""
        _, pools, pool_of_cell = self.pools(cells)
        first_token = pools[pool_of_cell, 0]
        k = cells.tokens.shape[1]
        L = pool_size(cells)
        r = cells.free

        # Each part is a position that the token can take. Position k stands for its absence.
        can_be_absent = r < L
        parent, position = np.nonzero(np.column_stack([cells.tokens == FREE, can_be_absent]))
        present = position < k
        tokens = cells.tokens[parent]
        tokens[present, position[present]] = first_token[parent[present]]
        chance = np.where(present, 1, (L - r)[parent]) / L[parent]
        return Cells(tokens, cells.v[parent], cells.rank[parent] + 1, cells.mass[parent] * chance)

    def _draw_from_pools(self, cells: Cells, rng: np.random.Generator) -> Shorts:
        """Fill the free positions by a Fisher-Yates shuffle of each cell's pool, cut short."""
        _, pools, pool_of_cell = self.pools(cells)
        undrawn = pools[pool_of_cell]  # (C, n)
        undrawn_count = pool_size(cells)
        tokens = cells.tokens.copy()
        for position in range(tokens.shape[1]):
            rows = np.flatnonzero(tokens[:, position] == FREE)
            pick = rng.integers(undrawn_count[rows])
            tokens[rows, position] = undrawn[rows, pick]
            undrawn_count[rows] -= 1
            undrawn[rows, pick] = undrawn[rows, undrawn_count[rows]]
        return tokens
