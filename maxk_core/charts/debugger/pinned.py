"""Two experiments on the same axes.

These are the sides "now" and "pinned". Where both have the same model, its truth is drawn once.
"""

import html
from collections.abc import Callable

import numpy as np
import pandas as pd

from maxk_core.analysis.results import Result
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import estimate_colour
from maxk_core.charts.debugger.sides import PINNED, described, differences, pinned_experiment, sides
from maxk_core.charts.overview import (
    accuracy_axes,
    accuracy_traces,
    per_v_scale,
    per_v_table,
    probability_bars,
)
from maxk_core.charts.steps import OF_THE_CHOSEN_STEP, STEP, step_table, step_title
from maxk_core.charts.uses import (
    ESTIMATOR,
    SHOWN,
    TRACE,
    Uses,
    adjusted,
    is_noised,
    is_sampled,
    only_if,
)
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.histogram import step_line
from maxk_core.drawing.scales import Scale
from maxk_core.drawing.theme import ACCENT, NEUTRAL, TRUTH, Figure
from maxk_core.estimators.note.graph import STEPS
from maxk_core.scene import forecasts
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, RARE, SAMPLES, SEED, STYLE

_LEGEND_WIDTH = 660  # pixels
_LEGEND_LINE = 21  # pixels
_SHORT_NAME = 30  # letters; a few such entries share a line


def _names(scene: Scene, side: str, *, of_step: bool = False) -> tuple[str, str]:
    """Legend entries for one side's truth and estimate, naming what differs from the other."""
    phrases = described(scene)
    if of_step:
        for name, side_scene in sides(scene).items():
            phrases[name] += [f"v={side_scene.v}", step_title(scene[STEP], side_scene)]
    differing = differences(phrases)[side]
    estimate = f"Estimate, {side}"
    if differing:
        estimate += f" ({differing})"
    truth = "Truth" if _same_truth(scene) else f"Truth, {side}"
    return truth, narrow.wrapped(html.escape(estimate, quote=False), _LEGEND_WIDTH)


def _colours(scene: Scene) -> dict[str, tuple[str, str]]:
    """For each side, its truth's and its estimate's. Two sides of one method must differ too."""
    now, pinned = map(estimate_colour, sides(scene).values())
    return {"now": (TRUTH, now), "pinned": (NEUTRAL, ACCENT if pinned == now else pinned)}


def _same_truth(scene: Scene) -> bool:
    return scene.experiment.shown.fingerprint == pinned_experiment(scene).shown.fingerprint


def _with_listed_legend(figure: Figure) -> Figure:
    """Long names take a line each, so the figure grows by as much, and its plot keeps its size."""
    names = [trace["name"] for trace in figure["data"] if trace["showlegend"]]
    if max(map(narrow.letters, names)) <= _SHORT_NAME:
        return figure
    lines = sum(name.count("<br>") + 1 for name in names)
    extra = _LEGEND_LINE * (lines - 1)
    layout = figure["layout"]
    taller = {"height": layout["height"] + extra, "margin": {"t": layout["margin"]["t"] + extra}}
    return narrow.merged(
        figure, {"layout": {**taller, "legend": {"orientation": "v", "maxheight": 1}}}
    )


def _per_v_table(scene: Scene) -> Result:
    tables = []
    warnings = []
    for side, side_scene in sides(scene).items():
        tables.append(per_v_table(side_scene).assign(side=side))
        warnings += [
            f"{side.title()}: {warning}" for warning in side_scene.experiment.estimate.warnings
        ]
    return Result(pd.concat(tables, ignore_index=True), warnings)


def _per_v_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    scale = per_v_scale(table, scene)
    colours = _colours(scene)
    now = table[table["side"] == "now"]
    pinned = table[table["side"] == "pinned"]
    traces = accuracy_traces(now, scale, _names(scene, "now"), colours["now"])
    *pinned_truth, pinned_estimate = accuracy_traces(
        pinned, scale, _names(scene, "pinned"), colours["pinned"]
    )
    if not _same_truth(scene):
        traces += pinned_truth
    traces.append(pinned_estimate)
    traces.append(probability_bars("P(v)", now))
    if not np.array_equal(now["probability"], pinned["probability"]):
        traces.append(probability_bars("P(v), pinned", pinned, ACCENT))
    return _with_listed_legend(theme.figure(traces, 380, **accuracy_axes(table, scale)))


def _step_table(scene: Scene) -> pd.DataFrame:
    name = scene[STEP]
    pinned = sides(scene)["pinned"]
    now = step_table(name, scene.at({STYLE: "cdf"}))
    other = step_table(name, pinned.at({STYLE: "cdf", AXIS: now["axis"].iloc[0]}))
    table = pd.concat([now.assign(side="now"), other.assign(side="pinned")], ignore_index=True)
    return table.loc[
        table["series"].isin(["truth", "estimate"]), ["side", "series", "x", "y", "axis"]
    ]


def _step_figure(table: pd.DataFrame, scene: Scene) -> Figure:
    traces = []
    for side, (true_colour, colour) in _colours(scene).items():
        rows = table[table["side"] == side]
        truth_name, estimate_name = _names(scene, side, of_step=True)
        if side == "now" or not _same_truth(scene):
            x, y = rows.loc[rows["series"] == "truth", ["x", "y"]].to_numpy().T
            traces.append(theme.line(truth_name, x, y, theme.faded(true_colour, 0.5), width=5))
        x, y = rows.loc[rows["series"] == "estimate", ["x", "y"]].to_numpy().T
        dash = "solid" if side == "now" else "dash"
        traces.append(step_line(estimate_name, x, y, colour, dash=dash))
    name = scene[STEP]
    titles = {f"{step_title(name, shown)}, given v = {shown.v}" for shown in sides(scene).values()}
    title = titles.pop() if len(titles) == 1 else STEPS[name].label  # the legend says the rest
    x_axis = Scale(table["axis"].iloc[0]).axis(title, table["x"])
    return _with_listed_legend(
        theme.figure(traces, xaxis=x_axis, yaxis=theme.axis("Cumulative share"))
    )


def _on_either_side(holds: Callable[[Scene], bool]) -> Callable[[Scene], bool]:
    return lambda scene: any(map(holds, sides(scene).values() if scene[PINNED] else [scene]))


def _for_both(forecast: Callable[[Experiment], float]) -> Callable[[Scene], float]:
    return lambda scene: forecast(scene.experiment) + forecast(pinned_experiment(scene))


COMPARE = register(
    Chart(
        "compare",
        "Now and pinned, for each maximum",
        "The estimate that lies closer to its own truth is the better one for that v.",
        page="debugger",
        table=_per_v_table,
        figure=_per_v_figure,
        uses=Uses(
            SHOWN,
            ESTIMATOR,
            only_if(_on_either_side(lambda side: is_noised(side) or is_sampled(side)), SEED),
            only_if(_on_either_side(is_sampled), SAMPLES, RARE),
            PINNED,
            AXIS,
        ),
        seconds=_for_both(forecasts.estimate_and_truth),
    )
)
COMPARE_STEP = register(
    Chart(
        "compare-node",
        "Now and pinned, for one quantity",
        "Each rise is one bin, and a good estimate climbs along its truth's broad line.",
        page="debugger",
        table=_step_table,
        figure=_step_figure,
        uses=Uses(
            TRACE,
            adjusted(PINNED, lambda scene: pinned_experiment(scene).traced),
            OF_THE_CHOSEN_STEP,
        ),
        seconds=_for_both(forecasts.trace),
    )
)
