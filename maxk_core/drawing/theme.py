"""One look for every chart.

Figures are plain dicts, because Plotly's validating objects cost more than an estimate does;
the tests validate them. Colours are mid-tones after Okabe and Ito, which read on white and on
black, and text takes its colour from the page.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maxk_core.drawing import ranges

Figure = dict[str, Any]
PlotlyTrace = dict[str, Any]

# Each of these has one meaning in every chart.
PAPER_COLOUR = "#E07B00"
AS_PUBLISHED_COLOUR = "#A0693A"
REFINED_COLOUR = "#009E73"
OTHER_METHODS = ("#9C9C00", "#5C7C8A", "#F08CA8", "#B8A07E")  # a user's own
TRUTH = "#2F8AD0"
MISTAKES = "#D7263D"  # the inputs that the model gets wrong
PROVED = "#8B6BE0"
# These mean what a chart needs them to.
ACCENT = "#C2619F"
SECOND_ACCENT = "#3DB5CC"
NEUTRAL = "#8A8F98"
CLEAR = "rgba(0,0,0,0)"
SYMBOLS = {
    PAPER_COLOUR: "diamond",
    AS_PUBLISHED_COLOUR: "pentagon",
    REFINED_COLOUR: "square",
    **dict(zip(OTHER_METHODS, ("star", "cross", "x", "bowtie"), strict=True)),
    PROVED: "hourglass",
    ACCENT: "triangle-up",
    SECOND_ACCENT: "triangle-down",
}
PERCENT = ".6~%"  # a tick format; whole percents would repeat on a short axis
OUTSIDE = {"textposition": "outside", "constraintext": "none"}  # for the text of bars
FONT_SIZE = 14
# Margins grow to fit their labels, but each time they do Plotly draws the chart again.
MARGIN = {"l": 80, "r": 16, "t": 32, "b": 62}


def faded(colour: str, alpha: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{alpha:.3g})"


def as_list(values: ArrayLike) -> list[Any]:
    return np.asarray(values).tolist()


def axis(title: str, **options: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 8},
        "gridcolor": faded(NEUTRAL, 0.18),
        "linecolor": faded(NEUTRAL, 0.7),
        "showline": True,
        "zeroline": False,
        "automargin": True,
        "ticklabelstandoff": 4,
        "exponentformat": "power",
        **options,
    }


def labelled_axis(title: str, labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """An axis with a label at each of 0, 1, 2, …"""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(labels)}
    defaults = {"range": [-0.5, len(labels) - 0.5], **ticks}
    return axis(title, showgrid=False, **(defaults | options))


def rows_axis(title: str, labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """A y axis with a label for each of the rows 0, 1, 2, …, which run from the top."""
    return labelled_axis(title, labels, range=[len(labels) - 0.5, -0.5], **options)


def legend() -> dict[str, Any]:
    """In rows above the plot."""
    return {
        "orientation": "h",
        "x": 0,
        "y": 1.01,
        "yanchor": "bottom",
        "itemsizing": "constant",
        "traceorder": "normal",
        "bgcolor": CLEAR,
    }


def figure(traces: Sequence[PlotlyTrace], height: int = 340, **layout: Any) -> Figure:
    for name in layout:
        if name.startswith(("xaxis", "yaxis")):
            layout[name] = ranges.guarded(name, layout[name], traces)
    return {
        "data": list(traces),
        "layout": {
            "template": {"layout": {}},
            "height": height,
            "font": {"size": FONT_SIZE},
            "margin": dict(MARGIN),
            "paper_bgcolor": CLEAR,
            "plot_bgcolor": CLEAR,
            "legend": legend(),
            "hovermode": "closest",
            # No text has contrast enough on the series' own mid-tones.
            "hoverlabel": {"bgcolor": "#262730", "font": {"color": "#FFFFFF"}},
            "barmode": "overlay",
            **layout,
        },
    }


def _series(
    kind: str, name: str | None, x: ArrayLike, y: ArrayLike, options: PlotlyTrace
) -> PlotlyTrace:
    """A series without a name stays out of the legend. `hover` is each point's own text."""
    base = {"type": kind, "name": name or "", "showlegend": name is not None}
    if "hover" in options:
        base |= {"hovertext": options.pop("hover"), "hoverinfo": "text"}
    return {**base, "x": as_list(x), "y": as_list(y), **options}


def named_once(traces: Sequence[PlotlyTrace]) -> list[PlotlyTrace]:
    """The traces, with one entry in the legend for all those that share a name."""
    in_legend: set[str] = set()
    listed_once = []
    for trace in traces:
        if trace.get("showlegend"):
            name = trace["name"]
            listed_once.append(trace | {"showlegend": name not in in_legend, "legendgroup": name})
            in_legend.add(name)
        else:
            listed_once.append(trace | {"showlegend": False})
    return listed_once


def markers(
    name: str | None, x: ArrayLike, y: ArrayLike, colour: str, /, **options: Any
) -> PlotlyTrace:
    """Points in their colour's shape from `SYMBOLS`, or else circles. One option is `size`."""
    marker = {"color": colour, "symbol": SYMBOLS.get(colour, "circle"), "line": {"width": 0}}
    marker |= {"size": options.pop("size", 8), **options.pop("marker", {})}
    style = {"mode": "markers", "marker": marker, "line": {"color": colour, "width": 2}}
    return _series("scatter", name, x, y, {**style, **options})


def line(
    name: str | None, x: ArrayLike, y: ArrayLike, colour: str, /, **options: Any
) -> PlotlyTrace:
    """The options `width`, `dash` and `shape` style the stroke. The others go to the trace."""
    stroke = {"color": colour, "width": 2}
    for key in "width", "dash", "shape":
        if key in options:
            stroke[key] = options.pop(key)
    style = {"mode": "lines", "line": stroke, "hoverinfo": "skip"}
    return _series("scatter", name, x, y, {**style, **options})


def rule(
    name: str | None, x: float, rows: int, colour: str = NEUTRAL, width: float = 1
) -> PlotlyTrace:
    """A dotted line down a `rows_axis`."""
    return line(name, [x, x], [rows - 0.5, -0.5], colour, dash="dot", width=width)


def bars(
    name: str | None, x: ArrayLike, y: ArrayLike, colour: Any, /, **options: Any
) -> PlotlyTrace:
    return _series("bar", name, x, y, {"marker": {"color": colour}, **options})


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> PlotlyTrace:
    # The outline runs out along the top and back along the bottom.
    xs = as_list(x) + as_list(x)[::-1]
    ys = as_list(high) + as_list(low)[::-1]
    return line(None, xs, ys, CLEAR, fill="toself", fillcolor=faded(colour, 0.2))


def blocks(
    name: str | None, x: ArrayLike, width: ArrayLike, y: ArrayLike, fill: str, /, **options: Any
) -> PlotlyTrace:
    """Bars as one filled path, which a browser draws faster. An empty bar breaks the outline."""
    centre, half, top = np.broadcast_arrays(x, np.divide(width, 2), y)
    xs = np.stack([centre - half, centre - half, centre + half, centre + half], axis=1)
    ys = np.stack([0 * top, top, top, 0 * top], axis=1).astype(object)
    ys[top == 0] = None
    return line(name, xs.ravel(), ys.ravel(), CLEAR, fill="toself", fillcolor=fill, **options)


def whiskers(
    mid: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, **style: float
) -> PlotlyTrace:
    reach = {"array": as_list(np.subtract(high, mid)), "arrayminus": as_list(np.subtract(mid, low))}
    return {**reach, "color": colour, "thickness": 1.2, "width": 0, **style}


def segments(*ends: ArrayLike) -> list[Any]:
    """One coordinate of many separate strokes, as a single line broken by None."""
    path: list[Any] = []
    for stroke in zip(*map(as_list, ends), strict=True):
        path += [*stroke, None]
    return path


def note(text: str, x: Any, y: Any, **options: Any) -> dict[str, Any]:
    return {"text": text, "x": x, "y": y, "showarrow": False, **options}


def highlight(x: float) -> dict[str, Any]:
    """A soft column behind the chosen token."""
    box = {"type": "rect", "x0": x - 0.5, "x1": x + 0.5, "y0": 0, "y1": 1, "yref": "paper"}
    return {**box, "fillcolor": faded(NEUTRAL, 0.25), "line": {"width": 0}, "layer": "below"}
