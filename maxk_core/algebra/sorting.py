"""Sorting the b² values of f(x_i, y_j), where an estimate spends most of its time.

On AMD Zen 4, NumPy's AVX-512 sort is several times slower on rows of more than 256 values.
"""

import timeit
from collections.abc import Callable
from functools import cache

import numpy as np

from maxk_core.arrays import Floats

Sort = Callable[[Floats], None]

SHORT = 256


@cache
def _stride(size: int) -> int:
    """Every so many cells of the b × b grid are a lattice. This is an even one of ≤ SHORT cells."""

    def evenness(stride: int) -> float:
        down = np.arange(1, stride)
        across = down * round(size**0.5) % stride
        return (down * np.minimum(across, stride - across)).min() / stride**0.5

    least = size // SHORT + 1
    return max(range(least, least + least // 3 + 2), key=evenness)


def sort_in_short_rows(points: Floats) -> None:
    """Sort (R, b²) in place. It is right for any points, and quick for an f that is monotone."""
    rows, size = points.shape
    stride, window = _stride(size), size // (size // SHORT + 1)
    # Each lattice is a fair sample of the whole, so sorting it puts its points near their places.
    points[:, : size - size % stride].reshape(rows, -1, stride).sort(axis=1)
    points[:, : size - size % window].reshape(rows, -1, window).sort()
    points.sort(kind="stable")  # a merge, with only the windows' overlaps left to do


@cache
def quickest_sort(b: int) -> Sort:
    """Both give the same numbers, so a race of a few milliseconds may choose between them."""
    if b * b <= SHORT:
        return np.ndarray.sort
    x, y = np.sort(np.random.default_rng(0).normal(size=(2, 1 + 2**14 // b**2, b)))
    sums = (x[:, :, None] + y[:, None]).reshape(-1, b * b)

    def seconds(sort: Sort) -> float:
        return min(timeit.repeat(lambda: sort(sums.copy()), number=1, repeat=5))

    return min(list[Sort]([np.ndarray.sort, sort_in_short_rows]), key=seconds)
