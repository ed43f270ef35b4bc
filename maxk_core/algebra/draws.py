"""The algebra on independent samples, which gives the limit of infinitely many bins."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from maxk_core.algebra.distribution import Algebra, Distribution
from maxk_core.algebra.kernels import Binary
from maxk_core.arrays import Floats


@dataclass(frozen=True)
class Draws(Algebra):
    """A distribution as `size` samples, paired at random in each operation."""

    rng: np.random.Generator

    def of(self, points: ArrayLike, weights: ArrayLike = 1.0, logs: bool = False) -> Distribution:
        points, weights = np.broadcast_arrays(points, weights)
        *batch, m = points.shape
        row_weights = weights.reshape(-1, m)
        chances = row_weights / row_weights.sum(axis=1, keepdims=True)
        counts = self.rng.multinomial(self.size, chances)  # how often each point is drawn
        samples = np.repeat(points.ravel(), counts.ravel()).reshape(*batch, self.size)
        return Distribution(self.shuffled(samples), self)

    def prefixes(self, table: Floats, lengths: Iterable[int]) -> Iterator[Distribution]:
        # Rows may share their picks, since no operation pairs two lists without a shuffle.
        for length in lengths:
            picks = self.rng.integers(length, size=self.size)
            yield Distribution(table.take(picks, axis=-1), self)

    def combine(self, f: Binary, x: Floats, y: Floats, *, logs: bool = False) -> Floats:
        return f(x, self.shuffled(y))

    def mix_point(self, x: Floats, point: Floats, p: float) -> Floats:
        takes_point = self.rng.random(self.size) < p
        return np.where(takes_point, point[..., None], x)

    def shuffled(self, x: Floats) -> Floats:
        return x.take(self.rng.permutation(self.size), axis=-1)
