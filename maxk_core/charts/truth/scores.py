"""What the charts of scores share: the work behind them, and how an error is drawn."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.scoring import summary
from maxk_core.analysis.scoring.baselines import BASELINES, PREFIX, SPREAD
from maxk_core.analysis.scoring.scoreboard import Contender, scores_so_far
from maxk_core.analysis.scoring.suite import Suite
from maxk_core.analysis.truth import rare
from maxk_core.charts.colours import method_colours
from maxk_core.charts.truth.series import Series
from maxk_core.drawing import theme
from maxk_core.drawing.theme import TRUTH, PlotlyTrace
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import AS_PUBLISHED, METHODS
from maxk_core.model.forward import sampling_seconds
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene

DECADES = {"type": "log", "dtick": 1, "tickformat": "~g"}
READING = (
    "The error is Σ P(v)·|estimate − truth|, in percentage points (pt), drawn no "
    "lower than 0.0001. Whiskers are 95% intervals, and an error in any blue shade is within the "
    "truths' own."
)
_WITH_BINS = re.compile(r" \(b = \d+\)$")
_LEAST_POINTS = 1e-4  # a log axis has no 0, so a smaller error is drawn here
_BEYOND_THE_MEANS = 4  # the factor by which the axis reaches past them; a whisker may run off it


def methods(scene: Scene) -> list[Estimator]:
    """Ours, any plugin's, and the chosen one."""
    offered = [method for method in METHODS.values() if method != AS_PUBLISHED]
    by_name = {method.name: method for method in [*offered, scene.experiment.estimator]}
    return list(by_name.values())


@dataclass(eq=False)
class Scoring:
    """The work behind a chart. It keeps its latest scores, for a page to summarise."""

    suite: Suite
    contenders: Sequence[Contender]
    table_of: Callable[[pd.DataFrame], pd.DataFrame]
    scores: pd.DataFrame | None = None

    def results(self) -> Growing:
        for scores in scores_so_far(self.suite, self.contenders):
            self.scores = scores
            done = scores["model"].nunique() / len(self.suite.entries)
            warnings = summary.warnings_about(scores) if done == 1 else ()
            yield Result(self.table_of(scores), warnings, done)

    def seconds(self) -> float:
        total = 0.0
        for entry in self.suite.entries:
            n, k, kind = entry.model.n, entry.model.k, entry.model.input_kind
            samples = sum(baseline.size for baseline in BASELINES.values())
            if entry.name not in self.suite.truths:
                samples += self.suite.samples + rare.CELLS
            total += sampling_seconds(n, samples)
            total += sum(method.seconds(n, k, bins, kind) for method, bins in self.contenders)
        return total / ticks.CORES


class Style(NamedTuple):
    name: str  # in the legend
    colour: str
    options: dict[str, Any]  # of `theme.markers`


def styles(labels: Iterable[str]) -> dict[str, Style]:
    """Methods first. Of the baselines, spread sampling is solid, and the others are hollow."""
    names = list(dict.fromkeys(labels))
    method_of = {name: _WITH_BINS.sub("", name) for name in names if not summary.is_baseline(name)}
    colours = method_colours(method_of.values())
    styled = {}
    for method, colour in colours.items():
        # One method at several b keeps its colour, and changes its shape.
        for place, name in enumerate(name for name in method_of if method_of[name] == method):
            series = Series(name, colour, pd.DataFrame(), place)
            line = {"color": colour, "width": 2, "dash": series.dash}
            styled[name] = Style(name, colour, {"size": 10, "marker": series.marker, "line": line})
    hollow = cycle([("circle-open", "dot"), ("square-open", "dash"), ("diamond-open", "dashdot")])
    for name in filter(summary.is_baseline, names):
        symbol, dash = ("circle", "solid") if name.endswith(SPREAD) else next(hollow)
        marker = {"symbol": symbol, "line": {"width": 1.5, "color": TRUTH}}
        line = {"color": TRUTH, "width": 2, "dash": dash}
        legend = name if "time of" in name else f"{name.removeprefix(PREFIX)} inputs".capitalize()
        styled[name] = Style(legend, TRUTH, {"size": 8, "marker": marker, "line": line})
    return styled


def points(errors: pd.Series) -> pd.Series:
    return (100 * errors).clip(lower=_LEAST_POINTS)


def whiskers(rows: pd.DataFrame, colour: str, alpha: float = 0.6) -> PlotlyTrace:
    """A mean over one model has none."""
    mean = rows["error_per_v"]
    low, high = (points(rows[end].fillna(mean)) for end in ("low", "high"))
    return theme.whiskers(points(mean), low, high, theme.faded(colour, alpha))


def in_words(row: Mapping[Any, Any]) -> str:
    error = numerals.points(row["error_per_v"], signed=False)
    if not row["low"] < row["high"]:
        return error
    return f"{error} ({numerals.rough_range(100 * row['low'], 100 * row['high'])})"


def error_axis(table: pd.DataFrame) -> dict[str, Any]:
    means = points(table["error_per_v"])
    ends = np.log10([means.min() / _BEYOND_THE_MEANS, means.max() * _BEYOND_THE_MEANS])
    return theme.axis("Error for each v (pt)", range=theme.as_list(ends), **DECADES)


def truths_shade(
    error: float, axis: Mapping[str, Any], letter: str = "y", **place: Any
) -> list[dict[str, Any]]:
    """From the start of the error's axis up to the truths' own error, if that is on it."""
    start = 10 ** axis["range"][0]
    if not 100 * error > start:
        return []
    extent = {f"{letter}ref": letter, f"{letter}0": start, f"{letter}1": 100 * error}
    style = {"fillcolor": theme.faded(TRUTH, 0.15), "line": {"width": 0}, "layer": "below"}
    return [{"type": "rect", **style, **extent, **place}]
