"""A training run: its curves, and estimate against truth along the way."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from maxk_core.analysis.intervals import Z95
from maxk_core.analysis.sweeps import Cell, evaluate
from maxk_core.charts.chart import Chart, Growing
from maxk_core.charts.truth.trends import trend_figure
from maxk_core.drawing import theme
from maxk_core.drawing.theme import NEUTRAL, TRUTH, Figure
from maxk_core.model.training import HELD_OUT, Recipe, Snapshot, train
from maxk_core.model.variant import Variant
from maxk_core.running.cache import remembered
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import Settings

RECIPE = ("k", "n", "d", "steps", "train_seed")


def recipe_of(s: Settings) -> Recipe:
    return Recipe(s.k, s.n, s.d, s.steps, s.train_seed)


def curve_table(snapshots: Iterable[Snapshot]) -> pd.DataFrame:
    rows = [(s.step, s.loss, s.accuracy, s.stderr) for s in snapshots]
    return pd.DataFrame(rows, columns=["step", "loss", "accuracy", "stderr"])


def _curve_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    step, accuracy, reach = table["step"], table["accuracy"], Z95 * table["stderr"]
    loss = np.maximum(table["loss"], 1e-9)
    traces = [
        theme.line(None, step, loss, NEUTRAL, hoverinfo="x+y"),
        {
            **theme.band(
                None, step, (accuracy - reach).clip(0), (accuracy + reach).clip(upper=1), TRUTH
            ),
            "yaxis": "y2",
        },
        theme.line(None, step, accuracy, TRUTH, yaxis="y2", hoverinfo="x+y"),
    ]
    return theme.figure(
        traces,
        xaxis=theme.axis("Training step", anchor="y2", range=[0, max(scene.settings.steps, 1)]),
        yaxis=theme.axis("Loss", type="log", nticks=5, tickformat="~g", domain=[0.55, 1]),
        yaxis2=theme.axis("Soft accuracy", range=[0, 1.03], domain=[0, 0.45]),
    )


def tracking_table(snapshots: Iterable[Snapshot], scene: Scene) -> Growing:
    s, rows = scene.settings, []
    for snapshot in snapshots:
        row = remembered(evaluate)(
            snapshot.model, s.samples, Cell(Variant(seed=s.seed), s.bins, s.estimator)
        )
        rows.append({"step": snapshot.step, **row})
        yield snapshot.step / max(s.steps, 1), pd.DataFrame(rows)


CURVE = Chart(
    "training",
    "Loss and accuracy in training",
    f"Both are measured on {HELD_OUT:,} held-out inputs; the band is ±1.96 standard errors.",
    lambda scene: curve_table(train(recipe_of(scene.settings))),
    _curve_figure,
    RECIPE,
)
TRACKING = Chart(
    "training-estimate",
    "Estimate and truth in training",
    "Each point is the model, without noise, after that many steps; "
    "the band is the truth's 95% interval.",
    lambda scene: tracking_table(train(recipe_of(scene.settings)), scene),
    lambda table, scene: trend_figure(table, scene, "step", "Training step", 340),
    (*RECIPE, "seed", "bins", "method", "samples", "axis"),
)
CHARTS = (CURVE, TRACKING)
