"""Filling in the tour's sentences, which are Jinja templates of Markdown."""

import math
from collections.abc import Mapping, Sequence
from functools import cache

import jinja2

from maxk_core.drawing import numerals

_FINEST = 1e-4  # the least share that a percentage shows


def percent(share: float) -> str:
    """Never rounded to all or nothing."""
    if 0 < share < _FINEST:
        return f"under {_FINEST:.2%}"
    if 1 - _FINEST < share < 1:
        return f"over {1 - _FINEST:.2%}"
    return f"{share:.{0 if share in (0, 1) else 1 if 0.01 <= share <= 0.99 else 2}%}"


def between(ends: Sequence[float]) -> str:
    """An interval of shares, rounded outwards."""
    low, high = ends
    digits = 1 if low >= 0.01 and high <= 0.99 else 2
    unit = 100 * 10**digits
    low, high = math.floor(low * unit) / unit, math.ceil(high * unit) / unit
    return f"{low:.{digits}%} to {high:.{digits}%}"


def count(number: int) -> str:
    unbroken = numerals.count(float(number)).replace(" ", "\N{NO-BREAK SPACE}")
    return f"{number:,}" if number < 10**7 else f"about {unbroken}"


def duration(seconds: float) -> str:
    return "less than a second" if seconds < 1 else f"about {numerals.duration(seconds)}"


_ENVIRONMENT = jinja2.Environment(undefined=jinja2.StrictUndefined)
_ENVIRONMENT.filters.update(
    percent=percent, between=between, count=count, duration=duration, points=numerals.points
)
_template = cache(_ENVIRONMENT.from_string)


def fill(template: str, facts: Mapping[str, object]) -> str:
    return _template(template).render(facts).strip()
