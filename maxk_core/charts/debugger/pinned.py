"""The current settings and the pinned ones on the same axes."""

import html

import numpy as np
import pandas as pd

from maxk_core.charts.chart import CORE, Chart, as_traced
from maxk_core.charts.intermediates import node_table, node_title
from maxk_core.charts.overview import (
    accuracy_axes,
    accuracy_traces,
    per_v_scale,
    per_v_table,
    probability_bars,
)
from maxk_core.drawing import theme
from maxk_core.drawing.histogram import step_line
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ACCENT, ESTIMATE, NEUTRAL, TRUTH, Figure
from maxk_core.errors import MaxKError
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import PINS

_COLOURS = {"now": (TRUTH, ESTIMATE), "pinned": (NEUTRAL, ACCENT)}
_LONGEST_NAME = 24


def _sides(scene: Scene) -> dict[str, Scene]:
    return {"now": scene, "pinned": scene.pinned}


def _names(scene: Scene, side: str) -> tuple[str, str]:
    """Legend entries for one side's truth and estimate, naming what differs from the other."""
    described = [
        (
            html.escape(one.clean.name[:_LONGEST_NAME]),
            f"scale {one.clean.attn_scale:.3g}",
            f"σ={one.settings.sigma:g}",
            f"seed {one.settings.seed}",
            f"b={one.settings.bins}",
            one.settings.estimator.name,
        )
        for one in _sides(scene).values()
    ]
    own, other = described if side == "now" else described[::-1]
    differences = ", ".join(part for part in own if part not in other)
    truth = "Truth" if _same_truth(scene) else f"Truth, {side}"
    return truth, f"Estimate, {side}" + (f" ({differences})" if differences else "")


def _same_truth(scene: Scene) -> bool:
    return scene.model.fingerprint == scene.pinned.model.fingerprint


def _per_v_table(scene: Scene) -> pd.DataFrame:
    tables = [per_v_table(one).assign(side=side) for side, one in _sides(scene).items()]
    return pd.concat(tables, ignore_index=True)


def _per_v_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale, traces = per_v_scale(table, scene), []
    now, pinned = (table[table["side"] == side] for side in _COLOURS)
    traces += accuracy_traces(now, scale, _names(scene, "now"), _COLOURS["now"])
    other = accuracy_traces(pinned, scale, _names(scene, "pinned"), _COLOURS["pinned"])
    traces += other[-1:] if _same_truth(scene) else other
    traces.append(probability_bars("P(v)", now))
    if not np.array_equal(now["probability"], pinned["probability"]):
        traces.append(probability_bars("P(v), pinned", pinned, ACCENT))
    return theme.figure(traces, 400, **accuracy_axes(table, scale))


def _node_table(scene: Scene) -> pd.DataFrame:
    name, pinned = scene.settings.node, scene.pinned
    if problems := pinned.settings.fitted(n=pinned.clean.n, k=pinned.clean.k)[1]:
        raise MaxKError(f"The pinned model has no such distribution: {problems[0]}")
    now = node_table(name, scene.but(style="cdf"))
    other = node_table(name, pinned.but(style="cdf", axis=now["axis"].iloc[0]))
    table = pd.concat([now.assign(side="now"), other.assign(side="pinned")], ignore_index=True)
    return table.loc[table["series"] != "binned truth", ["side", "series", "x", "y", "axis"]]


def _node_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    traces = []
    for side, (true_colour, colour) in _COLOURS.items():
        truth, estimate = (
            table.loc[(table["side"] == side) & (table["series"] == series), ["x", "y"]]
            .to_numpy()
            .T
            for series in ("truth", "estimate")
        )
        names = _names(scene, side)
        if side == "now" or not _same_truth(scene):
            traces.append(
                theme.line(
                    names[0], truth[0], truth[1], theme.faded(true_colour, 0.5), line={"width": 5}
                )
            )
        traces.append(
            step_line(
                names[1],
                estimate[0],
                estimate[1],
                colour,
                dash="solid" if side == "now" else "dash",
            )
        )
    x_axis = Scale(table["axis"].iloc[0]).axis(node_title(scene.settings.node, scene), table["x"])
    return theme.figure(traces, xaxis=x_axis, yaxis=theme.axis("Cumulative probability"))


def _both_as_traced(scene: Scene) -> dict[str, object]:
    pinned = {"pin_method": scene.pinned.traced_method} if scene.settings.pin_method else {}
    return {**as_traced(scene), **pinned}


COMPARE = Chart(
    "compare",
    "Now and pinned, for each maximum",
    "The estimate that lies closer to its own truth is the better one for that v.",
    _per_v_table,
    _per_v_figure,
    (*CORE, *PINS, "axis"),
    lambda scene: scene.overview_seconds + scene.pinned.overview_seconds,
)
COMPARE_NODE = Chart(
    "compare-node",
    "Now and pinned, for one quantity",
    "Each step is one bin, and a good estimate climbs along its truth's broad line.",
    _node_table,
    _node_figure,
    (*CORE, *PINS, "v", "axis", "node", "last", "logit"),
    lambda scene: scene.trace_seconds + scene.pinned.trace_seconds,
    _both_as_traced,
)
CHARTS = (COMPARE, COMPARE_NODE)
