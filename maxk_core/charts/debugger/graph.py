"""The argument as a graph, drawn from the trace."""

from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import bin_samples, distance
from maxk_core.analysis.truth.intervals import interval_of
from maxk_core.charts.chart import CORE, traced_chart
from maxk_core.charts.debugger import graph_boxes as boxes
from maxk_core.charts.debugger import graph_layout as layout
from maxk_core.charts.debugger.graph_boxes import FAR, Look, small
from maxk_core.drawing import narrow, numerals, theme
from maxk_core.drawing.theme import ACCENT, NEUTRAL, Figure, Trace, faded
from maxk_core.estimators.note.nodes import NODES, STAGES
from maxk_core.scene.scene import Scene

_WIDTH = 860  # pixels that labels of one line need
_HEIGHT = 424  # which still fits a screen of 720 px in present mode
_NARROW_HEIGHT = 1320


def _table(scene: Scene) -> pd.DataFrame:
    """One row for each bin of each node: the estimate's mean, the truth's, and their distance."""
    parts = []
    for name, node in NODES.items():
        means, samples = scene.means(name), scene.samples(name)
        truth = bin_samples(samples, len(means), node.kind)
        apart = distance(means, samples, node.kind)
        parts += [(name, i + 1, means[i], truth[i], apart) for i in range(len(means))]
    return pd.DataFrame(parts, columns=["node", "bin", "estimate", "truth", "distance"])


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
    heads["line"] = {"width": 0}
    stroke = {"width": 1.6, "dash": "3px,2px"} if presumed else {"width": 1.2}
    return theme.line(small(name), x, y, colour, mode="lines+markers", marker=heads, **stroke)


def _given(scene: Scene) -> list[str]:
    """What conditions the graph, whether or not it was chosen."""
    last, logit = scene.settings.last, scene.logit
    return [
        f"<b>Given the maximum v = {scene.v}</b>",
        "Last token xₖ: " + ("mixed over all" if last is None else f"{last}, until it is mixed"),
        f"Logit ℓ: {logit}, " + ("the correct one" if logit == scene.v else "a wrong one"),
    ]


def _outcome(scene: Scene) -> list[str]:
    """A_v, before and after any patches, and its truth."""
    outputs, after = scene.samples("output"), scene.trace.value
    before, truth = scene.but(patch=()).trace.value, outputs.mean()
    span = numerals.between(*interval_of(outputs), numerals.digits(truth))
    lines = [f"Estimate A<sub>v</sub> = <b>{numerals.probability(before)}</b>"]
    if scene.settings.patch:
        gain = abs(before - truth) - abs(after - truth)
        way = f"{numerals.points(gain, signed=False)} {'closer' if gain > 0 else 'further off'}"
        if numerals.probability(after) == numerals.probability(before):
            way = "no change"
        lines.append(f"Patched A<sub>v</sub> = <b>{numerals.probability(after)}</b> ({way})")
    return [*lines, f"Truth <b>{numerals.probability(truth)}</b> (95%: {span})"]


def _notes(scene: Scene, look: Look) -> list[dict[str, Any]]:
    """The names, and the words in the corners that the boxes leave free."""
    notes, left = boxes.labels(look), {"xanchor": "left", "align": "left"}
    for stage, title in STAGES.items():
        rows = [y for y, row in enumerate(layout.ROWS) if layout.STAGE[row[0]] == stage]
        notes.append(
            theme.note(small(f"<b>{stage} {title}</b>"), -0.6, np.mean(rows), textangle=-90)
        )
    given, outcome = "<br>".join(_given(scene)), "<br>".join(_outcome(scene))
    if look is boxes.NARROW:  # where only the top corner is wide enough
        given, outcome = narrow.wrapped(f"{given}<br><br>{outcome}", 210), ""
    return [
        *notes,
        theme.note(small(given), 1.55, -0.4, yanchor="top", **left),
        theme.note(outcome, -layout.HALF_WIDTH, len(layout.ROWS) - 0.55, yanchor="bottom", **left),
    ]


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    edges = [_edges(presumed=False), _edges(presumed=True)]
    band = {"type": "path", "line": {"width": 1, "color": faded(NEUTRAL, 0.2)}, "layer": "below"}
    tints = {stage: faded(NEUTRAL, 0.02 if stage % 2 else 0.11) for stage in STAGES}
    key = {"bgcolor": theme.CLEAR, "itemclick": False, "itemdoubleclick": False}
    figure = theme.figure(
        [*edges, *boxes.traces(table, scene.settings, boxes.WIDE)],
        _HEIGHT,
        xaxis={"visible": False, "range": [layout.LEFT, layout.RIGHT], "fixedrange": True},
        yaxis={"visible": False, "range": [len(layout.ROWS) - 0.5, -0.5], "fixedrange": True},
        shapes=[{**band, "path": layout.outline(i), "fillcolor": tints[i]} for i in STAGES],
        annotations=_notes(scene, boxes.WIDE),
        legend={"x": 0.035, "y": 0.505, "yanchor": "top", **key},
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        meta={"min_width": _WIDTH},
    )
    stacked = {
        "height": _NARROW_HEIGHT,
        "font": {"size": 12.5},
        "annotations": _notes(scene, boxes.NARROW),
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    }
    data = [*({} for _ in edges), *boxes.traces(table, scene.settings, boxes.NARROW)]
    return narrow.when_narrow(figure, below=_WIDTH, layout=stacked, data=data)


GRAPH = traced_chart(
    "graph",
    "The argument, from weights to the estimate",
    "Read downwards: each box holds one step's estimated and true cumulative distributions, and "
    f"its shade is the area between them (darkest from {FAR:g} true standard deviations).",
    table=_table,
    figure=_figure,
    uses=(*CORE, "v", "node", "last", "logit"),
)
