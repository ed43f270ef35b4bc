"""A training run: its curves, and estimate against truth along the way.

A run is a sequence of snapshots, each the model after so many steps. A series is a user's own
checkpoints, which are drawn in the same way.
"""

import html
import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from maxk_core.analysis.results import Growing
from maxk_core.analysis.sweeps.grid import Case
from maxk_core.analysis.sweeps.series import along_series, along_steps
from maxk_core.analysis.truth.intervals import Z95
from maxk_core.charts.chart import Chart
from maxk_core.charts.truth.trends import trend_figure
from maxk_core.drawing import theme
from maxk_core.drawing.theme import NEUTRAL, TRUTH, Figure
from maxk_core.errors import MaxKError
from maxk_core.model.forward import sampling_seconds
from maxk_core.model.inputs import Distinct
from maxk_core.model.training import HELD_OUT, Recipe, Snapshot, snapshot_steps, snapshots
from maxk_core.model.variant import Variant
from maxk_core.model.weights import Model
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import METHOD, Settings

RECIPE = ("k", "n", "d", "steps", "train_seed", "inputs")
_MOST_TICKS = 10
_LONGEST_NAME = 20  # letters; a checkpoint with a longer one is labelled by its place


def recipe_of(s: Settings) -> Recipe:
    return Recipe(s.k, s.n, s.d, s.steps, s.train_seed, s.inputs or Distinct.name)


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
    whole = [0, max(scene.settings.steps, 1)]
    return theme.figure(
        [above, band | {"yaxis": "y2"}, below],
        xaxis=theme.axis("Training step", anchor="y2", exponentformat="none", range=whole),
        yaxis=theme.axis("Loss", type="log", nticks=5, tickformat="~g", domain=[0.55, 1]),
        yaxis2=theme.axis("Soft accuracy", range=[0, 1.03], domain=[0, 0.45]),
    )


def _clean_case(s: Settings) -> Case:
    return Case(Variant(seed=s.seed), s.bins, s.estimator)


def tracking_table(run: Iterable[Snapshot], scene: Scene) -> Growing:
    s = scene.settings
    models = ((shot.step, shot.model) for shot in run)
    return along_steps(models, s.steps, _clean_case(s), s.samples)


def training_seconds(s: Settings) -> float:
    """A step takes about as long as 700 samples. Below size 64, torch gets no quicker."""
    return sampling_seconds(max(s.n, s.d, 64), 700 * s.steps)


def tracking_seconds(s: Settings) -> float:
    """The estimate and the truth at each snapshot."""
    rows = sum(step <= s.steps for step in snapshot_steps(s.steps)) + 1
    estimate = s.estimator.seconds(s.n, s.k, s.bins, s.inputs or Distinct.name)
    return rows * (estimate + sampling_seconds(s.n, s.samples))


def _checkpoints(scene: Scene) -> list[Model]:
    """The series' models, all on one kind of inputs."""
    models = [scene.but(model=name).loaded for name in scene.settings.series]
    if len(models) < 2:
        raise MaxKError("A series needs two checkpoints or more.")
    if len({model.input_kind for model in models}) > 1:
        raise MaxKError(
            "Some of these checkpoints are for inputs with repeats, and some for distinct tokens. "
            "Set the inputs, to judge them all on one kind."
        )
    return models


def _series_table(scene: Scene) -> Growing:
    s = scene.settings
    return along_series(_checkpoints(scene), _clean_case(s), s.samples)


def _series_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    if "step" in table:
        figure = trend_figure(table, scene, "step", "Training step", 380)
        figure["layout"]["xaxis"]["exponentformat"] = "none"
        return figure
    figure = trend_figure(table, scene, "place", "Checkpoint, in the order given", 380)
    names = [scene.load(key).name for key in scene.settings.series][: len(table)]
    labels = [
        html.escape(name if len(name) <= _LONGEST_NAME else str(place))
        for place, name in enumerate(names, 1)
    ]
    stride = math.ceil(len(table) / _MOST_TICKS)
    ticks = {"tickvals": theme.listed(table["place"])[::stride], "ticktext": labels[::stride]}
    figure["layout"]["xaxis"] |= ticks
    return figure


def _series_seconds(scene: Scene) -> float:
    return sum(scene.but(model=name, rare=False).overview_seconds for name in scene.settings.series)


CURVE = Chart(
    "training",
    "Loss and accuracy in training",
    f"Both are measured on {HELD_OUT:,} held-out inputs; the band is ±1.96 standard errors.",
    table=lambda scene: curve_table(snapshots(recipe_of(scene.settings))),
    figure=_curve_figure,
    uses=RECIPE,
    seconds=lambda scene: training_seconds(scene.settings),
)
TRACKING = Chart(
    "training-estimate",
    "Estimate and truth in training",
    "Each point is the model, without noise, after that many steps; "
    "the band is the truth's 95% interval.",
    table=lambda scene: tracking_table(snapshots(recipe_of(scene.settings)), scene),
    figure=lambda table, scene: trend_figure(table, scene, "step", "Training step", 340),
    uses=(*RECIPE, "seed", *METHOD, "samples", "axis"),
    seconds=lambda scene: training_seconds(scene.settings) + tracking_seconds(scene.settings),
)
SERIES = Chart(
    "series",
    "Estimate and truth along a series of checkpoints",
    "Each point is one checkpoint, without noise; the band is the truth's 95% interval.",
    table=_series_table,
    figure=_series_figure,
    uses=("series", "inputs", "seed", *METHOD, "samples", "axis"),
    seconds=_series_seconds,
)
