"""The error breakdown as a waterfall."""

import numpy as np
import pandas as pd

from maxk_core.analysis import cost
from maxk_core.analysis.breakdown import REFINED_STEP, SAMPLED_STEPS, SAMPLES, error_breakdown
from maxk_core.analysis.intervals import Z95
from maxk_core.charts.chart import Chart
from maxk_core.drawing import theme
from maxk_core.drawing.theme import ESTIMATE, REFINED, TRUTH, Figure
from maxk_core.drawing.waterfall import waterfall
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL


def _table(scene: Scene) -> pd.DataFrame:
    s = scene.settings
    v = scene.v if s.scope == "v" else None
    return error_breakdown(scene.model, s.bins, s.method, v, seed=s.seed)


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    explained = int((table["step"] != REFINED_STEP).sum())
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
            scene.traced_method, [value[explained - 1]], [explained - 1], ESTIMATE, marker=big
        ),
        theme.line(
            None, [value[0]] * 2, [0, len(table) - 0.5], TRUTH, line={"width": 1, "dash": "dot"}
        ),
    ]
    if explained < len(table):
        ends.append(theme.markers("refined", value[-1:], [explained], REFINED, marker=big))
    given = f" given v = {scene.v}" if scene.settings.scope == "v" else ""
    return waterfall(table, f"Soft accuracy{given}", ends, explained)


BREAKDOWN = Chart(
    "breakdown",
    "From the truth to the estimate",
    "Read downwards: each row adds one of the note's approximations to those above it, so a "
    "step's size depends on this order; whiskers are 95% sampling intervals.",
    _table,
    _figure,
    (*MODEL, "bins", "method", "samples", "scope", "v"),
    lambda scene: cost.breakdown_seconds(
        scene.clean, scene.settings.bins, scene.settings.method, one_v=scene.settings.scope == "v"
    ),
    lambda scene: {"samples": SAMPLES},
)
