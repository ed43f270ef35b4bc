"""For each maximum v: its proved bounds, and its share of the loss.

Loss is 1 - accuracy, so the low end of an accuracy's interval gives the high end of a loss's.
"""

import numpy as np
import pandas as pd

from maxk_core.analysis.proof.history import history
from maxk_core.analysis.results import Result
from maxk_core.analysis.truth import rare
from maxk_core.analysis.truth.ground_truth import ground_truth
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.overview import V_TITLE, probability_bars
from maxk_core.charts.proof.bounds import CELLS, METRIC, PROOF_AND_ESTIMATE
from maxk_core.charts.proof.loss_axis import RESOLVED, LossAxis
from maxk_core.charts.uses import PLAIN_TRUTH, SHOWN, Uses
from maxk_core.drawing import theme
from maxk_core.drawing.theme import PROVED, TRUTH, Figure
from maxk_core.numerals import outward, rough_percent
from maxk_core.running.cache import remembered
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene

_SHARES = "Where a v's circle is above its bar, it holds more than its share of the loss."


def _v_axis(table: pd.DataFrame, **options: str) -> dict[str, object]:
    across = [table["v"].min() - 1, table["v"].max() + 1]
    whole = {"dtick": 1} if len(table) < 8 else {}
    return theme.axis(V_TITLE, showgrid=False, range=across, **whole, **options)


def _bounds_table(scene: Scene) -> Result:
    e = scene.experiment
    table = history(e.shown, scene[CELLS], scene[METRIC])[-1].proof.per_v
    if scene[METRIC] != "soft":
        return Result(table)
    return Result(table.assign(estimate=e.estimate.per_v["estimate"]), e.estimate.warnings)


def _bounds_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    v = table["v"]
    method = scene.experiment.estimator
    loss = LossAxis.around(table.filter(["low", "high", "estimate"]), below=1.5, above=1.5)
    most, least = loss(table["low"]), loss(table["high"])
    hover = [
        f"v = {row['v']}: accuracy {' to '.join(outward(row['low'], row['high']))}"
        for row in table.to_dict("records")
    ]
    spans = theme.segments(v, v), theme.segments(least, most)
    traces = [
        theme.line(None, *spans, theme.faded(PROVED, 0.6), width=3),
        theme.markers("Proved bounds", v, most, PROVED, size=5, hover=hover),
        theme.markers(None, v, least, PROVED, size=5, hover=hover),
    ]
    if "estimate" in table:
        colour = estimate_colour(scene)
        traces.append(theme.markers(method.name, v, loss(table["estimate"]), colour, size=6))
    y_axis = loss.axis(scene[METRIC], domain=[0.24, 1])
    return theme.figure(
        [*traces, probability_bars("P(v)", table)],
        400,
        xaxis=_v_axis(table, anchor="y2"),
        yaxis=y_axis,
        yaxis2=theme.axis("P(v)", domain=[0, 0.18], tickformat=theme.PERCENT, nticks=3),
    )


def _share_table(scene: Scene) -> pd.DataFrame:
    e = scene.experiment
    truth = remembered(ground_truth)(e.shown, e.samples, e.seed, rare=True)
    table = (truth if scene[METRIC] == "soft" else truth.argmax).per_v
    total = table["probability"] @ (1 - table["truth"])
    weight = table["probability"] / total if total > RESOLVED else 0
    return table.assign(
        loss_share=weight * (1 - table["truth"]),
        share_low=weight * (1 - table["high"]),
        share_high=weight * (1 - table["low"]),
    )


def _share_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    v, share = table["v"], table["loss_share"]
    sampled = table["stderr"].any()
    bars = probability_bars("Share of the inputs", table, yaxis="y")
    circles = theme.markers(
        "Share of the loss, with 95% interval" if sampled else "Share of the loss",
        v,
        share,
        TRUTH,
        size=6,
        error_y=theme.whiskers(share, table["share_low"], table["share_high"], TRUTH),
        customdata=theme.as_list(table["probability"]),
        hovertemplate="v = %{x}: %{customdata:.2~%} of inputs, %{y:.1%} of the loss<extra></extra>",
    )
    y_axis = theme.axis("Share", tickformat=theme.PERCENT, rangemode="tozero")
    return theme.figure([bars, circles], 400, xaxis=_v_axis(table), yaxis=y_axis)


def _held(inputs: float, loss: float) -> str:
    return f"{rough_percent(loss)} of the loss, in {rough_percent(inputs)} of the inputs."


def _share_reading(table: pd.DataFrame, scene: Scene) -> str:
    """Names the v with most loss, and any low maxima that together are far over their share."""
    inputs, loss = table["probability"].cumsum(), table["loss_share"].cumsum()
    if loss.iloc[-1] == 0:
        return "No loss was found, so no v has a share of it."
    top = int(np.argmax(table["loss_share"]))
    most = _held(table["probability"][top], table["loss_share"][top])
    reading = f"{_SHARES} The highest circle is at v = {table['v'][top]}, which has {most}"
    # They must be more than that one v again.
    besides_top = loss - table["loss_share"][top] * (table.index >= top)
    over = (besides_top >= 0.1) & (loss > 2 * inputs)
    if not over.any():
        return reading
    contrast = loss - 10 * inputs  # which favours much of the loss on very few of the inputs
    i = int(np.argmax(contrast.where(over, -np.inf)))
    return f"{reading} Maxima up to {table['v'][i]} together have {_held(inputs[i], loss[i])}"


BOUNDS_PER_V = register(
    Chart(
        "bounds-per-v",
        "Proved bounds for each maximum",
        "Each v's true loss is certain to lie between its two bounds; the axis's floor stands for "
        "any smaller loss.",
        page="proof",
        table=_bounds_table,
        figure=_bounds_figure,
        uses=PROOF_AND_ESTIMATE,
        seconds=lambda scene: (
            forecasts.proof(scene.experiment, scene[CELLS]) + forecasts.estimate(scene.experiment)
        ),
    )
)
LOSS_SHARE = register(
    Chart(
        "loss-share",
        "Where the loss lies",
        _SHARES,
        page="proof",
        table=_share_table,
        figure=_share_figure,
        uses=Uses(SHOWN, PLAIN_TRUTH, METRIC),
        seconds=lambda scene: (
            2
            * (
                forecasts.proof(scene.experiment, rare.CELLS)
                + forecasts.work(scene.experiment, samples=scene.experiment.samples)
            )
        ),
        reading_of_view=_share_reading,
    )
)
