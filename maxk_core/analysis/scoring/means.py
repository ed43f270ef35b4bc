"""Means over models with their 95% intervals, where models of one parent are not independent.

The variance is the larger of two estimates. The jackknife leaves out one parent at a time, and so
presumes little, but it can come out near 0 by chance where one parent has most of the models. The
other splits the values' spread into a part between parents and a part within them. Student's t has
one degree of freedom fewer than there are parents.

Where all models have one parent, the interval is over them, and speaks of that parent alone.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from maxk_core.analysis.truth.intervals import TAIL
from maxk_core.arrays import Floats, Ints

_MOST_FACTOR = 1e12  # by which an interval may reach beyond its mean


class Mean(NamedTuple):
    """It is NaN if any value is missing. One model gives no interval."""

    value: float
    low: float
    high: float


def _variance(values: Floats, parent: Ints) -> float:
    """Of the mean of (N,) values, whose parents are numbered from 0. There are at least two."""
    sizes, sums = np.bincount(parent), np.bincount(parent, values)
    N, G = len(values), len(sizes)
    without_each = (values.sum() - sums) / (N - sizes)
    jackknife = (G - 1) / G * np.sum((without_each - values.mean()) ** 2)

    means = sums / sizes
    within = np.sum((values - means[parent]) ** 2) / max(N - G, 1)
    between = max(means.var(ddof=1) - np.mean(within / sizes), 0)
    return float(max(jackknife, between * np.sum((sizes / N) ** 2) + within / N))


def _margin(values: pd.Series, parents: pd.Series) -> float:
    if len(values) < 2:
        return math.nan
    parent = pd.factorize(parents)[0] if parents.nunique() > 1 else np.arange(len(values))
    variance = _variance(values.to_numpy(float), parent)
    return float(stdtrit(parent.max(), 1 - TAIL) * np.sqrt(variance))


def mean(values: pd.Series, parents: pd.Series) -> Mean:
    value, margin = float(values.mean(skipna=False)), _margin(values, parents)
    return Mean(value, value - margin, value + margin)


def mean_size(sizes: pd.Series, parents: pd.Series, most: float = 1) -> Mean:
    """Sizes of errors are skewed, and never negative, so the interval is even on a log scale."""
    value, margin = float(sizes.mean(skipna=False)), _margin(sizes, parents)
    reach = np.exp(np.minimum(margin / (value or 1), np.log(_MOST_FACTOR)))
    return Mean(value, float(value / reach), float(np.minimum(value * reach, most)))
