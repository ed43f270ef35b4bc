"""The proof's allowances for rounding. See "Rounding" in docs/derivations/proof.md."""

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits

EPS = float(np.finfo(np.float64).eps)
NEGLIGIBLE = 50.0  # a weight of e^-50 is lost in EPS, even n times over
LAST_STEPS = 1e-14  # for the steps that work on one number for each cell, in float64


class Allowances:
    """The allowances that depend on how large a model's circuits are."""

    def __init__(self, circuits: Circuits) -> None:
        self._n = circuits.n
        self._k = circuits.k
        self._largest_log_b = np.abs(circuits.EQKP).max(axis=1)  # (n,) by last token
        values = circuits.EVOU, circuits.PVOU, circuits.EU, circuits.PU[-1]
        # No logit is larger than M, so every margin lies between -2M and 2M.
        self.M = 1 + sum(float(np.abs(matrix).max()) for matrix in values)
        # A margin of -far adds nothing to a sum over real margins. It is finite, and small enough
        # that taking a slack from it changes it, so that it makes no NaN.
        self.far = 8 * self.M + 2 * NEGLIGIBLE
        # Added to the pool's mean of x - min x. X is divided by W, which may be far smaller than
        # the pool's weight, so X must be too large rather than merely close.
        self.for_X = 4 * EPS * (self._n + NEGLIGIBLE) * self.M

    def for_sums(self, dtype: type) -> float:
        """How far working in `dtype` can move a margin, or the log of a sum over margins."""
        return float(np.finfo(dtype).eps) * ((2 * self._k + 48) * self.M + 2 * self._n)

    def delta(self, t: Ints, fixed_scores: Floats, log_W: Floats, log_F1: Floats) -> Floats:
        """(C,) δ: how far rounding can move the log of an attention weight that matters.

        A score is rounded in proportion to its size, so δ has no upper limit. It is 0 where one
        fixed position takes all the attention, however the scores were rounded.
        """
        leading_size = np.abs(log_W) + np.abs(np.maximum(log_W, log_F1)) + self._largest_log_b[t]
        delta = 16 * EPS * (leading_size + NEGLIGIBLE + self._n)
        least_that_matters = log_W - NEGLIGIBLE - delta
        fixed_that_matter = np.sum(fixed_scores >= least_that_matters, axis=0)
        contested = (fixed_that_matter > 1) | (log_F1 >= least_that_matters)
        return np.where(contested, delta, 0)

    def slack(self, delta: Floats, dtype: type) -> Floats:
        """(C,) how far each of a cell's computed margins may be from the true one."""
        # Whatever the weights are, both margins lie within ±2M. So a δ above 1 can do no more harm.
        return self.for_sums(dtype) + 16 * self.M * np.minimum(delta, 1)

    def slack_of_groups(self, delta: Floats, dtype: type) -> Floats:
        """(C,) `slack` for a cell with repeats, whose ends take more steps with larger terms."""
        return 2 * self.slack(delta, dtype)


def for_log_theta(delta: Floats) -> Floats:
    """(C,) how far log θ0 and log θ1 may be off. Unlike a margin's error, this has no limit."""
    return 4 * (delta + EPS)


def for_sum_over_cells(count: int, mass_roundings: int) -> float:
    """The relative error of Σ mass × loss."""
    return EPS * (count + mass_roundings)


def for_sum_over_maxima(n: int) -> float:
    """The relative error of Σ P(v) × loss."""
    return 2 * n * EPS
