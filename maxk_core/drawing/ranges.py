"""How far an axis may zoom in. Left alone, Plotly would spread rounding error over a panel."""

from collections.abc import Iterable
from typing import Any

from maxk_core.numerals import ROUNDING

_LEAST_SPAN = 2e-7  # as a share of the values' size; any closer, and ticks pass ten characters
_LONG_TICKS = 1e-3  # a span under this share of the size has long ticks, so only a few fit


def readable(low: float, high: float) -> dict[str, Any]:
    """The options that a linear axis needs to show these values; usually none."""
    span = high - low
    centre = (low + high) / 2
    size = abs(centre)
    if span <= ROUNDING * size:  # the values are one constant
        is_probability = 0 <= centre <= 1 + ROUNDING
        if is_probability:
            return _including(-0.1, 1.1)
        reach = max(1, 0.05 * size)
        return _including(centre - reach, centre + reach)
    if span < _LEAST_SPAN * size:
        return _including(centre - _LEAST_SPAN * size, centre + _LEAST_SPAN * size) | {"nticks": 3}
    return {"nticks": 4} if span < _LONG_TICKS * size else {}


def _including(low: float, high: float) -> dict[str, Any]:
    """Options that make an axis span these ends. Unlike a range, they cannot crop a later trace."""
    return {"autorangeoptions": {"include": [float(low), float(high)]}}


def guarded(name: str, axis: dict[str, Any], traces: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """The axis of this name, such as "yaxis2", made `readable` if its points set its range."""
    letter = name[0]
    reference = name.replace("axis", "")  # how a trace names this axis, such as "y2"
    on_axis = [trace for trace in traces if trace.get(f"{letter}axis", letter) == reference]
    range_options = axis.keys() & {"range", "type", "autorangeoptions", "rangemode", "matches"}
    if range_options or any(trace.get("type") != "scatter" for trace in on_axis):
        return axis
    values: list[float] = []
    for trace in on_axis:
        values += [value for value in trace.get(letter, ()) if isinstance(value, int | float)]
    if not values:
        return axis
    return axis | readable(min(values), max(values))
