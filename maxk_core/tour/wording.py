"""Filling in the tour's sentences, which are Jinja templates of Markdown."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache

import jinja2

from maxk_core.drawing import numerals
from maxk_core.rounding import round_outward

_FINEST = 1e-4  # the least share that a percentage shows
_MOST_IN_FULL = 10**7  # a count as large as this is given to two figures


def percent(share: float) -> str:
    """Never rounded to all or nothing."""
    if 0 < share < _FINEST:
        return f"under {_FINEST:.2%}"
    if 1 - _FINEST < share < 1:
        return f"over {1 - _FINEST:.2%}"
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{share:.{_percent_decimals(share, share)}%}"


def between(ends: Sequence[float]) -> str:
    """An interval of shares, as percentages rounded outward."""
    low, high = ends
    decimals = _percent_decimals(low, high)
    # Through str, 0.9 is nine tenths, and not the float just above, which would round up to 90.1%.
    rounded_low, rounded_high = round_outward(Decimal(str(low)), Decimal(str(high)), decimals + 2)
    return f"{rounded_low:.{decimals}%} to {rounded_high:.{decimals}%}"


def _percent_decimals(low: float, high: float) -> int:
    """Shares within 1% of all or nothing get a second decimal."""
    return 1 if low >= 0.01 and high <= 0.99 else 2


def count(number: int) -> str:
    if number < _MOST_IN_FULL:
        return f"{number:,}"
    unbroken = numerals.count(float(number)).replace(" ", "\N{NO-BREAK SPACE}")
    return f"about {unbroken}"


def duration(seconds: float) -> str:
    return "less than a second" if seconds < 1 else f"about {numerals.duration(seconds)}"


_ENVIRONMENT = jinja2.Environment(undefined=jinja2.StrictUndefined)
_ENVIRONMENT.filters.update(
    percent=percent, between=between, count=count, duration=duration, points=numerals.points
)
_template = cache(_ENVIRONMENT.from_string)


def fill(template: str, facts: Mapping[str, object]) -> str:
    return _template(template).render(facts).strip()
