"""What the charts of the argument's distributions share: each lies over its sampled truth."""

import numpy as np
import pandas as pd

from maxk_core.charts.chart import (
    CORE,
    Chart,
    as_traced,
    idle_for_node,
    method_colours,
    traced_chart,
)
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


def _predicted(model: Model, bins: int, v: int, method: Estimator, name: str) -> Weighted:
    assert method.distributions
    with method.reporting_failures():
        points, weights = method.distributions(model.circuits, bins, v)[name]
        return Weighted(np.ravel(points), np.ravel(weights))


def node_chart(name: str, node: str, title: str, reading: str, predicted: str = "") -> Chart:
    """`predicted` names what a method without bins may show in its place, over all last tokens."""
    per = NODES[node].per

    def is_its_own(scene: Scene) -> bool:
        s = scene.settings
        return bool(predicted and s.method.distributions) and (s.last is None or per != "last")

    def table(scene: Scene) -> pd.DataFrame:
        if not is_its_own(scene):
            return node_table(node, scene)
        s = scene.settings
        own = remembered(_predicted, bulky=True)(scene.model, s.bins, scene.v, s.method, predicted)
        return prediction_table(own, scene.samples(predicted), s, NODES[node].kind)

    def figure(rows: pd.DataFrame, scene: Scene) -> Figure:
        if not is_its_own(scene):
            return distribution_figure(rows, node_title(node, scene))
        [(method, colour)] = method_colours([scene.settings.method]).items()
        return distribution_figure(rows, node_title(predicted, scene), name=method, colour=colour)

    return Chart(
        name,
        title,
        reading,
        table=table,
        figure=figure,
        uses=DRAWN if per == "v" else (*DRAWN, per),
        seconds=lambda scene: scene.estimate_seconds if is_its_own(scene) else scene.trace_seconds,
        overrides=lambda s: as_traced(s) | ({"method": s.settings.method} if is_its_own(s) else {}),
        follows=True,
        formula=NODES[node].formula,
        idle=lambda scene: _idle_axis(node),
    )


NODE = traced_chart(
    "node",
    "Estimate over truth",
    OVERLAY,
    table=lambda scene: node_table(scene.settings.node, scene),
    figure=lambda table, scene: distribution_figure(
        table, node_title(scene.settings.node, scene), 340
    ),
    uses=(*DRAWN, "node", "last", "logit"),
    idle=lambda scene: (*idle_for_node(scene), *_idle_axis(scene.settings.node)),
)
