"""The bin algebra of the note's section 3.2, on batches of distributions.

A `Distribution` is a batch of lists of equally probable values. Operators presume that their
operands are independent, so `x + x` is the sum of two copies, not `2 * x`. An `Algebra` says
how lists are made and combined; `Binning` is the note's, where a list is b sorted bin means.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from maxk_core.algebra import kernels
from maxk_core.algebra.kernels import Binary
from maxk_core.arrays import Floats

_EXP_REACH = 340.0  # e^±340 keeps sums, and ratios of them, inside float64


class Algebra(Protocol):
    @property
    def size(self) -> int:
        """The length of one list."""

    def of(self, points: Floats, weights: Floats | None = None) -> "Distribution":
        """The distribution of (..., m) points; `weights` broadcast to them."""

    def prefixes(self, table: Floats, lengths: Iterable[int]) -> Iterator["Distribution"]:
        """Uniform on `table[..., :length]`, for each of the ascending `lengths`."""

    def combine(self, f: Binary, x: Floats, y: Floats, *, logs: bool = False) -> Floats:
        """f(X, Y) for independent X and Y. With `logs`, all three are held as logarithms."""

    def mix_point(self, x: Floats, point: Floats, p: float) -> Floats:
        """`point` with probability p, otherwise X."""


@dataclass(frozen=True, eq=False)
class Distribution:
    values: Floats  # (..., algebra.size)
    algebra: Algebra

    def __getitem__(self, index: Any) -> "Distribution":
        """Index the batch axes."""
        return Distribution(self.values[index], self.algebra)

    def __add__(self, other: "Distribution | Floats") -> "Distribution":
        if isinstance(other, Distribution):
            return self.combine(np.add, other)
        return Distribution(self.values + other[..., None], self.algebra)

    def __mul__(self, other: "Distribution") -> "Distribution":
        return self.combine(np.multiply, other)

    def mean(self) -> Floats:
        return self.values.mean(axis=-1)

    def map(self, f: Callable[[Floats], Floats]) -> "Distribution":
        return Distribution(np.sort(f(self.values)), self.algebra)

    def combine(self, f: Binary, other: "Distribution", *, logs: bool = False) -> "Distribution":
        values = self.algebra.combine(f, self.values, other.values, logs=logs)
        return Distribution(values, self.algebra)

    def or_point(self, point: Floats, p: float) -> "Distribution":
        """The constant `point` with probability p, otherwise this."""
        return Distribution(self.algebra.mix_point(self.values, point, p), self.algebra)

    def sum_of(self, copies: int) -> "Distribution":
        """The sum of i.i.d. copies."""
        return Copies(self).sum_of(copies)

    def exp(self) -> "Exp":
        """e^X, for a batch whose last axis lists the terms of one softmax."""
        low = self.values.min(axis=(-2, -1))[..., None]
        high = self.values.max(axis=(-2, -1))[..., None]
        if (high - low).max() > 2 * _EXP_REACH:
            return Exp(self, None)
        shift = np.broadcast_to((low + high) / 2, self.values.shape[:-1])
        return Exp(Distribution(np.exp(self.values - shift[..., None]), self.algebra), shift)


@dataclass(frozen=True, eq=False)
class Exp:
    """A term of a softmax, or a sum of them. Bin means are taken after `exp`.

    It holds e^(X - shift), or X itself where the terms span too much for any shift.
    """

    held: Distribution
    shift: Floats | None

    def __getitem__(self, index: Any) -> "Exp":
        return Exp(self.held[index], None if self.shift is None else self.shift[index])

    def __add__(self, other: "Exp") -> "Exp":
        if self.shift is None:
            return Exp(self.held.combine(np.logaddexp, other.held, logs=True), None)
        return Exp(self.held + other.held, self.shift)

    def share(self, rest: "Exp") -> Distribution:
        """self / (self + rest)."""
        return self.held.combine(_log_share if self.shift is None else share, rest.held)

    def log(self) -> Distribution:
        if self.shift is None:
            return self.held
        return Distribution(np.log(self.held.values), self.held.algebra) + self.shift


class Copies:
    """Sums of i.i.d. copies by square-and-multiply. Several sums share their doublings."""

    def __init__(self, one: Distribution | Exp) -> None:
        self._doubled: list[Any] = [one]

    def sum_of(self, copies: int) -> Any:
        if copies < 1:
            raise ValueError("a sum needs at least one copy")
        while len(self._doubled) < copies.bit_length():
            self._doubled.append(self._doubled[-1] + self._doubled[-1])
        first, *rest = (part for bit, part in enumerate(self._doubled) if copies >> bit & 1)
        return sum(rest, start=first)


def share(a: Floats, b: Floats) -> Floats:
    return a / (a + b)


def _log_share(log_a: Floats, log_b: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(log_b - log_a, 2 * _EXP_REACH)))


def constant(points: Floats, algebra: Algebra) -> Distribution:
    return Distribution(np.repeat(points[..., None], algebra.size, axis=-1), algebra)


def stack(parts: Sequence[Distribution], axis: int = 0) -> Distribution:
    return Distribution(np.stack([part.values for part in parts], axis), parts[0].algebra)


def mixture(parts: Distribution, weights: Floats) -> Distribution:
    """Mix a (..., m) batch along its last axis, with (..., m) weights, in one rebinning."""
    points = parts.values.reshape(*parts.values.shape[:-2], -1)
    return parts.algebra.of(points, np.repeat(weights, parts.algebra.size, axis=-1))


@dataclass(frozen=True)
class Binning:
    """A distribution as the sorted means of `size` equally probable bins."""

    size: int
    cumulative: bool = True  # build each prefix from the one before, as the note's footnotes do

    def of(self, points: Floats, weights: Floats | None = None) -> Distribution:
        weights = np.ones(1) if weights is None else weights
        return Distribution(kernels.bin_weighted(points, weights, self.size), self)

    def prefixes(self, table: Floats, lengths: Iterable[int]) -> Iterator[Distribution]:
        if not self.cumulative:
            yield from (self.of(table[..., :length]) for length in lengths)
            return
        prefix, built = constant(table[..., 0], self), 1
        for length in lengths:
            while built < length:
                prefix, built = prefix.or_point(table[..., built], 1 / (built + 1)), built + 1
            yield prefix

    def combine(self, f: Binary, x: Floats, y: Floats, *, logs: bool = False) -> Floats:
        return kernels.bin_pairs(f, x, y, logs=logs)

    def mix_point(self, x: Floats, point: Floats, p: float) -> Floats:
        return kernels.bin_with_point(x, point, p)
