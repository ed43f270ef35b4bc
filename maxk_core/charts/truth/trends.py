"""The estimate against b (the note's second figure) and against σ."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.breakdown import limit_seconds
from maxk_core.analysis.intervals import Z95
from maxk_core.analysis.sweeps import Cell, sweep_seconds
from maxk_core.analysis.trends import has_limit, sweep_to_the_limit
from maxk_core.charts.chart import Chart
from maxk_core.charts.truth.sweep_tables import OVER_DRAWS, sweep_chart
from maxk_core.drawing import numerals, theme
from maxk_core.drawing.panels import side_by_side
from maxk_core.drawing.scales import Scale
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


def _draw_traces(rows: pd.DataFrame, scale: Scale, span: list[float]) -> list[Trace]:
    if rows.empty:
        return []
    finite, limit = rows[np.isfinite(rows["bins"])], rows[np.isinf(rows["bins"])]
    low, truth, high = (scale(rows[name].iloc[[0, 0]]) for name in ("low", "truth", "high"))
    reach = Z95 * limit["estimate_stderr"]
    centre, *bounds = (
        scale(np.clip(limit["estimate"] + side * reach, 0, 1)) for side in (0, -1, 1)
    )
    return [
        theme.band(None, span, low, high, TRUTH),
        theme.line("Truth", span, truth, TRUTH),
        theme.markers(
            "Estimate",
            finite["bins"],
            scale(finite["estimate"]),
            ESTIMATE,
            mode="lines+markers",
            marker={"size": 7},
            hovertext=[numerals.probability(p) for p in finite["estimate"]],
            hovertemplate="b = %{x}: %{hovertext}",
        ),
        theme.markers(
            "Infinitely many bins" if len(limit) else None,
            [_INFINITY_AT] * len(limit),
            centre,
            ACCENT,
            marker={"size": 10},
            error_y=theme.whiskers(centre, bounds[0], bounds[1], ACCENT),
            hovertext=[numerals.probability(p) for p in limit["estimate"]],
            hoverinfo="text",
        ),
    ]


def _bins_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    """One panel a draw, so that estimate and truth keep their colours."""
    scale = Scale.choose(scene.settings.axis, table["truth"], crowd=0.8)
    to_infinity = has_limit(scene.settings.estimator)
    marks = {1: "1", 10: "10", **({_INFINITY_AT: "∞"} if to_infinity else {40: "40"})}
    span = [0.7, 1.6 * max(marks)]
    ticks: dict[str, Any] = {"tickvals": [*marks], "ticktext": [*marks.values()], "tickangle": 0}
    across = theme.axis("Bins b", type="log", range=theme.listed(np.log10(span)), **ticks)
    up = scale.axis("Soft accuracy", scale(table[["estimate", "low", "high"]].to_numpy()))
    panels = [
        {
            "data": _draw_traces(table[table["seed"] == seed], scale, span),
            "layout": {"xaxis": across, "yaxis": up},
        }
        for seed in range(DRAWS)
    ]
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
    scale, x = Scale.choose(scene.settings.axis, table["truth"], crowd=0.5), table[column]
    traces = [theme.band(None, x, scale(table["low"]), scale(table["high"]), TRUTH)]
    for name, colour in ("Truth", TRUTH), ("Estimate", ESTIMATE):
        values = table[name.lower()]
        hover = {
            "hovertext": [numerals.probability(p) for p in values],
            "hovertemplate": "%{x}: %{hovertext}",
        }
        traces.append(theme.markers(name, x, scale(values), colour, mode="lines+markers", **hover))
    drawn = scale(table[["estimate", "low", "high"]].to_numpy())
    return theme.figure(
        traces, height, xaxis=theme.axis(title), yaxis=scale.axis("Soft accuracy", drawn)
    )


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
CHARTS = (BINS, SIGMA)
