"""From the names and settings that a user gives to one figure, for the command and the library."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from maxk_core import limits, parameters
from maxk_core.analysis.sweeps.grid import KEY
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.chart import Chart
from maxk_core.charts.debugger.blame import SCOPE
from maxk_core.charts.input.one_input import TOKENS
from maxk_core.charts.truth.scoreboard import SCOREBOARD
from maxk_core.charts.view import View
from maxk_core.drawing import narrow
from maxk_core.drawing.theme import Figure
from maxk_core.errors import MaxKError
from maxk_core.exports.captions import caption, listed
from maxk_core.exports.panels import MOST_PANELS, joined
from maxk_core.exports.saved_scores import read_scores, scores_chart
from maxk_core.exports.saved_sweeps import read_sweep, sweep_chart
from maxk_core.model.weights import Model
from maxk_core.parameters import PARAMETERS
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.kinds import spelled
from maxk_core.scene.scene import Naming, Scene, by_name
from maxk_core.scene.settings import CHOICES, NOTES_SIGMA, SIGMA

Panel = tuple[Chart, Scene]
_NOTES_NOISE = "the note's noise, since the chart is about draws of noise"


def read_data(data: object, names: Collection[object]) -> pd.DataFrame | None:
    """The saved results that these charts are to draw: scores for the scoreboard, or a sweep."""
    if data is None:
        return None
    if SCOREBOARD.name not in names:
        return read_sweep(data)
    if any(name != SCOREBOARD.name for name in names):
        raise MaxKError("Scores can be drawn only by the chart scoreboard. Name no other with it.")
    return read_scores(data)


def panel(name: object, scene: Scene, given: Collection[str], data: pd.DataFrame | None) -> Panel:
    """The named chart, and the scene to draw it at. `data` is from `read_data`.

    `given` names the parameters that the user chose. With a saved sweep, they pick out its rows.
    """
    if data is not None and name == SCOREBOARD.name:
        return scores_chart(data), scene
    if data is not None:
        return sweep_chart(str(name), data, _picked_values(scene.experiment, given)), scene
    chart = CHARTS[limits.one_of("The chart", name, CHARTS)]
    if chart.of_draws and "sigma" not in given:
        chart = replace(chart, facts=(*chart.facts, _NOTES_NOISE))
        scene = scene.at({SIGMA: NOTES_SIGMA})
    if "v" in given and "scope" not in given and SCOPE in chart.uses:
        return chart, scene.at({SCOPE: "v"})  # whoever gives a v wants the chart for that v
    return chart, scene


def _picked_values(e: Experiment, given: Collection[str]) -> dict[str, object]:
    """The value that a sweep's rows must have, for each column that the user's settings decide."""
    values = {"sigma": e.sigma, "seed": e.seed, "bins": e.bins, "method": e.estimator.name}
    # A method's choices are part of its name in a sweep.
    columns = {"method" if PARAMETERS[name] in CHOICES else name for name in given}
    return {column: values[column] for column in KEY if column in columns}


def check_count(panels: Collection[object]) -> None:
    if not 1 <= len(panels) <= MOST_PANELS:
        raise MaxKError(f"A figure has from 1 to {MOST_PANELS} charts, not {len(panels)}.")


def unused_setting_warnings(
    panels: Sequence[Panel], given: Collection[str], call: Naming = by_name
) -> list[str]:
    """A sentence on each given parameter that no chart uses, or that one sets for itself."""
    chart_names = list(dict.fromkeys(chart.name for chart, _ in panels))
    verb = "do" if len(chart_names) > 1 else "does"
    warnings = []
    for setting in (PARAMETERS[name] for name in given):
        users = [panel for panel in panels if setting in parameters.parameters_of(panel[0].uses)]
        if not users:
            warnings.append(f"{listed(chart_names)} {verb} not use {call(setting)}.")
        for chart, scene in users:
            drawn = parameters.value_in(chart.scene(scene), setting)
            if setting is SIGMA and chart.of_draws and not drawn:
                warnings.append(f"With no noise, every draw in {chart.name} is the same model.")
            # A chart may write the tokens another way, but it draws the same input.
            if drawn != parameters.value_in(scene, setting) and setting is not TOKENS:
                text = drawn.name if isinstance(drawn, Model) else spelled(drawn)
                warnings.append(f"{chart.name} is drawn with {call(setting)} {text} instead.")
    return warnings


def captioned(figure: Figure, views: Sequence[View]) -> Figure:
    """The figure with its title and caption in `layout.meta`, where they outlast any editing."""
    title = "; ".join(dict.fromkeys(view.chart.title for view in views))
    meta = {"title": title, "caption": caption(*views)}
    return narrow.merged(figure, {"layout": {"meta": meta}})


def figure_of(views: Sequence[View]) -> Figure:
    if len(views) == 1:
        return captioned(views[0].figure, views)
    return captioned(joined([view.figure for view in views]), views)
