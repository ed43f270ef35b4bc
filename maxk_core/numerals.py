"""How numbers are written, on pages, in captions and by commands."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np
from numpy.typing import ArrayLike

from maxk_core.arrays import Floats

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
_FINEST_SHARE = 1e-4  # the least that a percentage shows
_LEAST_PROVED_DECIMALS = 4
MOST_PROVED_DECIMALS = 10
_DOWN, _UP = Context(rounding=ROUND_FLOOR), Context(rounding=ROUND_CEILING)
_SECONDS_IN = {"years": 3.156e7, "days": 86_400, "hours": 3600, "minutes": 60}
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def distinct(numbers: ArrayLike) -> list[str]:
    """Labels with the digits that tell these numbers apart, and with none that are rounding."""
    values = np.ravel(numbers).astype(float)
    noise = _NOISE_AT_ZERO * np.abs(values).max(initial=0)
    values[np.abs(values) <= noise] = 0
    figures = _figures_to_tell_apart(np.sort(values))
    return [written(value, figures) for value in values]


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


def written(value: float, figures: int = _FEWEST_FIGURES) -> str:
    """To so many figures, with a power of ten if it is very small or very large."""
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
        return written(p, _FEWEST_FIGURES)
    if decimals is None:
        decimals = digits(p)
    return f"{p:.{decimals}f}"


def digits_to_tell(probability: float, other: float) -> int:
    """The fewest decimals, from four, that tell a probability from both the other and 1."""
    for decimals in range(4, 12):
        if round(probability, decimals) not in (round(other, decimals), 1):
            return decimals
    return 4


def round_outward(
    low: float | Decimal, high: float | Decimal, decimals: int, *, forgiven: float = 0.0
) -> tuple[Decimal, Decimal]:
    """`low` rounded down and `high` rounded up, so that the digits claim no more than they do.

    An end that passes a round number by at most `forgiven`, in units of the last decimal, is
    taken to be that number.
    """
    unit = Decimal(f"1e-{decimals}")
    slack = _DOWN.multiply(Decimal(forgiven), unit)
    rounded_low = _DOWN.quantize(_DOWN.add(Decimal(low), slack), unit)
    rounded_high = _UP.quantize(_UP.subtract(Decimal(high), slack), unit)
    return _UP.plus(rounded_low), _UP.plus(rounded_high)  # which turns -0 into 0


def proved_decimals(low: float, high: float) -> int:
    """How many decimals proved bounds get: enough for two significant digits of the width.

    One more is added if the distance from `high` to 1 would not show otherwise. So 0.95 to 0.953
    gets four decimals, and 0.997 to 0.99995 gets five, where four would print its top as 1.
    """
    width_place = _first_decimal_place(high - low)
    decimals = max(_LEAST_PROVED_DECIMALS, width_place + 1)
    if high < 1:
        gap_place = _first_decimal_place(1 - high)
        decimals = max(decimals, min(gap_place, width_place + 2))
    return min(decimals, MOST_PROVED_DECIMALS)


def _first_decimal_place(number: float) -> int:
    """The place of the first significant digit: 3 for 0.002. For 0, the last that is ever shown."""
    if number <= 0:
        return MOST_PROVED_DECIMALS
    return -Decimal(number).adjusted()


def outward(low: float, high: float) -> tuple[str, str]:
    """Proved bounds as text, with `low` rounded down and `high` rounded up."""
    rounded_low, rounded_high = round_outward(low, high, proved_decimals(low, high))
    return f"{rounded_low:f}", f"{rounded_high:f}"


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


def percent(share: float) -> str:
    """To a decimal or two, and never rounded to all or nothing."""
    if 0 < share < _FINEST_SHARE:
        return f"under {_FINEST_SHARE:.2%}"
    if 1 - _FINEST_SHARE < share < 1:
        return f"over {1 - _FINEST_SHARE:.2%}"
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{share:.{_percent_decimals(share, share)}%}"


def percent_between(ends: Sequence[float]) -> str:
    """An interval of shares, as percentages rounded outward."""
    low, high = ends
    decimals = _percent_decimals(low, high)
    # Through str, 0.9 is nine tenths, and not the float just above, which would round up to 90.1%.
    rounded_low, rounded_high = round_outward(Decimal(str(low)), Decimal(str(high)), decimals + 2)
    return f"{rounded_low:.{decimals}%} to {rounded_high:.{decimals}%}"


def _percent_decimals(low: float, high: float) -> int:
    """Shares within 1% of all or nothing get a second decimal."""
    return 1 if low >= 0.01 and high <= 0.99 else 2


def rough_percent(share: float) -> str:
    """To two figures, and never rounded to all or nothing."""
    if 0 < share < _FINEST_SHARE:
        return percent(share)
    return "over 99%" if 0.995 <= share < 1 else f"{two_figures(100 * min(share, 1))}%"


def percents_apart(first: float, second: float) -> tuple[str, str]:
    """Two shares that a sentence contrasts: roughly, or with the digits that tell them apart."""
    rough = rough_percent(first), rough_percent(second)
    if rough[0] != rough[1]:
        return rough
    figures = next(
        (f for f in range(2, _MOST_FIGURES) if written(first, f) != written(second, f)),
        _MOST_FIGURES,
    )
    return f"{written(100 * first, figures)}%", f"{written(100 * second, figures)}%"


def one_in(probability: float) -> str:
    """A share of the inputs, roughly: "13% of inputs", or "1 input in 360,000"."""
    if probability >= 0.01:
        return f"{two_figures(100 * probability)}% of inputs"
    return f"1 input in {count(1 / probability, most_plain=1e13)}"


def two_figures(number: float) -> str:
    """With no exponent, however small."""
    return np.format_float_positional(number, 2, fractional=False, trim="-")


def three_figures(number: float) -> str:
    """With at most four decimals, for a table."""
    decimals = 2 - math.floor(math.log10(max(number, 0.01)))
    return f"{number:.{max(decimals, 0)}f}"


def rough_range(low: float, high: float, figures: int = 2) -> str:
    """An interval for a table, rounded outward, with at most four decimals."""

    def end(number: float, way: Context) -> str:
        unit = Decimal(1).scaleb(max(Decimal(number).adjusted() + 1 - figures, -4))
        return f"{_UP.plus(way.quantize(Decimal(f'{number:.12g}'), unit)):f}".replace("-", "−")

    return f"{end(low, _DOWN)} to {end(high, _UP)}"


def count(number: float, most_plain: float = _MOST_PLAIN) -> str:
    """A positive number to two figures, however large."""
    if number >= most_plain:
        mantissa, power = _scientific(number, figures=2)
        return f"{mantissa} × {power}"
    rounded = float(two_figures(number))
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:g}"


def whole_count(number: int) -> str:
    """In full, unless it is too long to read."""
    if number < _MOST_PLAIN:
        return f"{number:,}"
    return "about " + count(float(number)).replace(" ", "\N{NO-BREAK SPACE}")


def ordinal(number: int) -> str:
    endings = {} if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def duration(seconds: float) -> str:
    """In the largest unit of which there are at least two."""
    for unit, unit_seconds in _SECONDS_IN.items():
        if seconds >= 2 * unit_seconds:
            return f"{count(round(seconds / unit_seconds, 0))} {unit}"
    return f"{max(round(seconds), 1)} s"
