"""Charts of one step of the note's argument: its estimated distribution, over its sampled truth.

`STEPS[name].per` says whether a step has one distribution for each last token, for each logit, or
only for each maximum v.
"""

import math
import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.debugging.loss import Stretch, bin_with_most_loss, stretch_of_mistakes
from maxk_core.arrays import Floats
from maxk_core.charts import findings
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.uses import TRACE, Uses, adjusted, only_if
from maxk_core.drawing.distribution import (
    Look,
    Sampled,
    Weighted,
    distribution_table,
    prediction_table,
)
from maxk_core.drawing.histogram import distribution_figure
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import Figure
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import estimate
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.sources import Bin
from maxk_core.model.inputs import Repeats
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered
from maxk_core.scene import forecasts, kinds
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, BIN, LAST, LOGIT, METHOD, STYLE

STEP = kinds.choice(
    "node",
    "output",
    {name: step.label for name, step in STEPS.items()},
    "a step of the argument",
    label="Step",
    caption=lambda name: f"step “{STEPS[name].label}”",
)
_NEARLY_1 = 0.9999
OVERLAY = "Blue is what the model really does, and red is where it answers wrongly."


def of_one_copy(label: str, scene: Scene) -> str:
    """With repeats, "the max" is one of its copies."""
    if not isinstance(scene.experiment.base.inputs, Repeats):
        return label
    return re.sub(r"\b(the )?max\b", "one copy of v", label)


def step_title(name: str, scene: Scene) -> str:
    step = STEPS[name]
    label = of_one_copy(step.label.removesuffix(" | xₖ"), scene)
    if name == "logits":
        return f"Logit {scene.logit}"
    if step.per == "logit":
        return f"{label}, logit {scene.logit}"
    if step.per == "last" and scene[LAST] is not None:
        return f"{label}, last token {scene[LAST]}"
    return label


def bin_name(number: int, scene: Scene) -> str:
    if number in (0, scene.experiment.bins - 1):
        return "highest bin" if number else "lowest bin"
    return f"{numerals.ordinal(number + 1)} bin"


def opened_bin(scene: Scene) -> Bin:
    """That of the chosen step. By default it is the one that stands for the most loss."""
    step, number = scene[STEP], scene[BIN]
    if number is None:
        number = bin_with_most_loss(scene.observed(step), step, scene.trace.masses)
    return scene.trace.bin_of(step, number, scene[LAST], scene.logit)


def scale_of(step: str, scene: Scene, samples: Floats) -> Scale:
    return Scale.choose(scene[AXIS], samples) if STEPS[step].kind == "probability" else Scale()


def bin_mean(scene: Scene, at: Bin) -> float:
    return float(scene.trace.one(at.step, last=at.last, logit=at.logit)[at.number])


def written(at: Bin, *values: float) -> list[str]:
    """Values of this bin's step, with the digits that tell them apart."""
    if STEPS[at.step].kind != "probability":
        spread = np.ptp(values) or 1
        return numerals.distinct(np.round(values, max(2 - math.floor(math.log10(spread)), 1)))
    return [
        f"1−{numerals.probability(1 - p)}" if _NEARLY_1 < p < 1 else numerals.probability(p)
        for p in values
    ]


def step_bins(name: str, scene: Scene) -> Weighted:
    return Weighted(scene.means(name), scene.trace.masses)


def _sampled(name: str, scene: Scene) -> Sampled:
    seen = scene.observed(name)
    stretch = stretch_of_mistakes(seen, name)
    return Sampled(seen.steps[name], seen.wrong, stretch if isinstance(stretch, Stretch) else None)


def step_table(name: str, scene: Scene) -> pd.DataFrame:
    bins, sampled = step_bins(name, scene), _sampled(name, scene)
    return distribution_table(bins, sampled, look_of(scene), STEPS[name].kind)


def _reading(how: str, name: str, scene: Scene, prediction: Weighted | None = None) -> str:
    """How to read a step's chart, and then what it shows."""
    sentences = [how, findings.of_mistakes(scene, name, prediction or step_bins(name, scene))]
    return " ".join([*sentences, findings.of_ties(scene, name)]).strip()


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

    def prediction(scene: Scene) -> Weighted:
        e = scene.experiment
        return remembered(_predicted, bulky=True)(e.shown, e.bins, scene.v, e.method, predicted)

    def table(scene: Scene) -> pd.DataFrame:
        if not shows_prediction(scene):
            return step_table(step, scene)
        sampled = _sampled(predicted, scene)
        return prediction_table(prediction(scene), sampled, look_of(scene), STEPS[step].kind)

    def figure(rows: pd.DataFrame, scene: Scene) -> Figure:
        name = scene.experiment.method.name if shows_prediction(scene) else "Estimate"
        title, colour = step_title(step, scene), estimate_colour(scene)
        return distribution_figure(rows, title, name=name, colour=colour, subject=step)

    def reading_of_view(rows: pd.DataFrame, scene: Scene) -> str:
        own = prediction(scene) if shows_prediction(scene) else None
        return f"{_reading(reading, step, scene, own)} {findings.of_redrawing(scene, step)}".strip()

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
        step=step,
        reading_of_view=reading_of_view,
    )


def _chosen_step_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    at = opened_bin(scene)
    title, colour = step_title(at.step, scene), estimate_colour(scene)
    return distribution_figure(table, title, 340, colour=colour, subject=at.step, chosen=at.number)


STEP_CHART = register(
    Chart(
        "node",
        "Estimate over truth",
        OVERLAY,
        page="debugger",
        table=lambda scene: step_table(scene[STEP], scene),
        figure=_chosen_step_figure,
        uses=Uses(TRACE, OF_THE_CHOSEN_STEP, STYLE, BIN),
        seconds=lambda scene: forecasts.trace(scene.experiment),
        reading_of_view=lambda table, scene: _reading(OVERLAY, scene[STEP], scene),
    )
)
