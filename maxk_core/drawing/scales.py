"""Axes for probabilities, which crowd at 0 and 1."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from maxk_core.analysis.compare import RESOLVED, log_odds
from maxk_core.arrays import Floats
from maxk_core.drawing import numerals, ranges, theme

_EDGE = 0.01  # a linear axis cannot separate values this close to 0 or 1
_MOST_TICKS = 6
_FLOOR, _CEILING = log_odds(np.array(RESOLVED)).tolist()


@dataclass(frozen=True)
class Scale:
    """Where a value is drawn: at itself, or at its log-odds."""

    name: str = "linear"

    @classmethod
    def choose(cls, setting: str, values: ArrayLike, crowd: float = 0.3) -> Self:
        """With "auto", log-odds once more than `crowd` of the values sit at an edge."""
        if setting != "auto":
            return cls(setting)
        at_edge = np.abs(np.asarray(values) - 0.5) > 0.5 - _EDGE
        return cls("log-odds" if at_edge.mean() > crowd else "linear")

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
        return high - low <= numerals.ROUNDING + 2e-15 * math.exp(high)

    def axis(self, title: str, drawn: ArrayLike, **options: Any) -> dict[str, Any]:
        """An axis whose ticks read as probabilities, over the positions that are `drawn`."""
        low, high = float(np.min(drawn)), float(np.max(drawn))
        if self.linear:
            return theme.axis(title, **(ranges.readable(low, high) | options))
        pad = 2.5 if self.is_constant(drawn) else max(0.04 * (high - low), 0.03)
        ticks = _ticks(low - pad, high + pad)
        return theme.axis(
            f"{title} (log-odds axis)",
            tickvals=ticks,
            ticktext=[_label(tick) for tick in ticks],
            tickangle=0,
            range=[low - pad, high + pad],
            **options,
        )


def _ticks(low: float, high: float) -> list[float]:
    """Round probabilities and their complements, as many as fit without crowding."""
    decades = range(1, min(math.ceil(max(-low, high, 0) / math.log(10)) + 2, 300))
    stride = next(
        s for s in (1, 2, 3, 5, 10, 20, 50, 100) if s * 2.3 * _MOST_TICKS > high - low or s == 100
    )
    gap = (high - low) / _MOST_TICKS
    ticks = [tick for tick in (_FLOOR, _CEILING) if low <= tick <= high]
    if low <= 0 <= high and all(abs(tick) > gap for tick in ticks):
        ticks.append(0.0)
    for mantissa in (1, 3, 5, 2) if stride == 1 else (1,):
        for decade in decades[stride - 1 :: stride]:
            tail = float(log_odds(np.array(mantissa * 10.0**-decade)))
            for tick in tail, -tail:
                if low <= tick <= min(high, _CEILING) and all(abs(tick - t) > gap for t in ticks):
                    ticks.append(tick)
    if len(ticks) > 1:
        return sorted(ticks)
    return np.linspace(max(low, _FLOOR), min(high, _CEILING), 7)[1::2].tolist()


def _label(tick: float) -> str:
    if tick in (_FLOOR, _CEILING):
        return "≈ 0" if tick < 0 else "≈ 1"
    tail = float(expit(-abs(tick)))
    if tail > 0.99e-4:
        tail = float(f"{tail:.3g}")
        return f"{tail if tick <= 0 else 1 - tail:.7g}"
    mantissa, exponent = f"{tail:.2e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}×"
    return f"{'1−' if tick > 0 else ''}{factor}10<sup>−{-int(exponent)}</sup>"
