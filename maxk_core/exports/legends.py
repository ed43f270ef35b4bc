"""The legends of a figure with panels: one for all if they agree, and otherwise one for each."""

import math
import re
from collections.abc import Sequence
from typing import Any

from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import Figure, PlotlyTrace

_KEY = 46  # pixels of width for the sample beside an entry's name
_LETTER = 6.5  # pixels of width, on average
_LINE = 21  # pixels of height


def _entries(panel: Figure) -> list[PlotlyTrace]:
    return [trace for trace in panel["data"] if trace.get("showlegend")]


def _meaning(trace: PlotlyTrace) -> tuple[str, str]:
    """An entry's name, and its colour without the opacity."""
    marker_colour = trace.get("marker", {}).get("color")
    line_colour = trace.get("line", {}).get("color")
    colour = str(trace.get("fillcolor") or marker_colour or line_colour)
    rgba = theme.faded(colour, 1) if re.fullmatch(r"#\w{6}", colour) else colour
    hue, _, _ = rgba.rpartition(",")
    return trace["name"], hue


def is_shared(panels: Sequence[Figure]) -> bool:
    """Whether every panel has the very same entries."""
    return len({frozenset(map(_meaning, _entries(panel))) for panel in panels}) == 1


def without_legend(panel: Figure) -> Figure:
    return {**panel, "data": [trace | {"showlegend": False} for trace in panel["data"]]}


def _columns(panel: Figure, width: float) -> list[list[PlotlyTrace]]:
    """The entries in as few rows as fit this width."""
    entries = _entries(panel)
    columns: list[list[PlotlyTrace]] = []
    for rows in range(1, len(entries) + 1):
        columns = [entries[i : i + rows] for i in range(0, len(entries), rows)]
        longest = [max(narrow.letters(entry["name"]) for entry in column) for column in columns]
        if sum(_KEY + _LETTER * letters for letters in longest) <= width:
            break
    return columns


def height(panel: Figure, width: float) -> float:
    lines = [
        sum(entry["name"].count("<br>") + 1 for entry in column)
        for column in _columns(panel, width)
    ]
    return math.ceil(_LINE * max(lines, default=0))


def key(number: int) -> str:
    """Plotly's name for the legend of the panel with this number, from 0."""
    return f"legend{number + 1}" if number else "legend"


def traces_in(number: int, panel: Figure, width: float) -> list[PlotlyTrace]:
    """The panel's traces, in its own legend.

    Plotly wraps a legend only at the width of the whole figure. But it sets groups of entries side
    by side, so each column is made a group.
    """
    column_of = {
        id(entry): f"{number}-{i}"
        for i, column in enumerate(_columns(panel, width))
        for entry in column
    }
    return [
        trace | {"legend": key(number), "legendgroup": column_of.get(id(trace), "")}
        for trace in panel["data"]
    ]


def style() -> dict[str, Any]:
    grouped = {"traceorder": "grouped", "tracegroupgap": 0, "groupclick": "toggleitem"}
    return theme.legend() | grouped | {"maxheight": 1}
