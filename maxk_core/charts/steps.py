"""Charts of one step of the note's argument: its estimated distribution, over its sampled truth.

`STEPS[name].per` says whether a step has one distribution for each last token, for each logit, or
only for each maximum v.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.uses import TRACE, Uses, adjusted, only_if
from maxk_core.drawing.distribution import Look, Weighted, distribution_table, prediction_table
from maxk_core.drawing.histogram import distribution_figure
from maxk_core.drawing.theme import Figure
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import estimate
from maxk_core.estimators.note.graph import STEPS
from maxk_core.model.inputs import Repeats
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered
from maxk_core.scene import forecasts, kinds
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, LAST, LOGIT, METHOD, STYLE

STEP = kinds.choice(
    "node",
    "output",
    {name: step.label for name, step in STEPS.items()},
    "a step of the argument",
    label="Step",
    caption=lambda name: f"step “{STEPS[name].label}”",
)
OVERLAY = "Blue is what the model really does, and over it lies what the estimator predicts."


def step_title(name: str, scene: Scene) -> str:
    step = STEPS[name]
    label = step.label.removesuffix(" | xₖ")
    if name == "logits":
        return f"Logit {scene.logit}"
    if step.per == "logit":
        return f"{label}, logit {scene.logit}"
    if step.per == "last" and scene[LAST] is not None:
        return f"{label}, last token {scene[LAST]}"
    return label


def step_table(name: str, scene: Scene) -> pd.DataFrame:
    means, samples = scene.means(name), scene.samples(name)
    return distribution_table(means, samples, look_of(scene), STEPS[name].kind)


def look_of(scene: Scene) -> Look:
    return Look(scene[AXIS], scene[STYLE])


# The step, and the options that its distribution takes.
OF_THE_CHOSEN_STEP = Uses(
    STEP,
    only_if(lambda scene: STEPS[scene[STEP]].per == "last", LAST),
    only_if(lambda scene: STEPS[scene[STEP]].per == "logit", LOGIT),
    only_if(lambda scene: STEPS[scene[STEP]].kind == "probability", AXIS),
)


def _predicted(model: Model, bins: int, v: int, method: Estimator, name: str) -> Weighted:
    assert method.distributions
    if isinstance(model.inputs, Repeats):
        # Only a whole estimate shows whether the method was written for distinct tokens alone.
        remembered(estimate)(model, bins, method)
    with method.reporting_failures():
        points, weights = method.distributions(model.circuits, bins, v)[name]
        return Weighted(np.ravel(points), np.ravel(weights))


def step_chart(
    name: str,
    title: str,
    reading: str,
    *,
    page: str,
    step: str,
    predicted: str = "",
    ignores: Collection[Setting[Any]] = (),
) -> Chart:
    """The chart of one step.

    A method without bins has no steps, so `paper` stands in for it. But such a method may predict
    some distributions itself, mixed over all last tokens: `predicted` names the one to show.
    An early step `ignores` the choices that the argument makes after it.
    """
    per = STEPS[step].per

    def shows_prediction(scene: Scene) -> bool:
        if per == "last" and scene[LAST] is not None:
            return False
        return bool(predicted and scene.experiment.method.distributions)

    def table(scene: Scene) -> pd.DataFrame:
        e = scene.experiment
        if not shows_prediction(scene):
            return step_table(step, scene)
        predict = remembered(_predicted, bulky=True)
        points = predict(e.shown, e.bins, scene.v, e.method, predicted)
        return prediction_table(points, scene.samples(predicted), look_of(scene), STEPS[step].kind)

    def figure(rows: pd.DataFrame, scene: Scene) -> Figure:
        colour = estimate_colour(scene)
        if not shows_prediction(scene):
            return distribution_figure(rows, step_title(step, scene), colour=colour)
        own = scene.experiment.method.name
        return distribution_figure(rows, step_title(predicted, scene), name=own, colour=colour)

    def method(scene: Scene) -> Estimator:
        return (
            scene.experiment.method if shows_prediction(scene) else scene.experiment.traced.method
        )

    def seconds(scene: Scene) -> float:
        forecast = forecasts.estimate if shows_prediction(scene) else forecasts.trace
        return forecast(scene.experiment)

    of_this_step = {"last": [LAST], "logit": [LOGIT], "v": []}[per]
    if STEPS[step].kind == "probability":
        of_this_step.append(AXIS)
    uses = Uses(TRACE, adjusted(METHOD, method), *of_this_step, STYLE)
    return Chart(
        name,
        title,
        reading,
        page=page,
        table=table,
        figure=figure,
        uses=uses.without(*ignores),
        seconds=seconds,
        follows=True,
        formula=STEPS[step].formula,
    )


STEP_CHART = register(
    Chart(
        "node",
        "Estimate over truth",
        OVERLAY,
        page="debugger",
        table=lambda scene: step_table(scene[STEP], scene),
        figure=lambda table, scene: distribution_figure(
            table, step_title(scene[STEP], scene), 340, colour=estimate_colour(scene)
        ),
        uses=Uses(TRACE, OF_THE_CHOSEN_STEP, STYLE),
        seconds=lambda scene: forecasts.trace(scene.experiment),
    )
)
