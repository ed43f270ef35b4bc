"""Plainer charts that only the tour shows."""

import numpy as np
import pandas as pd

from maxk_core.analysis.debugging.breakdown import (
    SAMPLED_STEPS,
    error_breakdown,
)
from maxk_core.analysis.debugging.breakdown import SAMPLES as BREAKDOWN_SAMPLES
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.debugger.breakdown import breakdown_seconds, from_the_truth
from maxk_core.charts.overview import V_TITLE
from maxk_core.charts.uses import SHOWN, Uses, fixed
from maxk_core.drawing import theme
from maxk_core.drawing.theme import NEUTRAL, Figure
from maxk_core.estimators.methods import REFINED
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import BINS, INPUTS, MODEL, SAMPLES, SEED


def _table(scene: Scene) -> pd.DataFrame:
    """The Debugger's breakdown, with its presumptions of independence as one row."""
    e = scene.experiment
    whole = error_breakdown(e.shown, e.bins, REFINED, seed=e.seed)
    truth, independent, binned, conditioned = 0, len(SAMPLED_STEPS) - 1, -2, -1  # rows of `whole`
    kept = whole.iloc[[truth, independent, binned, conditioned]]
    value, stderr = kept["value"].to_numpy(), kept["stderr"].to_numpy()
    starts = [0, 0, 1, 0]  # conditioning starts afresh from the truth
    return pd.DataFrame(
        {
            "step": ["Truth", "Presume independence", f"Then bin (b = {e.bins})", "Condition"],
            "value": value,
            "change": value - value[starts],
            "stderr": stderr,
            "change_stderr": np.hypot(stderr, stderr[starts]),
        }
    )


def _two_errors_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    """Its two bars are named by their rows, and a projector has no room to name them again."""
    figure = from_the_truth(table, "Soft accuracy", sampled=2, method=REFINED)
    for trace in figure["data"]:
        trace["showlegend"] &= trace["type"] != "bar"
    return figure


def _maxima_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    hover = "maximum %{x}: %{y:.3~%} of inputs<extra></extra>"
    return theme.figure(
        [theme.bars(None, table["v"], table["probability"], NEUTRAL, hovertemplate=hover)],
        xaxis=theme.axis(V_TITLE, showgrid=False),
        yaxis=theme.axis("Share of all inputs, P(v)", tickformat=theme.PERCENT),
    )


MAXIMA = register(
    Chart(
        "maxima",
        "How often each token is the maximum",
        "Each bar is the share of all inputs whose largest token is v.",
        page="tour",
        table=lambda scene: scene.experiment.clean.inputs.by_maximum(),
        figure=_maxima_figure,
        uses=Uses(MODEL, INPUTS),
    )
)
TWO_ERRORS = register(
    Chart(
        "two-errors",
        "Two errors, from the truth to the estimate",
        "Read downwards: each bar is how far one approximation moves the answer, and whiskers are "
        "95% sampling intervals.",
        page="tour",
        table=_table,
        figure=_two_errors_figure,
        uses=Uses(SHOWN, SEED, BINS, fixed(SAMPLES, BREAKDOWN_SAMPLES)),
        seconds=lambda scene: breakdown_seconds(scene, REFINED),
    )
)
