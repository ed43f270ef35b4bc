"""Drawing the table of a distribution, as a histogram or as a step CDF.

distribution.py makes the table, and says what its series are. A bin, and a bar of mistakes, can be
clicked: its customdata is the figure's `subject`, then BIN and its number, or BAR and its x.
"""

from typing import Any

import numpy as np
import pandas as pd

from maxk_core.arrays import Floats
from maxk_core.drawing import theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import CLEAR, MISTAKES, PAPER_COLOUR, TRUTH, Figure, PlotlyTrace, faded
from maxk_core.numerals import ordinal, rough_percent

BIN, BAR = "bin", "bar"
_LABEL_GAP = 0.15  # the share of the axis that a stem's label needs
_MANY_MARKS = 30  # more stems or bars than this are drawn finer
_MANY_ROWS = 60  # an estimate with more rows in the table has thin stems and small markers
_TRUTH_STEM_PIXELS = 150  # a stem's width for each share of the axis between it and the next
_THINNEST_TRUTH_STEM = 1.5
_THICKEST_TRUTH_STEM = 9
_END_PADDING = 0.03  # a share of the x axis; without it, the frame would halve an outer stem
_HEADROOM = 1.15  # the y axis's height against the tallest mark's
_HEADROOM_FOR_NOTE = 1.16
_NOTE_PIXELS = 12
_LEAST_TARGET = 0.15  # of the tallest mark: a bar of mistakes can be clicked at least this far up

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


def _held(x: float, mass: float, means: Columns | None) -> str:
    """What a stem holds: the bins nearest to it that make up its mass, if there are any bins."""
    if means is None:
        return f"chance {rough_percent(mass)}"
    nearest_first = np.argsort(np.abs(means["x"] - x), kind="stable")
    count = 1 + np.abs(means["mass"][nearest_first].cumsum() - mass).argmin()
    return "1 bin" if count == 1 else f"{count} bins"


def _stem_heads(stem: Columns, means: Columns | None, span: float, colour: str) -> PlotlyTrace:
    """A marker on each stem. The tallest are labelled with what they hold, where there is room."""
    x, y = stem["x"], stem["y"]
    labelled: list[int] = []
    for i in np.argsort(-y, kind="stable"):
        if (np.abs(x[labelled] - x[i]) > _LABEL_GAP * span).all():
            labelled.append(i)
    masses = [_held(at, mass, means) for at, mass in zip(x, stem["mass"], strict=True)]
    labels = [mass if i in labelled else "" for i, mass in enumerate(masses)]
    above = {"mode": "markers+text", "textposition": "top center", "cliponaxis": False}
    size = 8 if len(x) <= _MANY_MARKS else 4
    return theme.markers(None, x, y, colour, size=size, text=labels, hover=masses, **above)


def _cdf_traces(parts: dict[str, Columns], name: str, colour: str) -> list[PlotlyTrace]:
    truth = parts["truth"]
    traces = [theme.line("Truth", truth["x"], truth["y"], faded(TRUTH, 0.55), width=5)]
    if wrong := parts.get("mistakes cdf"):
        under = {"fill": "tozeroy", "fillcolor": faded(MISTAKES, 0.6)}
        traces.append(theme.line("Mistakes", wrong["x"], wrong["y"], MISTAKES, **under))
    if curve := parts.get("predicted cdf"):
        return [*traces, theme.line(name, curve["x"], curve["y"], colour)]
    binned = parts["binned truth"]
    estimate = parts["estimate"]
    return [
        *traces,
        step_line("Truth in b bins", binned["x"], binned["y"], TRUTH, dash="dot"),
        step_line(name, estimate["x"], estimate["y"], colour, width=2.5),
    ]


def _true_histogram(parts: dict[str, Columns], span: float) -> list[PlotlyTrace]:
    """Bars, or stems that are as thick as their spacing allows. `span` is the range of x."""
    truth, wrong = parts["truth"], parts.get("mistakes")
    if truth["width"].any():
        # The outline keeps a tail visible where its bars are thinner than a pixel.
        traces = [_filled("Truth", truth, faded(TRUTH, 0.5), color=faded(TRUTH, 0.7), width=0.6)]
        if wrong:
            traces.append(_filled("Mistakes", wrong, MISTAKES, color=MISTAKES, width=1.5))
        return traces
    width: float = _THICKEST_TRUTH_STEM
    if len(truth["x"]) > 1:
        usual_gap = np.median(np.diff(truth["x"]) / (span or 1))
        width = float(np.clip(_TRUTH_STEM_PIXELS * usual_gap, _THINNEST_TRUTH_STEM, width))
    traces = [_stems("Truth", truth, faded(TRUTH, 0.7), width)]
    return [*traces, _stems("Mistakes", wrong, MISTAKES, width)] if wrong else traces


def _histogram_traces(
    parts: dict[str, Columns], span: float, name: str, colour: str
) -> list[PlotlyTrace]:
    traces = _true_histogram(parts, span)
    is_fine = _is_fine(parts)
    bar = parts.get("bar") or parts.get("predicted")
    if bar:
        stroke = 2 if len(bar["x"]) <= _MANY_MARKS else 1.2
        traces.append(_filled(name, bar, faded(colour, 0.12), color=colour, width=stroke))
    if stem := parts.get("stem"):
        legend_name = None if bar else name  # the bars have put the name in the legend already
        traces.append(_stems(legend_name, stem, colour, width=1.5 if is_fine else 2.5))
        traces.append(_stem_heads(stem, parts.get("mean"), span, colour))
    return traces


def _is_fine(parts: dict[str, Columns]) -> bool:
    of_estimate = parts.keys() & {"bar", "predicted", "stem", "mean", "estimate"}
    return sum(len(parts[series]["x"]) for series in of_estimate) > _MANY_ROWS


def _bin_marks(
    parts: dict[str, Columns], colour: str, subject: str, chosen: int | None
) -> list[PlotlyTrace]:
    """A marker for each bin: at its mean, or on a CDF at the top of its rise."""
    bins = parts.get("mean") or parts.get("estimate")
    if not bins:
        return []
    marks = {
        "size": 4 if _is_fine(parts) else 8,
        "cliponaxis": False,
        "customdata": [[subject, BIN, number] for number in range(len(bins["x"]))],
        "hover": [
            f"{ordinal(number + 1)} bin: {rough_percent(mass)} of inputs"
            for number, mass in enumerate(bins["mass"])
        ],
    }
    name = "Mean" if "mean" in parts else None
    traces = [theme.markers(name, bins["x"], bins["y"], colour, **marks)]
    if chosen is not None:
        ring = {"size": 15, "line": {"color": "#262730", "width": 1.5}, "opacity": 1}
        place = [bins["x"][chosen]], [bins["y"][chosen]]
        unseen = {"marker": ring, "hoverinfo": "skip", "cliponaxis": False}
        traces.append(theme.markers(None, *place, colour, **unseen))
    return traces


def _targets(parts: dict[str, Columns], subject: str, span: float) -> list[PlotlyTrace]:
    """Unseen bars that take the pointer for each bin's box and each bar of mistakes."""
    tallest = max(part["y"].max() for part in parts.values())
    targets = []
    if (boxes := parts.get("bar")) and (means := parts.get("mean")):
        starts = boxes["x"] - boxes["width"] / 2
        numbers = np.searchsorted(means["x"], starts).clip(max=len(means["x"]) - 1).tolist()
        for number, x, width, y in zip(
            numbers, boxes["x"], boxes["width"], boxes["y"], strict=True
        ):
            targets.append((x, width, y, [subject, BIN, number], f"{ordinal(number + 1)} bin"))
    if wrong := parts.get("mistakes"):
        for x, width, y, mass in zip(*wrong.values(), strict=True):
            if mass:
                height, text = max(y, _LEAST_TARGET * tallest), f"{rough_percent(mass)} of inputs"
                place = x, width or span / 100, height
                targets.append((*place, [subject, BAR, float(x)], f"Mistakes: {text}"))
    if not targets:
        return []
    x, width, y, customdata, hover = map(list, zip(*targets, strict=True))
    sizes = {"width": theme.as_list(width), "customdata": customdata, "hover": hover}
    return [theme.bars(None, x, y, CLEAR, **sizes)]


def _axes(table: pd.DataFrame, title: str) -> tuple[dict[str, Any], dict[str, Any]]:
    x = table["x"].to_numpy()
    half_width = table["width"].to_numpy() / 2
    series = table["series"].to_numpy()
    ends = np.array([(x - half_width).min(), (x + half_width).max()])
    x_axis = Scale(table["axis"].iloc[0]).axis(title, ends, showgrid=False)
    padded = ends + np.ptp(ends) * np.array([-_END_PADDING, _END_PADDING])
    x_axis.setdefault("autorangeoptions", {"include": theme.as_list(padded)})
    if np.isin(series, ["estimate", "predicted cdf"]).any():
        return x_axis, theme.axis(
            "Cumulative share", range=[0, 1.03], tickvals=[0, 0.25, 0.5, 0.75, 1]
        )
    y_title = "Density" if half_width[series == "truth"].any() else "Probability"
    return x_axis, theme.axis(y_title, range=[0, _HEADROOM * table["y"].max()], nticks=5)


def _shaded_loss(loss: Columns, ends: Floats, drop: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """A band over the stretch, and its label, which lies `drop` pixels below the top."""
    x, half = float(loss["x"][0]), float(loss["width"][0]) / 2
    box = {"type": "rect", "x0": x - half, "x1": x + half, "y0": 0, "y1": 1, "yref": "paper"}
    fill = {"fillcolor": faded(MISTAKES, 0.08), "line": {"width": 0}, "layer": "below"}
    side, start = ("left", x - half) if x < ends.mean() else ("right", x + half)
    where = {"yref": "paper", "xanchor": side, "yanchor": "top", "yshift": -drop}
    text = f"{rough_percent(loss['mass'][0])} of the loss"
    return box | fill, theme.note(text, start, 1, font={"size": 12}, **where)


def distribution_figure(
    table: pd.DataFrame,
    title: str,
    height: int = 305,
    *,
    name: str = "Estimate",
    colour: str = PAPER_COLOUR,
    subject: str = "",
    chosen: int | None = None,
) -> Figure:
    """`name` and `colour` are the estimate's, and its `chosen` bin is marked."""
    x_axis, y_axis = _axes(table, title)
    parts = _by_series(table)
    is_cdf = "estimate" in parts or "predicted cdf" in parts
    ends = table["x"].agg(["min", "max"]).to_numpy()
    notes, shapes = [], []
    if "≈ 1" in x_axis.get("ticktext", ()):
        # Without this, the pile at the end of the axis would pass for a real peak.
        where = {"xref": "paper", "yref": "paper", "xanchor": "right", "yanchor": "top"}
        text = "≈ 1 gathers all above 1−10<sup>−14</sup>"
        notes.append(theme.note(text, 1, 1, font={"size": 12}, yshift=4, **where))
    if loss := parts.get("loss"):
        band, label = _shaded_loss(loss, ends, _NOTE_PIXELS * len(notes))
        shapes.append(band)
        notes.append(label)
    y_axis["range"][1] *= _HEADROOM_FOR_NOTE ** len(notes)
    if is_cdf:
        traces = _cdf_traces(parts, name, colour)
    else:
        span = np.ptp(ends)
        traces = _histogram_traces(parts, span, name, colour) + _targets(parts, subject, span)
    traces += _bin_marks(parts, colour, subject, chosen)
    layout = {"xaxis": x_axis, "yaxis": y_axis, "annotations": notes, "shapes": shapes}
    return theme.figure(traces, height, **layout)
