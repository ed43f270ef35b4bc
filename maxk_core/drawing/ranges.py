"""How far an axis may zoom in. Left alone, Plotly would spread rounding error over a panel."""

from collections.abc import Iterable
from typing import Any

from maxk_core.drawing.numerals import ROUNDING

_LEAST_SPAN = 2e-7  # as a share of the values' size; any closer, and ticks pass ten characters
_LONG_TICKS = 1e-3  # closer than this, only a few fit


def readable(low: float, high: float) -> dict[str, Any]:
    """The options that a linear axis needs to show these values; usually none."""
    span, centre = high - low, (low + high) / 2
    size = abs(centre)
    if span <= ROUNDING * size:
        reach = max(1, 0.05 * size)
        is_probability = 0 <= centre <= 1 + ROUNDING
        return (
            _including(-0.1, 1.1) if is_probability else _including(centre - reach, centre + reach)
        )
    if span < _LEAST_SPAN * size:
        return _including(centre - _LEAST_SPAN * size, centre + _LEAST_SPAN * size) | {"nticks": 3}
    return {"nticks": 4} if span < _LONG_TICKS * size else {}


def _including(low: float, high: float) -> dict[str, Any]:
    """Unlike a range, this cannot crop a trace that is added later."""
    return {"autorangeoptions": {"include": [float(low), float(high)]}}


def guarded(name: str, axis: dict[str, Any], traces: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """The axis of this name, such as "yaxis2", made `readable` if its points set its range."""
    letter = name[0]
    own = [t for t in traces if t.get(f"{letter}axis", letter) == name.replace("axis", "")]
    is_set = axis.keys() & {"range", "type", "autorangeoptions", "rangemode", "matches"}
    if is_set or any(trace.get("type") != "scatter" for trace in own):
        return axis
    values = [x for trace in own for x in trace.get(letter, ()) if isinstance(x, int | float)]
    return axis | readable(min(values), max(values)) if values else axis
