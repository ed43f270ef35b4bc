"""From distributions to a few moments, and from moments to quadrature points."""

import math

import numpy as np
from numpy.typing import NDArray

# Single precision makes exp six times as fast, and its rounding is far below the method's error.
Singles = NDArray[np.float32]

# Var(X) for the normal X whose distribution function is as steep at 0 as the sigmoid.
SIGMOID_VARIANCE = 8 / math.pi
TINY = 1e-12  # added to a divisor that may be 0
MAX_EXPONENT = 60.0  # n terms of e^60 still sum within single precision


def normalised(weights: Singles) -> Singles:
    """Scaled to sum to 1 along the last axis. Where there is no weight, they stay 0."""
    return weights / (weights.sum(axis=-1, keepdims=True) + np.float32(TINY))


def weighted_rows(weights: Singles, rows: Singles) -> Singles:
    """(..., k) @ (k, n) as one matrix product, which is faster than a stack of small ones."""
    return (weights.reshape(-1, len(rows)) @ rows).reshape(*weights.shape[:-1], -1)


def normal_fit(weights: Singles, values: Singles) -> tuple[Singles, Singles]:
    """(..., R, T) distributions over the rows of (..., T, n) logits -> mean, variance: (..., R, n).

    A rare large logit counts for more in a softmax than its variance says, so the variance is
    raised where needed until the normal has the true E[exp]. Eq. 13.
    """
    mean = weights @ values
    variance = weights @ (values * values) - mean * mean
    bounded = np.clip(values, -MAX_EXPONENT, MAX_EXPONENT)
    mean_exp = np.maximum(weights @ np.exp(bounded), math.exp(-MAX_EXPONENT))
    # A normal has log E[exp] = mean + variance/2.
    tail_variance = 2 * (np.log(mean_exp) - weights @ bounded)
    return mean, np.maximum(np.maximum(variance, tail_variance), 0)


def central_moments(weights: Singles, values: Singles) -> tuple[Singles, Singles, Singles]:
    """The mean, variance and third central moment along the last axis."""
    mean = np.vecdot(weights, values)
    offsets = values - mean[..., None]
    squares = weights * offsets * offsets
    return mean, squares.sum(axis=-1), np.vecdot(squares, offsets)


def standard_points(
    count: int, variance: Singles, third: Singles, fourth: Singles | None = None
) -> tuple[Singles, Singles]:
    """(...) central moments -> (..., count) points, in standard deviations, and their weights.

    Eq. 9: one point keeps the mean, two keep three moments, and three keep `fourth` too. Scores
    are bounded and skewed, so a normal rule would put points where no input goes.
    """
    if count == 1:
        return np.zeros_like(variance)[..., None], np.ones_like(variance)[..., None]
    variance = variance + TINY
    skew = third / variance / np.sqrt(variance)
    kurtosis = 1 + skew * skew  # the least possible, which leaves the mean with no weight
    if count == 3 and fourth is not None:
        kurtosis = np.maximum(kurtosis, fourth / variance / variance)
    # The outer points are skew/2 ± reach. Their product gives the nearer without cancellation.
    reach = np.sqrt(kurtosis - 0.75 * skew * skew)
    far = skew / 2 + np.copysign(reach, skew)
    near = -np.maximum(kurtosis - skew * skew, 1) / far
    far_weight = 1 / (far * (far - near))
    near_weight = 1 / (near * (near - far))
    points = [far, near, np.zeros_like(far)]
    weights = [far_weight, near_weight, np.maximum(1 - far_weight - near_weight, 0)]
    return np.stack(points[:count], axis=-1), np.stack(weights[:count], axis=-1)


def softened(mean: Singles, variance: Singles) -> Singles:
    """About logit(E[sigmoid(X)]) for a normal X. Eq. 14.

    The usual t = mean / √(1 + variance/c), with c = 8/π, is right near 0 but makes rare errors
    far too common. Putting √(c² + t²) in place of c leaves it alone near 0, and far below
    stays within about a tenth of the true log-odds, which tend to mean + variance/2.
    """
    # These are the estimator's largest arrays, so one buffer is reused.
    x = variance + np.float32(SIGMOID_VARIANCE)
    np.divide(mean, x, out=x)
    x *= mean
    x += SIGMOID_VARIANCE  # (c² + t²) / c
    x *= SIGMOID_VARIANCE
    np.sqrt(x, out=x)
    np.divide(variance, x, out=x)
    x += 1
    np.sqrt(x, out=x)
    return np.divide(mean, x, out=x)  # mean / √(1 + variance / √(c² + t²))
