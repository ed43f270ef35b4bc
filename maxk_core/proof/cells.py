"""Cells: sets of equally likely inputs. docs/derivations/proof.md has the argument.

A cell fixes the maximum v and the tokens at some positions. Its free positions take tokens from its
pool: the tokens that they may hold, ranked by the score that the last token gives them, less the
first `rank`. A whole cell fixes v alone. Each kind of inputs splits its cells in its own way.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Inputs

FREE = -1
Shorts = NDArray[Any]  # int16, to save memory. Beware that NumPy takes its log in float32.


def count_in_rows(chosen: NDArray[np.bool_]) -> Ints:
    return np.einsum("ck->c", chosen, dtype=np.int64)  # quicker than sum


@dataclass(frozen=True)
class Cells:
    tokens: Shorts  # (C, k), negative where not fixed: FREE, or loose as in repeats/cells.py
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

    @staticmethod
    def joined(batches: "list[Cells]") -> "Cells":
        return Cells(
            tokens=np.concatenate([cells.tokens for cells in batches]),
            v=np.concatenate([cells.v for cells in batches]),
            rank=np.concatenate([cells.rank for cells in batches]),
            mass=np.concatenate([cells.mass for cells in batches]),
        )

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
        """r: how many positions take a token from the pool."""
        return count_in_rows(self.tokens == FREE)

    @property
    def open(self) -> Ints:
        """How many positions are not fixed. With none, the cell is a single input."""
        return count_in_rows(self.tokens < 0)

    @property
    def pool_key(self) -> Ints:
        """Equal for cells that have the same pool."""
        v, last, rank = np.array([self.v, self.last, self.rank], np.int64)
        return (v << 32) + (last << 16) + rank

    def by_pool(self) -> tuple["Cells", Ints]:
        """A cell that owns each of the P distinct pools, and (C,) which pool each cell has."""
        _, first_rows, pool_of_cell = np.unique(
            self.pool_key, return_index=True, return_inverse=True
        )
        return self[first_rows], pool_of_cell


class Splitter(ABC):
    """Divides one kind of inputs into cells, and draws inputs from them."""

    smallest_round: ClassVar[int]  # the fewest cells that a round of the search adds

    def __init__(self, c: Circuits) -> None:
        self._circuits = c
        # (n, n): the order in which each last token attends to the tokens.
        self._order = np.argsort(-c.EQKE, axis=1, kind="stable").astype(np.int16)

    @abstractmethod
    def roots(self, v: int) -> Cells:
        """The parts of the whole cell of v. Each has a last token."""

    @abstractmethod
    def split(self, cells: Cells) -> Cells:
        """The parts of cells that are not whole."""

    @abstractmethod
    def root_count(self, v: Ints) -> Ints:
        """How many parts `roots` makes for each v."""

    @abstractmethod
    def part_count(self, cells: Cells) -> Ints:
        """(C,) how many parts `split` makes of each cell, or 0 if it cannot be split."""

    @property
    @abstractmethod
    def mass_roundings(self) -> int:
        """The most that a mass is off by, as a share of itself and in units of ε."""

    def draw(self, cells: Cells, rng: np.random.Generator) -> Ints:
        """(C, k): an input from each cell, uniformly."""
        tokens = cells.tokens.astype(np.int64)
        whole = cells.whole
        tokens[whole] = self._circuits.inputs.sample(rng, int(whole.sum()), v=cells.v[whole])
        tokens[~whole] = self._draw_from_pools(cells[~whole], rng)
        return tokens

    @abstractmethod
    def _draw_from_pools(self, cells: Cells, rng: np.random.Generator) -> Shorts:
        """(C, k): `draw`, for cells that are not whole."""
