"""The error breakdown: a waterfall from the truth to the estimate, one approximation a row."""

import numpy as np
import pandas as pd

from maxk_core.analysis.debugging.breakdown import (
    SAMPLED_STEPS,
    error_breakdown,
)
from maxk_core.analysis.debugging.breakdown import SAMPLES as BREAKDOWN_SAMPLES
from maxk_core.analysis.results import Result
from maxk_core.analysis.truth.intervals import Z95
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import method_colours
from maxk_core.charts.debugger.blame import IN_SCOPE, ROLES, SCOPE
from maxk_core.charts.uses import ESTIMATOR, SHOWN, Uses, fixed
from maxk_core.drawing import theme
from maxk_core.drawing.theme import TRUTH, Figure
from maxk_core.drawing.waterfall import end_marker, waterfall
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import PAPER, with_steps
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SAMPLES, SEED

_ROUNDING = 1e-9


def _table(scene: Scene) -> Result:
    e = scene.experiment
    v = scene.v if scene[SCOPE] == "v" else None
    table = error_breakdown(e.shown, e.bins, e.estimator, v, seed=e.seed)
    # Warnings need every v, so only a method that can warn pays for that.
    return Result(table, e.estimate.warnings if e.estimator.warnings else ())


def breakdown_seconds(scene: Scene, method: Estimator) -> float:
    """Each sample goes through five variants of the argument, and then come a few estimates."""
    return forecasts.work(scene.experiment, [PAPER, PAPER, method], samples=8 * BREAKDOWN_SAMPLES)


def _roles(steps: pd.DataFrame) -> list[str]:
    """As in Blame. The cause is the step that goes furthest in the direction of the error."""
    error, noise = steps["change"].sum(), Z95 * steps["stderr"].iloc[0]
    toward_error = np.sign(error) * steps["change"]
    is_clear = toward_error > np.maximum(Z95 * steps["change_stderr"], _ROUNDING)
    roles = np.where(is_clear & (abs(error) > noise), "adds", "other")
    if (roles == "adds").any():
        roles[toward_error.where(is_clear).argmax()] = "cause"
    return roles.tolist()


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
    return waterfall(table, title, ends, [ROLES[role] for role in _roles(table[:explained])])


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    title = f"Soft accuracy given v = {scene.v}" if scene[SCOPE] == "v" else "Soft accuracy"
    return from_the_truth(table, title, len(SAMPLED_STEPS), scene.experiment.estimator)


BREAKDOWN = register(
    Chart(
        "breakdown",
        "From the truth to the estimate",
        "Read downwards: each row adds one of the note's approximations to those above it, so a "
        "step's size depends on this order; whiskers are 95% sampling intervals.",
        page="debugger",
        table=_table,
        figure=_figure,
        uses=Uses(SHOWN, SEED, ESTIMATOR, fixed(SAMPLES, BREAKDOWN_SAMPLES), IN_SCOPE),
        seconds=lambda scene: breakdown_seconds(scene, scene.experiment.estimator),
    )
)
