"""Array kernels that regroup weighted points into b bins.

Each keeps the mean exactly, by splitting a point's weight across a bin boundary. They are
where an estimate spends its time, so they are written for speed.
"""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maxk_core.arrays import Floats

Binary = Callable[[Floats, Floats], Floats]

_CHUNK_POINTS = 25_000  # pairs in flight: few enough to stay in cache


@cache
def keep_freed_memory() -> None:
    """Raise glibc's threshold for handing memory back, by freeing one large block.

    Otherwise every chunk of pairs pays for its page faults. `benchmarks.speed` measures the gain.
    """
    np.empty(2**21)


def all_pairs(f: Binary, x: Floats, y: Floats) -> Floats:
    """(R, b), (R, b) -> (R, b²): f(x_i, y_j) at column i·b + j."""
    rows, b = x.shape
    # Two flat copies beat broadcasting, whose inner loops would be only b long.
    left, right = x.repeat(b, axis=1), y.repeat(b, axis=0).reshape(rows, b * b)
    return f(left, right, out=left) if isinstance(f, np.ufunc) else f(left, right)


def run_means(points: Floats, b: int) -> Floats:
    """(R, b²) sorted points -> (R, b) means of each run of b."""
    return (points.reshape(-1, b) @ np.full(b, 1 / b)).reshape(-1, b)


def run_log_means(logs: Floats, b: int) -> Floats:
    """`run_means` for points held as logs."""
    runs = logs.reshape(-1, b, b)
    top = runs[:, :, -1]
    return top + np.log(run_means(np.exp(runs - top[:, :, None]), b))


def bin_pairs(f: Binary, x: Floats, y: Floats, *, logs: bool = False) -> Floats:
    """(..., b), (..., b) -> (..., b): the bins of f(X, Y) for independent X and Y."""
    keep_freed_memory()
    if x.shape != y.shape:
        x, y = np.broadcast_arrays(x, y)
    shape, b = x.shape, x.shape[-1]
    x, y = x.reshape(-1, b), y.reshape(-1, b)
    means = run_log_means if logs else run_means
    result = np.empty(x.shape)
    step = max(1, _CHUNK_POINTS // (b * b))
    for start in range(0, len(x), step):
        rows = slice(start, start + step)
        points = all_pairs(f, x[rows], y[rows])
        points.sort()
        result[rows] = means(points, b)
    return result.reshape(shape)


def bin_weighted(given: ArrayLike, chances: ArrayLike, masses: Floats, logs: bool) -> Floats:
    """(..., m) points with weights that broadcast to them -> (..., b) means of bins of `masses`."""
    points, weights = np.broadcast_arrays(np.asarray(given, float), np.asarray(chances, float))
    batch, m = points.shape[:-1], points.shape[-1]
    points, weights = points.reshape(-1, m), weights.reshape(-1, m)
    row = np.arange(len(points))[:, None]
    order = points.argsort() + m * row
    points, weights = points.ravel()[order], weights.ravel()[order]
    weights /= weights.sum(axis=1, keepdims=True)
    # The point that each bin's upper edge falls in; the offsets let one search serve all rows.
    mass, edges = weights.cumsum(axis=1), masses.cumsum()
    at = np.searchsorted((mass + 2 * row).ravel(), edges - 1e-10 + 2 * row)
    edge_point, beyond = points.ravel()[at], mass.ravel()[at] - edges
    if logs:
        with np.errstate(divide="ignore"):
            moment = np.logaddexp.accumulate(np.log(weights) + points, axis=1).ravel()[at]
        # Each bin's own sum, in units of e^(its top point), which nothing in or below it exceeds.
        below = np.exp(np.minimum(moment - edge_point, 0)) - beyond
        below[:, 1:] -= below[:, :-1] * np.exp(-np.diff(edge_point))
        means = edge_point + np.log(np.maximum(below / masses, 1e-300))
    else:
        below = (weights * points).cumsum(axis=1).ravel()[at] - beyond * edge_point
        means = np.diff(below, axis=1, prepend=0) / masses
    # Rounding in those differences must not move a mean out of its own bin.
    lowest = np.concatenate([points[:, :1], edge_point[:, :-1]], axis=1)
    return np.clip(means, lowest, edge_point).reshape(*batch, len(masses))


@lru_cache(maxsize=256)
def _overlaps(b: int, p: float) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Cut [0, 1] wherever a bin ends: the old ones packed left, packed right, and the new."""
    new = np.arange(b + 1) / b
    left = new * (1 - p)
    cuts = np.unique(np.concatenate([left, left + p, new]).round(14))
    middle = (cuts[:-1] + cuts[1:]) / 2
    shares = np.zeros((b, len(middle)))
    shares[np.searchsorted(new, middle) - 1, np.arange(len(middle))] = np.diff(cuts)
    shares /= shares.sum(axis=1, keepdims=True)
    return np.searchsorted(left + p, middle), np.searchsorted(left, middle), shares


def bin_with_point(x: Floats, point: Floats, p: float) -> Floats:
    """(..., b), (...) -> (..., b): the bins of `point` with probability p, otherwise X.

    No sort is needed: at each quantile the mixture is the point itself, clamped between X's
    value with its bins packed to the right and its value with them packed to the left.
    """
    b = x.shape[-1]
    low, high, shares = _overlaps(b, p)
    padded = np.empty((b + 2, point.size))
    padded[0], padded[1:-1], padded[-1] = -np.inf, x.reshape(-1, b).T, np.inf
    pieces = np.maximum(padded[low], point.ravel())
    np.minimum(pieces, padded[high], out=pieces)
    return (pieces.T @ shares.T).reshape(x.shape)
