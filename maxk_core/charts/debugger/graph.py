"""The argument as a graph, drawn from the trace."""

from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import bin_samples, distance, log_odds
from maxk_core.charts.chart import CORE, traced_chart
from maxk_core.charts.debugger import graph_layout as layout
from maxk_core.charts.debugger.graph_layout import HALF_HEIGHT, HALF_WIDTH, PLACES, ROWS
from maxk_core.drawing import numerals, theme
from maxk_core.drawing.theme import ACCENT, ESTIMATE, NEUTRAL, TRUTH, Figure, Trace, faded
from maxk_core.estimators.note.nodes import NODES, SOURCES, STAGES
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


def _small(text: str) -> str:
    """Text that is smaller than the figure's, and still grows in present mode."""
    return f'<span style="font-size:84%">{text}</span>'


def _edges(presumed: bool) -> Trace:
    paths = [
        [*layout.route(source, name), (None, None)]
        for source, name in layout.EDGES
        if (NODES[name].presumes is not None and source in NODES) == presumed
    ]
    x, y = zip(*(point for path in paths for point in path), strict=True)
    sizes = [7 * (i == len(path) - 2) for path in paths for i in range(len(path))]
    name, colour = ("Presumes independence", ACCENT) if presumed else ("No presumption", NEUTRAL)
    heads = {"symbol": "arrow", "angleref": "previous", "size": sizes, "opacity": 1}
    stroke = {"width": 1.6, "dash": "3px,2px"} if presumed else {"width": 1.2}
    return theme.line(_small(name), x, y, colour, mode="lines+markers", line=stroke, marker=heads)


def _miniatures(table: pd.DataFrame, column: str) -> tuple[list[Any], list[Any]]:
    """Each node's step CDF, fitted into the right end of its box."""
    xs: list[Any] = []
    ys: list[Any] = []
    for name, node in NODES.items():
        both = table.loc[table["node"] == name, ["truth", "estimate"]]
        scale = log_odds if node.kind == "probability" else np.asarray
        ends, means = scale(both.to_numpy()), scale(both[column].to_numpy())
        varies = np.ptp(ends) > 1e-9 * (1 + np.abs(ends).max())
        unit = (means - ends.min()) / np.ptp(ends) if varies else np.full(len(means), 0.5)
        x, y = PLACES[name]
        xs += [*(x + 0.22 + 0.19 * np.r_[-0.04, unit.repeat(2), 1.04]), None]
        ys += [*(y + 0.22 - 0.44 * np.linspace(0, 1, len(means) + 1).repeat(2)), None]
    return xs, ys


def _boxes(table: pd.DataFrame, scene: Scene) -> Trace:
    """They are bars, since shapes cannot be clicked."""
    apart = table.groupby("node", sort=False)["distance"].first()
    x, y = np.transpose([PLACES[name] for name in NODES])
    border = {
        "color": NEUTRAL,
        "width": [3 if name == scene.settings.node else 1 for name in NODES],
    }
    fills = [faded(ACCENT, 0.6 * min(far / FAR, 1)) for far in apart]
    bars = theme.bars(None, 0 * x + 2 * HALF_WIDTH, y, fills, base=theme.listed(x - HALF_WIDTH))
    bars["marker"]["line"] = border
    hover = [f"{NODES[name].label}: distance {far:.2f}" for name, far in apart.items()]
    clicks = {"customdata": [[name] for name in NODES], "hovertext": hover, "hoverinfo": "text"}
    return {**bars, "orientation": "h", "width": 2 * HALF_HEIGHT, **clicks}


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    result = f"A<sub>v</sub> = <b>{numerals.probability(scene.trace.value)}</b> for v = {scene.v}"
    notes = [theme.note(result, -HALF_WIDTH, len(ROWS) - 1, xanchor="left")]
    for name, (x, y) in PLACES.items():
        text = NODES[name].label if name in NODES else f"<b>{name}</b>: {SOURCES[name]}"
        notes.append(theme.note(_small(text), x - HALF_WIDTH + 0.01, y, xanchor="left"))
    for stage, title in STAGES.items():
        middle = np.mean([y for y, row in enumerate(ROWS) if layout.STAGE[row[0]] == stage])
        notes.append(theme.note(_small(f"<b>{stage} {title}</b>"), -0.6, middle, textangle=-90))
    band = {"type": "path", "line": {"width": 1, "color": faded(NEUTRAL, 0.2)}, "layer": "below"}
    tints = {stage: faded(NEUTRAL, 0.02 if stage % 2 else 0.11) for stage in STAGES}
    truth, estimate = _miniatures(table, "truth"), _miniatures(table, "estimate")
    traces = [
        _edges(presumed=False),
        _edges(presumed=True),
        theme.line(_small("Truth"), *truth, faded(TRUTH, 0.65), line={"width": 4}),
        theme.line(_small("Estimate"), *estimate, ESTIMATE, line={"width": 1.5}),
        _boxes(table, scene),
    ]
    return theme.figure(
        traces,
        424,  # which still fits a screen of 720 px in present mode
        xaxis={"visible": False, "range": [layout.LEFT, layout.RIGHT], "fixedrange": True},
        yaxis={"visible": False, "range": [len(ROWS) - 0.5, -0.5], "fixedrange": True},
        shapes=[{**band, "path": layout.outline(i), "fillcolor": tints[i]} for i in STAGES],
        annotations=notes,
        legend={"x": 1, "y": 1, "xanchor": "right"},
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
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
