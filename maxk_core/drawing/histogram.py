"""Drawing the table of a distribution, as a histogram or as a step CDF."""

from typing import Any

import numpy as np
import pandas as pd

from maxk_core.arrays import Floats
from maxk_core.drawing import theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ESTIMATE, TRUTH, Figure, Trace, faded

_LABEL_GAP = 0.15  # the share of the axis that a stem's label needs

Columns = dict[str, Floats]


def _by_series(table: pd.DataFrame) -> dict[str, Columns]:
    series = table["series"].to_numpy()
    columns = {name: table[name].to_numpy() for name in ("x", "width", "y", "mass")}
    return {
        name: {column: values[series == name] for column, values in columns.items()}
        for name in dict.fromkeys(series)
    }


def step_line(name: str | None, x: Floats, y: Floats, colour: str, **stroke: Any) -> Trace:
    return theme.line(name, np.r_[x[0], x], np.r_[0, y], colour, shape="hv", **stroke)


def _filled(name: str, part: Columns, fill: str, **stroke: Any) -> Trace:
    return theme.blocks(name, part["x"], part["width"], part["y"], fill, line=stroke)


def _stems(name: str | None, part: Columns, colour: str, width: float) -> Trace:
    x, y = part["x"], part["y"]
    ends = theme.segments(x, x), theme.segments(0 * y, y)
    return theme.line(name, *ends, colour, width=width)


def _stem_heads(stem: Columns, span: float, colour: str) -> Trace:
    """The tallest stems say how much they hold, as far as there is room."""
    x, y = stem["x"], stem["y"]
    labelled: list[int] = []
    for i in np.argsort(-y, kind="stable"):
        if (np.abs(x[labelled] - x[i]) > _LABEL_GAP * span).all():
            labelled.append(i)
    text = [f"{100 * mass:.3g}%" for mass in stem["mass"]]
    shown = [one if i in labelled else "" for i, one in enumerate(text)]
    above = {"mode": "markers+text", "textposition": "top center", "cliponaxis": False}
    size = 8 if len(x) <= 30 else 4
    return theme.markers(None, x, y, colour, size=size, text=shown, hover=text, **above)


def distribution_traces(
    table: pd.DataFrame, name: str = "Estimate", colour: str = ESTIMATE
) -> list[Trace]:
    parts = _by_series(table)
    truth = parts["truth"]
    broad = theme.line("Truth", truth["x"], truth["y"], faded(TRUTH, 0.55), width=5)
    if curve := parts.get("predicted cdf"):
        return [broad, theme.line(name, curve["x"], curve["y"], colour)]
    if estimate := parts.get("estimate"):
        binned = parts["binned truth"]
        return [
            broad,
            step_line("Truth in b bins", binned["x"], binned["y"], TRUTH, dash="dot"),
            step_line(name, estimate["x"], estimate["y"], colour, width=2.5),
        ]

    if truth["width"].any():
        # The outline keeps a tail visible where its bars are thinner than a pixel.
        traces = [_filled("Truth", truth, faded(TRUTH, 0.5), color=faded(TRUTH, 0.7), width=0.6)]
    else:
        gaps = np.diff(truth["x"]) / (np.ptp(table["x"].to_numpy()) or 1)
        width = float(np.clip(150 * np.median(gaps), 1.5, 9)) if len(gaps) else 9
        traces = [_stems("Truth", truth, faded(TRUTH, 0.7), width)]
    is_fine = len(table) - len(truth["x"]) > 60
    if bar := parts.get("bar") or parts.get("predicted"):
        stroke = 2 if len(bar["x"]) <= 30 else 1.2
        traces.append(_filled(name, bar, faded(colour, 0.12), color=colour, width=stroke))
    if stem := parts.get("stem"):
        traces.append(_stems(None if bar else name, stem, colour, 1.5 if is_fine else 2.5))
        traces.append(_stem_heads(stem, np.ptp(table["x"].to_numpy()), colour))
    if mean := parts.get("mean"):
        marks = {"size": 4 if is_fine else 8, "cliponaxis": False, "hoverinfo": "name"}
        traces.append(theme.markers("Bin mean", mean["x"], mean["y"], colour, **marks))
    return traces


def distribution_axes(table: pd.DataFrame, title: str) -> tuple[dict[str, Any], dict[str, Any]]:
    x, reach = table["x"].to_numpy(), table["width"].to_numpy() / 2
    series = table["series"].to_numpy()
    ends = np.array([(x - reach).min(), (x + reach).max()])
    x_axis = Scale(table["axis"].iloc[0]).axis(title, ends, showgrid=False)
    padded = ends + np.ptp(ends) * np.array([-0.03, 0.03])  # or the frame would halve an outer stem
    x_axis.setdefault("autorangeoptions", {"include": theme.listed(padded)})
    if np.isin(series, ["estimate", "predicted cdf"]).any():
        return x_axis, theme.axis("Cumulative share", range=[0, 1.03])
    height = "Density" if reach[series == "truth"].any() else "Probability"
    return x_axis, theme.axis(height, range=[0, 1.15 * table["y"].max()], nticks=5)


def distribution_figure(table: pd.DataFrame, title: str, height: int = 305, **look: str) -> Figure:
    """`look` is the estimate's `name` and `colour`."""
    x_axis, y_axis = distribution_axes(table, title)
    notes = []
    if "≈ 1" in x_axis.get("ticktext", ()):
        # Without this, the pile at the end of the axis would pass for a real peak.
        where = {"xref": "paper", "yref": "paper", "xanchor": "right", "yanchor": "top"}
        text = "≈ 1 gathers all above 1−10<sup>−14</sup>"
        notes.append(theme.note(text, 1, 1, font={"size": 12}, yshift=4, **where))
        y_axis["range"][1] *= 1.16
    traces = distribution_traces(table, **look)
    return theme.figure(traces, height, xaxis=x_axis, yaxis=y_axis, annotations=notes)
