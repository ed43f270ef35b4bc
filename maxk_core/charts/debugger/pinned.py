"""The current settings and the pinned ones on the same axes.

These are the sides "now" and "pinned". Where both have the same model, its truth is drawn once.
"""

import html

import numpy as np
import pandas as pd

from maxk_core.analysis.results import Result
from maxk_core.charts.chart import CORE, Chart, as_traced, idle_for_node
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.debugger.sides import described, differences, sides
from maxk_core.charts.intermediates import node_table, node_title
from maxk_core.charts.overview import (
    accuracy_axes,
    accuracy_traces,
    per_v_scale,
    per_v_table,
    probability_bars,
)
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.histogram import step_line
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ACCENT, NEUTRAL, TRUTH, Figure
from maxk_core.estimators.note.nodes import NODES
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import PINS

_LEGEND_WIDTH = 660  # pixels
_LEGEND_LINE = 21  # pixels
_SHORT_NAME = 30  # letters; a few such entries share a line


def _names(scene: Scene, side: str, *, of_node: bool = False) -> tuple[str, str]:
    """Legend entries for one side's truth and estimate, naming what differs from the other."""
    phrases = described(scene)
    if of_node:
        for name, side_scene in sides(scene).items():
            phrases[name] += [f"v={side_scene.v}", node_title(scene.settings.node, side_scene)]
    differing = differences(phrases)[side]
    estimate = f"Estimate, {side}"
    if differing:
        estimate += f" ({differing})"
    truth = "Truth" if _same_truth(scene) else f"Truth, {side}"
    return truth, narrow.wrapped(html.escape(estimate, quote=False), _LEGEND_WIDTH)


def _colours(scene: Scene) -> dict[str, tuple[str, str]]:
    """For each side, its truth's and its estimate's. Two sides of one method must differ too."""
    now, pinned = estimate_colour(scene), estimate_colour(scene.pinned)
    return {"now": (TRUTH, now), "pinned": (NEUTRAL, ACCENT if pinned == now else pinned)}


def _same_truth(scene: Scene) -> bool:
    return scene.model.fingerprint == scene.pinned.model.fingerprint


def _with_listed_legend(figure: Figure) -> Figure:
    """Long names take a line each, so the figure grows by as much, and its plot keeps its size."""
    names = [trace["name"] for trace in figure["data"] if trace["showlegend"]]
    if max(map(narrow.letters, names)) <= _SHORT_NAME:
        return figure
    lines = sum(name.count("<br>") + 1 for name in names)
    extra = _LEGEND_LINE * (lines - 1)
    layout = figure["layout"]
    taller = {"height": layout["height"] + extra, "margin": {"t": layout["margin"]["t"] + extra}}
    return narrow.merged(
        figure, {"layout": {**taller, "legend": {"orientation": "v", "maxheight": 1}}}
    )


def _per_v_table(scene: Scene) -> Result:
    tables = []
    warnings = []
    for side, side_scene in sides(scene).items():
        tables.append(per_v_table(side_scene).assign(side=side))
        warnings += [f"{side.title()}: {warning}" for warning in side_scene.estimate.warnings]
    return Result(pd.concat(tables, ignore_index=True), warnings)


def _per_v_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale = per_v_scale(table, scene)
    colours = _colours(scene)
    now = table[table["side"] == "now"]
    pinned = table[table["side"] == "pinned"]
    traces = accuracy_traces(now, scale, _names(scene, "now"), colours["now"])
    *pinned_truth, pinned_estimate = accuracy_traces(
        pinned, scale, _names(scene, "pinned"), colours["pinned"]
    )
    if not _same_truth(scene):
        traces += pinned_truth
    traces.append(pinned_estimate)
    traces.append(probability_bars("P(v)", now))
    if not np.array_equal(now["probability"], pinned["probability"]):
        traces.append(probability_bars("P(v), pinned", pinned, ACCENT))
    return _with_listed_legend(theme.figure(traces, 380, **accuracy_axes(table, scale)))


def _node_table(scene: Scene) -> pd.DataFrame:
    name = scene.settings.node
    pinned = sides(scene)["pinned"]
    now = node_table(name, scene.but(style="cdf"))
    other = node_table(name, pinned.but(style="cdf", axis=now["axis"].iloc[0]))
    table = pd.concat([now.assign(side="now"), other.assign(side="pinned")], ignore_index=True)
    return table.loc[table["series"] != "binned truth", ["side", "series", "x", "y", "axis"]]


def _node_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    traces = []
    for side, (true_colour, colour) in _colours(scene).items():
        rows = table[table["side"] == side]
        truth_name, estimate_name = _names(scene, side, of_node=True)
        if side == "now" or not _same_truth(scene):
            x, y = rows.loc[rows["series"] == "truth", ["x", "y"]].to_numpy().T
            traces.append(theme.line(truth_name, x, y, theme.faded(true_colour, 0.5), width=5))
        x, y = rows.loc[rows["series"] == "estimate", ["x", "y"]].to_numpy().T
        dash = "solid" if side == "now" else "dash"
        traces.append(step_line(estimate_name, x, y, colour, dash=dash))
    name = scene.settings.node
    titles = {f"{node_title(name, shown)}, given v = {shown.v}" for shown in sides(scene).values()}
    title = titles.pop() if len(titles) == 1 else NODES[name].label  # the legend says the rest
    x_axis = Scale(table["axis"].iloc[0]).axis(title, table["x"])
    return _with_listed_legend(
        theme.figure(traces, xaxis=x_axis, yaxis=theme.axis("Cumulative share"))
    )


def _both_as_traced(scene: Scene) -> dict[str, object]:
    """Where `paper` stands in for the pinned method, it must not inherit the other's choices."""
    method = scene.settings.pin_method
    if method is None or method.has_steps:
        return as_traced(scene)
    usual = scene.pinned.settings.argument
    pins = {f"pin_{name}": getattr(usual, name) for name in scene.settings.choices}
    return {**as_traced(scene), **pins, "pin_method": scene.pinned.traced_method}


COMPARE = Chart(
    "compare",
    "Now and pinned, for each maximum",
    "The estimate that lies closer to its own truth is the better one for that v.",
    table=_per_v_table,
    figure=_per_v_figure,
    uses=(*CORE, *PINS, "axis", "rare"),
    seconds=lambda scene: scene.overview_seconds + scene.pinned.overview_seconds,
)
COMPARE_NODE = Chart(
    "compare-node",
    "Now and pinned, for one quantity",
    "Each step is one bin, and a good estimate climbs along its truth's broad line.",
    table=_node_table,
    figure=_node_figure,
    uses=(*CORE, *PINS, "v", "axis", "node", "last", "logit"),
    seconds=lambda scene: scene.trace_seconds + scene.pinned.trace_seconds,
    overrides=_both_as_traced,
    idle=idle_for_node,
)
