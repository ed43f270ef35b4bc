"""The estimate against b (the note's second figure) and against σ."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.debugging.breakdown import limit_seconds
from maxk_core.analysis.sweeps.grid import Cell, sweep_seconds
from maxk_core.analysis.sweeps.trends import has_limit, sweep_to_the_limit
from maxk_core.analysis.truth.intervals import Z95
from maxk_core.charts.chart import Chart
from maxk_core.charts.truth.sweep_tables import OVER_DRAWS, sweep_chart
from maxk_core.drawing import theme
from maxk_core.drawing.accuracy import AccuracyScale
from maxk_core.drawing.panels import side_by_side
from maxk_core.drawing.theme import ACCENT, ESTIMATE, TRUTH, Figure, Trace
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene

BIN_COUNTS = (1, 2, 3, 4, 5, 10, 20, 30, 40)  # the note's
DRAWS = 5
SIGMAS = (0, 0.025, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_INFINITY_AT = 150  # where b = ∞ sits on the logarithmic axis


def _bins_cells(scene: Scene) -> list[Cell]:
    s = scene.settings
    draws = [replace(s.variant, seed=seed) for seed in range(DRAWS)]
    return [Cell(draw, b, s.estimator) for b in BIN_COUNTS for draw in draws]


def _draw_traces(rows: pd.DataFrame, scale: AccuracyScale, span: list[float]) -> list[Trace]:
    if rows.empty:
        return []
    finite, limit = rows[np.isfinite(rows["bins"])], rows[np.isinf(rows["bins"])]
    value, reach, level = limit["estimate"], Z95 * limit["estimate_stderr"], rows.iloc[[0, 0]]
    low, high = scale(np.clip([value - reach, value + reach], 0, 1))
    whiskers, name = theme.whiskers(scale(value), low, high, ACCENT), "Infinitely many bins"
    joined = {"mode": "lines+markers", "size": 7, "hovertemplate": "b = %{x}: %{hovertext}"}
    at = [_INFINITY_AT] * len(limit)
    return [
        scale.band(span, level),
        theme.line("Truth", span, scale(level["truth"]), TRUTH),
        scale.marks("Estimate", finite["bins"], finite["estimate"], ESTIMATE, **joined),
        scale.marks(name if at else None, at, value, ACCENT, size=10, error_y=whiskers),
    ]


def _bins_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    """One panel a draw, so that estimate and truth keep their colours."""
    scale = AccuracyScale.choose(scene.settings.axis, table["truth"], crowd=0.8)
    to_infinity = has_limit(scene.settings.estimator)
    marks = {1: "1", 10: "10", **({_INFINITY_AT: "∞"} if to_infinity else {40: "40"})}
    span = [0.7, 1.6 * max(marks)]
    ticks: dict[str, Any] = {"tickvals": [*marks], "ticktext": [*marks.values()], "tickangle": 0}
    across = theme.axis("Bins b", type="log", range=theme.listed(np.log10(span)), **ticks)
    axes = {"xaxis": across, "yaxis": scale.spanning(table)}
    drawn = (_draw_traces(table[table["seed"] == seed], scale, span) for seed in range(DRAWS))
    panels = [{"data": traces, "layout": axes} for traces in drawn]
    return side_by_side(panels, 420, titles=[f"seed {i}" for i in range(DRAWS)], share_y=True)


def _bins_seconds(scene: Scene) -> float:
    model, s = scene.loaded, scene.settings
    limits = DRAWS * limit_seconds(model) / ticks.CORES if has_limit(s.estimator) else 0
    return sweep_seconds(model, _bins_cells(scene), s.samples) + limits


def _sigma_cells(scene: Scene) -> list[Cell]:
    s = scene.settings
    sigmas = sorted({*map(float, SIGMAS), min(s.sigma, 1.0)})
    return [Cell(replace(s.variant, sigma=sigma), s.bins, s.estimator) for sigma in sigmas]


def trend_figure(table: pd.DataFrame, scene: Scene, column: str, title: str, height: int) -> Figure:
    """Estimate and truth from a sweep's rows, against one column."""
    scale, x = AccuracyScale.choose(scene.settings.axis, table["truth"], crowd=0.5), table[column]
    style = {"mode": "lines+markers", "hovertemplate": "%{x}: %{hovertext}"}
    # The truth is the broader, so that it shows where the estimate lies on it.
    broad = {"size": 12, "line": {"color": TRUTH, "width": 4}}
    truth = scale.marks("Truth", x, table["truth"], TRUTH, **style, **broad)
    estimate = scale.marks("Estimate", x, table["estimate"], ESTIMATE, **style)
    traces = [scale.band(x, table), truth, estimate]
    return theme.figure(traces, height, xaxis=theme.axis(title), yaxis=scale.spanning(table))


BINS = Chart(
    "bins",
    "Estimate against the number of bins",
    "Each panel is one noised model; if more bins led to the truth, the diamonds would settle "
    "on the blue line (any band is its 95% interval).",
    lambda scene: sweep_to_the_limit(scene.loaded, _bins_cells(scene), scene.settings.samples),
    _bins_figure,
    tuple(name for name in OVER_DRAWS if name != "bins"),
    _bins_seconds,
)
SIGMA = sweep_chart(
    "sigma",
    "Estimate and truth against the noise",
    "One draw of the noise is scaled up from left to right; any band is the truth's 95% interval.",
    _sigma_cells,
    lambda table, scene: trend_figure(table, scene, "sigma", "Noise σ", 420),
    (*OVER_DRAWS, "seed"),
)
