"""The bin algebra of the note's section 3.2, on batches of distributions.

Operators presume that their operands are independent, so `x + x` is the sum of two copies, not
`2 * x`. An `Algebra` says how a distribution is held and combined; `Binning` is the note's.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maxk_core.algebra import kernels
from maxk_core.algebra.kernels import Binary
from maxk_core.arrays import Floats


def _operator(f: Binary) -> Callable[["Distribution", Any], "Distribution"]:
    """A method that applies f to a distribution and either another one or a constant."""

    def apply(x: "Distribution", other: Any) -> "Distribution":
        if isinstance(other, Distribution):
            return x.combine(f, other)
        return x.map(lambda values: f(values, np.asarray(other)[..., None]))

    return apply


@dataclass(frozen=True, eq=False, repr=False)
class Distribution:
    values: Floats  # (..., algebra.size)
    algebra: "Algebra"

    __array_ufunc__ = None  # makes NumPy leave `array + x` to `__radd__`

    def __repr__(self) -> str:
        batch = self.values.shape[:-1]
        if batch:
            return f"Distribution(batch={batch}, {self.algebra})"
        means = np.array2string(self.values, max_line_width=999, precision=4, threshold=10)
        return f"Distribution({means}, {self.algebra})"

    def __getitem__(self, index: Any) -> "Distribution":
        """Index the batch axes."""
        return Distribution(self.values[index], self.algebra)

    def __add__(self, other: "Distribution | ArrayLike") -> "Distribution":
        if isinstance(other, Distribution):
            return self.combine(np.add, other)
        # Adding a constant keeps the bins in order, so they need no sort.
        return Distribution(self.values + np.asarray(other)[..., None], self.algebra)

    __radd__ = __add__
    __sub__ = _operator(np.subtract)
    __rsub__ = _operator(lambda x, other: other - x)
    __mul__ = _operator(np.multiply)
    __rmul__ = __mul__
    __truediv__ = _operator(np.divide)
    __rtruediv__ = _operator(lambda x, other: other / x)

    def __neg__(self) -> "Distribution":
        return self.map(np.negative)

    def mean(self) -> Floats:
        return (self.values * self.algebra.masses).sum(axis=-1)

    def map(self, f: Callable[[Floats], Floats]) -> "Distribution":
        return self.algebra.of(f(self.values), self.algebra.masses)

    def combine(self, f: Binary, other: "Distribution", *, logs: bool = False) -> "Distribution":
        values = self.algebra.combine(f, self.values, other.values, logs=logs)
        return Distribution(values, self.algebra)

    def or_point(self, point: Floats, p: float) -> "Distribution":
        """The constant `point` with probability p, otherwise this."""
        if p == 0:
            return self
        return Distribution(self.algebra.mix_point(self.values, point, p), self.algebra)

    def sum_of(self, copies: int) -> "Distribution":
        """The sum of i.i.d. copies."""
        return Copies(self).sum_of(copies)


@dataclass(frozen=True)
class Algebra:
    """A distribution as the sorted means of `size` bins.

    For another rule, override `masses`, or `of`, through which every operation goes.
    """

    size: int

    @property
    def masses(self) -> Floats:
        """(size,) probabilities of the bins, from the lowest up."""
        return np.full(self.size, 1 / self.size)

    def of(self, points: ArrayLike, weights: ArrayLike = 1.0, logs: bool = False) -> Distribution:
        """The distribution of (..., m) points. With `logs`, means are taken after exp."""
        return Distribution(kernels.bin_weighted(points, weights, self.masses, logs), self)

    def combine(self, f: Binary, x: Floats, y: Floats, *, logs: bool = False) -> Floats:
        """f(X, Y) for independent X and Y. With `logs`, all three are held as logarithms."""
        pairs = f(x[..., :, None], y[..., None, :])
        weights = np.outer(self.masses, self.masses).ravel()
        return self.of(pairs.reshape(*pairs.shape[:-2], -1), weights, logs).values

    def mix_point(self, x: Floats, point: Floats, p: float) -> Floats:
        """`point` with probability p, otherwise X."""
        points = np.concatenate([x, point[..., None]], axis=-1)
        weights = np.append((1 - p) * self.masses, p)
        return self.of(points, weights).values

    def prefixes(self, table: Floats, lengths: Iterable[int]) -> Iterator[Distribution]:
        """Uniform on `table[..., :length]`, each built from the last as in the note's footnotes."""
        prefix = constant(table[..., 0], self)
        included = 1
        for length in lengths:
            while included < length:
                prefix = prefix.or_point(table[..., included], 1 / (included + 1))
                included += 1
            yield prefix


class Binning(Algebra):
    """The note's rule: equally probable bins, which allow faster kernels."""

    def combine(self, f: Binary, x: Floats, y: Floats, *, logs: bool = False) -> Floats:
        return kernels.bin_pairs(f, x, y, logs=logs)

    def mix_point(self, x: Floats, point: Floats, p: float) -> Floats:
        return kernels.bin_with_point(x, point, p)


class Copies:
    """Sums of i.i.d. copies by square-and-multiply. Several sums share their doublings."""

    def __init__(self, term: Any) -> None:
        self._sums = [term]  # entry i is the sum of 2^i copies

    def sum_of(self, copies: int) -> Any:
        while len(self._sums) < copies.bit_length():
            self._sums.append(self._sums[-1] + self._sums[-1])
        parts = [doubling for i, doubling in enumerate(self._sums) if copies & 2**i]
        return sum(parts[1:], start=parts[0])


class Chain(Copies):
    """Sums of i.i.d. copies, adding one at a time: entry i of `_sums` is that of i + 1 copies."""

    def sum_of(self, copies: int) -> Any:
        while len(self._sums) < copies:
            self._sums.append(self._sums[-1] + self._sums[0])
        return self._sums[copies - 1]


def share(a: Floats, b: Floats) -> Floats:
    return a / (a + b)


def constant(points: Floats, algebra: Algebra) -> Distribution:
    return Distribution(np.repeat(points[..., None], algebra.size, axis=-1), algebra)


def stack(parts: Sequence[Distribution], axis: int = 0) -> Distribution:
    return Distribution(np.stack([part.values for part in parts], axis), parts[0].algebra)


def mixture(parts: Distribution, weights: Floats) -> Distribution:
    """Mix a (..., m) batch along its last axis, with (..., m) weights, in one rebinning."""
    points = parts.values.reshape(*parts.values.shape[:-2], -1)
    point_weights = np.kron(weights, parts.algebra.masses)  # (..., m·b), like the points
    return parts.algebra.of(points, point_weights)
