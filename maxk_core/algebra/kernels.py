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
Indices = NDArray[np.intp]

_CHUNK_POINTS = 25_000  # pairs in flight: few enough to stay in cache
_LARGE_BLOCK = 2**21  # floats, or 16 MB
_EDGE_SLACK = 1e-10  # of probability: rounding must not push a bin's edge into the next point
_ROW_GAP = 2  # more than a row's total probability
_TINY = 1e-300  # stands in for 0 under a logarithm
_CUT_DECIMALS = 14  # cuts that differ by rounding alone are one cut


@cache
def keep_freed_memory() -> None:
    """Raise glibc's threshold for handing memory back, by freeing one large block.

    Otherwise every chunk of pairs pays for its page faults. `benchmarks.speed` measures the gain.
    """
    np.empty(_LARGE_BLOCK)


def all_pairs(f: Binary, x: Floats, y: Floats) -> Floats:
    """(R, b), (R, b) -> (R, b²): f(x_i, y_j) at column i·b + j."""
    rows, b = x.shape
    # Two flat copies beat broadcasting, whose inner loops would be only b long.
    left = x.repeat(b, axis=1)
    right = y.repeat(b, axis=0).reshape(rows, b * b)
    if isinstance(f, np.ufunc):
        return f(left, right, out=left)
    return f(left, right)


def run_means(points: Floats, b: int) -> Floats:
    """(R, b²) sorted points -> (R, b) means of each run of b."""
    return (points.reshape(-1, b) @ np.full(b, 1 / b)).reshape(-1, b)


def run_log_means(logs: Floats, b: int) -> Floats:
    """`run_means` for points held as logs."""
    runs = logs.reshape(-1, b, b)
    top = runs[:, :, -1]  # each run's largest, which is taken out so that exp cannot overflow
    scaled = np.exp(runs - top[:, :, None])
    return top + np.log(run_means(scaled, b))


def bin_pairs(f: Binary, x: Floats, y: Floats, *, logs: bool = False) -> Floats:
    """(..., b), (..., b) -> (..., b): the bins of f(X, Y) for independent X and Y."""
    keep_freed_memory()
    if x.shape != y.shape:
        x, y = np.broadcast_arrays(x, y)
    b = x.shape[-1]
    x_rows = x.reshape(-1, b)
    y_rows = y.reshape(-1, b)
    means_of_runs = run_log_means if logs else run_means
    means = np.empty(x_rows.shape)
    rows_per_chunk = max(1, _CHUNK_POINTS // (b * b))
    for start in range(0, len(x_rows), rows_per_chunk):
        chunk = slice(start, start + rows_per_chunk)
        points = all_pairs(f, x_rows[chunk], y_rows[chunk])
        points.sort()
        means[chunk] = means_of_runs(points, b)
    return means.reshape(x.shape)


def _sorted_rows(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """(..., m), (..., m) -> (R, m) points in order, and their (R, m) probabilities."""
    m = points.shape[-1]
    rows = points.reshape(-1, m)
    row_starts = m * np.arange(len(rows))[:, None]
    flat_order = rows.argsort() + row_starts
    chances = weights.ravel()[flat_order]
    chances /= chances.sum(axis=1, keepdims=True)
    return rows.ravel()[flat_order], chances


def _upper_edges(chances: Floats, masses: Floats) -> tuple[Indices, Floats]:
    """Where each bin ends among the points, given their (R, m) chances and the (b,) bin masses.

    Returns the (R, b) flat index of the point that each upper edge falls in, and the (R, b)
    probability of that point that lies beyond the edge.
    """
    cumulative = chances.cumsum(axis=1)
    edges = masses.cumsum()
    # Lifting each row above the one before lets one search serve all rows.
    lift = _ROW_GAP * np.arange(len(chances))[:, None]
    edge_index = np.searchsorted((cumulative + lift).ravel(), edges - _EDGE_SLACK + lift)
    return edge_index, cumulative.ravel()[edge_index] - edges


def bin_weighted(points: ArrayLike, weights: ArrayLike, masses: Floats, logs: bool) -> Floats:
    """(..., m) points with weights that broadcast to them -> (..., b) means of bins of `masses`."""
    points, weights = np.broadcast_arrays(np.asarray(points, float), np.asarray(weights, float))
    ordered, chances = _sorted_rows(points, weights)
    edge_index, beyond_edge = _upper_edges(chances, masses)
    edge_point = ordered.ravel()[edge_index]
    # A bin's sum of chance × value is the sum up to its edge, less that up to the edge before.
    if logs:
        with np.errstate(divide="ignore"):
            running_log_sums = np.logaddexp.accumulate(np.log(chances) + ordered, axis=1)
        log_sums = running_log_sums.ravel()[edge_index]
        # A bin's sums are in units of e^(its edge point), which nothing in or below it exceeds.
        sums_to_edge = np.exp(np.minimum(log_sums - edge_point, 0)) - beyond_edge
        bin_sums = sums_to_edge.copy()
        bin_sums[:, 1:] -= sums_to_edge[:, :-1] * np.exp(-np.diff(edge_point))
        means = edge_point + np.log(np.maximum(bin_sums / masses, _TINY))
    else:
        running_sums = (chances * ordered).cumsum(axis=1)
        sums_to_edge = running_sums.ravel()[edge_index] - beyond_edge * edge_point
        bin_sums = np.diff(sums_to_edge, axis=1, prepend=0)
        means = bin_sums / masses
    # Rounding in those differences must not move a mean out of its own bin.
    lowest_point = np.concatenate([ordered[:, :1], edge_point[:, :-1]], axis=1)
    return np.clip(means, lowest_point, edge_point).reshape(*points.shape[:-1], len(masses))


@lru_cache(maxsize=256)
def _overlaps(b: int, p: float) -> tuple[Indices, Indices, Floats]:
    """Cut [0, 1] into P pieces, wherever an old bin or a new one ends.

    The old bins shrink to a total of 1 - p, and may be packed to the right or to the left.
    Returns each piece's old bin, counted from 1, when they are packed right and when they are
    packed left; and the (b, P) share of each new bin that each piece makes up.
    """
    new_edges = np.arange(b + 1) / b
    left_edges = new_edges * (1 - p)
    right_edges = left_edges + p
    cuts = np.unique(np.concatenate([left_edges, right_edges, new_edges]).round(_CUT_DECIMALS))
    middles = (cuts[:-1] + cuts[1:]) / 2
    new_bin = np.searchsorted(new_edges, middles) - 1
    shares = np.zeros((b, len(middles)))
    shares[new_bin, np.arange(len(middles))] = np.diff(cuts)
    shares /= shares.sum(axis=1, keepdims=True)
    return np.searchsorted(right_edges, middles), np.searchsorted(left_edges, middles), shares


def bin_with_point(x: Floats, point: Floats, p: float) -> Floats:
    """(..., b), (...) -> (..., b): the bins of `point` with probability p, otherwise X.

    No sort is needed: at each quantile the mixture is the point itself, clamped between X's
    value with its bins packed to the right and its value with them packed to the left.
    """
    b = x.shape[-1]
    packed_right, packed_left, shares = _overlaps(b, p)
    # A quantile that X's packed bins do not reach sets no bound on the point.
    padded = np.empty((b + 2, point.size))
    padded[0] = -np.inf
    padded[1:-1] = x.reshape(-1, b).T
    padded[-1] = np.inf
    pieces = np.maximum(padded[packed_right], point.ravel())  # (P, R)
    np.minimum(pieces, padded[packed_left], out=pieces)
    return (pieces.T @ shares.T).reshape(x.shape)
