"""Plainer charts that only the tour shows."""

import pandas as pd

from maxk_core.analysis.debugging.breakdown import (
    SAMPLED_STEPS,
    SAMPLES,
    error_breakdown,
)
from maxk_core.charts.chart import Chart
from maxk_core.charts.debugger.breakdown import breakdown_seconds, from_the_truth
from maxk_core.charts.overview import V_TITLE
from maxk_core.drawing import theme
from maxk_core.drawing.theme import NEUTRAL, Figure
from maxk_core.estimators.methods import REFINED
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL


def _table(scene: Scene) -> pd.DataFrame:
    """The Debugger's breakdown, with its presumptions of independence as one row."""
    s = scene.settings
    whole = error_breakdown(scene.model, s.bins, REFINED, seed=s.seed)
    truth, independent, binned, conditioned = 0, len(SAMPLED_STEPS) - 1, -2, -1  # rows of `whole`
    kept = whole.iloc[[truth, independent, binned, conditioned]]
    value = kept["value"].to_numpy()
    return pd.DataFrame(
        {
            "step": ["Truth", "Presume independence", f"Then bin (b = {s.bins})", "Condition"],
            "value": value,
            "change": value - value[[0, 0, 1, 0]],  # conditioning starts afresh from the truth
            "stderr": kept["stderr"].to_numpy(),
        }
    )


def _maxima_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    hover = "maximum %{x}: %{y:.3~%} of inputs<extra></extra>"
    return theme.figure(
        [theme.bars(None, table["v"], table["probability"], NEUTRAL, hovertemplate=hover)],
        xaxis=theme.axis(V_TITLE, showgrid=False),
        yaxis=theme.axis("Share of all inputs, P(v)", tickformat=theme.PERCENT),
    )


MAXIMA = Chart(
    "maxima",
    "How often each token is the maximum",
    "Each bar is the share of all inputs whose largest token is v.",
    table=lambda scene: scene.clean.inputs.by_maximum(),
    figure=_maxima_figure,
    uses=("model", "inputs"),
)
TWO_ERRORS = Chart(
    "two-errors",
    "Two errors, from the truth to the estimate",
    "Read downwards: each bar is how far one approximation moves the answer, and whiskers are "
    "95% sampling intervals.",
    table=_table,
    figure=lambda table, scene: from_the_truth(table, "Soft accuracy", sampled=2, method=REFINED),
    uses=(*MODEL, "bins", "samples"),
    seconds=lambda scene: breakdown_seconds(scene, REFINED),
    overrides=lambda scene: {"samples": SAMPLES},
)
