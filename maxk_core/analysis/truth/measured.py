"""An accuracy that was sampled for each maximum v, with its intervals."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Tally:
    """For each v, draws from [0, 1] such that its accuracy is `floor` + `span` × their mean."""

    counts: Ints
    sums: Floats
    squares: Floats
    exact: np.ndarray  # whether the draws leave nothing in doubt
    floor: Floats | float = 0.0
    span: Floats | float = 1.0
    mean_square: Floats | None = None  # of the accuracy, where that is not the draws' own

    def measured(self, inputs: Inputs) -> Measured:
        counts, floor, span = np.maximum(self.counts, 1), self.floor, self.span
        chance, means = inputs.chance, np.clip(self.sums / counts, 0, 1)
        spread = np.maximum(self.squares / counts - means**2, 0)
        variances = np.where(self.exact, 0, spread / np.maximum(counts - 1, 1))
        weights = np.where(self.exact, 0, 1 / (counts + 1))
        truths, lows, highs = (
            np.clip(floor + span * x, 0, 1) for x in (means, *interval(means, variances, weights))
        )
        stderr = span * guarded_stderr(means, variances, weights)
        per_v = inputs.by_maximum(
            truth=truths, stderr=stderr, low=lows, high=highs, samples=self.counts
        )
        value, reach = inputs.overall(truths), float(np.sum(chance * span))
        share = chance * span / (reach or 1)
        overall = np.minimum(share @ means, 1), share**2 @ variances, (share * weights).max()
        low, high = np.clip(value + reach * (np.array(interval(*overall)) - overall[0]), 0, 1)
        if self.mean_square is not None:
            spread = np.maximum(self.mean_square - truths**2, 0)
        return Measured(
            value=value,
            stderr=reach * float(guarded_stderr(*overall)),
            low=float(low),
            high=float(high),
            samples=int(self.counts.sum()),
            exact=bool(self.exact.all()),
            variance=float(chance @ (spread + (truths - value) ** 2)),
            per_v=per_v,
        )


def share_out(samples: int, shares: Floats) -> Ints:
    """Samples for each v, by its share, with extra ones so that each has a truth of its own."""
    floor = min(max(16, samples // (2 * len(shares))), 2000)
    return np.maximum(np.ceil(samples * shares), floor).astype(np.int64)


def block_size(n: int) -> int:
    """How many inputs to run at once."""
    return 2**21 // max(n, 32)


def accuracies(c: Circuits, tokens: Ints) -> dict[str, Floats]:
    """By metric: the probability on each input's maximum, and whether that is the top answer."""
    soft, answers = c.outcomes(tokens)
    return {"soft": soft, "argmax": (answers == tokens.max(axis=1)).astype(float)}
