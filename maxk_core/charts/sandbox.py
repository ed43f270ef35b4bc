"""One operation on bins, animated in the browser, and its result over the sampled answer.

X and Y are each held as b bin means. An operation makes a grid of values from them, with b columns
and up to b rows. The animation has four stages: the grid, its values sorted, those cut into b equal
groups, and the groups' means, which are the result's bins.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.sandbox import (
    CORRELATED,
    OPERATIONS,
    SHAPES,
    STAGES,
    Worked,
    least_correlation,
    work_through,
)
from maxk_core.analysis.sandbox import SAMPLES as SANDBOX_SAMPLES
from maxk_core.arrays import Floats
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.uses import Uses, adjusted, fixed, only_if
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.distribution import Look, Sampled, Weighted, distribution_table
from maxk_core.drawing.histogram import distribution_figure
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import NEUTRAL, PAPER_COLOUR, Figure, PlotlyTrace
from maxk_core.errors import MaxKError
from maxk_core.scene import kinds, parsing
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import BINS, SAMPLES, STYLE

MAX_COPIES = 64
X = kinds.text(
    "x",
    "normal",
    "X: normal, skewed, two-humped, or a list of numbers",
    label="X",
    caption="X = {}",
)
Y = kinds.text("y", "skewed", "Y: likewise", label="Y", caption="Y = {}")
OP = kinds.choice(
    "op",
    "sum",
    OPERATIONS,
    "the sandbox's operation",
    label="Operation",
    caption=OPERATIONS.__getitem__,
)
STAGE = kinds.choice(
    "stage",
    "pair",
    STAGES,
    "the stage that the sandbox shows first",
    label="Links and exports also start here",
    caption="the {} stage",
)
RHO = kinds.real(
    "rho", 0.0, -1, 1, "correlation of X and Y", label="Correlation", caption="correlation {:g}"
)
COPIES = kinds.whole(
    "copies",
    9,
    2,
    MAX_COPIES,
    "copies of X in the sandbox's sum",
    label="Copies c",
    caption="c = {}",
)
_HEIGHT = 300  # which fits a screen of 720 px in present mode, under typed numbers
_MOST_POINTS = 1600  # that a browser animates smoothly
LABELLED_BINS = 6  # up to this b, every stage shows its points' values
_LETTERS_ACROSS = 40  # of labels, that fit side by side
_WITHOUT_Y = ("exp", "copies")  # the operations on X alone
_MOVE = {
    "frame": {"duration": 1300, "redraw": True},
    "transition": {"duration": 900},
    "mode": "immediate",
}


def _values(name: str, text: str) -> Floats:
    """Equally probable values, from a shape's name or a list of numbers."""
    try:
        return SHAPES[text] if text in SHAPES else parsing.numbers(text)
    except MaxKError as error:
        raise MaxKError(f"{name}: {error}") from error


def _worked(scene: Scene, rho: float = 0) -> Worked:
    xs = _values("X", scene[X])
    ys = xs if scene[OP] in _WITHOUT_Y else _values("Y", scene[Y])
    return work_through(
        xs, ys, operation=scene[OP], bins=scene.experiment.bins, rho=rho, copies=scene[COPIES]
    )


def _steps_table(scene: Scene) -> pd.DataFrame:
    """One row a point: where it starts in the grid, its value, its rank and its new bin."""
    work = _worked(scene)
    b, rows = work.points.shape
    value = work.points.ravel()
    column, row = np.divmod(np.arange(value.size), rows)
    rank = value.argsort(kind="stable").argsort()
    group = rank // rows
    table = pd.DataFrame({"column": column, "row": row, "x": work.x[column]})
    if work.y is not None and rows == b and scene[OP] != "mixture":
        table["y"] = work.y[row]  # each point comes from a bin of X and a bin of Y
    table = table.assign(value=value, rank=rank, bin=group, bin_mean=work.result[group])
    stride = math.ceil(value.size / _MOST_POINTS)
    return table[rank % stride == 0]


def _unit_axis(title: str, places: Any, values: Any) -> dict[str, Any]:
    """An axis from 0 to 1, with as many of the `values` as fit written at their `places`."""
    texts = values if isinstance(values[0], str) else numerals.distinct(values)
    most_ticks = 6 if max(map(len, texts)) <= 5 else 3
    stride = math.ceil(len(places) / most_ticks)
    # Bins of one repeated value would be labelled alike, so only the first of them is.
    place_of: dict[str, float] = {}
    for text, place in zip(texts[::stride], theme.as_list(places)[::stride], strict=True):
        place_of.setdefault(text, place)
    fixed = {"range": [0, 1], "fixedrange": True, "automargin": False, "tickangle": 0}
    return theme.axis(title, tickvals=list(place_of.values()), ticktext=list(place_of), **fixed)


def _centres(slots: Any, count: int) -> Floats:
    """The middles of these slots, where 0 to 1 is cut into `count` equal ones."""
    return (np.asarray(slots) + 0.5) / count


def _grid_axes(table: pd.DataFrame, op: str, x: Floats, y: Floats) -> tuple[Any, Any]:
    """The first stage's axes. One point of each column, and of each row, supplies its label."""
    across, in_columns = np.unique(x, return_index=True)
    up, in_rows = np.unique(y, return_index=True)
    if "y" in table:
        x_name, y_name = ("one partial sum", "the other") if op == "copies" else ("X", "Y")
        xaxis = _unit_axis(f"Bin means of {x_name}", across, table["x"].to_numpy()[in_columns])
        yaxis = _unit_axis(f"Bin means of {y_name}", up, table["y"].to_numpy()[in_rows])
    else:
        xaxis = _unit_axis("Bin", across, table["column"].to_numpy()[in_columns] + 1)
        yaxis = _unit_axis("List", up, ["X", "Y"] if op == "mixture" else ["e<sup>X</sup>"])
    return xaxis, yaxis


class _Stage(NamedTuple):
    """One frame of the animation: where each point lies, and the value that labels it."""

    x: Floats
    y: Floats
    values: Floats
    xaxis: dict[str, Any]
    yaxis: dict[str, Any]
    colour: Any = PAPER_COLOUR


def _value_marks(values: Floats) -> Floats:
    """Five evenly spaced marks that span the values, or that surround a constant."""
    marks = np.linspace(values.min(), values.max(), 5)
    if not Scale().is_constant(values):
        return marks
    middle = marks[2]
    return middle + np.linspace(-1, 1, 5) * max(1, 0.05 * abs(middle))


def _height(values: Floats, marks: Floats) -> Floats:
    """Where the values lie on an axis that has its first mark at 0.1 and its last at 0.9."""
    return 0.1 + 0.8 * (values - marks[0]) / np.ptp(marks)


def _paired(table: pd.DataFrame, b: int, rows: int, op: str) -> _Stage:
    x = _centres(table["column"], b)
    y = _centres(table["row"], rows)
    return _Stage(x, y, table["value"].to_numpy(), *_grid_axes(table, op, x, y))


def _sorted_in_columns(table: pd.DataFrame, b: int, rows: int) -> _Stage:
    """A column for each group, since labelled points would overprint along one curve."""
    first_ranks = np.arange(b) * rows + 1
    return _Stage(
        x=_centres(table["bin"], b),
        y=_centres(table["rank"] % rows, rows),
        values=table["value"].to_numpy(),
        xaxis=_unit_axis(f"The {b * rows} values, sorted", _centres(range(b), b), first_ranks),
        yaxis=_unit_axis("Rising", _centres(range(rows), rows), np.arange(rows) + 1),
    )


def _sorted_on_a_curve(
    table: pd.DataFrame, count: int, marks: Floats, yaxis: dict[str, Any]
) -> _Stage:
    values = table["value"].to_numpy()
    ends = [0.5 / count, 1 - 0.5 / count]
    xaxis = _unit_axis(f"The {count:,} values, sorted", ends, ["1", f"{count:,}"])
    return _Stage(_centres(table["rank"], count), _height(values, marks), values, xaxis, yaxis)


def _stages(table: pd.DataFrame, b: int, op: str) -> list[_Stage]:
    """Every stage draws on the unit square, as Plotly cannot move points and ranges at once."""
    rows = {"exp": 1, "mixture": 2}.get(op, b)
    marks = _value_marks(table["value"].to_numpy())
    value_axis = _unit_axis(OPERATIONS[op], _height(marks, marks), marks)

    def bins_axis(title: str) -> dict[str, Any]:
        return _unit_axis(title, _centres(range(b), b), np.arange(b) + 1)

    if b <= LABELLED_BINS:
        in_order = _sorted_in_columns(table, b, rows)
    else:
        in_order = _sorted_on_a_curve(table, b * rows, marks, value_axis)
    stripes = [NEUTRAL if group % 2 else PAPER_COLOUR for group in table["bin"]]
    grouped = in_order._replace(xaxis=bins_axis(f"{b} groups of {rows}"), colour=stripes)
    means = table["bin_mean"].to_numpy()
    averaged = _Stage(
        x=_centres(table["bin"], b),
        y=_height(means, marks),
        values=means,
        xaxis=bins_axis(f"The {b} bin means"),
        yaxis=value_axis,
    )
    return [_paired(table, b, rows, op), in_order, grouped, averaged]


def _points(stage: _Stage, b: int) -> PlotlyTrace:
    texts = numerals.distinct(stage.values)
    # Of the points that share a place, only the first is labelled.
    _, firsts = np.unique(np.c_[stage.x, stage.y], axis=0, return_index=True)
    labelled = set(firsts.tolist())
    fits = b <= LABELLED_BINS or len(labelled) * max(map(len, texts)) <= _LETTERS_ACROSS
    return theme.markers(
        None,
        stage.x,
        stage.y,
        PAPER_COLOUR,
        mode="markers+text",
        marker={"color": stage.colour, "size": float(np.clip(130 / len(texts) ** 0.5, 3, 13))},
        text=[text if fits and i in labelled else "" for i, text in enumerate(texts)],
        textposition="top center",
        textfont={} if b < LABELLED_BINS else {"size": 12},
        hover=texts,
        cliponaxis=False,
    )


def _buttons() -> dict[str, Any]:
    """One button plays every stage, and each of the others goes to one."""
    plays = {"▶ Play": list(STAGES)} | {name.capitalize(): [name] for name in STAGES}
    return {
        "type": "buttons",
        "buttons": [
            {"label": label, "method": "animate", "args": [frames, _MOVE]}
            for label, frames in plays.items()
        ],
        "direction": "right",
        "showactive": False,
        "x": 1,
        "xanchor": "right",
        "y": 1.07,
        "yanchor": "bottom",
        "bgcolor": "#F2F2F2",
        "bordercolor": NEUTRAL,
        "font": {"color": "#222222", "size": 14},
    }


def _steps_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    b = scene.experiment.bins
    stages = _stages(table, b, scene[OP])
    frames: list[dict[str, Any]] = []
    for name, stage in zip(STAGES, stages, strict=True):
        axes = {"xaxis": stage.xaxis, "yaxis": stage.yaxis}
        frames.append({"name": name, "layout": axes, "data": [_points(stage, b)]})
    # All stages share one margin, so that the points move and the axes do not.
    longest = max(narrow.letters(text) for stage in stages for text in stage.yaxis["ticktext"])
    margin = {"l": 40 + 9 * longest, "r": 12, "t": 56, "b": 66}
    first = frames[STAGES.index(scene[STAGE])]
    figure = theme.figure(
        first["data"], _HEIGHT, updatemenus=[_buttons()], margin=margin, **first["layout"]
    )
    return narrow.when_narrow({**figure, "frames": frames}, layout={"margin": margin})


def possible_rho(scene: Scene) -> float:
    return max(scene[RHO], least_correlation(scene[COPIES] if scene[OP] == "copies" else 2))


def _result_table(scene: Scene) -> pd.DataFrame:
    work = _worked(scene, possible_rho(scene) if scene[OP] in CORRELATED else 0)
    return distribution_table(
        Weighted.equally(work.result), Sampled(work.samples), Look(style=scene[STYLE])
    )


_OPERATION = Uses(
    BINS,
    X,
    only_if(lambda scene: scene[OP] not in _WITHOUT_Y, Y),
    OP,
    only_if(lambda scene: scene[OP] == "copies", COPIES),
)
ANIMATION = register(
    Chart(
        "sandbox-steps",
        "The operation, step by step",
        "Each diamond is one value: they are paired, sorted, cut into b equal groups and averaged.",
        page="tour",
        table=_steps_table,
        figure=_steps_figure,
        uses=Uses(_OPERATION, STAGE),
        follows=True,
    )
)
RESULT = register(
    Chart(
        "sandbox",
        "The result, over the sampled answer",
        "Orange comes from the bins alone and ignores any correlation; blue comes from sampling.",
        page="tour",
        table=_result_table,
        figure=lambda table, scene: distribution_figure(table, OPERATIONS[scene[OP]], _HEIGHT),
        uses=Uses(
            _OPERATION,
            only_if(lambda scene: scene[OP] in CORRELATED, adjusted(RHO, possible_rho)),
            STYLE,
            fixed(SAMPLES, SANDBOX_SAMPLES),
        ),
        follows=True,
    )
)
