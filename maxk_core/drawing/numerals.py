"""How numbers are written."""

import math

import numpy as np
from numpy.typing import ArrayLike

ROUNDING = 1e-9  # numbers that differ by less than this share of their size are the same number


def distinct(numbers: ArrayLike) -> list[str]:
    """Labels with the digits that tell these numbers apart, and with none that are rounding."""
    values = np.ravel(numbers).astype(float)
    noise = 1e-13 * np.abs(values).max(initial=0)
    values[np.abs(values) <= noise] = 0
    ordered = np.sort(values)
    apart = np.diff(ordered) > ROUNDING * np.abs(ordered[1:])
    for figures in range(3, 11):
        rounded = np.array([float(f"{value:.{figures}g}") for value in ordered])
        is_close = not apart.any() or np.abs(rounded - ordered).max() <= 0.01 * np.ptp(ordered)
        if is_close and (np.diff(rounded) > 0)[apart].all():
            break
    return [_written(value, figures) for value in values]


def _written(value: float, figures: int) -> str:
    if value == 0 or 1e-4 <= abs(value) < 1e7:
        whole_figures = len(f"{abs(value):.0f}")
        return f"{value:.{max(figures, whole_figures)}g}".replace("-", "−")
    mantissa, exponent = f"{value:.{figures - 1}e}".split("e")
    power = str(int(exponent)).translate(_SUPERSCRIPT)
    return f"{float(mantissa):.{figures}g}×10{power}".replace("-", "−")


def digits(*probabilities: float) -> int:
    """Decimals that show the distance from 1, so that 0.99990 is not 0.99992."""
    gap = 1 - max(probabilities)
    return 4 if gap >= 1e-3 else 7 if 5e-8 < gap < 2e-5 else 5


def probability(p: float, decimals: int | None = None) -> str:
    return f"{p:.{decimals or digits(p)}f}"


def between(low: float, high: float, decimals: int) -> str:
    """An interval, rounded outwards."""
    unit = 10**decimals
    ends = math.floor(low * unit + 1e-6) / unit, math.ceil(high * unit - 1e-6) / unit
    return " to ".join(probability(end, decimals) for end in ends)


def points(change: float, *, signed: bool = True) -> str:
    """A difference of probabilities, in percentage points."""
    size = abs(100 * change)
    decimals = 2 if size < 1e-7 else min(max(2, 1 - math.floor(math.log10(size))), 7)
    sign = "" if not signed or size < 1e-7 else "+" if change > 0 else "−"
    return f"{sign}{size:.{decimals}f} pt"


def count(number: float) -> str:
    """A positive number to two figures, however large."""
    if number >= 1e7:
        mantissa, exponent = f"{number:.1e}".split("e")
        return f"{mantissa} × 10{str(int(exponent)).translate(_SUPERSCRIPT)}"
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:g}"


def duration(seconds: float) -> str:
    for unit, size in ("years", 3.156e7), ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * size:
            return f"{count(round(seconds / size, 0))} {unit}"
    return f"{max(round(seconds), 1)} s"


_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
