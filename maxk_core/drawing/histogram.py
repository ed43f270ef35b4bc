"""Drawing the table of a distribution, as a histogram or as a step CDF.

distribution.py makes the table, and says what its series are.
"""

from typing import Any

import numpy as np
import pandas as pd

from maxk_core.arrays import Floats
from maxk_core.drawing import theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import PAPER_COLOUR, TRUTH, Figure, PlotlyTrace, faded

_LABEL_GAP = 0.15  # the share of the axis that a stem's label needs
_MANY_MARKS = 30  # more stems or bars than this are drawn finer
_MANY_ROWS = 60  # an estimate with more rows in the table has thin stems and small markers
_TRUTH_STEM_PIXELS = 150  # a stem's width for each share of the axis between it and the next
_THINNEST_TRUTH_STEM = 1.5
_THICKEST_TRUTH_STEM = 9
_END_PADDING = 0.03  # a share of the x axis; without it, the frame would halve an outer stem
_HEADROOM = 1.15  # the y axis's height against the tallest mark's
_HEADROOM_FOR_NOTE = 1.16

Columns = dict[str, Floats]


def _by_series(table: pd.DataFrame) -> dict[str, Columns]:
    series = table["series"].to_numpy()
    columns = {name: table[name].to_numpy() for name in ("x", "width", "y", "mass")}
    return {
        name: {column: values[series == name] for column, values in columns.items()}
        for name in dict.fromkeys(series)
    }


def step_line(name: str | None, x: Floats, y: Floats, colour: str, **stroke: Any) -> PlotlyTrace:
    return theme.line(name, np.r_[x[0], x], np.r_[0, y], colour, shape="hv", **stroke)


def _filled(name: str, part: Columns, fill: str, **stroke: Any) -> PlotlyTrace:
    return theme.blocks(name, part["x"], part["width"], part["y"], fill, line=stroke)


def _stems(name: str | None, part: Columns, colour: str, width: float) -> PlotlyTrace:
    x, y = part["x"], part["y"]
    return theme.line(name, theme.segments(x, x), theme.segments(0 * y, y), colour, width=width)


def _stem_heads(stem: Columns, span: float, colour: str) -> PlotlyTrace:
    """A marker on each stem. The tallest are labelled with their mass, where there is room."""
    x, y = stem["x"], stem["y"]
    labelled: list[int] = []
    for i in np.argsort(-y, kind="stable"):
        if (np.abs(x[labelled] - x[i]) > _LABEL_GAP * span).all():
            labelled.append(i)
    masses = [f"{100 * mass:.3g}%" for mass in stem["mass"]]
    labels = [mass if i in labelled else "" for i, mass in enumerate(masses)]
    above = {"mode": "markers+text", "textposition": "top center", "cliponaxis": False}
    size = 8 if len(x) <= _MANY_MARKS else 4
    return theme.markers(None, x, y, colour, size=size, text=labels, hover=masses, **above)


def _cdf_traces(parts: dict[str, Columns], name: str, colour: str) -> list[PlotlyTrace]:
    truth = parts["truth"]
    truth_line = theme.line("Truth", truth["x"], truth["y"], faded(TRUTH, 0.55), width=5)
    if curve := parts.get("predicted cdf"):
        return [truth_line, theme.line(name, curve["x"], curve["y"], colour)]
    binned = parts["binned truth"]
    estimate = parts["estimate"]
    return [
        truth_line,
        step_line("Truth in b bins", binned["x"], binned["y"], TRUTH, dash="dot"),
        step_line(name, estimate["x"], estimate["y"], colour, width=2.5),
    ]


def _truth_histogram(truth: Columns, span: float) -> PlotlyTrace:
    """Bars, or stems that are as thick as their spacing allows. `span` is the range of x."""
    if truth["width"].any():
        # The outline keeps a tail visible where its bars are thinner than a pixel.
        return _filled("Truth", truth, faded(TRUTH, 0.5), color=faded(TRUTH, 0.7), width=0.6)
    width: float = _THICKEST_TRUTH_STEM
    if len(truth["x"]) > 1:
        usual_gap = np.median(np.diff(truth["x"]) / (span or 1))
        width = float(np.clip(_TRUTH_STEM_PIXELS * usual_gap, _THINNEST_TRUTH_STEM, width))
    return _stems("Truth", truth, faded(TRUTH, 0.7), width)


def distribution_traces(
    table: pd.DataFrame, name: str = "Estimate", colour: str = PAPER_COLOUR
) -> list[PlotlyTrace]:
    parts = _by_series(table)
    if "estimate" in parts or "predicted cdf" in parts:
        return _cdf_traces(parts, name, colour)

    span = np.ptp(table["x"].to_numpy())
    traces = [_truth_histogram(parts["truth"], span)]
    is_fine = len(table) - len(parts["truth"]["x"]) > _MANY_ROWS
    bar = parts.get("bar") or parts.get("predicted")
    if bar:
        stroke = 2 if len(bar["x"]) <= _MANY_MARKS else 1.2
        traces.append(_filled(name, bar, faded(colour, 0.12), color=colour, width=stroke))
    if stem := parts.get("stem"):
        legend_name = None if bar else name  # the bars have put the name in the legend already
        traces.append(_stems(legend_name, stem, colour, width=1.5 if is_fine else 2.5))
        traces.append(_stem_heads(stem, span, colour))
    if mean := parts.get("mean"):
        marks = {"size": 4 if is_fine else 8, "cliponaxis": False, "hoverinfo": "name"}
        traces.append(theme.markers("Bin mean", mean["x"], mean["y"], colour, **marks))
    return traces


def distribution_axes(table: pd.DataFrame, title: str) -> tuple[dict[str, Any], dict[str, Any]]:
    x = table["x"].to_numpy()
    half_width = table["width"].to_numpy() / 2
    series = table["series"].to_numpy()
    ends = np.array([(x - half_width).min(), (x + half_width).max()])
    x_axis = Scale(table["axis"].iloc[0]).axis(title, ends, showgrid=False)
    padded = ends + np.ptp(ends) * np.array([-_END_PADDING, _END_PADDING])
    x_axis.setdefault("autorangeoptions", {"include": theme.as_list(padded)})
    if np.isin(series, ["estimate", "predicted cdf"]).any():
        return x_axis, theme.axis("Cumulative share", range=[0, 1.03])
    y_title = "Density" if half_width[series == "truth"].any() else "Probability"
    return x_axis, theme.axis(y_title, range=[0, _HEADROOM * table["y"].max()], nticks=5)


def distribution_figure(table: pd.DataFrame, title: str, height: int = 305, **look: str) -> Figure:
    """`look` is the estimate's `name` and `colour`."""
    x_axis, y_axis = distribution_axes(table, title)
    notes = []
    if "≈ 1" in x_axis.get("ticktext", ()):
        # Without this, the pile at the end of the axis would pass for a real peak.
        where = {"xref": "paper", "yref": "paper", "xanchor": "right", "yanchor": "top"}
        text = "≈ 1 gathers all above 1−10<sup>−14</sup>"
        notes.append(theme.note(text, 1, 1, font={"size": 12}, yshift=4, **where))
        y_axis["range"][1] *= _HEADROOM_FOR_NOTE
    traces = distribution_traces(table, **look)
    return theme.figure(traces, height, xaxis=x_axis, yaxis=y_axis, annotations=notes)
