"""Where along one step's values the model's loss lies. The loss is 1 - P(the right answer)."""

from typing import Literal, NamedTuple

import numpy as np

from maxk_core.analysis.truth.observed import Observed
from maxk_core.arrays import Floats

_TENTHS = np.arange(1, 10) / 10
_NEARLY_ALL = 0.9
_TELLING = 0.25  # the least difference between the mistakes' and the others' shares of a stretch
_BY_CHANCE = 1.75  # standard errors that the largest such difference reaches 1 time in 20 (Kuiper)

Unplaced = Literal["no mistakes", "nearly all", "too few", "all along"]


class Stretch(NamedTuple):
    """Some neighbouring tenths of the inputs, in the order of a step's value."""

    low: float
    high: float
    inputs: float  # its share of them, which ties can put above a whole number of tenths
    loss: float  # and its share of the loss
    end: Literal["lowest", "highest", None]

    def holds(self, values: Floats) -> np.ndarray:
        """At an end of the truth, it reaches on beyond the last sample."""
        slack = 1e-12 * max(abs(self.low), abs(self.high))
        is_above = (values >= self.low - slack) | (self.end == "lowest")
        return is_above & ((values <= self.high + slack) | (self.end == "highest"))


def stretch_of_mistakes(seen: Observed, step: str) -> Stretch | Unplaced:
    """The stretch that best tells the mistakes from the other inputs, or why there is none."""
    values, wrong = seen.steps[step], seen.wrong
    if not wrong.any():
        return "no mistakes"
    if wrong.mean() >= _NEARLY_ALL:
        return "nearly all"
    cuts = np.unique(np.quantile(values, _TENTHS, method="lower"))
    tenth = np.searchsorted(cuts[cuts < values.max()], values)
    excess = np.bincount(tenth, wrong / wrong.sum() - ~wrong / (~wrong).sum())
    running = np.r_[0, excess.cumsum()]
    between = np.triu(running - running[:, None])  # at [i, j], the excess of the tenths i to j - 1
    by_chance = _BY_CHANCE * np.sqrt(1 / wrong.sum() + 1 / (~wrong).sum())
    if np.abs(between).max() < _TELLING:
        return "all along" if by_chance < 2 * _TELLING else "too few"
    if np.abs(between).max() < by_chance:
        return "too few"
    start, stop = np.unravel_index(between.argmax(), between.shape)
    inside = (start <= tenth) & (tenth < stop)
    return Stretch(
        low=values[inside].min(),
        high=values[inside].max(),
        inputs=inside.mean(),
        loss=seen.loss[inside].sum() / seen.loss.sum(),
        end="lowest" if start == 0 else "highest" if stop == len(excess) else None,
    )


def bin_with_most_loss(seen: Observed, step: str, masses: Floats) -> int:
    """Cut the inputs into bins of these masses, by the step's true value. Which loses the most?"""
    running = np.r_[0, seen.loss[np.argsort(seen.steps[step], kind="stable")].cumsum()]
    at_edges = np.interp(np.r_[0, masses.cumsum()], np.linspace(0, 1, len(running)), running)
    return int((np.diff(at_edges) / masses).argmax())
