"""One operation on bins, animated in the browser, and its result over the sampled answer."""

from typing import Any, NamedTuple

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
from maxk_core.drawing import narrow, numerals, theme
from maxk_core.drawing.distribution import distribution_table
from maxk_core.drawing.histogram import distribution_figure
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ESTIMATE, NEUTRAL, Figure, Trace
from maxk_core.errors import MaxKError
from maxk_core.scene import parsing
from maxk_core.scene.scene import Scene

_USES = ("bins", "x", "y", "op", "copies")
_MOST_POINTS = 1600  # that a browser animates smoothly
LABELLED_BINS = 6  # up to this b, every stage shows its points' values
_LETTERS_ACROSS = 40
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
    paired = done.y is not None and rows == b and scene.settings.op != "mixture"
    table = pd.DataFrame({"column": column, "row": row, "x": done.x[column]})
    table = table.assign(y=np.asarray(done.y)[row]) if paired else table
    table = table.assign(
        value=value, rank=rank, bin=rank // rows, bin_mean=done.result[rank // rows]
    )
    return table[rank % -(-value.size // _MOST_POINTS) == 0]


def _ticks(title: str, places: Any, values: Any) -> dict[str, Any]:
    texts = values if isinstance(values[0], str) else numerals.distinct(values)
    every = -(-len(places) // (6 if max(map(len, texts)) <= 5 else 3))
    # Bins of one repeated value would be labelled alike, so only the first of them is.
    marks = dict(zip(texts[::every][::-1], theme.listed(places)[::every][::-1], strict=True))
    fixed = {"range": [0, 1], "fixedrange": True, "automargin": False, "tickangle": 0}
    return theme.axis(title, tickvals=[*marks.values()][::-1], ticktext=[*marks][::-1], **fixed)


def _grid_axes(table: pd.DataFrame, op: str, x: Floats, y: Floats) -> tuple[Any, Any]:
    (across, columns), (down, rows) = (np.unique(side, return_index=True) for side in (x, y))
    if "y" in table:
        one, other = ("one partial sum", "the other") if op == "copies" else ("X", "Y")
        xaxis = _ticks(f"Bin means of {one}", across, table["x"].to_numpy()[columns])
        return xaxis, _ticks(f"Bin means of {other}", down, table["y"].to_numpy()[rows])
    xaxis = _ticks("Bin", across, table["column"].to_numpy()[columns] + 1)
    return xaxis, _ticks("List", down, ["X", "Y"] if op == "mixture" else ["e<sup>X</sup>"])


class _Stage(NamedTuple):
    x: Floats
    y: Floats
    values: Floats
    xaxis: dict[str, Any]
    yaxis: dict[str, Any]
    colour: Any = ESTIMATE


def _stages(table: pd.DataFrame, b: int, op: str) -> list[_Stage]:
    """Every stage draws on the unit square, as Plotly cannot move points and ranges at once."""
    rows = {"exp": 1, "mixture": 2}.get(op, b)
    value, mean, group = (table[name].to_numpy() for name in ("value", "bin_mean", "bin"))
    marks = np.linspace(value.min(), value.max(), 5)
    if Scale().is_constant(value):
        marks = marks[2] + np.linspace(-1, 1, 5) * max(1, 0.05 * abs(marks[2]))

    def height(values: Floats) -> Floats:
        return 0.1 + 0.8 * (values - marks[0]) / np.ptp(marks)

    count, rank = b * rows, table["rank"].to_numpy()
    grid = (table["column"].to_numpy() + 0.5) / b, (table["row"].to_numpy() + 0.5) / rows
    bins = (np.arange(b) + 0.5) / b, np.arange(b) + 1
    up = _ticks(OPERATIONS[op], height(marks), marks)
    if b <= LABELLED_BINS:
        # Along one curve their values would overprint, so they line up in columns.
        x, y = (group + 0.5) / b, (rank % rows + 0.5) / rows
        order = _ticks("Rising", (np.arange(rows) + 0.5) / rows, np.arange(rows) + 1)
        by_rank = _ticks(f"The {count} values, sorted", bins[0], np.arange(b) * rows + 1)
    else:
        x, y, order = (rank + 0.5) / count, height(value), up
        ends = [0.5 / count, 1 - 0.5 / count]
        by_rank = _ticks(f"The {count:,} values, sorted", ends, ["1", f"{count:,}"])
    striped = [NEUTRAL if i % 2 else ESTIMATE for i in group]
    return [
        _Stage(*grid, value, *_grid_axes(table, op, *grid)),
        _Stage(x, y, value, by_rank, order),
        _Stage(x, y, value, _ticks(f"{b} groups of {rows}", *bins), order, striped),
        _Stage((group + 0.5) / b, height(mean), mean, _ticks(f"The {b} bin means", *bins), up),
    ]


def _points(stage: _Stage, b: int) -> Trace:
    texts = numerals.distinct(stage.values)
    places = np.unique(np.c_[stage.x, stage.y], axis=0, return_index=True)[1].tolist()
    fits = b <= LABELLED_BINS or len(places) * max(map(len, texts)) <= _LETTERS_ACROSS
    return theme.markers(
        None,
        stage.x,
        stage.y,
        ESTIMATE,
        mode="markers+text",
        marker={"color": stage.colour, "size": float(np.clip(130 / len(texts) ** 0.5, 3, 13))},
        text=[text if fits and i in places else "" for i, text in enumerate(texts)],
        textposition="top center",
        textfont={} if b < LABELLED_BINS else {"size": 12},
        hover=texts,
        cliponaxis=False,
    )


def _steps_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    b = scene.settings.bins
    stages = _stages(table, b, scene.settings.op)
    frames: list[dict[str, Any]] = [
        dict(name=name, layout={"xaxis": one.xaxis, "yaxis": one.yaxis}, data=[_points(one, b)])
        for name, one in zip(STAGES, stages, strict=True)
    ]
    plays = {"▶ Play": list(STAGES)} | {name.capitalize(): [name] for name in STAGES}
    menu = {
        "type": "buttons",
        "buttons": [
            {"label": k, "method": "animate", "args": [v, _MOVE]} for k, v in plays.items()
        ],
        "direction": "right",
        "showactive": False,
        **{"x": 1, "xanchor": "right", "y": 1.07, "yanchor": "bottom"},
        **{"bgcolor": "#F2F2F2", "bordercolor": NEUTRAL, "font": {"color": "#222222", "size": 14}},
    }
    # One margin for all stages, so that the points move and the frame does not.
    longest = max(narrow.letters(text) for one in stages for text in one.yaxis["ticktext"])
    margin = {"l": 40 + 9 * longest, "r": 12, "t": 56, "b": 66}
    first = frames[STAGES.index(scene.settings.stage)]
    figure = theme.figure(first["data"], updatemenus=[menu], margin=margin, **first["layout"])
    return narrow.when_narrow({**figure, "frames": frames}, layout={"margin": margin})


def _result_table(scene: Scene) -> pd.DataFrame:
    done = worked(scene)
    return distribution_table(done.result, done.samples, scene.settings)


def _idle(scene: Scene) -> list[str]:
    op = scene.settings.op
    used = {"y": op not in ("exp", "copies"), "copies": op == "copies", "rho": op in CORRELATED}
    return [name for name, is_used in used.items() if not is_used]


STEPS = Chart(
    "sandbox-steps",
    "The operation, step by step",
    "Each diamond is one value: they are paired, sorted, cut into b equal groups and averaged.",
    table=_steps_table,
    figure=_steps_figure,
    uses=(*_USES, "stage"),
    follows=True,
    idle=_idle,
)
RESULT = Chart(
    "sandbox",
    "The result, over the sampled answer",
    "Orange comes from the bins alone and ignores any correlation; blue comes from sampling.",
    table=_result_table,
    figure=lambda table, scene: distribution_figure(table, OPERATIONS[scene.settings.op], 340),
    uses=(*_USES, "rho", "style", "samples"),
    overrides=lambda scene: {"samples": SAMPLES},
    follows=True,
    idle=_idle,
)
