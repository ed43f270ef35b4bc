"""How numbers are written."""

import math

import numpy as np
from numpy.typing import ArrayLike

from maxk_core.arrays import Floats
from maxk_core.rounding import round_outward

ROUNDING = 1e-9  # numbers that differ by less than this share of their size are the same number
_NOISE_AT_ZERO = 1e-13  # a number below this share of the largest beside it is 0
_NOISE_IN_LAST_DIGIT = 1e-6  # an interval's end may pass a round number by this, and still be it
_LABEL_ERROR = 0.01  # the most that a label may be off, as a share of the labels' range
_FEWEST_FIGURES = 3
_MOST_FIGURES = 10
_LEAST_PLAIN = 1e-4  # a smaller number is written with a power of ten
_SMALL_PROBABILITY = 1e-3
_MOST_PLAIN = 1e7  # so is a number as large as this
_MOST_POINT_DECIMALS = 7
_LEAST_POINTS = 1e-7  # a smaller change is written as 0
_SECONDS_IN = {"years": 3.156e7, "days": 86_400, "hours": 3600, "minutes": 60}
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def distinct(numbers: ArrayLike) -> list[str]:
    """Labels with the digits that tell these numbers apart, and with none that are rounding."""
    values = np.ravel(numbers).astype(float)
    noise = _NOISE_AT_ZERO * np.abs(values).max(initial=0)
    values[np.abs(values) <= noise] = 0
    figures = _figures_to_tell_apart(np.sort(values))
    return [_written(value, figures) for value in values]


def _figures_to_tell_apart(ordered: Floats) -> int:
    differs_from_next = np.diff(ordered) > ROUNDING * np.abs(ordered[1:])
    if not differs_from_next.any():
        return _FEWEST_FIGURES
    for figures in range(_FEWEST_FIGURES, _MOST_FIGURES):
        rounded = np.array([float(f"{value:.{figures}g}") for value in ordered])
        is_close = np.abs(rounded - ordered).max() <= _LABEL_ERROR * np.ptp(ordered)
        stays_apart = np.all(np.diff(rounded)[differs_from_next] > 0)
        if is_close and stays_apart:
            return figures
    return _MOST_FIGURES


def _written(value: float, figures: int) -> str:
    if value == 0 or _LEAST_PLAIN <= abs(value) < _MOST_PLAIN:
        whole_figures = len(f"{abs(value):.0f}")
        text = f"{value:.{max(figures, whole_figures)}g}"
    else:
        mantissa, power = _scientific(value, figures)
        text = f"{float(mantissa):.{figures}g}×{power}"
    return text.replace("-", "−")


def _scientific(value: float, figures: int) -> tuple[str, str]:
    """The mantissa and the power of ten, such as "1.2" and "10⁻⁷"."""
    mantissa, exponent = f"{value:.{figures - 1}e}".split("e")
    return mantissa, "10" + str(int(exponent)).translate(_SUPERSCRIPT)


def digits(*probabilities: float) -> int:
    """Decimals that show the distance from 1, so that 0.99990 is not 0.99992."""
    gap = 1 - max(probabilities)
    if gap >= 1e-3:
        return 4
    if 5e-8 < gap < 2e-5:  # five decimals would hide this gap, and seven show it
        return 7
    return 5


def probability(p: float, decimals: int | None = None) -> str:
    """A small one is given to three figures instead, or it would read as 0."""
    if 0 < p < _SMALL_PROBABILITY:
        return _written(p, _FEWEST_FIGURES)
    if decimals is None:
        decimals = digits(p)
    return f"{p:.{decimals}f}"


def between(low: float, high: float, decimals: int) -> str:
    """An interval, rounded outward. Float noise does not widen an end such as 0.25 or 1."""
    rounded_low, rounded_high = round_outward(low, high, decimals, forgiven=_NOISE_IN_LAST_DIGIT)
    return f"{rounded_low:f} to {rounded_high:f}"


def points(change: float, *, signed: bool = True) -> str:
    """A difference of probabilities, in percentage points."""
    size = abs(100 * change)
    if size < _LEAST_POINTS:
        return "0.00 pt"
    decimals_for_two_figures = 1 - math.floor(math.log10(size))
    decimals = min(max(2, decimals_for_two_figures), _MOST_POINT_DECIMALS)
    unsigned = f"{size:.{decimals}f} pt"
    if not signed:
        return unsigned
    sign = "+" if change > 0 else "−"
    return sign + unsigned


def points_within(size: float, margin: float) -> str:
    """Percentage points, with half their 95% interval."""
    return f"{points(size, signed=False).removesuffix(' pt')} ± {points(margin, signed=False)}"


def count(number: float) -> str:
    """A positive number to two figures, however large."""
    if number >= _MOST_PLAIN:
        mantissa, power = _scientific(number, figures=2)
        return f"{mantissa} × {power}"
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:g}"


def duration(seconds: float) -> str:
    """In the largest unit of which there are at least two."""
    for unit, unit_seconds in _SECONDS_IN.items():
        if seconds >= 2 * unit_seconds:
            return f"{count(round(seconds / unit_seconds, 0))} {unit}"
    return f"{max(round(seconds), 1)} s"
