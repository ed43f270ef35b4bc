"""The argument as a graph, drawn from the trace."""

from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import bin_samples, distance, log_odds
from maxk_core.charts.chart import CORE, traced_chart
from maxk_core.charts.debugger.graph_layout import PLACES, RESULT, half_size, route
from maxk_core.drawing import numerals, theme
from maxk_core.drawing.theme import ACCENT, CLEAR, ESTIMATE, NEUTRAL, TRUTH, Figure, Trace, faded
from maxk_core.estimators.note.nodes import NODES
from maxk_core.model.circuits import CIRCUITS
from maxk_core.scene.scene import Scene

WIDTH = 860  # pixels that the labels need
FAR = 0.5  # the distance that gets the full colour


def _table(scene: Scene) -> pd.DataFrame:
    """One row for each bin of each node: the estimate's mean, the truth's, and their distance."""
    parts = []
    for name, node in NODES.items():
        means, samples = scene.means(name), scene.samples(name)
        truth, apart = (
            bin_samples(samples, len(means), node.kind),
            distance(means, samples, node.kind),
        )
        parts += [
            (name, i, *pair, apart) for i, pair in enumerate(zip(means, truth, strict=True), 1)
        ]
    return pd.DataFrame(parts, columns=["node", "bin", "estimate", "truth", "distance"])


def _edges(presumed: bool) -> Trace:
    links: list[tuple[str, str]] = [
        (source, name)
        for name, node in NODES.items()
        for source in node.inputs
        if (node.presumes is not None and source not in CIRCUITS) == presumed
    ] + [("output", RESULT)] * (not presumed)
    points: list[Any] = []
    sizes: list[int] = []
    for source, target in links:
        path = route(source, target)
        points += [*path, (None, None)]
        sizes += [0] * (len(path) - 1) + [9, 0]
    x, y = zip(*points, strict=True)
    colour = ACCENT if presumed else NEUTRAL
    return theme.line(
        "Presumes independence" if presumed else "No presumption",
        x,
        y,
        colour,
        mode="lines+markers",
        line={"width": 2 if presumed else 1.2, "dash": "4px,3px" if presumed else "solid"},
        marker={
            "symbol": "arrow",
            "angleref": "previous",
            "size": sizes,
            "color": colour,
            "opacity": 1,
            "line": {"width": 0},
        },
    )


def _box(name: str, fill: str, outline: str, width: float) -> dict[str, Any]:
    (x0, y0), (x1, y1) = PLACES[name] - half_size(name), PLACES[name] + half_size(name)
    stroke = {"color": outline, "width": width}
    return dict(type="rect", x0=x0, x1=x1, y0=y0, y1=y1, fillcolor=fill, line=stroke, layer="below")


def _miniature(name: str, rows: pd.DataFrame) -> list[tuple[list[Any], list[Any]]]:
    """The truth's and the estimate's step CDFs, fitted into the lower part of the node's box."""
    both = rows[["truth", "estimate"]].to_numpy().T
    both = log_odds(both) if NODES[name].kind == "probability" else both
    span = np.ptp(both)
    unit = (both - both.min()) / span if span > 1e-9 * (1 + np.abs(both).max()) else 0 * both + 0.5
    column, row = PLACES[name]
    y = row + 0.31 - 0.36 * np.linspace(0, 1, both.shape[1] + 1).repeat(2)
    return [
        ([*(column + 0.76 * (np.r_[-0.04, u.repeat(2), 1.04] - 0.5)), None], [*y, None])
        for u in unit
    ]


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    small = {"size": 12}
    shapes = [_box(name, faded(NEUTRAL, 0.15), NEUTRAL, 1) for name in (*CIRCUITS, RESULT)]
    labels = [theme.note(name, *PLACES[name], font=small) for name in CIRCUITS]
    result = (
        f"A<sub>v</sub> = <b>{numerals.probability(scene.trace.value)}</b><br>for v = {scene.v}"
    )
    labels.append(theme.note(result, *PLACES[RESULT]))
    curves: list[tuple[list[Any], list[Any]]] = [([], []), ([], [])]
    targets = []
    for name, rows in table.groupby("node", sort=False):
        name, apart = str(name), rows["distance"].iloc[0]
        (column, row), label = PLACES[name], NODES[name].label
        outline = (ESTIMATE, 3.5) if name == scene.settings.node else (NEUTRAL, 1)
        shapes.append(_box(name, faded(ACCENT, 0.6 * min(apart / FAR, 1)), *outline))
        labels.append(theme.note(label, column, row - 0.21, font=small))
        for (xs, ys), (x, y) in zip(curves, _miniature(name, rows), strict=True):
            xs += x
            ys += y
        targets += [
            (column + dx, row, [name], f"{label}: distance {apart:.2f}") for dx in (-0.25, 0, 0.25)
        ]

    across, down, names, hover = zip(*targets, strict=True)
    key = {
        "color": [0],
        "cmin": 0,
        "cmax": FAR,
        "size": 0.1,
        "colorscale": [[0, faded(ACCENT, 0)], [1, faded(ACCENT, 0.6)]],
        "colorbar": {
            "title": {"text": "Distance from the truth", "side": "right", "font": small},
            "tickvals": [0, FAR / 2, FAR],
            "ticktext": ["0", f"{FAR / 2:g}", f"≥ {FAR:g}"],
            "tickfont": small,
            "thickness": 10,
            "len": 0.45,
            "x": 0.925,
            "y": 0.58,
        },
    }
    traces = [
        _edges(presumed=False),
        _edges(presumed=True),
        theme.line("Truth", *curves[0], faded(TRUTH, 0.65), line={"width": 4}),
        theme.line("Estimate", *curves[1], ESTIMATE, line={"width": 2}),
        theme.markers(None, across[:1], down[:1], CLEAR, marker=key, hoverinfo="skip"),
        # Shapes cannot be clicked, so unseen markers cover them.
        theme.markers(
            None,
            across,
            down,
            CLEAR,
            marker={"size": 46, "symbol": "square"},
            customdata=names,
            hovertext=hover,
            hoverinfo="text",
        ),
    ]
    return theme.figure(
        traces,
        535,
        xaxis={"visible": False, "range": [-0.12, 5.9], "fixedrange": True},
        yaxis={"visible": False, "range": [7.5, -0.45], "fixedrange": True},
        shapes=shapes,
        annotations=labels,
        margin={"l": 0, "r": 0, "t": 30, "b": 0},
        meta={"min_width": WIDTH},
    )


GRAPH = traced_chart(
    "graph",
    "The argument, from weights to the estimate",
    "Each box shows one quantity's estimated and true cumulative distributions, and its shade is "
    "the area between them (the Wasserstein-1 distance, in true standard deviations).",
    _table,
    _figure,
    (*CORE, "v", "node", "last", "logit"),
)
