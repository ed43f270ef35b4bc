"""A waterfall chart: a probability carried through a list of steps, one row each.

Its table has the columns step (a label), value (after that step) and change (made by that step).
If the first value is sampled, a column stderr gives it an interval.
"""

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


def end_marker(name: str, table: pd.DataFrame, row: int, colour: str) -> PlotlyTrace:
    """A large marker at one row's value, such as where the waterfall starts or finishes."""
    return theme.markers(name, [table["value"].iloc[row]], [row], colour, size=13)


def _links(values: Floats) -> PlotlyTrace:
    """A thin line from the end of each bar down to the next row."""
    rows = np.arange(len(values))
    x = theme.segments(values[:-1], values[:-1])
    y = theme.segments(rows[:-1], rows[1:])
    return theme.line(None, x, y, NEUTRAL, width=1)


def _bars(values: Floats, changes: Floats) -> list[PlotlyTrace]:
    """One trace for the falls, and one for the rises."""
    traces = []
    for colour, is_drawn in (ACCENT, changes < 0), (NEUTRAL, changes > 0):
        rows = np.flatnonzero(is_drawn)
        base = theme.as_list(values[rows] - changes[rows])
        style = {"base": base, "orientation": "h", "width": 0.6, "hoverinfo": "skip"}
        traces.append(theme.bars(None, changes[rows], rows, colour, **style))
    return traces


def _labels(table: pd.DataFrame, rows_with_bars: int) -> list[str]:
    values = table["value"].to_numpy()
    changes = table["change"].to_numpy()
    # One value very near 1 does not earn every row more than five decimals.
    decimals = max(numerals.digits(values.min()), min(numerals.digits(*values), 5))
    labels = []
    for row, step in enumerate(table["step"]):
        reading = numerals.probability(values[row], decimals)
        if row == 0 and "stderr" in table:
            reading += f" ± {numerals.probability(Z95 * table['stderr'].iloc[0], decimals)}"
        if 0 < row < rows_with_bars:
            reading += f"  ({numerals.points(changes[row])})"
        labels.append(f"{step}<br><b>{reading}</b>")
    return labels


def waterfall(
    table: pd.DataFrame, title: str, ends: Sequence[PlotlyTrace], rows: int | None = None
) -> Figure:
    """Bars for the changes in the first `rows` rows, or in all. `ends` are drawn over them."""
    values = table["value"].to_numpy()
    changes = table["change"].to_numpy()
    rows = rows or len(table)
    traces = [_links(values[:rows]), *_bars(values[:rows], changes[:rows]), *ends]
    x_options = {"nticks": 6} | ranges.readable(values.min(), values.max())
    figure = theme.figure(
        traces,
        height=_FRAME_HEIGHT + _ROW_HEIGHT * len(table),
        xaxis=theme.axis(title, **x_options),
        yaxis=theme.rows_axis("Step", _labels(table, rows)),
    )
    # The links, which are the first trace, would cross labels that stand above their rows.
    return narrow.when_narrow(figure, data=[{"visible": False}])
