"""A training run: its curves, and estimate against truth along the way.

A run is a sequence of snapshots, each the model after so many steps. A series is a user's own
checkpoints, which are drawn in the same way.
"""

import html
import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from maxk_core import limits, numerals
from maxk_core.analysis.results import Growing
from maxk_core.analysis.sweeps.grid import Case
from maxk_core.analysis.sweeps.series import along_series, along_steps
from maxk_core.analysis.truth.intervals import Z95
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.truth.trends import trend_figure
from maxk_core.charts.uses import ESTIMATOR, Uses, adjusted
from maxk_core.checkpoints.zoo import zoo_model
from maxk_core.drawing import theme
from maxk_core.drawing.theme import NEUTRAL, TRUTH, Figure
from maxk_core.errors import MaxKError
from maxk_core.model.forward import sampling_seconds
from maxk_core.model.inputs import Distinct
from maxk_core.model.training import (
    HELD_OUT,
    MAX_STEPS,
    Recipe,
    Snapshot,
    snapshot_steps,
    snapshots,
)
from maxk_core.model.variant import Variant
from maxk_core.model.weights import Model
from maxk_core.scene import forecasts, kinds
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, INPUTS, SAMPLES, SCALE, SEED

K = kinds.whole("k", 10, 2, limits.MAX_K, "training: tokens in an input", label="Input length k")
N = kinds.whole("n", 64, 2, limits.MAX_N, "training: tokens in the vocabulary", label="Tokens n")
D = kinds.whole("d", 32, 1, limits.MAX_D, "training: the model's width", label="Width d")
TRAINING_STEPS = kinds.whole(
    "steps",
    2000,
    0,
    MAX_STEPS,
    "training: steps of Adam",
    label="Steps",
    caption="{:,} training steps",
)
TRAINING_SEED = kinds.integer(
    "train_seed",
    0,
    limits.check_seed,
    "training: the seed",
    label="Seed",
    caption="training seed {}",
)
RECIPE = (K, N, D, TRAINING_STEPS, TRAINING_SEED, INPUTS)  # in the order of `Recipe`'s fields
ZOOS_RUN = ("untrained", "undertrained", "overtrained")
SERIES = kinds.models(
    "series",
    f"the checkpoints of one run; by default {','.join(ZOOS_RUN)}",
    label="Checkpoints of one run",
)
_MOST_TICKS = 10
_LONGEST_NAME = 20  # letters; a checkpoint with a longer one is labelled by its place


def recipe_of(scene: Scene) -> Recipe:
    numbers = scene[K], scene[N], scene[D], scene[TRAINING_STEPS], scene[TRAINING_SEED]
    return Recipe(*numbers, scene[INPUTS] or Distinct.name)


def series_of(scene: Scene) -> tuple[Model, ...]:
    return tuple(map(zoo_model, ZOOS_RUN)) if scene[SERIES] is None else scene[SERIES]


def curve_table(run: Iterable[Snapshot]) -> pd.DataFrame:
    rows = [(shot.step, shot.loss, shot.accuracy, shot.stderr) for shot in run]
    return pd.DataFrame(rows, columns=["step", "loss", "accuracy", "stderr"])


def _curve_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    step, accuracy = table["step"], table["accuracy"]
    reach = Z95 * table["stderr"]
    loss = np.maximum(table["loss"], 1e-9)  # a log axis has no 0
    band = theme.band(step, (accuracy - reach).clip(0), (accuracy + reach).clip(upper=1), TRUTH)
    above = theme.line(None, step, loss, NEUTRAL, hoverinfo="x+y")
    below = theme.line(None, step, accuracy, TRUTH, yaxis="y2", hoverinfo="x+y")
    # Plotly would label every digit of a short log axis, and a panel has room for only a few.
    ends = np.array([loss.min() / 1.25, loss.max() * 1.25])
    ticks = [float(f"{tick:.2g}") for tick in np.geomspace(ends[0], ends[1], 3)]
    span = theme.as_list(np.log10(ends * [1 / 1.2, 1.2]))
    loss_ticks = {"tickvals": ticks, "ticktext": numerals.distinct(ticks), "range": span}
    whole = [0, max(scene[TRAINING_STEPS], 1)]
    return theme.figure(
        [above, band | {"yaxis": "y2"}, below],
        xaxis=theme.axis("Training step", anchor="y2", exponentformat="none", range=whole),
        yaxis=theme.axis("Loss", type="log", domain=[0.57, 1], **loss_ticks),
        yaxis2=theme.axis("Soft accuracy", range=[0, 1.03], domain=[0, 0.43]),
    )


def _clean_case(e: Experiment) -> Case:
    return Case(Variant(seed=e.seed), e.bins, e.estimator)


def tracking_table(run: Iterable[Snapshot], scene: Scene) -> Growing:
    models = ((shot.step, shot.model) for shot in run)
    return along_steps(
        models, scene[TRAINING_STEPS], _clean_case(scene.experiment), scene.experiment.samples
    )


def training_seconds(scene: Scene) -> float:
    """A step takes about as long as 700 samples. Below size 64, torch gets no quicker."""
    return sampling_seconds(max(scene[N], scene[D], 64), 700 * scene[TRAINING_STEPS])


def tracking_seconds(scene: Scene) -> float:
    """The estimate and the truth at each snapshot."""
    e, steps = scene.experiment, scene[TRAINING_STEPS]
    rows = sum(step <= steps for step in snapshot_steps(steps)) + 1
    estimate = e.estimator.seconds(scene[N], scene[K], e.bins, e.inputs or Distinct.name)
    return rows * (estimate + sampling_seconds(scene[N], e.samples))


def _checkpoints(scene: Scene) -> list[Model]:
    """The series' models, all on one kind of inputs, and at any scale that was set."""
    models = [scene.experiment.but(model=model).clean for model in scene[SERIES]]
    if len(models) < 2:
        raise MaxKError("A series needs two checkpoints or more.")
    if len({model.input_kind for model in models}) > 1:
        raise MaxKError(
            "Some of these checkpoints are for inputs with repeats, and some for distinct tokens. "
            "Set the inputs, to judge them all on one kind."
        )
    return models


def _series_table(scene: Scene) -> Growing:
    return along_series(
        _checkpoints(scene), _clean_case(scene.experiment), scene.experiment.samples
    )


def _series_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    if "step" in table:
        figure = trend_figure(table, scene, "step", "Training step", 380)
        figure["layout"]["xaxis"]["exponentformat"] = "none"
        return figure
    figure = trend_figure(table, scene, "place", "Checkpoint, in the order given", 380)
    names = [model.name for model in scene[SERIES]][: len(table)]
    labels = [
        html.escape(name if len(name) <= _LONGEST_NAME else str(place))
        for place, name in enumerate(names, 1)
    ]
    stride = math.ceil(len(table) / _MOST_TICKS)
    ticks = {"tickvals": theme.as_list(table["place"])[::stride], "ticktext": labels[::stride]}
    figure["layout"]["xaxis"] |= ticks
    return figure


def _series_seconds(scene: Scene) -> float:
    each = (scene.experiment.but(model=model) for model in scene[SERIES])
    return sum(map(forecasts.estimate_and_truth, each))


CURVE = register(
    Chart(
        "training",
        "Loss and accuracy in training",
        f"Both are measured on {HELD_OUT:,} held-out inputs; the band is ±1.96 standard errors.",
        page="models",
        table=lambda scene: curve_table(snapshots(recipe_of(scene))),
        figure=_curve_figure,
        uses=Uses(*RECIPE),
        seconds=lambda scene: training_seconds(scene),
    )
)
TRACKING = register(
    Chart(
        "training-estimate",
        "Estimate and truth in training",
        "Each point is the model, without noise, after that many steps; "
        "the band is the truth's 95% interval.",
        page="models",
        table=lambda scene: tracking_table(snapshots(recipe_of(scene)), scene),
        figure=lambda table, scene: trend_figure(table, scene, "step", "Training step", 340),
        uses=Uses(*RECIPE, SEED, ESTIMATOR, SAMPLES, AXIS),
        seconds=lambda scene: training_seconds(scene) + tracking_seconds(scene),
    )
)
ALONG_SERIES = register(
    Chart(
        "series",
        "Estimate and truth along a series of checkpoints",
        "Each point is one checkpoint, without noise; the band is the truth's 95% interval.",
        page="models",
        table=_series_table,
        figure=_series_figure,
        uses=Uses(adjusted(SERIES, series_of), SCALE, INPUTS, SEED, ESTIMATOR, SAMPLES, AXIS),
        seconds=_series_seconds,
    )
)
