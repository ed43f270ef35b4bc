"""What the charts of the argument's distributions share: each lies over its sampled truth."""

from dataclasses import replace

import numpy as np
import pandas as pd

from maxk_core.charts.chart import CORE, Chart, Growing, idle_for_node, method_colours, traced_chart
from maxk_core.drawing.distribution import Weighted, distribution_table, prediction_table
from maxk_core.drawing.histogram import distribution_figure
from maxk_core.drawing.theme import Figure
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.note.nodes import NODES
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered
from maxk_core.scene.scene import Scene

DRAWN = (*CORE, "v", "axis", "style")
OVERLAY = "Orange is what the estimator predicts and blue is what the model really does."


def node_title(name: str, scene: Scene) -> str:
    node = NODES[name]
    label = node.label.removesuffix(" | xₖ")
    if name == "logits":
        return f"Logit {scene.logit}"
    if node.per == "logit":
        return f"{label}, logit {scene.logit}"
    if node.per == "last" and scene.settings.last is not None:
        return f"{label}, last token {scene.settings.last}"
    return label


def node_table(name: str, scene: Scene) -> pd.DataFrame:
    means, samples = scene.means(name), scene.samples(name)
    return distribution_table(means, samples, scene.settings, NODES[name].kind)


def _idle_axis(name: str) -> tuple[str, ...]:
    return () if NODES[name].kind == "probability" else ("axis",)


def node_chart(chart_name: str, name: str, title: str, reading: str, *uses: str) -> Chart:
    return traced_chart(
        chart_name,
        title,
        reading,
        lambda scene: node_table(name, scene),
        lambda table, scene: distribution_figure(table, node_title(name, scene)),
        (*DRAWN, *uses),
        follows=True,
        idle=lambda scene: _idle_axis(name),
    )


def _shows_its_own(scene: Scene, chart: Chart) -> bool:
    """Whether a chart from `or_its_own` draws the method's prediction, which mixes last tokens."""
    s = scene.settings
    return bool(s.method.distributions) and (s.last is None or "last" not in chart.uses)


def _predicted(model: Model, bins: int, v: int, method: Estimator, name: str) -> Weighted:
    assert method.distributions
    with method.blamed():
        points, weights = method.distributions(model.circuits, bins, v)[name]
        return Weighted(np.ravel(points), np.ravel(weights))


def or_its_own(chart: Chart, name: str) -> Chart:
    """The chart of a node that a method without bins may predict in its own way."""

    def table(scene: Scene) -> pd.DataFrame | Growing:
        if not _shows_its_own(scene, chart):
            return chart.table(scene)
        s = scene.settings
        found = remembered(_predicted, bulky=True)(scene.model, s.bins, scene.v, s.method, name)
        return prediction_table(found, scene.samples(name), s, NODES[name].kind)

    def figure(rows: pd.DataFrame, scene: Scene) -> Figure:
        if not _shows_its_own(scene, chart):
            return chart.figure(rows, scene)
        [(label, colour)] = method_colours([scene.settings.method]).items()
        return distribution_figure(rows, node_title(name, scene), name=label, colour=colour)

    def overrides(scene: Scene) -> dict[str, object]:
        own = {"method": scene.settings.method} if _shows_its_own(scene, chart) else {}
        return {**chart.overrides(scene), **own}

    def seconds(scene: Scene) -> float:
        return scene.estimate_seconds if _shows_its_own(scene, chart) else chart.seconds(scene)

    return replace(chart, table=table, figure=figure, overrides=overrides, seconds=seconds)


NODE = traced_chart(
    "node",
    "Estimate over truth",
    OVERLAY,
    lambda scene: node_table(scene.settings.node, scene),
    lambda table, scene: distribution_figure(table, node_title(scene.settings.node, scene), 340),
    (*DRAWN, "node", "last", "logit"),
    idle=lambda scene: (*idle_for_node(scene), *_idle_axis(scene.settings.node)),
)
CHARTS = (NODE,)
