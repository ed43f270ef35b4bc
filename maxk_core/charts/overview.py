"""Estimate against truth for each maximum v.

P(v) is the share of inputs whose maximum is v. A_v is the soft accuracy on them: the mean
probability that the model gives to the right answer.
"""

from typing import Any

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.results import Result
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.uses import ESTIMATOR, RARE_TRUTH, SHOWN, Uses
from maxk_core.drawing import theme
from maxk_core.drawing.accuracy import AccuracyScale
from maxk_core.drawing.theme import ACCENT, NEUTRAL, TRUTH, Figure, PlotlyTrace
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, V

V_TITLE = "Maximum of the input, v"
_ERROR = "Share of the error"
_READING = (
    "An estimate above its blue circle is too high. The bars show how common each v is, and its "
    "share of the error: estimate − truth, weighted by how common v is."
)
_LEAST_OUTLINED = 0.003  # a smaller share would be all outline
_GAP = 0.28, 0.34  # between the two panels, as shares of the height


def per_v_table(scene: Scene) -> pd.DataFrame:
    """`difference` is estimate - truth, and `error` is that times P(v).

    `clear_share` is the part of `error_share` that lies outside the truth's interval.
    """
    e = scene.experiment
    estimate = e.estimate.per_v["estimate"].to_numpy()
    table = e.truth.per_v
    chance = table["probability"].to_numpy()
    difference = estimate - table["truth"].to_numpy()
    error = chance * difference
    clear_error = chance * (estimate - np.clip(estimate, table["low"], table["high"]))
    total = np.abs(error).sum()
    per_total = 1 / total if total > 1e-12 else 0.0
    return table.assign(
        estimate=estimate,
        error=error,
        error_share=error * per_total,
        clear_share=clear_error * per_total,
        difference=difference,
    )


def per_v_scale(table: pd.DataFrame, scene: Scene) -> AccuracyScale:
    chance, truth = table["probability"].to_numpy(), table["truth"].to_numpy()
    is_common = chance >= 0.01 * chance.max()
    return AccuracyScale.choose(scene[AXIS], truth[is_common], most_at_edge=0.8)


def accuracy_traces(
    table: pd.DataFrame, scale: AccuracyScale, names: tuple[str, str], colours: tuple[str, str]
) -> list[PlotlyTrace]:
    """The truth's band, the truth and the estimate. An improbable v is smaller and fainter."""
    v, chance = table["v"].to_numpy(), table["probability"].to_numpy()
    weight = (chance / chance.max()) ** 0.25

    def style(largest: float) -> dict[str, Any]:
        share = 0.45 + 0.55 * weight
        marker = {"opacity": theme.as_list(share), "size": theme.as_list(largest * share)}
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
) -> PlotlyTrace:
    fill = theme.faded(colour, 0.5)
    return theme.blocks(name, table["v"], 0.85, table["probability"], fill, yaxis=yaxis)


def _error_bars(table: pd.DataFrame, is_exact: bool) -> list[PlotlyTrace]:
    """Solid as far as the error is clear, and hollow where it may be the truth's own."""
    style = {"width": 0.5, "yaxis": "y2", "legendgroup": _ERROR}
    hover = {
        "customdata": theme.as_list(table["probability"]),
        "hovertemplate": "%{customdata:.2~%} of inputs, %{y:.1%} of the error<extra></extra>",
    }
    if is_exact:
        return [theme.bars(_ERROR, table["v"], table["error_share"], ACCENT, **style, **hover)]
    widths = (table["error_share"].abs() > _LEAST_OUTLINED).astype(int)
    outline = {"color": theme.faded(ACCENT, 0.8), "width": theme.as_list(widths)}
    hollow = {"color": theme.CLEAR, "line": outline}
    whole = theme.bars(None, table["v"], table["error_share"], ACCENT, **style, **hover)
    clear = theme.bars(_ERROR, table["v"], table["clear_share"], ACCENT, hoverinfo="skip", **style)
    return [clear, whole | {"marker": hollow}]


def _per_v_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale = per_v_scale(table, scene)
    truth_name = "Truth" if scene.experiment.truth.exact else "Truth, with 95% band"
    traces = accuracy_traces(
        table, scale, (truth_name, "Estimate"), (TRUTH, estimate_colour(scene))
    )
    errors = _error_bars(table, scene.experiment.truth.exact)
    # Plotly reports a click only over a trace, so an unseen one fills the gap between the panels.
    in_gap = theme.line(None, table["v"], 0 * table["v"], theme.CLEAR, yaxis="y3", hoverinfo="none")
    gap = {"domain": list(_GAP), "visible": False, "fixedrange": True}
    traces += [probability_bars("Share of the inputs", table), *errors, in_gap]
    axes = accuracy_axes(table, scale)
    return theme.figure(traces, 340, shapes=[theme.highlight(scene.v)], yaxis3=gap, **axes)


def _reading(table: pd.DataFrame, scene: Scene) -> str:
    if scene.experiment.truth.exact:
        return _READING
    total, own = (
        numerals.points(error, signed=False)
        for error in (table["error"].abs().sum(), scene.experiment.truth.error_per_v)
    )
    return (
        f"{_READING} A hollow part may be only the truth's sampling noise. The bars stand for "
        f"{total} in all, where a perfect estimate would show about {own}."
    )


PER_V = register(
    Chart(
        "per-v",
        "Soft accuracy for each maximum",
        _READING,
        page="overview",
        table=lambda scene: Result(per_v_table(scene), scene.experiment.estimate.warnings),
        figure=_per_v_figure,
        uses=Uses(SHOWN, ESTIMATOR, RARE_TRUTH, V, AXIS),
        seconds=lambda scene: forecasts.estimate_and_truth(scene.experiment),
        follows=True,
        reading_of_view=_reading,
    )
)
