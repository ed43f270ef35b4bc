"""The note's first figure: estimate against truth over many draws of the noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from maxk_core.analysis.compare import agreement
from maxk_core.analysis.sweeps.grid import Case
from maxk_core.charts.chart import register
from maxk_core.charts.colours import method_colours
from maxk_core.charts.truth.series import Series, by_method
from maxk_core.charts.truth.sweep_tables import OVER_DRAWS, sweep_chart
from maxk_core.charts.uses import Uses
from maxk_core.drawing import theme
from maxk_core.drawing.accuracy import AccuracyScale
from maxk_core.drawing.theme import Figure, PlotlyTrace
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import AS_PUBLISHED, PAPER, REFINED
from maxk_core.scene import kinds
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS

MAX_DRAWS = 1000
DRAW_COUNT = kinds.whole(
    "draws",
    100,
    1,
    MAX_DRAWS,
    "noise draws in the scatter",
    label="Noise draws",
    caption="{:,} draws of the noise",
)
BESIDE = kinds.boolean(
    "beside", True, "1 puts a second method on the scatter, 0 does not", caption=""
)
_HOVER = "seed {seed}<br>estimate {estimate:.5f}<br>truth {truth:.5f}"


def second_method(scene: Scene) -> Estimator:
    """The method to draw beside the chosen one: `refined` beside the note's, or else `paper`."""
    return REFINED if scene.experiment.estimator in (PAPER, AS_PUBLISHED) else PAPER


def _methods(scene: Scene) -> list[Estimator]:
    if scene[BESIDE]:
        return [scene.experiment.estimator, second_method(scene)]
    return [scene.experiment.estimator]


def _cases(scene: Scene) -> list[Case]:
    draws = [replace(scene.experiment.variant, seed=seed) for seed in range(scene[DRAW_COUNT])]
    return [
        Case(draw, scene.experiment.bins, method) for method in _methods(scene) for draw in draws
    ]


def scatter_scale(table: pd.DataFrame, scene: Scene) -> AccuracyScale:
    return AccuracyScale.choose(scene[AXIS], table["truth"], most_at_edge=0.8)


def _dots(series: Series, scale: AccuracyScale) -> PlotlyTrace:
    rows = series.rows.to_dict("records")
    size = 6 if series.colour == theme.REFINED_COLOUR else 8
    return scale.dots(
        series.name,
        series.rows,
        series.colour,
        marker={"size": size, "opacity": 0.85, **series.marker},
        hover=[_HOVER.format_map(row) for row in rows],
        customdata=[[row["seed"], row["method"]] for row in rows],  # which a click opens
    )


def scatter_figure(
    scale: AccuracyScale,
    table: pd.DataFrame,
    all_series: Sequence[Series],
    lines: Sequence[PlotlyTrace] = (),
) -> Figure:
    """For a live sweep or a saved one. The `lines` lie under the points."""
    return scale.scatter(table, [*lines, *(_dots(series, scale) for series in all_series)])


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    """The rows are draws at one σ, so each method's fit means something."""
    scale = scatter_scale(table, scene)
    all_series = by_method(table, "bins", method_colours(_methods(scene)))
    fits: list[PlotlyTrace] = []
    for series in all_series:
        summary = agreement(series.rows)
        x, y = scale(series.rows["truth"]), scale(series.rows["estimate"])
        if summary.correlation is not None and not scale.is_constant(x):
            span = np.array([x.min(), x.max()])
            fitted = np.polynomial.Polynomial.fit(x, y, 1)(span)
            name = None if fits else "Least-squares fit"  # one entry in the legend serves all
            fits.append(theme.line(name, span, fitted, series.colour, dash="dash", width=1.5))
    return scatter_figure(scale, table, all_series, fits)


SCATTER = register(
    sweep_chart(
        "scatter",
        "Estimate against truth, over draws of the noise",
        "Each point is one noised model, and any whisker is its truth's 95% interval; points above "
        "the solid line are overestimates.",
        cases=_cases,
        figure=_figure,
        uses=Uses(OVER_DRAWS, AXIS, DRAW_COUNT, BESIDE),
        of_draws=True,
    )
)
