"""The scoreboard's chart of scores that were made already, by `score` or by `maxk score`."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from maxk_core.analysis.results import Result
from maxk_core.analysis.saved.formats import SCORES
from maxk_core.analysis.scoring import suite, summary
from maxk_core.charts.chart import Chart
from maxk_core.charts.truth import scoreboard
from maxk_core.charts.uses import Uses
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import is_name
from maxk_core.exports.captions import among, listed
from maxk_core.exports.saved import plottable, revisions_apart
from maxk_core.scene.scene import Scene


def _order(names: pd.Series) -> pd.Series:
    """Models in the suite's order, and methods in the alphabet's."""
    places = {entry.name: place for place, entry in enumerate(suite.entries())}
    return names.map(places) if names.name == "model" else names


def _check(scores: pd.DataFrame) -> None:
    if scores["method"].str.startswith(summary.SAMPLING_PREFIX).all():
        raise MaxKError("it has no rows of any method")
    faults = {
        "suite": ~scores["suite"].str.fullmatch(rf"{suite.VERSION}([.,]0+)?"),
        "model": ~scores["model"].isin([entry.name for entry in suite.entries()]),
        "method": ~scores["method"].str.removeprefix(summary.SAMPLING_PREFIX).map(is_name),
        "status": (scores["status"] == summary.OK) & scores["error_per_v"].isna(),
    }
    for column, is_faulty in faults.items():
        if is_faulty.any():
            line = scores.index[is_faulty][0]
            lacking = " with no error_per_v" if column == "status" else ""
            raise MaxKError(
                f"on line {line}, {column} is {scores[column][line]!r:.60}{lacking}, which no "
                f"score on version {suite.VERSION} of the standard suite has"
            )
    twice = scores["method"][scores.duplicated(["method", "revision", "model"])]
    if not twice.empty:
        raise MaxKError(f"it scores {twice.iloc[0]} twice on one model. Keep one of the two runs")


def read_scores(data: Any) -> pd.DataFrame:
    """The rows of `score`, from its DataFrame or from the path of a CSV file."""
    if not isinstance(data, str | os.PathLike | pd.DataFrame):
        raise MaxKError(f"data is the table of score, or its CSV file, not {data!r:.60}.")
    scores = revisions_apart(plottable(data, SCORES, _check))
    scores["error_per_v"] = scores["error_per_v"].where(scores["status"] == summary.OK)
    # However the rows were sorted, the same scores give the same chart.
    return scores.sort_values(["model", "method"], key=_order)


def _table(scores: pd.DataFrame, methods: list[str], scene: Scene) -> Result:
    against = scene[scoreboard.AGAINST]
    needed = pd.Index([entry.name for entry in scoreboard.entries_for(against)])
    for method, rows in scores.groupby("method"):
        lacking = needed.difference(rows["model"].tolist())
        if not lacking.empty:
            raise MaxKError(
                f"Cannot plot these scores: {method} has no row for the model “{lacking[0]}”. "
                "A mean is drawn only over all of a family's models."
            )
    table = scoreboard.by_group(scores, against)
    if table.loc[table["method"].isin(methods), "error_per_v"].isna().all():
        raise MaxKError("Cannot plot these scores: no method answered for a whole family.")
    return Result(table)


def scores_chart(scores: pd.DataFrame) -> Chart:
    names = scores["method"].unique()
    methods = [name for name in names if not name.startswith(summary.SAMPLING_PREFIX)]
    facts = (
        listed(scores["package"].unique()),
        f"b = {among(scores['bins'].unique())}",
        f"{'methods' if len(methods) > 1 else 'method ='} {listed(methods)}",
    )
    return replace(
        scoreboard.SCOREBOARD,
        table=partial(_table, scores, methods),
        figure=partial(scoreboard.figure_of, methods),
        uses=Uses(scoreboard.AGAINST),
        facts=facts,
    )
