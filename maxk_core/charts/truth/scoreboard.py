"""Each method's error on a suite: by family, against time, or in one family against σ, step or k.

But for time, the table has a row for each method and group of models: the mean error and its
interval. A method that gave no answer for one of a group's models has no error there, and its
`status` says why.
"""

import html
import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from maxk_core import __version__
from maxk_core.analysis.scoring import suite, summary
from maxk_core.analysis.scoring.suite import ALL, Suite
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.truth import cost
from maxk_core.charts.truth import scores as drawn
from maxk_core.charts.truth.scores import Scoring, Style
from maxk_core.charts.uses import ESTIMATOR, Uses
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import NEUTRAL, Figure, PlotlyTrace
from maxk_core.model.weights import Model
from maxk_core.scene import kinds
from maxk_core.scene.scene import Scene

_MOST_MODELS = 12  # that get a row each, where they have no families
_LABEL_WIDTH, _LABEL_LINES = 16, 3  # letters, and lines
_LANE = 13  # pixels, for each method in a row
_BAND = 0.84  # of the distance between rows, over which their methods lie
_SIDE_BY_SIDE = 0.2  # of the distance between a trend's groups, so that no whisker hides another
_READING = "Less is better. Blue is running the model, on random or evenly spread inputs."


class _Trend(NamedTuple):
    title: str
    family: str  # the only one that is run
    value: Callable[[Model], Any]


TRENDS = {
    "sigma": _Trend("Noise σ", "noise", lambda model: model.metadata["noise"]["sigma"]),
    "step": _Trend("Training step", "training", lambda model: model.metadata["recipe"]["steps"]),
    "k": _Trend("Input length k", "k", lambda model: model.k),
}
AGAINST = kinds.choice(
    "against",
    "family",
    {
        "family": "Family",
        "time": "Computing time",
        **{name: trend.title for name, trend in TRENDS.items()},
    },
    "what the scoreboard's errors are set against",
    label="Against",
    caption="",
)


def suite_for(against: str) -> Suite:
    whole = suite.standard()
    return whole.of_family(TRENDS[against].family) if against in TRENDS else whole


def _means(scores: pd.DataFrame, column: str) -> pd.DataFrame:
    """The error on one model is no estimate of a mean, so its interval has no width."""
    table = summary.by_group(scores, column)
    return table.fillna({"low": table["error_per_v"], "high": table["error_per_v"]})


def table_of(scores: pd.DataFrame, against: str) -> pd.DataFrame:
    """The chart's table, from rows of `score`."""
    if against == "time":
        return cost.table_of(scores)
    shown = summary.without_small_baselines(scores)
    if against in TRENDS:
        value = {e.name: TRENDS[against].value(e.model) for e in suite_for(against).entries}
        return _means(shown.assign(**{against: shown["model"].map(value)}), against)
    groups = shown[summary.detail_column(shown)]
    together = shown.assign(family=ALL)
    if groups.nunique() == 1 or (groups.name == "model" and groups.nunique() > _MOST_MODELS):
        return _means(together, "family")
    return _means(pd.concat([together, shown.assign(family=groups)]), "family")


def scoring(scene: Scene) -> Scoring:
    against, methods, bins = scene[AGAINST], drawn.methods(scene), scene.experiment.bins
    contenders = (
        cost.over_bins(methods, bins) if against == "time" else [(m, bins) for m in methods]
    )
    return Scoring(suite_for(against), contenders, partial(table_of, against=against))


def _hover(rows: pd.DataFrame) -> list[str]:
    return [f"{row['method']}: {drawn.in_words(row)}" for row in rows.to_dict("records")]


def _placed(table: pd.DataFrame, against: str, width: float) -> pd.DataFrame:
    """With each row's `place` among the groups, where methods lie side by side in this width."""
    methods = [label for label in table["method"].unique() if not summary.is_baseline(label)]
    offsets = {name: width * ((i + 0.5) / len(methods) - 0.5) for i, name in enumerate(methods)}
    group = pd.factorize(table[against])[0]
    return table.assign(group=group, place=group + table["method"].map(offsets).fillna(0))


def _unanswered(table: pd.DataFrame) -> list[tuple[str, float]]:
    """The words to put in the place of each mark that a method lacks."""
    lacking = table[(table["status"] != summary.OK) & ~summary.are_baselines(table)]
    return [
        (f"{row['method']}: {row['status']}", row["place"]) for row in lacking.to_dict("records")
    ]


def _label(name: str) -> str:
    lines = textwrap.wrap(name, _LABEL_WIDTH, max_lines=_LABEL_LINES, placeholder="…")
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def _in_rows(rows: pd.DataFrame, style: Style, is_baseline: bool) -> PlotlyTrace:
    """A baseline is a stroke across its row, which the methods' marks fall short of or pass."""
    x, y = drawn.points(rows["error_per_v"]), rows["place"]
    if not is_baseline:
        options = {"error_x": drawn.whiskers(rows, style.colour), "hover": _hover(rows)}
        return theme.markers(style.name, x, y, style.colour, **style.options, **options)
    ends = theme.segments(x, x), theme.segments(y - _BAND / 2, y + _BAND / 2)
    hover = theme.segments(_hover(rows), _hover(rows))
    return theme.line(style.name, *ends, style.colour, line=style.options["line"], hover=hover)


def _by_family(table: pd.DataFrame) -> Figure:
    table = _placed(table, "family", _BAND)
    answered = table[table["status"] == summary.OK]
    styles = drawn.styles(table["method"])
    traces = [
        _in_rows(answered[answered["method"] == label], style, summary.is_baseline(label))
        for label, style in styles.items()
    ]
    across = drawn.error_axis(answered)
    groups = table.drop_duplicates("group").sort_values("group")
    labels = [_label(name) for name in groups["family"]]
    shapes = []
    for row, own_error in enumerate(groups["truth_error_per_v"]):
        shapes += drawn.truths_shade(own_error, across, "x", y0=row - 0.5, y1=row + 0.5)
        divider = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": row + 0.5}
        stroke = {"color": theme.faded(NEUTRAL, 0.45), "width": 1}
        shapes.append(divider | {"y1": row + 0.5, "line": stroke, "layer": "below"})
    notes = [
        theme.note(text, 1, place, xref="paper", xanchor="right", font={"size": 11})
        for text, place in _unanswered(table)
    ]
    lanes = sum(not summary.is_baseline(label) for label in styles)
    most_lines = max(label.count("<br>") + 1 for label in labels)
    row_height = max(_LANE * lanes / _BAND, narrow.LINE * max(most_lines, 2) + 4)
    height = round(theme.MARGIN["t"] + theme.MARGIN["b"] + row_height * len(labels))
    down = theme.rows_axis("Models", labels)
    figure = theme.figure(
        traces, height, xaxis=across, yaxis=down, annotations=notes, shapes=shapes
    )
    return narrow.when_narrow(figure, moves_labels=False)


def _trend(table: pd.DataFrame, against: str) -> Figure:
    table = _placed(table.sort_values(against, kind="stable"), against, _SIDE_BY_SIDE)
    answered = table[table["status"] == summary.OK]
    traces = []
    for label, style in drawn.styles(table["method"]).items():
        rows = answered[answered["method"] == label]
        options = {"mode": "lines+markers", "hover": _hover(rows), **style.options}
        if not summary.is_baseline(label):
            options["error_y"] = drawn.whiskers(rows, style.colour, alpha=0.35)
        y = drawn.points(rows["error_per_v"])
        traces.append(theme.markers(style.name, rows["place"], y, style.colour, **options))
    groups = table.drop_duplicates("group")
    labels = [f"{value:,}" for value in groups[against]]
    across = theme.labelled_axis(TRENDS[against].title, labels, tickangle=0)
    up = drawn.error_axis(answered)
    shapes = []
    for column, own_error in enumerate(groups["truth_error_per_v"]):
        shapes += drawn.truths_shade(own_error, up, x0=column - 0.5, x1=column + 0.5)
    at_the_top = {"yref": "paper", "yanchor": "top", "textangle": -90}
    notes = [theme.note(text, place, 1, **at_the_top) for text, place in _unanswered(table)]
    figure = theme.figure(traces, 360, xaxis=across, yaxis=up, annotations=notes, shapes=shapes)
    return narrow.when_narrow(figure, layout={"xaxis": {"tickangle": -40}})


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    against = scene[AGAINST]
    if against == "time":
        return cost.figure_of(table)
    return _trend(table, against) if against in TRENDS else _by_family(table)


def _reading(table: pd.DataFrame, scene: Scene) -> str:
    against = scene[AGAINST]
    if against == "time":
        return cost.READING
    sentences = [_READING, drawn.READING]
    if against in TRENDS:
        count = table["models"].max()
        mark = "one model" if count == 1 else f"a mean over {count} models"
        sentences.append(
            f"The models are the family “{TRENDS[against].family}”, on distinct tokens, and are "
            f"spaced evenly across. Each mark is {mark}."
        )
    lone = table.loc[(table["parents"] == 1) & (table["models"] > 1), against].unique()
    if len(lone):
        which = "each mark" if against in TRENDS else ", ".join(lone)
        sentences.append(
            f"The models of {which} come from one training run, and so the interval speaks of that "
            "run alone."
        )
    return " ".join(sentences)


SCOREBOARD = register(
    Chart(
        "scoreboard",
        f"Error on the standard suite, version {suite.VERSION}",
        f"{_READING} {drawn.READING}",
        page="truth",
        table=lambda scene: scoring(scene).results(),
        figure=_figure,
        uses=Uses(ESTIMATOR, AGAINST),
        seconds=lambda scene: scoring(scene).seconds(),
        reading_of_view=_reading,
        facts=(f"maxk {__version__}",),
    )
)
