"""The error breakdown as a waterfall."""

import numpy as np
import pandas as pd

from maxk_core.analysis.breakdown import SAMPLED_STEPS, SAMPLES, breakdown_seconds, error_breakdown
from maxk_core.analysis.intervals import Z95
from maxk_core.charts.chart import CORE, Chart, method_colours
from maxk_core.charts.debugger.common import idle_overall
from maxk_core.drawing import theme
from maxk_core.drawing.theme import ESTIMATE, TRUTH, Figure
from maxk_core.drawing.waterfall import waterfall
from maxk_core.estimators.methods import PAPER
from maxk_core.scene.scene import Scene


def _table(scene: Scene) -> pd.DataFrame:
    s = scene.settings
    v = scene.v if s.scope == "v" else None
    table = error_breakdown(scene.model, s.bins, s.estimator, v, seed=s.seed)
    # Warnings need every v, so only a method that can warn pays for that.
    table.attrs["warnings"] = scene.estimate.warnings if s.estimator.warnings else []
    return table


def _seconds(scene: Scene) -> float:
    s, one_v = scene.settings, scene.settings.scope == "v"
    warning = scene.estimate_seconds if one_v and s.estimator.warnings else 0
    return breakdown_seconds(scene.loaded, s.bins, s.estimator, one_v=one_v) + warning


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    method = scene.settings.estimator
    explained = len(table) - (method.argument is None)
    value, sampled = table["value"].to_numpy(), table.iloc[: len(SAMPLED_STEPS)]
    centre, reach = sampled["value"], Z95 * sampled["stderr"]
    bounds = theme.whiskers(
        centre, np.maximum(centre - reach, 0), np.minimum(centre + reach, 1), TRUTH
    )
    big = {"size": 13}
    ends = [
        theme.markers(
            None,
            centre,
            sampled.index,
            TRUTH,
            marker={"size": 1},
            error_x={**bounds, "width": 5, "thickness": 2},
            hoverinfo="skip",
        ),
        theme.markers("Truth", value[:1], [0], TRUTH, marker=big),
        theme.markers(
            (method if method.argument else PAPER).name,
            [value[explained - 1]],
            [explained - 1],
            ESTIMATE,
            marker=big,
        ),
        theme.line(
            None, [value[0]] * 2, [0, len(table) - 0.5], TRUTH, line={"width": 1, "dash": "dot"}
        ),
    ]
    if explained < len(table):
        colour = method_colours([PAPER, method])[method.name]
        ends.append(theme.markers(method.name, value[-1:], [explained], colour, marker=big))
    given = f" given v = {scene.v}" if scene.settings.scope == "v" else ""
    return waterfall(table, f"Soft accuracy{given}", ends, explained)


BREAKDOWN = Chart(
    "breakdown",
    "From the truth to the estimate",
    "Read downwards: each row adds one of the note's approximations to those above it, so a "
    "step's size depends on this order; whiskers are 95% sampling intervals.",
    _table,
    _figure,
    (*CORE, "scope", "v"),
    _seconds,
    lambda scene: {"samples": SAMPLES},
    idle=idle_overall,
)
