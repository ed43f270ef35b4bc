"""One operation on bins, animated in the browser, and its result over the sampled answer."""

from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.sandbox import (
    CORRELATED,
    OPERATIONS,
    SAMPLES,
    SHAPES,
    STAGES,
    Worked,
    work_through,
)
from maxk_core.arrays import Floats
from maxk_core.charts.chart import Chart
from maxk_core.drawing import theme
from maxk_core.drawing.histogram import distribution_figure, distribution_table
from maxk_core.drawing.theme import ESTIMATE, NEUTRAL, Figure
from maxk_core.errors import MaxKError
from maxk_core.scene import parsing
from maxk_core.scene.scene import Scene

_USES = ("bins", "x", "y", "op", "copies")
_MOST_POINTS = 1600  # that a browser animates smoothly
_LABELLED = 36  # points that have room for their values
_MOVE = {
    "frame": {"duration": 1300, "redraw": True},
    "transition": {"duration": 900},
    "mode": "immediate",
}


def _values(name: str, text: str) -> Floats:
    try:
        return SHAPES[text] if text in SHAPES else parsing.numbers(text)
    except MaxKError as error:
        raise MaxKError(f"{name}: {error}") from error


def worked(scene: Scene) -> Worked:
    s = scene.settings
    xs = _values("X", s.x)
    ys = xs if s.op in ("exp", "copies") else _values("Y", s.y)
    return work_through(xs, ys, s.op, s.bins, s.rho if s.op in CORRELATED else 0, s.copies)


def _steps_table(scene: Scene) -> pd.DataFrame:
    """One row a point: where it starts in the grid, its value, its rank and its new bin."""
    done = worked(scene)
    (b, rows), value = done.points.shape, done.points.ravel()
    column, row = np.divmod(np.arange(value.size), rows)
    rank = value.argsort(kind="stable").argsort()
    second = (
        {} if done.y is None or rows != b or scene.settings.op == "mixture" else {"y": done.y[row]}
    )
    table = pd.DataFrame(
        {
            "column": column,
            "row": row,
            "x": done.x[column],
            **second,
            "value": value,
            "rank": rank,
            "bin": rank // rows,
            "bin_mean": done.result[rank // rows],
        }
    )
    return table[rank % -(-value.size // _MOST_POINTS) == 0]


def _ticks(title: str, places: Any, texts: Any) -> dict[str, Any]:
    every = -(-len(places) // 6)
    return theme.axis(
        title,
        range=[0, 1],
        fixedrange=True,
        automargin=False,
        tickvals=theme.listed(places)[::every],
        ticktext=[t if isinstance(t, str) else f"{t:.3g}" for t in texts][::every],
    )


def _grid_axes(table: pd.DataFrame, op: str, x: Floats, y: Floats) -> dict[str, Any]:
    across, down = np.unique(x, return_index=True), np.unique(y, return_index=True)
    if "y" in table:
        names = ("one partial sum", "the other") if op == "copies" else ("X", "Y")
        return {
            "xaxis": _ticks(f"Bin means of {names[0]}", across[0], table["x"].iloc[across[1]]),
            "yaxis": _ticks(f"Bin means of {names[1]}", down[0], table["y"].iloc[down[1]]),
        }
    lists = ["X", "Y"] if op == "mixture" else ["e<sup>X</sup>"]
    return {
        "xaxis": _ticks("Bin", across[0], table["column"].iloc[across[1]] + 1),
        "yaxis": _ticks("List", down[0], lists),
    }


def _steps_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    """Every stage draws on the unit square, as Plotly cannot move points and ranges at once."""
    b, op = scene.settings.bins, scene.settings.op
    rows = {"exp": 1, "mixture": 2}.get(op, b)
    value, mean, group = (table[name].to_numpy() for name in ("value", "bin_mean", "bin"))
    low, span = value.min(), np.ptp(value) or 1.0
    grid = (table["column"].to_numpy() + 0.5) / b, (table["row"].to_numpy() + 0.5) / rows
    ranked = (table["rank"].to_numpy() + 0.5) / (b * rows)

    def height(values: Floats) -> Floats:
        return 0.08 + 0.84 * (values - low) / span

    marks = np.linspace(low, low + span, 5)
    value_axis = _ticks(OPERATIONS[op], height(marks), marks)
    by_rank = _ticks(
        f"The {b * rows:,} values, sorted",
        [0.5 / (b * rows), 1 - 0.5 / (b * rows)],
        ["1", f"{b * rows:,}"],
    )
    by_bin = _ticks(f"{b} groups of {rows}", (np.arange(b) + 0.5) / b, np.arange(b) + 1)
    striped = [ESTIMATE if i % 2 == 0 else NEUTRAL for i in group]
    few = len(table) <= _LABELLED
    size = float(np.clip(130 / np.sqrt(len(table)), 3, 13))
    stages: list[tuple[Any, ...]] = [
        (*grid, ESTIMATE, value if few else [], _grid_axes(table, op, *grid)),
        (ranked, height(value), ESTIMATE, [], {"xaxis": by_rank, "yaxis": value_axis}),
        (ranked, height(value), striped, [], {"xaxis": by_bin, "yaxis": value_axis}),
        (
            (group + 0.5) / b,
            height(mean),
            ESTIMATE,
            mean if b <= 10 else [],
            {
                "xaxis": {**by_bin, "title": {"text": f"The {b} new bin means", "standoff": 8}},
                "yaxis": value_axis,
            },
        ),
    ]
    frames: list[dict[str, Any]] = [
        {
            "name": name,
            "layout": axes,
            "data": [
                theme.markers(
                    None,
                    x,
                    y,
                    ESTIMATE,
                    mode="markers+text",
                    marker={"color": colour, "size": size},
                    text=[f"{number:.3g}" for number in labels] or [""] * len(x),
                    textposition="top center",
                    hovertext=[
                        f"{number:.4g}" for number in (mean if name == STAGES[-1] else value)
                    ],
                    hoverinfo="text",
                    cliponaxis=False,
                )
            ],
        }
        for name, (x, y, colour, labels, axes) in zip(STAGES, stages, strict=True)
    ]
    button = {"bgcolor": "#F2F2F2", "font": {"color": "#222222"}, "bordercolor": NEUTRAL}
    controls = [{"label": "▶ Play", "method": "animate", "args": [list(STAGES), _MOVE]}]
    controls += [
        {"label": name.capitalize(), "method": "animate", "args": [[name], _MOVE]}
        for name in STAGES
    ]
    menu = {"type": "buttons", "direction": "right", "showactive": False, "buttons": controls}
    first = frames[STAGES.index(scene.settings.stage)]
    figure = theme.figure(
        first["data"],
        updatemenus=[{**menu, "x": 0, "xanchor": "left", "y": 1.04, "yanchor": "bottom", **button}],
        margin={"l": 72, "r": 12, "t": 68, "b": 55},  # the toolbar sits above the buttons
        **first["layout"],
    )
    return {**figure, "frames": frames}


def _result_table(scene: Scene) -> pd.DataFrame:
    done = worked(scene)
    return distribution_table(done.result, done.samples, scene.settings)


STEPS = Chart(
    "sandbox-steps",
    "The operation, step by step",
    "Each diamond is one value: they are paired, sorted, cut into b equal groups and averaged.",
    _steps_table,
    _steps_figure,
    (*_USES, "stage"),
    follows=True,
)
RESULT = Chart(
    "sandbox",
    "The result, over the sampled answer",
    "Orange comes from the bins alone and ignores any correlation; blue comes from sampling.",
    _result_table,
    lambda table, scene: distribution_figure(table, OPERATIONS[scene.settings.op], 340),
    (*_USES, "rho", "style", "samples"),
    overrides=lambda scene: {"samples": SAMPLES},
    follows=True,
)
CHARTS = (STEPS, RESULT)
