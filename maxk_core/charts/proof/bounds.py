"""The proved bounds closing in, with the estimates and sampling each at its own cost.

The proof divides the inputs into cells and bounds each, so more cells give tighter bounds. The
table holds accuracies and the chart draws losses, so a row's `low` is its upper mark.
"""

import math

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.proof.timeline import ESTIMATE, PROOF, SAMPLE_COUNTS, SAMPLING, timeline
from maxk_core.analysis.results import Growing
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import method_colours
from maxk_core.charts.proof.loss_axis import RESOLVED, LossAxis
from maxk_core.charts.uses import ESTIMATOR, PLAIN_TRUTH, SHOWN, Uses
from maxk_core.drawing import theme
from maxk_core.drawing.theme import PROVED, TRUTH, Figure, PlotlyTrace
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import PAPER, REFINED
from maxk_core.numerals import outward
from maxk_core.proof import MAX_CELLS, METRICS
from maxk_core.scene import forecasts, kinds
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SAMPLES

CELLS = kinds.whole(
    "cells",
    1_000_000,
    1,
    MAX_CELLS,
    "the proof's budget of cells",
    label="Cells",
    caption="a budget of {:,} cells",
)
METRIC = kinds.choice(
    "metric",
    "soft",
    {"soft": "Soft accuracy", "argmax": "Arg-max"},
    "the accuracy that is proved",
    label="Accuracy",
    caption=METRICS.__getitem__,
)
# The methods estimate soft accuracy alone.
PROOF_AND_ESTIMATE = Uses(
    SHOWN, ESTIMATOR.only_if(lambda scene: scene[METRIC] == "soft"), CELLS, METRIC
)
_READING = (
    "The purple bounds close in as the proof works. The true loss is certain to lie between the "
    "two dotted lines, so an estimate above or below them is off."
)
_SHORTEST = 1e-4  # seconds; a clock may not see less


def methods(scene: Scene) -> list[Estimator]:
    return list(dict.fromkeys([PAPER, REFINED, scene.experiment.estimator]))


def bounds_so_far(scene: Scene) -> Growing:
    e = scene.experiment
    yield from timeline(e.shown, scene[CELLS], scene[METRIC], methods(scene), e.bins, e.seed)


def _seconds(scene: Scene) -> float:
    beside = forecasts.work(scene.experiment, methods(scene), sum(SAMPLE_COUNTS))
    return forecasts.proof(scene.experiment, scene[CELLS]) + beside


def _proof_traces(rounds: pd.DataFrame, loss: LossAxis, across: list[float]) -> list[PlotlyTrace]:
    x = rounds["seconds"]
    last = rounds.iloc[-1]
    hover = [
        f"{row['size']:,} cells: accuracy {' to '.join(outward(row['low'], row['high']))}"
        for row in rounds.to_dict("records")
    ]
    style = {"mode": "lines+markers", "size": 6, "hover": hover}
    least, most = loss.at_least(last["high"]), loss(last["low"])
    left, right = across
    dotted_x = theme.segments([left, left], [right, right])
    dotted_y = theme.segments([least, most], [least, most])
    return [
        theme.band(across, [least] * 2, [most] * 2, PROVED),
        theme.markers("Proved bounds", x, loss(rounds["low"]), PROVED, **style),
        theme.markers(None, x, loss.at_least(rounds["high"]), PROVED, **style),
        theme.line("Where the truth must lie", dotted_x, dotted_y, PROVED, dash="dot", width=1.2),
    ]


def _sampling_trace(rows: pd.DataFrame, loss: LossAxis) -> PlotlyTrace:
    y = loss(rows["value"])
    exact = (rows["low"] == rows["high"]).all()
    name = "Every input" if exact else "Sampling, with 95% interval"
    whiskers = theme.whiskers(y, loss(rows["high"]), loss(rows["low"]), TRUTH)
    hover = [
        f"{row['size']:,} inputs: accuracy {numerals.probability(row['value'])}"
        for row in rows.to_dict("records")
    ]
    return theme.markers(name, rows["seconds"], y, TRUTH, error_y=whiskers, hover=hover)


def _time_axis(left: float, right: float) -> dict[str, object]:
    return theme.axis(
        "Computing time on one core (s)",
        type="log",
        dtick=1 if right > 100 * left else "D2",  # "D2" has ticks at 2 and 5 within each decade
        tickformat="~g",
        minorloglabels="complete",
        range=[math.log10(left), math.log10(right)],
    )


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    table = table.assign(seconds=np.maximum(table["seconds"], _SHORTEST))
    rounds = table[table["kind"] == PROOF]
    estimates = table[table["kind"] == ESTIMATE]
    sampled = table[table["kind"] == SAMPLING]
    if len(rounds) > 1:
        rounds = rounds.iloc[1:]  # the first step proves only that the accuracy is from 0 to 1
    shown = np.r_[
        rounds[["low", "high"]].iloc[-1], estimates["value"], sampled["value"], sampled["low"]
    ]
    loss = LossAxis.around(shown, below=3, above=10)
    times = pd.concat([rounds, estimates, sampled])["seconds"]
    across = [times.min() / 1.5, times.max() * 1.2]
    traces = [*_proof_traces(rounds, loss, across), _sampling_trace(sampled, loss)]
    colours = method_colours(methods(scene))
    for row in estimates.to_dict("records"):
        name, value = row["name"], row["value"]
        hover = f"{name}: accuracy {numerals.probability(value)}"
        x = [row["seconds"]]
        traces.append(theme.markers(name, x, loss([value]), colours[name], size=12, hover=hover))
    x_axis = _time_axis(*across)
    return theme.figure(traces, 380, xaxis=x_axis, yaxis=loss.axis(scene[METRIC]))


def _reading(table: pd.DataFrame, scene: Scene) -> str:
    lossless = (1 - table["value"] <= RESOLVED).any()
    return f"{_READING} A loss of 0 is drawn on the axis's floor." if lossless else _READING


BOUNDS = register(
    Chart(
        "bounds",
        "Proved bounds, as the work grows",
        _READING,
        page="proof",
        table=bounds_so_far,
        figure=_figure,
        uses=Uses(PROOF_AND_ESTIMATE, PLAIN_TRUTH.without(SAMPLES)),
        seconds=_seconds,
        reading_of_view=_reading,
    )
)
