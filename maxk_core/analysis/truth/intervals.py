"""95% intervals for the mean of values in [0, 1] that stay valid when failures are rare.

A nearly perfect model keeps most of its error in inputs that a sample may never meet, so the
sample's own spread says too little. Each end therefore adds one imaginary sample of the worst
kind and takes a quantile of the Beta distribution with the resulting mean and variance. For
values that are all 0 or 1 this is close to Clopper-Pearson; with many failures it is the
usual ±1.96 standard errors.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from maxk_core.arrays import Floats

TAIL = 0.025
Z95 = 1.96
_NEARLY_NORMAL = 1e5
_NOT_ZERO = 1e-30  # far below the least loss that a float64 next to 1 can show


def guarded_stderr(mean: ArrayLike, variance: ArrayLike, weight: ArrayLike) -> Floats:
    """The standard error, counting one unseen sample of the given weight at the far extreme."""
    reach = 0.5 + np.abs(np.asarray(mean) - 0.5)
    return np.sqrt(variance + (weight * reach) ** 2)


def own_error(stderr: ArrayLike) -> Floats:
    """How far off a sampled number with this standard error is, on average."""
    return np.sqrt(2 / np.pi) * np.asarray(stderr)


def _lower(mean: Floats, variance: Floats, weight: Floats) -> Floats:
    """The lower end: a Beta's quantile, after one more sample of this weight is seen at 0."""
    centre = np.clip(mean * (1 - weight), _NOT_ZERO, 1 - 1e-12)
    spread = np.maximum(variance + (1 - weight) * (weight * mean) ** 2, _NOT_ZERO**2)
    # Beta(a, b) has the mean `centre` and the variance `spread`.
    size = np.maximum(centre * (1 - centre) / spread - 1, 1e-3)
    a = centre * size
    b = (1 - centre) * size
    # SciPy's quantile takes ever longer as a Beta narrows, and by then it is a normal's.
    skewed = (np.minimum(a, b) < _NEARLY_NORMAL) & (weight > 0)
    beta_quantile = betaincinv(np.where(skewed, a, 1), np.where(skewed, b, 1), TAIL)
    normal_quantile = centre - Z95 * np.sqrt(spread)
    return np.minimum(np.where(skewed, beta_quantile, normal_quantile), mean)


def interval(mean: ArrayLike, variance: ArrayLike, weight: ArrayLike) -> tuple[Floats, Floats]:
    """`variance` is that of the mean; `weight` is the most that one sample counts, 0 if exact."""
    mean, variance, weight = (np.asarray(x, dtype=float) for x in (mean, variance, weight))
    low = _lower(mean, variance, weight)
    high = np.maximum(1 - _lower(1 - mean, variance, weight), mean)
    is_sampled = weight > 0
    return np.where(is_sampled, low, mean), np.where(is_sampled, high, mean)


def interval_of(samples: Floats) -> tuple[float, float]:
    low, high = interval(samples.mean(), samples.var(ddof=1) / len(samples), 1 / (len(samples) + 1))
    return float(low), float(high)
