"""Plainer charts that only the tour shows."""

import numpy as np
import pandas as pd

from maxk_core.analysis.breakdown import SAMPLED_STEPS, SAMPLES, breakdown_seconds, error_breakdown
from maxk_core.analysis.intervals import Z95
from maxk_core.charts.chart import Chart
from maxk_core.drawing import theme
from maxk_core.drawing.theme import ESTIMATE, REFINED, TRUTH, Figure
from maxk_core.drawing.waterfall import waterfall
from maxk_core.estimators import methods
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL


def _table(scene: Scene) -> pd.DataFrame:
    """The Debugger's breakdown, with its presumptions of independence as one row."""
    s = scene.settings
    whole = error_breakdown(scene.model, s.bins, methods.REFINED, seed=s.seed)
    kept = whole.iloc[[0, len(SAMPLED_STEPS) - 1, -2, -1]]
    value = kept["value"].to_numpy()
    return pd.DataFrame(
        {
            "step": ["Truth", "Presume independence", f"Then bin (b = {s.bins})", "Condition"],
            "value": value,
            "change": value - value[[0, 0, 1, 0]],  # conditioning starts afresh from the truth
            "stderr": kept["stderr"].to_numpy(),
        }
    )


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    value, big = table["value"].to_numpy(), {"size": 13}
    sampled, reach = value[:2], Z95 * table["stderr"].to_numpy()[:2]
    low, high = np.clip([sampled - reach, sampled + reach], 0, 1)
    whiskers = theme.whiskers(sampled, low, high, TRUTH)
    ends = [
        theme.line(None, value[[0, 0]], [0, 3.5], TRUTH, line={"width": 1, "dash": "dot"}),
        theme.markers(
            None,
            sampled,
            [0, 1],
            TRUTH,
            marker={"size": 1},
            error_x={**whiskers, "width": 5, "thickness": 2},
            hoverinfo="skip",
        ),
        theme.markers("Truth", value[[0]], [0], TRUTH, marker=big),
        theme.markers("paper", value[[2]], [2], ESTIMATE, marker=big),
        theme.markers("refined", value[[3]], [3], REFINED, marker=big),
    ]
    return waterfall(table, "Soft accuracy", ends, 3)


TWO_ERRORS = Chart(
    "two-errors",
    "Two errors, from the truth to the estimate",
    "Read downwards: each bar is how far one approximation moves the answer, and whiskers are "
    "95% sampling intervals.",
    _table,
    _figure,
    (*MODEL, "bins", "samples"),
    lambda scene: breakdown_seconds(
        scene.loaded, scene.settings.bins, methods.REFINED, one_v=False
    ),
    lambda scene: {"samples": SAMPLES},
)
CHARTS = (TWO_ERRORS,)
