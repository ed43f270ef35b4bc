"""Where along one step's values the model's loss lies. The loss is 1 - P(the right answer)."""

from typing import Literal, NamedTuple

import numpy as np

from maxk_core.analysis.truth.observed import Observed
from maxk_core.arrays import Bools, Floats

_NEARLY_ALL = 0.9
_FEW_BEYOND = 0.1  # times a stretch's inputs: with fewer than that beyond it, it takes them in
_TELLING = 0.25  # the least difference between the mistakes' and the others' shares of a stretch
_BY_CHANCE = 1.75  # standard errors that the largest such difference reaches 1 time in 20 (Kuiper)
_ROUNDING = 1e-12

Unplaced = Literal["no mistakes", "nearly all", "too few", "all along"]


class Stretch(NamedTuple):
    """The inputs whose value at a step lies in some range."""

    low: float
    high: float
    inputs: float  # its share of them
    loss: float  # and its share of the loss
    end: Literal["lowest", "highest", None]

    def holds(self, values: Floats) -> Bools:
        """At an end of the truth, it reaches on beyond the last sample."""
        slack = _ROUNDING * abs(self.low) if self.low == self.high else 0
        is_above = (values >= self.low - slack) | (self.end == "lowest")
        return is_above & ((values <= self.high + slack) | (self.end == "highest"))


def stretch_of_mistakes(seen: Observed, step: str) -> Stretch | Unplaced:
    """The stretch that best tells the mistakes from the other inputs, or why there is none."""
    values, wrong = seen.steps[step], seen.wrong
    if not wrong.any():
        return "no mistakes"
    if wrong.mean() >= _NEARLY_ALL:
        return "nearly all"
    _, rank = np.unique(values, return_inverse=True)  # equal values stay together
    # Up to each value: the mistakes' share that lies there, less the other inputs' share.
    excess = np.r_[0, np.bincount(rank, wrong / wrong.sum() - ~wrong / (~wrong).sum()).cumsum()]
    by_chance = _BY_CHANCE * np.sqrt(1 / wrong.sum() + 1 / (~wrong).sum())
    if np.ptp(excess) < max(_TELLING, by_chance):
        return "all along" if by_chance < _TELLING else "too few"
    stop = int((excess - np.minimum.accumulate(excess)).argmax())
    start = int(excess[:stop].argmin())
    below, above = rank < start, rank >= stop
    few = _FEW_BEYOND * np.sum(~below & ~above)
    is_lowest = below.sum() <= min(few, above.sum())
    is_highest = above.sum() <= few and not is_lowest
    inside = (~below | is_lowest) & (~above | is_highest)
    return Stretch(
        low=values[inside].min(),
        high=values[inside].max(),
        inputs=inside.mean(),
        loss=seen.loss[inside].sum() / seen.loss.sum(),
        end="lowest" if is_lowest else "highest" if is_highest else None,
    )


def bin_with_most_loss(seen: Observed, step: str, masses: Floats) -> int:
    """Cut the inputs into bins of these masses, by the step's true value. Which loses the most?"""
    running = np.r_[0, seen.loss[np.argsort(seen.steps[step], kind="stable")].cumsum()]
    at_edges = np.interp(np.r_[0, masses.cumsum()], np.linspace(0, 1, len(running)), running)
    return int((np.diff(at_edges) / masses).argmax())
