"""A waterfall chart: a probability carried through a list of steps, one row each.

Its table has the columns step (a label), value (after that step) and change (made by that step).
If the first value is sampled, a column stderr gives it an interval.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.truth.intervals import Z95
from maxk_core.arrays import Floats
from maxk_core.drawing import narrow, ranges, theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, Figure, PlotlyTrace

_FRAME_HEIGHT = 100  # pixels
_ROW_HEIGHT = 42
_FEWEST_DECIMALS, _MOST_DECIMALS = 3, 7
_NO_CHANGE = 1e-12

Kind = tuple[str, str]  # of a change: its name in the legend, and its colour
_FALLS, _RISES = ("Lowers it", ACCENT), ("Raises it", NEUTRAL)


def end_marker(name: str, table: pd.DataFrame, row: int, colour: str) -> PlotlyTrace:
    """A large marker at one row's value, such as where the waterfall starts or finishes."""
    return theme.markers(name, [table["value"].iloc[row]], [row], colour, size=13)


def _links(values: Floats) -> PlotlyTrace:
    """A thin line from the end of each bar down to the next row."""
    rows = np.arange(len(values))
    x = theme.segments(values[:-1], values[:-1])
    y = theme.segments(rows[:-1], rows[1:])
    return theme.line(None, x, y, NEUTRAL, width=1)


def _bars(values: Floats, changes: Floats, kinds: Sequence[Kind]) -> list[PlotlyTrace]:
    """One trace for each kind of change."""
    traces = []
    for kind in dict.fromkeys(kinds[1:]):
        rows = np.flatnonzero([i > 0 and one == kind for i, one in enumerate(kinds)])
        base = theme.as_list(values[rows] - changes[rows])
        style = {"base": base, "orientation": "h", "width": 0.6, "hoverinfo": "skip"}
        traces.append(theme.bars(kind[0], changes[rows], rows, kind[1], **style))
    return traces


def _decimals(table: pd.DataFrame) -> int:
    """Enough for two figures of the largest change."""
    largest = table["change"].abs().max()
    decimals = 1 - math.floor(math.log10(largest)) if largest > _NO_CHANGE else _FEWEST_DECIMALS
    return min(max(decimals, _FEWEST_DECIMALS), _MOST_DECIMALS)


def _labels(table: pd.DataFrame, rows_with_bars: int) -> list[str]:
    decimals = _decimals(table)
    labels = []
    for row, (step, value, change) in enumerate(table[["step", "value", "change"]].to_numpy()):
        reading = numerals.probability(value, decimals)
        if row == 0 and "stderr" in table:
            _, margin = numerals.round_outward(0, Z95 * table["stderr"].iloc[0], decimals)
            reading += f" ± {margin:f}"
        if 0 < row < rows_with_bars:
            points = round(100 * change, decimals - 2)
            sign = "+" if points > 0 else "−" if points < 0 else ""
            reading += f"  ({sign}{abs(points):.{decimals - 2}f} pt)"
        labels.append(f"{step}<br><b>{reading}</b>")
    return labels


def waterfall(
    table: pd.DataFrame, title: str, ends: Sequence[PlotlyTrace], kinds: Sequence[Kind] = ()
) -> Figure:
    """A bar for the change in each row that has a kind. `ends` are drawn over them.

    By default every row has one, which says whether it falls or rises.
    """
    values = table["value"].to_numpy()
    changes = table["change"].to_numpy()
    kinds = kinds or [_FALLS if change < 0 else _RISES for change in changes]
    rows = len(kinds)
    traces = [_links(values[:rows]), *_bars(values, changes, kinds), *ends]
    x_options = {"nticks": 6} | ranges.readable(values.min(), values.max())
    figure = theme.figure(
        traces,
        height=_FRAME_HEIGHT + _ROW_HEIGHT * len(table),
        xaxis=theme.axis(title, **x_options),
        yaxis=theme.rows_axis("Shortcut", _labels(table, rows)),
    )
    # The links, which are the first trace, would cross labels that stand above their rows.
    return narrow.when_narrow(figure, data=[{"visible": False}])
