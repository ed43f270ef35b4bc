"""The note's first figure: estimate against truth over many draws of the noise."""

from dataclasses import replace

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import agreement
from maxk_core.analysis.sweeps import Cell
from maxk_core.charts.chart import method_colours
from maxk_core.charts.truth.sweep_tables import OVER_DRAWS, sweep_chart
from maxk_core.drawing import numerals, theme
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import NEUTRAL, TRUTH, Figure
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import AS_PUBLISHED, PAPER, REFINED
from maxk_core.scene.scene import Scene

_FIT = "Least-squares fit"


def second_method(scene: Scene) -> Estimator:
    """Ours beside the note's, and the note's beside any other."""
    return REFINED if scene.settings.estimator in (PAPER, AS_PUBLISHED) else PAPER


def _methods(scene: Scene) -> list[Estimator]:
    return [scene.settings.estimator, second_method(scene)][: 1 + scene.settings.beside]


def _cells(scene: Scene) -> list[Cell]:
    s = scene.settings
    draws = [replace(s.variant, seed=seed) for seed in range(s.draws)]
    return [Cell(draw, s.bins, method) for method in _methods(scene) for draw in draws]


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale = Scale.choose(scene.settings.axis, table["truth"], crowd=0.8)
    drawn = scale(table[["estimate", "low", "high"]].to_numpy())
    ends = np.array([drawn.min(), drawn.max()])
    traces = [theme.line("y = x", ends, ends, TRUTH, line={"width": 1.5})]
    for method, rows in table.groupby("method", sort=False):
        colour = method_colours(_methods(scene))[str(method)]
        x, y, summary = scale(rows["truth"]), scale(rows["estimate"]), agreement(rows)
        if summary.correlation is not None and not scale.is_constant(x):
            span = np.array([x.min(), x.max()])
            fit = np.polynomial.Polynomial.fit(x, y, 1)
            name = None if any(trace["name"] == _FIT for trace in traces) else _FIT
            traces.append(
                theme.line(name, span, fit(span), colour, line={"dash": "dash", "width": 1.5})
            )
        traces.append(
            theme.markers(
                f"{method}: mean |error| {numerals.points(summary.mean_abs_error, signed=False)}",
                x,
                y,
                colour,
                marker={"size": 6 if colour == theme.REFINED else 8, "opacity": 0.85},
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


SCATTER = sweep_chart(
    "scatter",
    "Estimate against truth, over draws of the noise",
    "Each point is one noised model, and any whisker is its truth's 95% interval; points above "
    "the solid line are overestimates.",
    _cells,
    _figure,
    (*OVER_DRAWS, "draws", "beside"),
)
