"""Statistics that set estimates beside the truth.

An estimator holds a distribution as the means of b bins with given masses, and the truth comes as
samples. A quantity's `kind` is "number", "probability" or "log".
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit, logsumexp, stdtrit

from maxk_core.analysis.truth.intervals import TAIL
from maxk_core.arrays import Floats

RESOLVED = (1e-290, 1 - 1e-14)  # nearer to 0 or 1, a float64 holds mostly rounding
_FAR = 9.99  # the distance from a truth that does not vary, and the most that is reported


def log_odds(p: Floats) -> Floats:
    """Finite at 0 and 1: values past `RESOLVED` all land on its ends."""
    return logit(np.clip(p, *RESOLVED))


def equal_masses(b: int) -> Floats:
    return np.full(b, 1 / b)


def bin_samples(samples: Floats, masses: Floats, kind: str = "number") -> Floats:
    """The truth as the estimator would hold it: (b,) bin means, taken after exp for a log."""
    # Few samples are repeated so that they divide evenly; among many, one more or less is nothing.
    copies = 1 if len(samples) >= 100 * len(masses) else len(masses)
    ordered = np.sort(samples).repeat(copies)
    edges = np.r_[0, masses.cumsum() * len(ordered)].round().astype(int)
    starts = np.minimum(edges[:-1], len(ordered) - 1)
    runs = [ordered[i : max(j, i + 1)] for i, j in zip(starts, edges[1:], strict=True)]
    if kind == "log":
        return np.array([logsumexp(run) - np.log(len(run)) for run in runs])
    return np.array([run.mean() for run in runs])


def distance(means: Floats, masses: Floats, samples: Floats, kind: str) -> float:
    """Wasserstein-1 from the bins to the truth in as many bins, in true standard deviations.

    Probabilities are compared as log-odds. Binning both sides leaves out mere coarseness.
    """
    true_means = bin_samples(samples, masses, kind)
    if kind == "probability":
        means, true_means, samples = log_odds(means), log_odds(true_means), log_odds(samples)
    gap = masses @ np.abs(means - true_means)
    rounding = 1e-9 * (1 + np.abs(samples).max())
    if gap <= rounding:
        return 0.0
    return float(min(gap / max(samples.std(), rounding), _FAR))


def _is_constant(values: Floats) -> bool:
    """Whether they differ by rounding alone."""
    return bool(np.ptp(values) <= 1e-12 * max(np.abs(values).max(), 1e-100))


def correlation(x: Floats, y: Floats) -> float | None:
    """Pearson's r, or None where one side does not vary."""
    if len(x) < 2 or _is_constant(x) or _is_constant(y):
        return None
    return float(np.corrcoef(x, y)[0, 1])


def error_per_v(chance: Floats, estimates: ArrayLike, truths: ArrayLike) -> float:
    """Σ P(v)·|estimate - truth|. Unlike the net error, it does not let errors cancel across v."""
    return float(chance @ np.abs(np.subtract(estimates, truths)))


@dataclass(frozen=True)
class Agreement:
    bias: float
    bias_margin: float | None  # half the 95% interval, by Student's t
    mean_abs_error: float
    correlation: float | None  # None when the draws do not differ


def agreement(rows: pd.DataFrame) -> Agreement:
    """How well a sweep's estimates agree with its truths. Each row is one draw of noise."""
    truth, estimate = rows["truth"].to_numpy(), rows["estimate"].to_numpy()
    error = estimate - truth
    draws = len(error)
    margin = None
    if draws > 1:
        margin = float(stdtrit(draws - 1, 1 - TAIL) * error.std(ddof=1) / draws**0.5)
    return Agreement(error.mean(), margin, np.abs(error).mean(), correlation(truth, estimate))
