"""The failure modes, one to a row, each placed by how rare its inputs are."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.failures import mistakes
from maxk_core.analysis.failures.planted import planted_in
from maxk_core.analysis.failures.report import USUAL_COUNT, Report, find_modes
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.uses import SHOWN, Uses
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import MISTAKES, NEUTRAL, Figure
from maxk_core.numerals import one_in, rough_percent, round_outward
from maxk_core.running.cache import remembered
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SAMPLES, SEED

_READING = (
    "Each row is a kind of input on which the model's top answer is often wrong. The further left "
    "its mark, the rarer such inputs are. Ranges are 95% intervals."
)
_ROW_PIXELS = 54
_LABELS_BESIDE = 800  # pixels; in a narrower place, the long labels go above their marks
_NAMED_ODDS = {0: "All", 3: "1 in 1,000", 6: "1 in a million", 9: "1 in a billion"}


def report_of(scene: Scene) -> Report:
    return remembered(find_modes)(scene.experiment.shown, USUAL_COUNT, scene.experiment.seed)


def _table(scene: Scene) -> pd.DataFrame:
    modes = report_of(scene).table
    return modes.assign(example=[" ".join(map(str, tokens)) for tokens in modes["example"]])


def _label(mode: Mapping[Any, Any], planted: str | None) -> str:
    description = mode["description"]
    if description == planted:
        description += " (planted)"
    low, high = round_outward(mode["low"], mode["high"], 2)
    return (
        f"<b>{description[0].upper()}{description[1:]}</b><br>"
        f"wrong on {low:.0%} to {high:.0%}; {rough_percent(mode['share'])} of all mistakes"
    )


def _rarity_axis(rarest: float) -> dict[str, Any]:
    """A log axis from beyond the rarest probability up to 1, with ticks in plain words."""
    decades = math.ceil(-math.log10(rarest) + 0.5)
    powers = range(0, decades + 1, 3 * math.ceil(decades / 12))[::-1]  # from the left
    return theme.axis(
        "How many inputs are of this kind",
        type="log",
        range=[-decades, 0.3],
        tickvals=[10.0**-power for power in powers],
        ticktext=[_NAMED_ODDS.get(power, f"1 in 10<sup>{power}</sup>") for power in powers],
    )


def _no_modes() -> Figure:
    hidden = {"visible": False, "range": [-1, 1]}
    note = theme.note("No failure mode to show.", 0, 0)
    return theme.figure([], 120, xaxis=hidden, yaxis=hidden, annotations=[note])


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    if table.empty:
        return _no_modes()
    modes = table.to_dict("records")
    planted = planted_in(scene.experiment.model)
    samples = scene.experiment.samples
    even_odds = 1 - 0.5 ** (1 / samples)  # so many samples miss a rarer kind more often than not
    across = _rarity_axis(min(table["probability"].min(), even_odds))
    left_edge = 10.0 ** across["range"][0]
    top, bottom = -1, len(table)  # past the ends of the axis, in either layout
    missed = theme.line(
        f"Usually missed by {samples:,} samples",
        [left_edge, even_odds, even_odds, left_edge],
        [top, top, bottom, bottom],
        theme.CLEAR,
        fill="toself",
        fillcolor=theme.faded(NEUTRAL, 0.2),
    )
    marks = theme.markers(
        None,
        table["probability"],
        range(len(table)),
        MISTAKES,
        size=15,
        marker={
            "symbol": ["star" if mode["description"] == planted else "circle" for mode in modes]
        },
        mode="markers+text",
        text=[one_in(mode["probability"]) for mode in modes],
        textposition=[_side(mode["probability"], left_edge) for mode in modes],
        customdata=theme.as_list(table["example"]),
        hover=[
            f"For example, {mode['example']}.<br>The model answers {mode['answer']}, and gives the "
            f"maximum a probability of {numerals.probability(mode['output'])}."
            for mode in modes
        ],
    )
    height = theme.MARGIN["t"] + theme.MARGIN["b"] + _ROW_PIXELS * max(len(table), 2)
    rows = theme.rows_axis("Failure mode", [_label(mode, planted) for mode in modes])
    figure = theme.figure([missed, marks], height, xaxis=across, yaxis=rows, showlegend=True)
    return narrow.when_narrow(figure, below=_LABELS_BESIDE)


def _side(probability: float, left_edge: float) -> str:
    """A mark's text goes towards the middle of the log axis, where there is room."""
    return "middle right" if probability < math.sqrt(left_edge) else "middle left"


def of_the_noise(scene: Scene) -> str:
    e = scene.experiment
    return (
        f"Below are the faults of {e.model.name} with noise of σ = {e.sigma:g} added. The noise "
        "makes mistakes of its own, which can crowd out the model's."
    )


def _reading(table: pd.DataFrame, scene: Scene) -> str:
    summary = report_of(scene).summary
    if scene.experiment.sigma:
        summary += " This is the model with noise added, and not as it was trained."
    return summary if table.empty else f"{_READING} {summary}"


FAILURE_MODES = register(
    Chart(
        "failure-modes",
        "Where the model fails",
        _READING,
        page="proof",
        table=_table,
        figure=_figure,
        uses=Uses(SHOWN, SEED, SAMPLES),
        seconds=lambda scene: forecasts.proof(scene.experiment, mistakes.CELLS + mistakes.DRAWS),
        reading_of_view=_reading,
    )
)
