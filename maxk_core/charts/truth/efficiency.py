"""Error against computing time, for the methods and for plain sampling.

The table has a row for each method at each `size`, which is its number of bins or of samples.
Errors are measured over several draws of the noise, and the chart fills in as those finish.
"""

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.sweeps.efficiency import (
    DRAWS,
    REFERENCE_SAMPLES,
    SAMPLING,
    contenders,
    efficiency,
)
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import method_colours
from maxk_core.charts.truth.scatter import DRAW_COUNT
from maxk_core.charts.truth.sweep_tables import OVER_DRAWS
from maxk_core.charts.uses import Uses, fixed, only_if
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import (
    NEUTRAL,
    PAPER_COLOUR,
    REFINED_COLOUR,
    TRUTH,
    Figure,
    PlotlyTrace,
)
from maxk_core.estimators.methods import AS_PUBLISHED, PAPER, REFINED
from maxk_core.running import ticks
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import METHOD, SAMPLES

_LABEL_PLACES = {TRUTH: "top right", PAPER_COLOUR: "bottom center", REFINED_COLOUR: "middle left"}


def _table(scene: Scene) -> Growing:
    e = scene.experiment
    for table in efficiency(e.base, e.variant, e.bins, e.estimator):
        yield Result(table.assign(sigma=e.sigma), done=table["draws"].iloc[0] / DRAWS)


def _seconds(scene: Scene) -> float:
    e = scene.experiment
    n, k = e.base.n, e.base.k
    kind = e.base.input_kind
    estimates = sum(method.seconds(n, k, b, kind) for method, b in contenders(e.bins, e.estimator))
    return DRAWS * (estimates + forecasts.work(e, samples=REFERENCE_SAMPLES)) / ticks.CORES


def against_sampling(table: pd.DataFrame, bins: int) -> pd.DataFrame:
    """Each method at b bins, with the time that sampling needs to be as accurate."""
    largest = table[table["method"] == SAMPLING].iloc[-1]
    rows = table[(table["method"] != SAMPLING) & (table["size"] == bins)]
    per_sample = largest["seconds"] / largest["size"]
    return rows.assign(sampling_seconds=rows["equivalent_samples"] * per_sample)


def _method_line(rows: pd.DataFrame, method: str, colour: str) -> PlotlyTrace:
    """One method, with each point labelled by its size."""
    if method == SAMPLING:
        name = "Plain sampling"
        labels = [f"{size:,}" for size in rows["size"]]
    else:
        name = method
        labels = [f"b={size}" for size in rows["size"]]
    hover = [
        f"{label}: as good as {numerals.count(samples)} samples"
        for label, samples in zip(labels, rows["equivalent_samples"], strict=True)
    ]
    return theme.markers(
        name,
        1000 * rows["seconds"],
        100 * rows["rms_error"],
        colour,
        size=10,
        cliponaxis=False,
        hover=hover,
        mode="lines+markers+text",
        text=labels,
        textposition=_LABEL_PLACES.get(colour, "top center"),
    )


def _last_label_only(line: PlotlyTrace) -> PlotlyTrace:
    labels = line["text"]
    return {"text": [""] * (len(labels) - 1) + labels[-1:]}


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    methods = [
        method for method, _ in contenders(scene.experiment.bins, scene.experiment.estimator)
    ]
    colours = {SAMPLING: TRUTH, **method_colours(methods)}
    lines = [
        _method_line(table[table["method"] == method], method, colour)
        for method, colour in colours.items()
    ]
    traces = list(lines)
    span = [1000 * table["seconds"].min(), 1000 * table["seconds"].max()]
    floor = 100 * table["truth_stderr"].iloc[0]
    if floor:  # an exact truth has none
        traces.append(
            theme.line("Smallest measurable", span, [floor] * 2, NEUTRAL, dash="dot", width=1)
        )
    log = {"type": "log", "dtick": 1, "tickformat": "~g"}
    times = np.log10(span) + np.r_[-0.3, 0.45]  # with room for the labels
    across = theme.axis("Computing time on one core (ms)", range=theme.as_list(times), **log)
    up = theme.axis("Root-mean-square error (pt)", **log)
    figure = theme.figure(traces, 400, xaxis=across, yaxis=up)
    # A phone has room to label only the end of each line.
    ends = [_last_label_only(line) for line in lines]
    sampling_labels = lines[0]["text"]  # its last point is apt to meet that of `refined`
    ends[0] = {"text": [*sampling_labels[:-1], ""]}
    return narrow.when_narrow(figure, data=ends)


def _adds_a_method(scene: Scene) -> bool:
    """Ours are drawn whichever is chosen."""
    return scene.experiment.estimator not in (PAPER, AS_PUBLISHED, REFINED)


COST = register(
    Chart(
        "cost",
        "Error against computing time",
        "Down and left is better: wherever a method lies above the blue line, plain sampling gives "
        "a smaller error in the same time.",
        page="truth",
        table=_table,
        figure=_figure,
        uses=Uses(
            OVER_DRAWS,
            only_if(_adds_a_method, METHOD),
            fixed(SAMPLES, REFERENCE_SAMPLES),
            fixed(DRAW_COUNT, DRAWS),
        ),
        seconds=_seconds,
        of_draws=True,
    )
)
