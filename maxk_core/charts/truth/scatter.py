"""The note's first figure: estimate against truth over many draws of the noise."""

from dataclasses import replace

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import agreement
from maxk_core.analysis.sweeps.grid import Cell
from maxk_core.charts.chart import method_colours
from maxk_core.charts.truth.sweep_tables import OVER_DRAWS, sweep_chart
from maxk_core.drawing import numerals, theme
from maxk_core.drawing.accuracy import AccuracyScale
from maxk_core.drawing.theme import Figure, Trace
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import AS_PUBLISHED, PAPER, REFINED
from maxk_core.scene.scene import Scene

_FIT = "Least-squares fit"
_HOVER = "seed {seed}<br>estimate {estimate:.5f}<br>truth {truth:.5f}"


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
    scale, traces = AccuracyScale.choose(scene.settings.axis, table["truth"], 0.8), list[Trace]()
    for method, rows in table.groupby("method", sort=False):
        colour = method_colours(_methods(scene))[str(method)]
        x, y, summary = scale(rows["truth"]), scale(rows["estimate"]), agreement(rows)
        if summary.correlation is not None and not scale.is_constant(x):
            span, fit = np.array([x.min(), x.max()]), np.polynomial.Polynomial.fit(x, y, 1)
            name = None if any(trace["name"] == _FIT for trace in traces) else _FIT
            traces.append(theme.line(name, span, fit(span), colour, dash="dash", width=1.5))
        label = f"{method}: mean |error| {numerals.points(summary.mean_abs_error, signed=False)}"
        marker = {"size": 6 if colour == theme.REFINED else 8, "opacity": 0.85}
        hover = [_HOVER.format_map(row) for row in rows.to_dict("records")]
        draws = [[seed, method] for seed in theme.listed(rows["seed"])]
        traces.append(scale.dots(label, rows, colour, marker=marker, hover=hover, customdata=draws))
    return scale.scatter(table, traces)


SCATTER = sweep_chart(
    "scatter",
    "Estimate against truth, over draws of the noise",
    "Each point is one noised model, and any whisker is its truth's 95% interval; points above "
    "the solid line are overestimates.",
    _cells,
    _figure,
    (*OVER_DRAWS, "draws", "beside"),
)
