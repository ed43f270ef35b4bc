"""The estimate against the number of bins b, as in the note's second figure, and against noise σ.

Both draw a sweep's table, with the columns seed, sigma, bins, estimate, truth, and the truth's
interval low to high. It fills in while the sweep runs. `lines_figure` and `trend_figure` also serve
saved sweeps and training runs.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.sweeps.grid import Case
from maxk_core.analysis.sweeps.trends import has_limit, sweep_to_the_limit
from maxk_core.analysis.truth.intervals import Z95
from maxk_core.charts.chart import CORE, Chart
from maxk_core.charts.truth.series import Series
from maxk_core.charts.truth.sweep_tables import SETTINGS_BUT_SEED, sweep_chart, sweep_seconds
from maxk_core.drawing import theme
from maxk_core.drawing.accuracy import AccuracyScale
from maxk_core.drawing.panels import side_by_side
from maxk_core.drawing.theme import ACCENT, ESTIMATE, TRUTH, Figure, Trace
from maxk_core.scene.scene import Scene

BIN_COUNTS = (1, 2, 3, 4, 5, 10, 20, 30, 40)  # those that the note tries
SEEDS = 5  # of the noise, with a panel for each
SIGMAS = (0, 0.025, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_INFINITY_AT = 150  # where b = ∞ sits on the logarithmic axis


def _bins_cases(scene: Scene) -> list[Case]:
    s = scene.settings
    draws = [replace(s.variant, seed=seed) for seed in range(SEEDS)]
    return [Case(draw, b, s.estimator) for b in BIN_COUNTS for draw in draws]


def _limit_mark(limit: pd.DataFrame, scale: AccuracyScale) -> Trace:
    """The estimate at b = ∞, which is sampled, from the row with bins = inf.

    Until that row is ready, or if the method has no such limit, the trace is empty.
    """
    value = limit["estimate"]
    reach = Z95 * limit["estimate_stderr"]
    low, high = scale(np.clip([value - reach, value + reach], 0, 1))
    whiskers = theme.whiskers(scale(value), low, high, ACCENT)
    name = None if limit.empty else "Infinitely many bins"  # None keeps it out of the legend
    return scale.marks(name, [_INFINITY_AT] * len(limit), value, ACCENT, size=10, error_y=whiskers)


def _panel_traces(rows: pd.DataFrame, scale: AccuracyScale, span: list[float]) -> list[Trace]:
    """One seed's rows: the truth as a level line across the `span`, and the estimates."""
    if rows.empty:
        return []
    finite = rows[np.isfinite(rows["bins"])]
    level = rows.iloc[[0, 0]]  # the truth, once for each end of the span
    joined = {"mode": "lines+markers", "size": 7, "hovertemplate": "b = %{x}: %{hovertext}"}
    return [
        scale.band(span, level),
        theme.line("Truth", span, scale(level["truth"]), TRUTH),
        scale.marks("Estimate", finite["bins"], finite["estimate"], ESTIMATE, **joined),
        _limit_mark(rows[np.isinf(rows["bins"])], scale),
    ]


def _bins_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    """A panel for each seed, so that estimate and truth keep their colours."""
    scale = AccuracyScale.choose(scene.settings.axis, table["truth"], most_at_edge=0.8)
    if has_limit(scene.settings.estimator):
        tick_places, tick_labels = [1, 10, _INFINITY_AT], ["1", "10", "∞"]
    else:
        tick_places, tick_labels = [1, 10, 40], ["1", "10", "40"]
    span = [0.7, 1.6 * tick_places[-1]]  # with room for the markers at both ends
    ticks: dict[str, Any] = {"tickvals": tick_places, "ticktext": tick_labels, "tickangle": 0}
    across = theme.axis("Bins b", type="log", range=theme.listed(np.log10(span)), **ticks)
    axes = {"xaxis": across, "yaxis": scale.spanning(table)}
    panels = []
    for seed in range(SEEDS):
        traces = _panel_traces(table[table["seed"] == seed], scale, span)
        panels.append({"data": traces, "layout": axes})
    return side_by_side(panels, 420, titles=[f"seed {i}" for i in range(SEEDS)], share_y=True)


def _sigma_cases(scene: Scene) -> list[Case]:
    s = scene.settings
    own_sigma = min(s.sigma, 1.0)  # a larger one would squeeze the others into a corner
    sigmas = sorted({*map(float, SIGMAS), own_sigma})
    return [Case(replace(s.variant, sigma=sigma), s.bins, s.estimator) for sigma in sigmas]


def lines_figure(
    scene: Scene,
    truths: Sequence[Series],
    estimates: Sequence[Series],
    column: str,
    xaxis: dict[str, Any],
    height: int = 420,
) -> Figure:
    """Truths with their bands, and estimates, against one column of a sweep."""
    table = pd.concat([series.rows for series in estimates])
    scale = AccuracyScale.choose(scene.settings.axis, table["truth"], most_at_edge=0.5)

    def line(series: Series, y: str, width: float, **style: Any) -> Trace:
        return scale.marks(
            series.name,
            series.rows[column],
            series.rows[y],
            series.colour,
            mode="lines+markers",
            line={"color": series.colour, "width": width, "dash": series.dash},
            marker=series.marker,
            hovertemplate="%{x}: %{hovertext}",
            **style,
        )

    traces = []
    for series in truths:  # drawn broader, so that a truth still shows under an estimate
        traces.append(scale.band(series.rows[column], series.rows))
        traces.append(line(series, "truth", width=4, size=12))
    traces += [line(series, "estimate", width=2) for series in estimates]
    return theme.figure(traces, height, xaxis=xaxis, yaxis=scale.spanning(table))


def trend_figure(table: pd.DataFrame, scene: Scene, column: str, title: str, height: int) -> Figure:
    """One method's estimate and the truth, against one column."""
    truth = Series("Truth", TRUTH, table)
    estimate = Series("Estimate", ESTIMATE, table)
    return lines_figure(scene, [truth], [estimate], column, theme.axis(title), height)


BINS = Chart(
    "bins",
    "Estimate against the number of bins",
    "Each panel is one noised model; if more bins led to the truth, the diamonds would settle "
    "on the blue line (any band is its 95% interval).",
    table=lambda scene: sweep_to_the_limit(
        scene.loaded, _bins_cases(scene), scene.settings.samples
    ),
    figure=_bins_figure,
    uses=tuple(name for name in SETTINGS_BUT_SEED if name != "bins"),
    seconds=lambda scene: sweep_seconds(scene, _bins_cases(scene)),
)
SIGMA = sweep_chart(
    "sigma",
    "Estimate and truth against the noise",
    "One draw of the noise is scaled up from left to right; any band is the truth's 95% interval.",
    cases=_sigma_cases,
    figure=lambda table, scene: trend_figure(table, scene, "sigma", "Noise σ", 420),
    uses=(*CORE, "axis"),
    varies_noise=True,
)
