"""Charts of one node: its estimated distribution, drawn over its sampled truth.

A node is a named intermediate of the note's argument. `NODES[name].per` says whether it has one
distribution for each last token, for each logit, or only for each maximum v.
"""

import numpy as np
import pandas as pd

from maxk_core.charts.chart import (
    CORE,
    Chart,
    as_traced,
    idle_for_node,
    traced_chart,
)
from maxk_core.charts.colours import estimate_colour
from maxk_core.drawing.distribution import Weighted, distribution_table, prediction_table
from maxk_core.drawing.histogram import distribution_figure
from maxk_core.drawing.theme import Figure
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import estimate
from maxk_core.estimators.note.nodes import NODES
from maxk_core.model.inputs import Repeats
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered
from maxk_core.scene.scene import Scene

DRAWN = (*CORE, "v", "axis", "style")
OVERLAY = "Blue is what the model really does, and over it lies what the estimator predicts."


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
    if isinstance(model.inputs, Repeats):
        # Only a whole estimate shows whether the method was written for distinct tokens alone.
        remembered(estimate)(model, bins, method)
    with method.reporting_failures():
        points, weights = method.distributions(model.circuits, bins, v)[name]
        return Weighted(np.ravel(points), np.ravel(weights))


def node_chart(name: str, node: str, title: str, reading: str, predicted: str = "") -> Chart:
    """The chart of one node.

    A method without bins has no nodes, so `paper` stands in for it. But such a method may predict
    some distributions itself, mixed over all last tokens: `predicted` names the one to show.
    """
    per = NODES[node].per

    def shows_prediction(scene: Scene) -> bool:
        s = scene.settings
        if per == "last" and s.last is not None:
            return False
        return bool(predicted and s.method.distributions)

    def table(scene: Scene) -> pd.DataFrame:
        if not shows_prediction(scene):
            return node_table(node, scene)
        s = scene.settings
        predict = remembered(_predicted, bulky=True)
        points = predict(scene.model, s.bins, scene.v, s.method, predicted)
        return prediction_table(points, scene.samples(predicted), s, NODES[node].kind)

    def figure(rows: pd.DataFrame, scene: Scene) -> Figure:
        colour = estimate_colour(scene)
        if not shows_prediction(scene):
            return distribution_figure(rows, node_title(node, scene), colour=colour)
        method = scene.settings.method.name
        return distribution_figure(rows, node_title(predicted, scene), name=method, colour=colour)

    def overrides(scene: Scene) -> dict[str, object]:
        if shows_prediction(scene):
            return as_traced(scene) | {"method": scene.settings.method}
        return as_traced(scene)

    def seconds(scene: Scene) -> float:
        return scene.estimate_seconds if shows_prediction(scene) else scene.trace_seconds

    return Chart(
        name,
        title,
        reading,
        table=table,
        figure=figure,
        uses=DRAWN if per == "v" else (*DRAWN, per),
        seconds=seconds,
        overrides=overrides,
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
        table, node_title(scene.settings.node, scene), 340, colour=estimate_colour(scene)
    ),
    uses=(*DRAWN, "node", "last", "logit"),
    idle=lambda scene: (*idle_for_node(scene), *_idle_axis(scene.settings.node)),
)
