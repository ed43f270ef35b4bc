"""Each method's error on the standard suite: by family, or within one against σ, step or k.

The table has a row for each method and group of models. A method that gave no answer for one of a
group's models has no error there, and its `status` says why.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maxk_core import __version__
from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.scoring import suite, summary
from maxk_core.analysis.scoring.scoreboard import scores_so_far
from maxk_core.analysis.scoring.suite import Entry
from maxk_core.charts.chart import Chart
from maxk_core.charts.colours import method_colours
from maxk_core.drawing import narrow, numerals, theme
from maxk_core.drawing.theme import TRUTH, Figure, Trace
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import AS_PUBLISHED, METHODS
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import METHOD

_LEAST_POINTS = 1e-4  # a log axis has no 0, so a smaller error is drawn here
_SPREAD = 0.5  # of the distance between groups, over which their methods are set side by side
_SAMPLING = "sampling (hollow)"
_LAST_IN_LEGEND = 2000  # Plotly's default rank is 1000
_READING = (
    "Lower is better. The error is Σ P(v)·|estimate − truth|, in percentage points (pt), and is "
    "drawn no lower than 0.0001. A hollow blue mark is sampling, stratified by v, and given as "
    "much time as the method of the same shape."
)


class _Against(NamedTuple):
    title: str
    family: str | None  # the only one that is run
    group_of: Callable[[Entry], Any]


_AGAINST = {
    "family": _Against("Family of models", None, lambda entry: entry.family),
    "sigma": _Against("Noise σ", "noise", lambda entry: entry.model.metadata["noise"]["sigma"]),
    "step": _Against(
        "Training step", "training", lambda entry: entry.model.metadata["recipe"]["steps"]
    ),
    "k": _Against("Input length k", "k", lambda entry: entry.model.k),
}


def _methods(scene: Scene) -> list[Estimator]:
    """Ours, any plugin's, and the chosen one."""
    offered = [method for method in METHODS.values() if method != AS_PUBLISHED]
    by_name = {method.name: method for method in [*offered, scene.settings.estimator]}
    return list(by_name.values())


def _entries(scene: Scene) -> list[Entry]:
    family = _AGAINST[scene.settings.against].family
    return [entry for entry in suite.entries() if family in (None, entry.family)]


def _table(scene: Scene) -> Growing:
    """A group has a method's row once all its models are done."""
    s = scene.settings
    entries, methods = _entries(scene), _methods(scene)
    groups = pd.Series({entry.name: _AGAINST[s.against].group_of(entry) for entry in entries})
    sizes = Counter(groups)
    row_count = 2 * len(entries) * len(methods)  # with those of sampling
    for scores in scores_so_far(entries, suite.stored_truths(), methods, s.bins):
        by_group = scores.groupby([scores["model"].map(groups), "method"], sort=False)
        finished = [
            (method, group, len(rows), summary.mean_error(rows), summary.status_of(rows))
            for (group, method), rows in by_group
            if len(rows) == sizes[group]
        ]
        table = pd.DataFrame(
            finished, columns=["method", s.against, "models", "error_per_v", "status"]
        )
        is_whole = len(scores) == row_count
        if finished:
            yield Result(
                table, summary.cautions(scores) if is_whole else (), len(scores) / row_count
            )


def _seconds(scene: Scene) -> float:
    """Sampling takes as long again."""
    total = 0.0
    for entry in _entries(scene):
        model = entry.model
        for method in _methods(scene):
            total += 2 * method.seconds(model.n, model.k, scene.settings.bins, model.input_kind)
    return total / ticks.CORES


def _drawn_errors(rows: pd.DataFrame) -> pd.Series:
    return (100 * rows["error_per_v"]).clip(lower=_LEAST_POINTS)


def _marks(name: str, rows: pd.DataFrame, colour: str, **style: Any) -> Trace:
    hover = [
        f"{row['method']}: {numerals.points(row['error_per_v'], signed=False)}"
        for row in rows.to_dict("records")
    ]
    return theme.markers(name, rows["x"], _drawn_errors(rows), colour, hover=hover, **style)


def _unanswered(row: dict[Any, Any]) -> dict[str, Any]:
    """Words at the top of the chart, in the place of a mark."""
    text = f"{row['method']}: {row['status']}"
    return theme.note(text, row["x"], 1, yref="paper", yanchor="top", textangle=-90)


def _figure(table: pd.DataFrame, scene: Scene) -> Figure:
    against = scene.settings.against
    groups = list(dict.fromkeys(map(_AGAINST[against].group_of, _entries(scene))))
    colours = method_colours(_methods(scene))
    is_ordered = against != "family"
    mode = "lines+markers" if is_ordered else "markers"
    offsets = _SPREAD * ((np.arange(len(colours)) + 0.5) / len(colours) - 0.5)

    traces: list[Trace] = []
    notes: list[dict[str, Any]] = []
    for (name, colour), offset in zip(colours.items(), offsets, strict=True):
        placed = table.assign(x=table[against].map(groups.index) + (0 if is_ordered else offset))
        own = placed[placed["method"] == name]
        answered = own[own["status"] == summary.OK]
        sampled = placed[placed["method"] == summary.sampling_name(name)]
        sampled = sampled[sampled[against].isin(answered[against])]
        hollow = {"symbol": f"{theme.SYMBOLS[colour]}-open", "line": {"width": 1.5}}
        dotted = {"color": TRUTH, "width": 1, "dash": "dot"}
        rival = _marks(_SAMPLING, sampled, TRUTH, size=10, mode=mode, marker=hollow, line=dotted)
        rival["legendrank"] = _LAST_IN_LEGEND
        traces += [_marks(name, answered, colour, size=10, mode=mode), rival]
        notes += map(_unanswered, own[own["status"] != summary.OK].to_dict("records"))

    labels = [f"{group:,}" if is_ordered else group for group in groups]
    across = theme.labelled_axis(_AGAINST[against].title, labels, tickangle=0)
    errors = _drawn_errors(table.dropna())
    decades = np.log10([errors.min() / 3.2, errors.max() * 3.2])  # which spans a labelled decade
    up = theme.axis(
        "Error for each v (pt)", type="log", dtick=1, tickformat="~g", range=theme.listed(decades)
    )
    figure = theme.figure(theme.named_once(traces), 380, xaxis=across, yaxis=up, annotations=notes)
    return narrow.when_narrow(figure, layout={"xaxis": {"tickangle": -40}})


def _reading(table: pd.DataFrame, scene: Scene) -> str:
    family = _AGAINST[scene.settings.against].family
    if family is None:
        return f"{_READING} Each mark is a mean over a family's models."
    count = table["models"].max()
    models = "one model" if count == 1 else f"a mean over {count} models"
    return f"{_READING} Each mark is {models} of the family “{family}”, spaced evenly across."


SCOREBOARD = Chart(
    "scoreboard",
    f"Error on the standard suite, version {suite.VERSION}",
    _READING,
    table=_table,
    figure=_figure,
    uses=(*METHOD, "against"),
    seconds=_seconds,
    reading_of_view=_reading,
    facts=(f"maxk {__version__}",),
)
