"""Error against computing time, for the methods over b and for the baselines over their counts.

The chart `cost` draws this for draws of the noise on the model on show, and the scoreboard draws it
for a suite. The table has a row for each curve and `size`, which is b or a number of inputs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from maxk_core.analysis.scoring import summary
from maxk_core.analysis.scoring.baselines import BASELINES, PREFIX, SPREAD
from maxk_core.analysis.scoring.scoreboard import Contender
from maxk_core.analysis.scoring.suite import DRAWS, Suite, SuiteModel
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.truth import scores as drawn
from maxk_core.charts.truth.scatter import DRAW_COUNT
from maxk_core.charts.truth.scores import Scoring
from maxk_core.charts.truth.sweep_tables import OVER_DRAWS
from maxk_core.charts.uses import Uses, fixed
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import Figure, PlotlyTrace
from maxk_core.estimators.estimator import Estimator
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SAMPLES

SEEDS = 10
TRUTH_SAMPLES = 400_000
BIN_COUNTS = (1, 3, 10, 20)
READING = (
    "Down and left is better: wherever a method lies above a blue line, running the model on that "
    f"many inputs errs less in the same time. {drawn.READING}"
)
_SHORTEST = 1e-5  # seconds; a clock may not see less
_COLUMNS = {
    "size": "size",
    "seconds": "seconds",
    "error_per_v": "error_per_v",
    "error_per_v_low": "low",
    "error_per_v_high": "high",
    "equivalent_samples": "equivalent_samples",
    "samples_in_time": "samples_in_time",
    "models": "models",
    "status": "status",
}


def over_bins(methods: Iterable[Estimator], bins: int) -> list[Contender]:
    return [(method, b) for method in methods for b in sorted({*BIN_COUNTS, bins})]


def table_of(scores: pd.DataFrame) -> pd.DataFrame:
    means = summary.overall(scores)
    curves = {name: PREFIX + baseline.kind for name, baseline in BASELINES.items()}
    table = means[list(_COLUMNS)].rename(columns=_COLUMNS)
    table.insert(0, "method", means["method"].replace(curves))
    table["truth_error_per_v"] = summary.truths_error(scores)
    return table.sort_values(["method", "size"], ignore_index=True)


def _labels(method: str, sizes: Sequence[int]) -> list[str]:
    if not summary.is_baseline(method):
        return [f"b={size}" for size in sizes]
    return [f"{size:,}" if len(sizes) > 1 else "" for size in sizes]


def _curve(method: str, rows: pd.DataFrame, style: drawn.Style) -> PlotlyTrace:
    labels = _labels(method, rows["size"].tolist())
    hover = [
        f"{method} {label}".strip() + f": {drawn.in_words(row)}{_worth(row['equivalent_samples'])}"
        for label, row in zip(labels, rows.to_dict("records"), strict=True)
    ]
    ends = [label if i in (0, len(labels) - 1) else "" for i, label in enumerate(labels)]
    ignores_b = not summary.is_baseline(method) and rows["error_per_v"].nunique() == 1 < len(rows)
    if ignores_b:
        ends = [""] * (len(rows) - 1) + ["any b"]
    first = "bottom left" if method.endswith(SPREAD) else "middle left"  # clear of random's line
    places = [first, *["middle right"] * (len(labels) - 1)]
    return theme.markers(
        style.name,
        rows["milliseconds"],
        drawn.points(rows["error_per_v"]),
        style.colour,
        **style.options,
        error_y=drawn.whiskers(rows, style.colour, alpha=0.3),
        cliponaxis=False,
        hover=hover,
        mode="lines+markers+text",
        text=ends,
        textposition=places,
    )


def _worth(samples: float) -> str:
    return (
        "" if np.isnan(samples) else f", as good as {summary.worth_in_words(samples)} random inputs"
    )


def figure_of(table: pd.DataFrame) -> Figure:
    table = table.assign(milliseconds=1000 * table["seconds"].clip(lower=_SHORTEST))
    shown = table.dropna(subset=["error_per_v", "milliseconds"])
    curves = [
        _curve(method, shown[shown["method"] == method], style)
        for method, style in drawn.styles(shown["method"]).items()
    ]
    times = np.log10([shown["milliseconds"].min(), shown["milliseconds"].max()])
    with_room_for_labels = times + np.ptp(times) * np.r_[-0.15, 0.15] + np.r_[-0.1, 0.1]
    across = theme.axis(
        "Computing time for one model (ms)",
        range=theme.as_list(with_room_for_labels),
        **drawn.DECADES,
    )
    up = drawn.error_axis(shown)
    shade = drawn.truths_shade(table["truth_error_per_v"].iloc[0], up, x0=0, x1=1, xref="paper")
    figure = theme.figure(curves, 400, xaxis=across, yaxis=up, shapes=shade)
    return narrow.when_narrow(figure, data=[{"textfont": {"size": 11}}] * len(curves))


def scoring(scene: Scene) -> Scoring:
    e = scene.experiment
    draws = tuple(
        SuiteModel(DRAWS, f"seed {seed}", replace(e.variant, seed=seed).of(e.base))
        for seed in range(SEEDS)
    )
    suite = Suite(DRAWS, draws, samples=TRUTH_SAMPLES)
    return Scoring(suite, over_bins(drawn.methods(scene), e.bins), table_of)


COST = register(
    Chart(
        "cost",
        "Error against computing time",
        READING,
        page="truth",
        table=lambda scene: scoring(scene).results(),
        figure=lambda table, scene: figure_of(table),
        uses=Uses(
            OVER_DRAWS,
            fixed(SAMPLES, TRUTH_SAMPLES),
            fixed(DRAW_COUNT, SEEDS),
        ),
        seconds=lambda scene: scoring(scene).seconds(),
        of_draws=True,
    )
)
