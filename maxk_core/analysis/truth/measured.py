"""An accuracy that was sampled for each maximum v, with its intervals.

Sampling gathers the `Moments` of its draws for each v. A `Tally` says what those draws stand for,
and becomes a `Measured`: the accuracy given each v, and overall. Shapes use V for the number of
possible maxima.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from maxk_core.analysis.truth.intervals import guarded_stderr, interval, own_error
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
    # Its own errors, as expected from the samples' spread: what a perfect method would show.
    error: float
    error_per_v: float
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


class Moments:
    """The mean and the variance of each v's draws, gathered a batch at a time.

    Each draw is taken relative to one of the first for its v. Summed as they come, the squares of
    draws near 1 would lose a small variance to rounding.
    """

    def __init__(self, V: int) -> None:
        self.counts = np.zeros(V, np.int64)
        self._origins, self._sums, self._squares = np.zeros((3, V))

    def add(self, index: Ints, draws: Floats) -> None:
        """`index` is the place of each draw's v among the maxima."""
        is_first = self.counts[index] == 0
        self._origins[index[is_first]] = draws[is_first]
        offsets = draws - self._origins[index]
        V = len(self.counts)
        self.counts += np.bincount(index, minlength=V)
        self._sums += np.bincount(index, offsets, V)
        self._squares += np.bincount(index, offsets**2, V)

    @property
    def means(self) -> Floats:
        return self._origins + self._sums / np.maximum(self.counts, 1)

    @property
    def variances(self) -> Floats:
        counts = np.maximum(self.counts, 1)
        return np.maximum(self._squares / counts - (self._sums / counts) ** 2, 0)


@dataclass(frozen=True)
class Tally:
    """For each v, draws from [0, 1] such that its accuracy is `floor` + `span` × their mean.

    In plain sampling a draw is one input's accuracy, so the floor is 0 and the span is 1. Every
    array is (V,).
    """

    draws: Moments
    exact: np.ndarray  # whether the draws leave nothing in doubt
    floor: Floats | float = 0.0
    span: Floats | float = 1.0
    square_loss: Floats | None = None  # its mean over the inputs, if the draws are not accuracies

    def measured(self, inputs: Inputs) -> Measured:
        chance = inputs.chance
        by_v = self._mean_draws()
        truths = self._accuracy(by_v.value)
        lows, highs = interval(*by_v)
        per_v = inputs.by_maximum(
            truth=truths,
            stderr=self.span * guarded_stderr(*by_v),
            low=self._accuracy(lows),
            high=self._accuracy(highs),
            samples=self.draws.counts,
        )

        # The overall accuracy is likewise a floor plus a span × one mean of all the draws.
        value = inputs.overall(truths)
        span = float(np.sum(chance * self.span))
        overall = by_v.mixed(chance * self.span / (span or 1))
        to_ends = np.array(interval(*overall)) - overall.value
        low, high = np.clip(value + span * to_ends, 0, 1)

        if self.square_loss is None:
            variance_given_v = self.draws.variances
        else:
            variance_given_v = np.maximum(self.square_loss - (1 - truths) ** 2, 0)
        return Measured(
            value=value,
            stderr=span * float(guarded_stderr(*overall)),
            low=float(low),
            high=float(high),
            samples=int(self.draws.counts.sum()),
            exact=bool(self.exact.all()),
            variance=float(chance @ (variance_given_v + (truths - value) ** 2)),
            error=float(own_error(span * np.sqrt(overall.variance))),
            error_per_v=float(chance @ own_error(self.span * np.sqrt(by_v.variance))),
            per_v=per_v,
        )

    def _mean_draws(self) -> _Mean:
        counts = self.draws.counts
        return _Mean(
            value=np.clip(self.draws.means, 0, 1),
            variance=np.where(self.exact, 0, self.draws.variances / np.maximum(counts - 1, 1)),
            weight=np.where(self.exact, 0, 1 / (np.maximum(counts, 1) + 1)),
        )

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
