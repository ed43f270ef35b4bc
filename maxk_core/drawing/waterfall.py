"""A value carried through a list of steps, one row each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from maxk_core.drawing import narrow, numerals, ranges, theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, Figure, Trace


def end(name: str, table: pd.DataFrame, row: int, colour: str) -> Trace:
    return theme.markers(name, [table["value"].iloc[row]], [row], colour, size=13)


def waterfall(
    table: pd.DataFrame, title: str, ends: Sequence[Trace], rows: int | None = None
) -> Figure:
    """Bars for the changes in the first `rows` rows of step, value, change; `ends` go on top."""
    value, change = table["value"].to_numpy(), table["change"].to_numpy()
    rows = rows or len(table)
    row = np.arange(rows)
    links = theme.segments(value[row[:-1]], value[row[:-1]]), theme.segments(row[:-1], row[1:])
    traces = [theme.line(None, *links, NEUTRAL, width=1)]
    for colour, moved in (ACCENT, change[row] < 0), (NEUTRAL, change[row] > 0):
        at = row[moved]
        base = theme.listed(value[at] - change[at])
        style = {"base": base, "orientation": "h", "width": 0.6, "hoverinfo": "skip"}
        traces.append(theme.bars(None, change[at], at, colour, **style))

    decimals = max(numerals.digits(value.min()), min(numerals.digits(*value), 5))
    readings = [
        numerals.probability(p, decimals) + (f"  ({numerals.points(step)})" if 0 < i < rows else "")
        for i, (p, step) in enumerate(zip(value, change, strict=True))
    ]
    labels = [f"{step}<br><b>{readings[i]}</b>" for i, step in enumerate(table["step"])]
    across = theme.axis(title, **{"nticks": 6, **ranges.readable(value.min(), value.max())})
    down = theme.rows_axis("Step", labels)
    figure = theme.figure([*traces, *ends], 100 + 42 * len(table), xaxis=across, yaxis=down)
    return narrow.when_narrow(figure, data=[{"visible": False}])  # or it would cross the labels
