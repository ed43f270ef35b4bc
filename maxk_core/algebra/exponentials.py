"""The terms of a softmax, which may span more than a float can hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from maxk_core.algebra.distribution import Distribution, share
from maxk_core.arrays import Floats

_REACH = 340.0  # e^±340 keeps sums, and ratios of them, inside float64


@dataclass(frozen=True, eq=False)
class Exp:
    """A term of a softmax, or a sum of them. Bin means are taken after `exp`.

    It holds e^(X - shift), or X itself where the terms span too much for any shift.
    """

    held: Distribution
    shift: Floats | None  # one for each distribution in the batch; None if X itself is held

    @classmethod
    def of(cls, x: Distribution) -> "Exp":
        """e^X, for a batch whose last axis lists the terms of one softmax."""
        low = x.values.min(axis=(-2, -1))[..., None]
        high = x.values.max(axis=(-2, -1))[..., None]
        if (high - low).max() > 2 * _REACH:
            return cls(x, None)
        shift = np.broadcast_to((low + high) / 2, x.values.shape[:-1])
        terms = np.exp(x.values - shift[..., None])
        return cls(Distribution(terms, x.algebra), shift)

    def __getitem__(self, index: Any) -> "Exp":
        if self.shift is None:
            return Exp(self.held[index], None)
        return Exp(self.held[index], self.shift[index])

    def __add__(self, other: "Exp") -> "Exp":
        if self.shift is None or other.shift is None:
            return Exp(self.log().combine(np.logaddexp, other.log(), logs=True), None)
        total = self.held + other.held
        if total.values.min() < 0:  # which only a user's algebra can bring about
            raise ValueError(
                "its algebra made a sum of exponentials negative. Keep the values that `of` "
                "returns within the range of its points."
            )
        return Exp(total, self.shift)

    def share(self, rest: "Exp") -> Distribution:
        """self / (self + rest)."""
        if self.shift is None or rest.shift is None:
            return self.log().combine(_log_share, rest.log())
        return self.held.combine(share, rest.held)

    def log(self) -> Distribution:
        if self.shift is None:
            return self.held
        return Distribution(np.log(self.held.values), self.held.algebra) + self.shift


def _log_share(log_a: Floats, log_b: Floats) -> Floats:
    """a / (a + b), from their logarithms and without overflow."""
    return expit(np.maximum(log_a - log_b, -2 * _REACH))
