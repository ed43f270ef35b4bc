"""An accuracy that was sampled for each maximum v, with its intervals.

Sampling fills a `Tally` of sums for each v, which becomes a `Measured`: the accuracy given each v,
and overall. Shapes use V for the number of possible maxima.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from maxk_core.analysis.truth.intervals import guarded_stderr, interval
from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Inputs


@dataclass(frozen=True, eq=False, repr=False)
class Measured:
    value: float
    stderr: float  # never below the effect of one unseen failure; 0 when exact
    low: float  # 95% interval
    high: float
    samples: int  # inputs run, with the extra ones spent on improbable v
    exact: bool
    variance: float  # across inputs
    per_v: pd.DataFrame  # v, probability, truth, stderr, low, high, samples

    def __repr__(self) -> str:
        how = "exact" if self.exact else f"95% interval {self.low:.10g} to {self.high:.10g}"
        return f"{type(self).__name__}({self.value:.10g}, {how}, {self.samples:,} inputs)"


class _Mean(NamedTuple):
    """The mean of some draws from [0, 1], in the form that `interval` takes."""

    value: Floats
    variance: Floats  # of the mean itself
    weight: Floats  # the most that one draw counts; 0 when exact

    def mixed(self, shares: Floats) -> "_Mean":
        """(V,) independent means -> their average by these shares."""
        return _Mean(
            value=np.minimum(shares @ self.value, 1),
            variance=shares**2 @ self.variance,
            weight=(shares * self.weight).max(),
        )


@dataclass(frozen=True)
class Tally:
    """For each v, draws from [0, 1] such that its accuracy is `floor` + `span` × their mean.

    In plain sampling a draw is one input's accuracy, so the floor is 0 and the span is 1. Every
    array is (V,).
    """

    counts: Ints
    sums: Floats
    squares: Floats  # the sum of the squared draws
    exact: np.ndarray  # whether the draws leave nothing in doubt
    floor: Floats | float = 0.0
    span: Floats | float = 1.0
    mean_square: Floats | None = None  # of the inputs' accuracies, where the draws are not those

    def measured(self, inputs: Inputs) -> Measured:
        chance = inputs.chance
        by_v, draw_variances = self._draws_by_v()
        truths = self._accuracy(by_v.value)
        lows, highs = interval(*by_v)
        per_v = inputs.by_maximum(
            truth=truths,
            stderr=self.span * guarded_stderr(*by_v),
            low=self._accuracy(lows),
            high=self._accuracy(highs),
            samples=self.counts,
        )

        # The overall accuracy is likewise a floor plus a span × one mean of all the draws.
        value = inputs.overall(truths)
        span = float(np.sum(chance * self.span))
        overall = by_v.mixed(chance * self.span / (span or 1))
        to_ends = np.array(interval(*overall)) - overall.value
        low, high = np.clip(value + span * to_ends, 0, 1)

        if self.mean_square is None:
            variance_given_v = draw_variances
        else:
            variance_given_v = np.maximum(self.mean_square - truths**2, 0)
        return Measured(
            value=value,
            stderr=span * float(guarded_stderr(*overall)),
            low=float(low),
            high=float(high),
            samples=int(self.counts.sum()),
            exact=bool(self.exact.all()),
            variance=float(chance @ (variance_given_v + (truths - value) ** 2)),
            per_v=per_v,
        )

    def _draws_by_v(self) -> tuple[_Mean, Floats]:
        """For each v, the mean of its draws, and the variance among them."""
        counts = np.maximum(self.counts, 1)
        means = np.clip(self.sums / counts, 0, 1)
        variances = np.maximum(self.squares / counts - means**2, 0)
        mean = _Mean(
            value=means,
            variance=np.where(self.exact, 0, variances / np.maximum(counts - 1, 1)),
            weight=np.where(self.exact, 0, 1 / (counts + 1)),
        )
        return mean, variances

    def _accuracy(self, mean_draws: Floats) -> Floats:
        return np.clip(self.floor + self.span * mean_draws, 0, 1)


def share_out(samples: int, shares: Floats) -> Ints:
    """Samples for each v, by its share, with extra ones so that each has a truth of its own."""
    half_an_even_share = samples // (2 * len(shares))
    fewest = min(max(16, half_an_even_share), 2000)
    return np.maximum(np.ceil(samples * shares), fewest).astype(np.int64)


def block_size(n: int) -> int:
    """How many inputs to run at once."""
    return 2**21 // max(n, 32)


def accuracies(c: Circuits, tokens: Ints) -> dict[str, Floats]:
    """By metric: the probability on each input's maximum, and whether that is the top answer."""
    soft, answers = c.outcomes(tokens)
    return {"soft": soft, "argmax": (answers == tokens.max(axis=1)).astype(float)}
