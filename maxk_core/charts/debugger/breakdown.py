"""The error breakdown: a waterfall from the truth to the estimate, one approximation a row."""

import numpy as np
import pandas as pd

from maxk_core.analysis.debugging.breakdown import (
    SAMPLED_STEPS,
    SAMPLES,
    error_breakdown,
)
from maxk_core.analysis.results import Result
from maxk_core.analysis.truth.intervals import Z95
from maxk_core.charts.chart import CORE, Chart
from maxk_core.charts.colours import method_colours
from maxk_core.charts.debugger.common import idle_overall
from maxk_core.drawing import theme
from maxk_core.drawing.theme import TRUTH, Figure
from maxk_core.drawing.waterfall import end_marker, waterfall
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import PAPER, with_steps
from maxk_core.scene.scene import Scene


def _table(scene: Scene) -> Result:
    s = scene.settings
    v = scene.v if s.scope == "v" else None
    table = error_breakdown(scene.model, s.bins, s.estimator, v, seed=s.seed)
    # Warnings need every v, so only a method that can warn pays for that.
    return Result(table, scene.estimate.warnings if s.estimator.warnings else ())


def breakdown_seconds(scene: Scene, method: Estimator) -> float:
    """Each sample goes through five variants of the argument, and then come a few estimates."""
    return scene.seconds([PAPER, PAPER, method], samples=8 * SAMPLES)


def from_the_truth(table: pd.DataFrame, title: str, sampled: int, method: Estimator) -> Figure:
    """The waterfall. Its first `sampled` rows come from sampling, and so get whiskers.

    The steps are the note's. Any other method has one last row, after they have led to `paper`.
    """
    explained = len(table) if method.has_steps else len(table) - 1
    stepwise = with_steps(method)
    colours = method_colours([stepwise, method])
    centre = table["value"][:sampled]
    reach = Z95 * table["stderr"][:sampled]
    low, high = np.clip([centre - reach, centre + reach], 0, 1)
    bounds = theme.whiskers(centre, low, high, TRUTH, width=5, thickness=2)
    ends = [
        theme.markers(None, centre, centre.index, TRUTH, size=1, error_x=bounds, hoverinfo="skip"),
        end_marker("Truth", table, 0, TRUTH),
        end_marker(stepwise.name, table, explained - 1, colours[stepwise.name]),
        theme.line(None, [centre[0]] * 2, [0, len(table) - 0.5], TRUTH, width=1, dash="dot"),
    ]
    if explained < len(table):
        ends.append(end_marker(method.name, table, explained, colours[method.name]))
    return waterfall(table, title, ends, explained)


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    title = f"Soft accuracy given v = {scene.v}" if scene.settings.scope == "v" else "Soft accuracy"
    return from_the_truth(table, title, len(SAMPLED_STEPS), scene.settings.estimator)


BREAKDOWN = Chart(
    "breakdown",
    "From the truth to the estimate",
    "Read downwards: each row adds one of the note's approximations to those above it, so a "
    "step's size depends on this order; whiskers are 95% sampling intervals.",
    table=_table,
    figure=_figure,
    uses=(*CORE, "scope", "v"),
    seconds=lambda scene: breakdown_seconds(scene, scene.settings.estimator),
    overrides=lambda scene: {"samples": SAMPLES},
    idle=idle_overall,
)
