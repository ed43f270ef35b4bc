"""The note's first figure: estimate against truth over many draws of the noise."""

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import agreement
from maxk_core.analysis.sweeps import Cell
from maxk_core.charts.chart import Chart
from maxk_core.charts.truth.sweep_tables import SWEPT, growing_sweep, sweep_seconds
from maxk_core.drawing import numerals, theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ESTIMATE, NEUTRAL, REFINED, TRUTH, Figure
from maxk_core.scene.scene import Scene


def _cells(scene: Scene) -> list[Cell]:
    s = scene.settings
    second = "paper" if s.method == "refined" else "refined"
    methods = (s.method, second) if s.beside else (s.method,)
    return [Cell(s.sigma, seed, s.bins, method) for method in methods for seed in range(s.draws)]


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale = Scale.choose(scene.settings.axis, table["truth"], crowd=0.8)
    drawn = scale(table[["estimate", "low", "high"]].to_numpy())
    ends = np.array([drawn.min(), drawn.max()])
    traces = [theme.line("y = x", ends, ends, TRUTH, line={"width": 1.5})]
    for method, rows in table.groupby("method", sort=False):
        colour = REFINED if method == "refined" else ESTIMATE
        x, y, summary = scale(rows["truth"]), scale(rows["estimate"]), agreement(rows)
        if summary.correlation is not None:
            span = np.array([x.min(), x.max()])
            fit = np.polynomial.Polynomial.fit(x, y, 1)
            traces.append(
                theme.line(None, span, fit(span), colour, line={"dash": "dash", "width": 1.5})
            )
        traces.append(
            theme.markers(
                f"{method}: mean |error| {numerals.points(summary.mean_abs_error, signed=False)}",
                x,
                y,
                colour,
                marker={"size": 6 if method == "refined" else 8, "opacity": 0.85},
                error_x=theme.whiskers(
                    x, scale(rows["low"]), scale(rows["high"]), theme.faded(NEUTRAL, 0.5)
                ),
                customdata=[[seed, method] for seed in theme.listed(rows["seed"])],
                hovertext=[
                    f"seed {row.seed}<br>estimate {row.estimate:.5f}<br>truth {row.truth:.5f}"
                    for row in rows.itertuples()
                ],
                hoverinfo="text",
            )
        )
    return theme.figure(
        traces,
        430,
        xaxis=scale.axis("True soft accuracy", drawn),
        yaxis=scale.axis("Estimated soft accuracy", drawn),
    )


SCATTER = Chart(
    "scatter",
    "Estimate against truth, over draws of the noise",
    "Each point is one noised model, with its truth's 95% interval; points above the solid line "
    "are overestimates, and dashed lines are least-squares fits.",
    lambda scene: growing_sweep(scene, _cells(scene)),
    _figure,
    (*SWEPT, "sigma", "bins", "draws", "beside"),
    lambda scene: sweep_seconds(scene, _cells(scene)),
)
