"""What is worth conditioning on, beside the errors that the two methods really make.

A rung of the ladder fixes some facts about the input, and replaces the logits by their means given
those facts. The less error a rung leaves, the more its facts matter.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from maxk_core import numerals
from maxk_core.analysis.debugging.ladder import RUNGS, forward_passes, ladder
from maxk_core.analysis.results import Result
from maxk_core.analysis.truth.intervals import Z95
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import method_colours
from maxk_core.charts.uses import SHOWN, Uses, adjusted, is_sampled, only_if
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import NEUTRAL, Figure, PlotlyTrace, faded
from maxk_core.estimators.methods import PAPER, REFINED
from maxk_core.running.cache import remembered
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import BINS, SAMPLES, SEED

_METHODS = PAPER, REFINED
_LEAST_SAMPLES = 100_000  # or the truth's own error would hide that of refined
_FACTS = {"last": "the last token", "position": "the position of v", "rival": "the rival"}
_ROUNDING = 1e-9  # a smaller error counts as none
_LEAST_PAD = 5e-5  # pt: any less would magnify rounding into bars


def _table(scene: Scene) -> Result:
    """Each rung's error, then each method's, with half its 95% interval."""
    e = scene.experiment
    rungs = remembered(ladder)(e.shown, e.seed)
    truth = e.truth
    rows = [*zip(rungs["conditioned_on"], rungs["error"], Z95 * rungs["stderr"], strict=True)]
    estimates = [e.but(method=method).estimate for method in _METHODS]
    margin = max(truth.high - truth.value, truth.value - truth.low)
    rows += [(estimate.method, estimate.value - truth.value, margin) for estimate in estimates]
    table = pd.DataFrame(rows, columns=["row", "error", "margin"])
    return Result(table, [warning for estimate in estimates for warning in estimate.warnings])


def best_rung(table: pd.DataFrame) -> str:
    """One sentence on which facts take the most error away."""
    by_row = table.set_index("row")
    size, margin = by_row["error"].abs(), by_row["margin"].abs()
    only_v, *one_fact, two_facts = RUNGS
    left = {row: numerals.points(size[row], signed=False) for row in size.index}
    if size[only_v] <= max(margin[only_v], _ROUNDING):
        return "Knowing only v already leaves no error beyond that of sampling."
    best = min(one_fact, key=lambda rung: size[rung])
    if size[only_v] - size[best] <= max(margin[only_v] + margin[best], _ROUNDING):
        finding = "no one fact clearly lowers that"
    else:
        [fact] = RUNGS[best]
        finding = f"adding {_FACTS[fact]} leaves {left[best]}, the least of any one fact"
    return (
        f"Knowing only v leaves an error of {left[only_v]}; {finding}; the rival and the position "
        f"together leave {left[two_facts]}."
    )


def _errors_figure(
    traces: Sequence[PlotlyTrace], points: ArrayLike, margins: ArrayLike, title: str, **layout: Any
) -> Figure:
    """Rows of errors in percentage points, on an axis that holds 0 and every interval."""
    ends = np.r_[0, np.subtract(points, margins), np.add(points, margins)]
    pad = max(0.04 * float(np.ptp(ends)), _LEAST_PAD)
    span = [float(ends.min() - pad), float(ends.max() + pad)]
    across = theme.axis(title, range=span, nticks=7, zeroline=True, zerolinecolor=NEUTRAL)
    figure = theme.figure(traces, xaxis=across, **layout)
    # On a phone the rows' labels lie over the plot, where the line at 0 would cross them.
    return narrow.when_narrow(figure, layout={"xaxis": {"zeroline": False}})


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    error, margin = 100 * table["error"], 100 * table["margin"]
    labels = [
        f"{row}<br><b>{numerals.points(size)}</b>"
        for row, size in zip(table["row"], table["error"], strict=True)
    ]

    def with_whiskers(rows: pd.Index) -> dict[str, object]:
        whiskers = theme.whiskers(0, -margin[rows], margin[rows], NEUTRAL, width=4)
        return {"error_x": whiskers, "hoverinfo": "skip"}

    rungs = table.index[: len(RUNGS)]
    fill = faded(NEUTRAL, 0.5)
    style = {"orientation": "h", "width": 0.6, **with_whiskers(rungs)}
    traces = [theme.bars("All else replaced by its mean", error[rungs], rungs, fill, **style)]
    for name, colour in method_colours(_METHODS).items():
        y = table.index[table["row"] == name]
        label = f"{name}, b = {scene.experiment.bins}"
        traces.append(theme.markers(label, error[y], y, colour, size=13, **with_whiskers(y)))
    down = theme.rows_axis("Conditioned on, or method", labels)
    return _errors_figure(
        traces, error, margin, "Estimate minus truth (pt)", height=400, yaxis=down
    )


LADDER = register(
    Chart(
        "ladder",
        "What is worth conditioning on?",
        "Each bar fixes some facts about the input and replaces the logits by their means given "
        "those facts, so a shorter bar means that they matter more; the rival is the other token "
        "that attention scores highest, and whiskers are 95% sampling intervals.",
        page="debugger",
        table=_table,
        figure=_figure,
        uses=Uses(
            SHOWN,
            SEED,
            BINS,
            only_if(
                is_sampled, adjusted(SAMPLES, lambda scene: max(scene[SAMPLES], _LEAST_SAMPLES))
            ),
        ),
        seconds=lambda scene: forecasts.work(
            scene.experiment,
            _METHODS,
            forward_passes(scene.experiment.base.n) // 2 + scene.experiment.samples,
        ),
    )
)
