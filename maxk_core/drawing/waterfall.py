"""A value carried through a list of steps, one row each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from maxk_core.drawing import narrow, numerals, ranges, theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, Figure, Trace


def waterfall(
    table: pd.DataFrame, title: str, ends: Sequence[Trace], rows: int | None = None
) -> Figure:
    """Bars for the changes in the first `rows` rows of step, value, change; `ends` go on top."""
    value, change = table["value"].to_numpy(), table["change"].to_numpy()
    rows = rows or len(table)
    row = np.arange(rows)
    traces = [
        theme.line(
            None,
            theme.segments(value[row[:-1]], value[row[:-1]]),
            theme.segments(row[:-1], row[1:]),
            NEUTRAL,
            line={"width": 1},
        )
    ]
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
    by_row = {"tickvals": list(range(len(table))), "range": [len(table) - 0.5, -0.5]}
    labels = [
        f"{step}<br><b>{text}</b>" for step, text in zip(table["step"], readings, strict=True)
    ]
    zoom = ranges.readable(value.min(), value.max())
    figure = theme.figure(
        [*traces, *ends],
        100 + 42 * len(table),
        xaxis=theme.axis(title, **{"nticks": 6, **zoom}),
        yaxis=theme.axis("Step", ticktext=labels, showgrid=False, **by_row),
    )
    return narrow.when_narrow(figure, data=[{"visible": False}])  # or it would cross the labels
