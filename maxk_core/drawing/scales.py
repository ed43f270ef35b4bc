"""Axes for probabilities, which crowd at 0 and 1.

A position is where a value is drawn: the value itself, or its log-odds. A tail is the distance
from a probability to the nearer of 0 and 1.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from maxk_core import numerals
from maxk_core.analysis.compare import RESOLVED, log_odds
from maxk_core.arrays import Floats
from maxk_core.drawing import ranges, theme

_EDGE = 0.01  # a linear axis cannot separate values this close to 0 or 1
_MOST_TICKS = 6
# The log-odds of the least and the greatest probability that can be told from 0 and from 1.
_FLOOR, _CEILING = log_odds(np.array(RESOLVED)).tolist()
_NOISE_NEAR_1 = 2e-15  # the rounding error of a probability near 1, which the odds multiply

# A log-odds axis extends beyond its positions by these.
_PAD_SHARE = 0.04
_LEAST_PAD = 0.03
_PAD_OF_CONSTANT = 2.5

_DECADE = 2.3  # the log-odds from one power of ten to the next, in a tail
_MOST_DECADES = 300  # a float cannot hold a much smaller tail
_STRIDES = (1, 2, 3, 5, 10, 20, 50, 100)  # decades from one tick to the next
_LEAST_PLAIN_TAIL = 0.99e-4  # 1e-4, with room for rounding; a smaller tail gets a power of ten


@dataclass(frozen=True)
class Scale:
    """Where a value is drawn: at itself, or at its log-odds."""

    name: str = "linear"

    @classmethod
    def choose(cls, setting: str, values: ArrayLike, most_at_edge: float = 0.3) -> Self:
        """With "auto", log-odds if the share of values near 0 or 1 is over `most_at_edge`."""
        if setting != "auto":
            return cls(setting)
        at_edge = np.abs(np.asarray(values) - 0.5) > 0.5 - _EDGE
        return cls("log-odds" if at_edge.mean() > most_at_edge else "linear")

    @property
    def linear(self) -> bool:
        return self.name == "linear"

    def __call__(self, values: ArrayLike) -> Floats:
        array = np.asarray(values, dtype=float)
        return array if self.linear else log_odds(array)

    def is_constant(self, drawn: ArrayLike) -> bool:
        """Whether these positions differ only by rounding, which log-odds magnifies near 1."""
        low, high = float(np.min(drawn)), float(np.max(drawn))
        if self.linear:
            return high - low <= numerals.ROUNDING * max(-low, high)
        return high - low <= numerals.ROUNDING + _NOISE_NEAR_1 * math.exp(high)

    def axis(self, title: str, drawn: ArrayLike, **options: Any) -> dict[str, Any]:
        """An axis whose ticks read as probabilities, over the positions that are `drawn`."""
        low, high = float(np.min(drawn)), float(np.max(drawn))
        if self.linear:
            return theme.axis(title, **(ranges.readable(low, high) | options))
        if self.is_constant(drawn):
            pad = _PAD_OF_CONSTANT
        else:
            pad = max(_PAD_SHARE * (high - low), _LEAST_PAD)
        ticks = _ticks(low - pad, high + pad)
        return theme.axis(
            f"{title} (log-odds axis)",
            tickvals=ticks,
            ticktext=[_label(tick) for tick in ticks],
            tickangle=0,
            range=[low - pad, high + pad],
            **options,
        )


def _stride(span: float) -> int:
    """The fewest decades between ticks at which an axis this long has not too many of them."""
    for stride in _STRIDES:
        if stride * _DECADE * _MOST_TICKS > span:
            return stride
    return _STRIDES[-1]


def _round_positions(low: float, high: float) -> Iterator[float]:
    """The log-odds of round tails, such as 0.01 and 0.03, on both sides. The roundest are first."""
    deepest_decade = math.ceil(max(-low, high, 0) / math.log(10)) + 1
    stride = _stride(high - low)
    mantissas = (1, 3, 5, 2) if stride == 1 else (1,)
    for mantissa in mantissas:
        for decade in range(stride, min(deepest_decade + 1, _MOST_DECADES), stride):
            position = float(log_odds(np.array(mantissa * 10.0**-decade)))
            yield position
            yield -position


def _ticks(low: float, high: float) -> list[float]:
    """The positions of round probabilities, as many as fit without crowding."""
    least_gap = (high - low) / _MOST_TICKS
    ticks: list[float] = []
    for candidate in 0.0, _FLOOR, _CEILING, *_round_positions(low, high):
        is_on_axis = low <= candidate <= min(high, _CEILING)
        if is_on_axis and all(abs(candidate - tick) > least_gap for tick in ticks):
            ticks.append(candidate)
    if len(ticks) > 1:
        return sorted(ticks)
    # The axis is too short for two round ticks, so it is marked at 1/6, 1/2 and 5/6 of its length.
    sixths = np.linspace(max(low, _FLOOR), min(high, _CEILING), 7)
    return sixths[1::2].tolist()


def _label(tick: float) -> str:
    if tick == _FLOOR:
        return "≈ 0"
    if tick == _CEILING:
        return "≈ 1"
    tail = float(expit(-abs(tick)))
    if tail > _LEAST_PLAIN_TAIL:
        rounded_tail = float(f"{tail:.3g}")
        probability = 1 - rounded_tail if tick > 0 else rounded_tail
        return f"{probability:.7g}"
    mantissa, exponent = f"{tail:.2e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}×"
    tail_text = f"{factor}10<sup>−{-int(exponent)}</sup>"
    return f"1−{tail_text}" if tick > 0 else tail_text
