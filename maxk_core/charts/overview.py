"""Estimate against truth for each maximum v.

P(v) is the share of inputs whose maximum is v. A_v is the soft accuracy on them: the mean
probability that the model gives to the right answer.
"""

from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.results import Result
from maxk_core.charts.chart import CORE, Chart, idle_if_exact
from maxk_core.charts.colours import estimate_colour
from maxk_core.drawing import theme
from maxk_core.drawing.accuracy import AccuracyScale
from maxk_core.drawing.theme import ACCENT, NEUTRAL, TRUTH, Figure, Trace
from maxk_core.scene.scene import Scene

V_TITLE = "Maximum of the input, v"
_GAP = 0.28, 0.34  # between the two panels, as shares of the height


def per_v_table(scene: Scene) -> pd.DataFrame:
    """`difference` is estimate - truth, and `error` is that times P(v)."""
    estimate = scene.estimate.per_v["estimate"].to_numpy()
    table = scene.truth.per_v
    difference = estimate - table["truth"].to_numpy()
    error = table["probability"].to_numpy() * difference
    total = np.abs(error).sum()
    share = error / total if total > 1e-12 else 0.0
    return table.assign(estimate=estimate, error=error, error_share=share, difference=difference)


def per_v_scale(table: pd.DataFrame, scene: Scene) -> AccuracyScale:
    chance, truth = table["probability"].to_numpy(), table["truth"].to_numpy()
    is_common = chance >= 0.01 * chance.max()
    return AccuracyScale.choose(scene.settings.axis, truth[is_common], most_at_edge=0.8)


def accuracy_traces(
    table: pd.DataFrame, scale: AccuracyScale, names: tuple[str, str], colours: tuple[str, str]
) -> list[Trace]:
    """The truth's band, the truth and the estimate. An improbable v is smaller and fainter."""
    v, chance = table["v"].to_numpy(), table["probability"].to_numpy()
    weight = (chance / chance.max()) ** 0.25

    def style(largest: float) -> dict[str, Any]:
        share = 0.45 + 0.55 * weight
        marker = {"opacity": theme.listed(share), "size": theme.listed(largest * share)}
        return {"marker": marker, "hovertemplate": "%{hovertext}"}

    # The truth is the larger, so that it shows around an estimate that is right.
    truth = scale.marks(names[0], v, table["truth"], colours[0], **style(12))
    estimate = scale.marks(names[1], v, table["estimate"], colours[1], **style(8))
    return [scale.band(v, table, colours[0]), truth, estimate]


def accuracy_axes(table: pd.DataFrame, scale: AccuracyScale) -> dict[str, object]:
    """A_v above and P(v) below, on one axis of v."""
    title = "Soft accuracy"
    across = [table["v"].min() - 1, table["v"].max() + 1]
    fits: dict[str, Any] = {"ticklabeloverflow": "allow"}  # spares Plotly measuring each label
    y_axis = scale.spanning(table, title, domain=[_GAP[1], 1], **fits)
    if not scale.linear:
        y_axis["title"]["text"] = f"{title}<br>(log-odds axis)"
    return {
        "hovermode": "x",  # so that a click anywhere in a column counts
        "xaxis": theme.axis(V_TITLE, anchor="y2", showgrid=False, range=across, **fits),
        "yaxis": y_axis,
        "yaxis2": theme.axis(
            "Share", domain=[0, _GAP[0]], tickformat=theme.PERCENT, nticks=4, **fits
        ),
    }


def probability_bars(
    name: str, table: pd.DataFrame, colour: str = NEUTRAL, yaxis: str = "y2"
) -> Trace:
    fill = theme.faded(colour, 0.5)
    return theme.blocks(name, table["v"], 0.85, table["probability"], fill, yaxis=yaxis)


def _per_v_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale = per_v_scale(table, scene)
    truth_name = "Truth" if scene.truth.exact else "Truth, with 95% band"
    traces = accuracy_traces(
        table, scale, (truth_name, "Estimate"), (TRUTH, estimate_colour(scene))
    )
    errors = theme.bars("Share of the error", table["v"], table["error_share"], ACCENT, width=0.4)
    hover = "%{customdata:.2~%} of inputs, %{y:.1%} of the error<extra></extra>"
    errors.update(yaxis="y2", customdata=theme.listed(table["probability"]), hovertemplate=hover)
    # Plotly reports a click only over a trace, so an unseen one fills the gap between the panels.
    in_gap = theme.line(None, table["v"], 0 * table["v"], theme.CLEAR, yaxis="y3", hoverinfo="none")
    gap = {"domain": list(_GAP), "visible": False, "fixedrange": True}
    traces += [probability_bars("Share of the inputs", table), errors, in_gap]
    axes = accuracy_axes(table, scale)
    return theme.figure(traces, 340, shapes=[theme.highlight(scene.v)], yaxis3=gap, **axes)


PER_V = Chart(
    "per-v",
    "Soft accuracy for each maximum",
    "An estimate above its blue circle is too high. The bars show how common each v is, and its "
    "share of the error: estimate − truth, weighted by how common v is.",
    table=lambda scene: Result(per_v_table(scene), scene.estimate.warnings),
    figure=_per_v_figure,
    uses=(*CORE, "v", "axis", "rare"),
    seconds=lambda scene: scene.overview_seconds,
    follows=True,
    idle=idle_if_exact,
)
