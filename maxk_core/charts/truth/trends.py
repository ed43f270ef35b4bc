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

from maxk_core import numerals
from maxk_core.analysis.sweeps.grid import Case
from maxk_core.analysis.sweeps.trends import has_limit, sweep_to_the_limit
from maxk_core.analysis.truth.intervals import Z95
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.truth.series import DASHES, Series
from maxk_core.charts.truth.sweep_tables import OVER_DRAWS, sweep_chart, sweep_seconds
from maxk_core.charts.uses import Uses
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.accuracy import AccuracyScale
from maxk_core.drawing.theme import NEUTRAL, TRUTH, Figure, PlotlyTrace
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, BINS, NOISE_ON, SEED

BIN_COUNTS = (1, 2, 3, 4, 5, 10, 20, 30, 40)  # those that the note tries
SEEDS = 5  # of the noise
SIGMAS = (0, 0.025, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_INFINITY_AT = 150  # where b = ∞ sits on the logarithmic axis
_INFINITY_STEP = 1.2  # from one seed's mark there to the next


def _bins_cases(scene: Scene) -> list[Case]:
    draws = [replace(scene.experiment.variant, seed=seed) for seed in range(SEEDS)]
    return [Case(draw, b, scene.experiment.estimator) for b in BIN_COUNTS for draw in draws]


def _limit_traces(
    limit: pd.DataFrame, seed: int, scale: AccuracyScale, colour: str
) -> list[PlotlyTrace]:
    """The estimate at b = ∞, which is sampled, with a tie to its truth. `limit` is that one row."""
    x = _INFINITY_AT * _INFINITY_STEP ** (seed - SEEDS // 2)
    value = limit["estimate"]
    reach = Z95 * limit["estimate_stderr"]
    low, high = scale(np.clip([value - reach, value + reach], 0, 1))
    hollow = {"symbol": f"{theme.SYMBOLS[colour]}-open", "line": {"width": 1.5}}
    style = {
        "size": 9,
        "marker": hollow,
        "error_y": theme.whiskers(scale(value), low, high, colour),
    }
    ends = scale(limit[["estimate", "truth"]].iloc[0])
    return [
        theme.line(None, [x, x], ends, NEUTRAL, width=1),
        scale.marks("Infinitely many bins", [x], value, colour, **style),
    ]


def _draw_traces(
    rows: pd.DataFrame, seed: int, scale: AccuracyScale, span: list[float], colour: str
) -> list[PlotlyTrace]:
    """One seed's estimates, and its truth as a level line across the `span`, in the same dash."""
    finite, limit = rows[np.isfinite(rows["bins"])], rows[np.isinf(rows["bins"])]
    level = rows.iloc[[0, 0]]  # the truth, once for each end of the span
    stroke = {"width": 1.5, "dash": DASHES[seed]}
    joined = {"mode": "lines+markers", "size": 5, "line": {"color": colour, **stroke}}
    hover = f"seed {seed}, b = %{{x}}: %{{hovertext}}<extra></extra>"
    traces = [
        scale.band(span, level),
        theme.line("Truth", span, scale(level["truth"]), TRUTH, **stroke),
        scale.marks(
            "Estimate", finite["bins"], finite["estimate"], colour, hovertemplate=hover, **joined
        ),
    ]
    if not limit.empty:
        traces += _limit_traces(limit, seed, scale, colour)
    return traces


def _bins_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale = AccuracyScale.choose(scene[AXIS], table["truth"], most_at_edge=0.8)
    places: list[float] = [1, 2, 5, 10, 20, 40]
    labels = list(map(str, places))
    span = [0.8, 50.0]
    if has_limit(scene.experiment.estimator):
        places.append(_INFINITY_AT)
        labels.append("∞")
        span[1] = _INFINITY_AT * _INFINITY_STEP ** (SEEDS // 2 + 1)
    traces: list[PlotlyTrace] = []
    for seed in map(int, table["seed"].unique()):
        rows = table[table["seed"] == seed]
        traces += _draw_traces(rows, seed, scale, span, estimate_colour(scene))
    traces.sort(key=lambda trace: trace["name"] == "Truth")  # the truths lie on top
    ticks: dict[str, Any] = {"tickvals": places, "ticktext": labels, "tickangle": 0}
    across = theme.axis("Bins b", type="log", range=theme.as_list(np.log10(span)), **ticks)
    figure = theme.figure(theme.named_once(traces), 420, xaxis=across, yaxis=scale.spanning(table))
    return narrow.when_narrow(figure, layout={"height": 380})


def _sigma_cases(scene: Scene) -> list[Case]:
    e = scene.experiment
    own_sigma = min(e.sigma, 1.0)  # a larger one would squeeze the others into a corner
    sigmas = sorted({*map(float, SIGMAS), own_sigma})
    return [Case(replace(e.variant, sigma=sigma), e.bins, e.estimator) for sigma in sigmas]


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
    scale = AccuracyScale.choose(scene[AXIS], table["truth"], most_at_edge=0.5)

    def line(series: Series, y: str, width: float, **style: Any) -> PlotlyTrace:
        hover = [numerals.probability(value) for value in series.rows[y]]
        pointed_at = {"hover": hover, "hovertemplate": "%{x}: %{hovertext}"}
        return series.line(column, scale(series.rows[y]), width, **pointed_at, **style)

    traces = []
    for series in truths:  # drawn broader, so that a truth still shows under an estimate
        traces.append(scale.band(series.rows[column], series.rows))
        traces.append(line(series, "truth", width=4.5, size=13))
    traces += [line(series, "estimate", width=2) for series in estimates]
    return theme.figure(traces, height, xaxis=xaxis, yaxis=scale.spanning(table))


def trend_figure(table: pd.DataFrame, scene: Scene, column: str, title: str, height: int) -> Figure:
    """One method's estimate and the truth, against one column."""
    truth = Series("Truth", TRUTH, table)
    estimate = Series("Estimate", estimate_colour(scene), table)
    return lines_figure(scene, [truth], [estimate], column, theme.axis(title), height)


AGAINST_BINS = register(
    Chart(
        "bins",
        "Estimate against the number of bins",
        "Each style of line is one noised model. If more bins led to the truth, its estimates "
        "would settle on its level blue line (any band is that truth's 95% interval). Any hollow "
        "mark is the limit of infinitely many bins, and the grey line to its own truth is its "
        "error.",
        page="truth",
        table=lambda scene: sweep_to_the_limit(
            scene.experiment.base, _bins_cases(scene), scene.experiment.samples
        ),
        figure=_bins_figure,
        uses=Uses(OVER_DRAWS.without(BINS), AXIS),
        seconds=lambda scene: sweep_seconds(scene, _bins_cases(scene)),
        of_draws=True,
    )
)
AGAINST_SIGMA = register(
    sweep_chart(
        "sigma",
        "Estimate and truth against the noise",
        "One draw of the noise is scaled up from left to right; any band is the truth's 95% "
        "interval.",
        cases=_sigma_cases,
        figure=lambda table, scene: trend_figure(table, scene, "sigma", "Noise σ", 420),
        # It has noise even at a setting of σ = 0.
        uses=Uses(OVER_DRAWS, SEED, NOISE_ON, AXIS),
    )
)
