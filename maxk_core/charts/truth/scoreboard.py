"""Each method's error on the standard suite: by family, or within one against σ, step or k.

The table has a row for each method and group of models: the mean error, and the `least` and the
`most` on any one model. A method that gave no answer for one of a group's models has no error
there, and its `status` says why.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maxk_core import __version__, numerals
from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.scoring import suite, summary
from maxk_core.analysis.scoring.scoreboard import scores_so_far
from maxk_core.analysis.scoring.suite import SuiteModel
from maxk_core.analysis.scoring.truth_and_baseline import truth_error_per_v
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.colours import method_colours
from maxk_core.charts.uses import ESTIMATOR, Uses
from maxk_core.drawing import narrow, theme
from maxk_core.drawing.theme import TRUTH, Figure, PlotlyTrace
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import AS_PUBLISHED, METHODS
from maxk_core.running import ticks
from maxk_core.scene import kinds
from maxk_core.scene.scene import Scene

_LEAST_POINTS = 1e-4  # a log axis has no 0, so a smaller error is drawn here
_SPREAD = 0.55  # of the distance between groups, over which their marks are set side by side
_ORDERED_SPREAD = 0.15  # less, where lines join them
_SAMPLING = "sampling (hollow)"
_LAST_IN_LEGEND = 2000  # Plotly's default rank is 1000
_READING = (
    "Lower is better. The error is Σ P(v)·|estimate − truth|, in percentage points (pt), and is "
    "drawn no lower than 0.0001. A hollow blue mark is sampling, stratified by v, and given as "
    "much time as the method of the same shape. An error in any blue shade is within the "
    "truths' own."
)


class _Grouping(NamedTuple):
    title: str
    family: str | None  # the only one that is run
    group_of: Callable[[SuiteModel], Any]


_GROUPINGS = {
    "family": _Grouping("Family of models", None, lambda entry: entry.family),
    "sigma": _Grouping("Noise σ", "noise", lambda entry: entry.model.metadata["noise"]["sigma"]),
    "step": _Grouping(
        "Training step", "training", lambda entry: entry.model.metadata["recipe"]["steps"]
    ),
    "k": _Grouping("Input length k", "k", lambda entry: entry.model.k),
}
AGAINST = kinds.choice(
    "against",
    "family",
    {"family": "Family", "sigma": "Noise σ", "step": "Training step", "k": "Input length k"},
    "what the scoreboard's errors are set against",
    label="Against",
    caption="",
)


def _methods(scene: Scene) -> list[Estimator]:
    """Ours, any plugin's, and the chosen one."""
    offered = [method for method in METHODS.values() if method != AS_PUBLISHED]
    by_name = {method.name: method for method in [*offered, scene.experiment.estimator]}
    return list(by_name.values())


def entries_for(against: str) -> list[SuiteModel]:
    family = _GROUPINGS[against].family
    return [entry for entry in suite.entries() if family in (None, entry.family)]


def by_group(scores: pd.DataFrame, against: str) -> pd.DataFrame:
    """The chart's table, from rows of `score`. A method has a row for each group that is whole."""
    group_of = {entry.name: _GROUPINGS[against].group_of(entry) for entry in entries_for(against)}
    sizes = Counter(group_of.values())
    shown = scores[scores["model"].isin(list(group_of))]
    groups = shown["model"].map(group_of)
    table = []
    for (group, method), rows in shown.groupby([groups, "method"], sort=False):
        if len(rows) == sizes[group]:
            errors = rows["error_per_v"].to_numpy()  # so that a missing one is not skipped
            spread = errors.mean(), errors.min(), errors.max()
            table.append((method, group, len(rows), *spread, summary.status_of(rows)))
    columns = ["method", against, "models", "error_per_v", "least", "most", "status"]
    return pd.DataFrame(table, columns=columns)


def _table(scene: Scene) -> Growing:
    entries, methods = entries_for(scene[AGAINST]), _methods(scene)
    row_count = 2 * len(entries) * len(methods)  # with those of sampling
    for scores in scores_so_far(entries, suite.stored_truths(), methods, scene.experiment.bins):
        table = by_group(scores, scene[AGAINST])
        is_whole = len(scores) == row_count
        if not table.empty:
            yield Result(
                table, summary.warnings_about(scores) if is_whole else (), len(scores) / row_count
            )


def _seconds(scene: Scene) -> float:
    """Sampling takes as long again."""
    total = 0.0
    for entry in entries_for(scene[AGAINST]):
        model = entry.model
        for method in _methods(scene):
            total += 2 * method.seconds(model.n, model.k, scene.experiment.bins, model.input_kind)
    return total / ticks.CORES


def _drawn(errors: pd.Series) -> pd.Series:
    return (100 * errors).clip(lower=_LEAST_POINTS)


def _marks(name: str, rows: pd.DataFrame, colour: str, **style: Any) -> PlotlyTrace:
    hover = [
        f"{row['method']}: {numerals.points(row['error_per_v'], signed=False)}"
        for row in rows.to_dict("records")
    ]
    mean, least, most = (_drawn(rows[column]) for column in ("error_per_v", "least", "most"))
    span = theme.whiskers(mean, least, most, theme.faded(colour, 0.5))
    return theme.markers(name, rows["x"], mean, colour, hover=hover, error_y=span, **style)


def _unanswered(row: dict[Any, Any]) -> dict[str, Any]:
    """Words at the top of the chart, in the place of a mark."""
    text = f"{row['method']}: {row['status']}"
    return theme.note(text, row["x"], 1, yref="paper", yanchor="top", textangle=-90)


def _truths_errors(against: str, bottom: float) -> list[dict[str, Any]]:
    """For each group, a shade from the `bottom` of the axis up to its truths' own error."""
    errors: dict[Any, list[float]] = {}
    for entry in entries_for(against):
        error = truth_error_per_v(entry.model, suite.stored_truths()[entry.name])
        errors.setdefault(_GROUPINGS[against].group_of(entry), []).append(100 * error)
    tops = [float(np.mean(group)) for group in errors.values()]
    shade = {"yref": "y", "y0": bottom, "fillcolor": theme.faded(TRUTH, 0.15)}
    return [theme.highlight(x) | shade | {"y1": top} for x, top in enumerate(tops) if top > bottom]


def figure_of(methods: Sequence[Estimator | str], table: pd.DataFrame, scene: Scene) -> Figure:
    against = scene[AGAINST]
    groups = list(dict.fromkeys(map(_GROUPINGS[against].group_of, entries_for(against))))
    colours = method_colours(methods)
    is_ordered = against != "family"
    mode = "lines+markers" if is_ordered else "markers"
    # Each method stands beside its baseline, so that no mark's span hides another's.
    spread = _ORDERED_SPREAD if is_ordered else _SPREAD
    offsets = np.linspace(-spread / 2, spread / 2, 2 * len(colours)).reshape(-1, 2)
    places = table[against].map(groups.index)

    traces: list[PlotlyTrace] = []
    notes: list[dict[str, Any]] = []
    for (name, colour), (offset, baseline_offset) in zip(colours.items(), offsets, strict=True):
        own = table.assign(x=places + offset)[table["method"] == name]
        answered = own[own["status"] == summary.OK]
        is_baseline = table["method"] == summary.sampling_name(name)
        is_beside_an_answer = table[against].isin(answered[against])
        sampled = table.assign(x=places + baseline_offset)[is_baseline & is_beside_an_answer]
        hollow = {"symbol": f"{theme.SYMBOLS[colour]}-open", "line": {"width": 1.5}}
        dotted = {"color": TRUTH, "width": 1, "dash": "dot"}
        baseline = _marks(_SAMPLING, sampled, TRUTH, size=10, mode=mode, marker=hollow, line=dotted)
        baseline["legendrank"] = _LAST_IN_LEGEND
        traces += [_marks(name, answered, colour, size=10, mode=mode), baseline]
        notes += map(_unanswered, own[own["status"] != summary.OK].to_dict("records"))

    labels = [f"{group:,}" if is_ordered else group for group in groups]
    across = theme.labelled_axis(_GROUPINGS[against].title, labels, tickangle=0)
    lowest, highest = _drawn(table["least"]).min(), _drawn(table["most"]).max()
    decades = np.log10([lowest / 3.2, highest * 3.2])  # which spans a labelled decade
    up = theme.axis(
        "Error for each v (pt)", type="log", dtick=1, tickformat="~g", range=theme.as_list(decades)
    )
    extras = {"annotations": notes, "shapes": _truths_errors(against, float(10 ** decades[0]))}
    figure = theme.figure(theme.named_once(traces), 380, xaxis=across, yaxis=up, **extras)
    return narrow.when_narrow(figure, layout={"xaxis": {"tickangle": -40}})


def _reading(table: pd.DataFrame, scene: Scene) -> str:
    family = _GROUPINGS[scene[AGAINST]].family
    if family is None:
        return (
            f"{_READING} Each mark is a mean over a family's models, and its bar spans them. Only "
            "the family “repeats” has inputs that repeat a token."
        )
    count = table["models"].max()
    models = "one model" if count == 1 else f"a mean over {count} models, which its bar spans"
    return (
        f"{_READING} The models are the family “{family}”, on distinct tokens, and are spaced "
        f"evenly across. Each mark is {models}."
    )


SCOREBOARD = register(
    Chart(
        "scoreboard",
        f"Error on the standard suite, version {suite.VERSION}",
        _READING,
        page="truth",
        table=_table,
        figure=lambda table, scene: figure_of(_methods(scene), table, scene),
        uses=Uses(ESTIMATOR, AGAINST),
        seconds=_seconds,
        reading_of_view=_reading,
        facts=(f"maxk {__version__}",),
    )
)
