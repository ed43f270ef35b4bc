"""Binning, read backwards: how much of each point went into a bin.

Every operation ends by sorting weighted points and cutting them into bins, so a bin's mean is
Σ share × point. These work on one distribution, and are never part of an estimate.

`wanted` is (b,): how many times each bin counts. For one bin, it is 1 there and 0 elsewhere.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from maxk_core.algebra.kernels import Binary, bin_weighted
from maxk_core.arrays import Floats

_SLIVER = 1e-11  # of probability, by which rounding may carry a point across a bin's edge


def point_shares(points: Floats, weights: Floats, masses: Floats, wanted: Floats) -> Floats:
    """(m,) points and their weights -> (m,) how many times each counts in the wanted bins."""
    order = np.argsort(points, kind="stable")
    point_ends, bin_ends = np.cumsum(weights[order]) / weights.sum(), np.cumsum(masses)
    # Cut the probability into pieces, each of which is of one point and lies in one bin.
    cuts = np.union1d(point_ends, bin_ends)
    widths = np.diff(cuts, prepend=0)
    middles, widths = (cuts - widths / 2)[widths > _SLIVER], widths[widths > _SLIVER]
    in_bin = np.searchsorted(bin_ends[:-1], middles)
    of_point = order[np.searchsorted(point_ends[:-1], middles)]
    shares = np.zeros(len(points))
    np.add.at(shares, of_point, wanted[in_bin] * widths / masses[in_bin])
    return shares


def pair_shares(pairs: Floats, masses: Floats, wanted: Floats) -> Floats:
    """(b, b) -> (b, b): the same for the pairs of two distributions' bins."""
    weights = np.outer(masses, masses).ravel()
    return point_shares(pairs.ravel(), weights, masses, wanted).reshape(pairs.shape)


def prefix_shares(
    values: Floats, first: int, mixed: Sequence[tuple[int, float]], masses: Floats, wanted: Floats
) -> Floats:
    """(n,) -> (n,): the same for the tokens of a prefix.

    The `first` few are binned at once. Then each token of `mixed` is mixed in, with its chance.
    """
    means = bin_weighted(values[:first], 1.0, masses, logs=False)
    rounds = []
    for token, p in mixed:
        points, weights = np.append(means, values[token]), np.append((1 - p) * masses, p)
        rounds.append((token, points, weights))
        means = bin_weighted(points, weights, masses, logs=False)
    shares = np.zeros(len(values))
    for token, points, weights in reversed(rounds):
        of_points = point_shares(points, weights, masses, wanted)
        wanted = of_points[:-1]
        shares[token] += of_points[-1]
    shares[:first] += point_shares(values[:first], np.ones(first), masses, wanted)
    return shares


@dataclass(frozen=True, eq=False)
class Sum:
    """A binned term, or a sum of such terms that remembers the order of its additions."""

    means: Floats  # (b,)
    masses: Floats
    logs: bool  # whether all are held as logarithms
    name: Hashable = None  # of a term
    operands: "tuple[Sum, Sum] | None" = None  # of a sum's last addition
    count: int = 1  # of its terms

    @property
    def _add(self) -> Binary:
        return np.logaddexp if self.logs else np.add

    def _pairs_with(self, other: "Sum") -> Floats:
        return self._add(self.means[:, None], other.means)

    def __add__(self, other: "Sum") -> "Sum":
        weights = np.outer(self.masses, self.masses).ravel()
        means = bin_weighted(self._pairs_with(other).ravel(), weights, self.masses, self.logs)
        count = self.count + other.count
        return Sum(means, self.masses, self.logs, operands=(self, other), count=count)

    def term_shares(self, wanted: Floats) -> dict[Hashable, Floats]:
        """By a term's name: (b,) how many times each of its bins counts in the wanted ones."""
        shares: dict[Hashable, Floats] = defaultdict(lambda: np.zeros(len(self.masses)))
        waiting = [(self, wanted)]
        while waiting:
            total, counts = waiting.pop()
            if total.operands is None:
                shares[total.name] += counts
                continue
            x, y = total.operands
            cells = pair_shares(x._pairs_with(y), self.masses, counts)
            waiting += [(x, cells.sum(axis=1)), (y, cells.sum(axis=0))]
        return shares
