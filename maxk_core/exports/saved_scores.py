"""The scoreboard's chart of scores that were made already, by `score` or by `maxk score`."""

import io
import os
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from maxk_core import limits
from maxk_core.analysis.results import Result
from maxk_core.analysis.scoring import suite, summary
from maxk_core.charts.chart import Chart
from maxk_core.charts.truth import scoreboard
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import is_name
from maxk_core.exports.captions import among, listed
from maxk_core.exports.saved import read_saved
from maxk_core.scene.scene import Scene

_COLUMNS = ["method", "model", "error_per_v", "status", "suite", "bins", "package"]


def _cells(text: str) -> pd.DataFrame:
    try:
        return pd.read_csv(
            io.StringIO(text), sep=None, engine="python", dtype=str, keep_default_na=False
        )
    except Exception as error:  # pandas raises its own errors, and those of the csv module
        raise MaxKError(f"it is not a CSV table ({error})") from error


def _numbers(texts: pd.Series) -> pd.Series:
    """With either decimal mark. Anything else becomes NaN."""
    return pd.to_numeric(texts.str.replace(",", "."), errors="coerce")


def _order(names: pd.Series) -> pd.Series:
    """Models in the suite's order, and methods in the alphabet's."""
    places = {entry.name: place for place, entry in enumerate(suite.entries())}
    return names.map(places) if names.name == "model" else names


def _scores(text: str) -> pd.DataFrame:
    named = _cells(text).rename(columns=lambda name: name.strip().lower())
    if missing := [name for name in _COLUMNS if list(named).count(name) != 1]:
        raise MaxKError(f"its first line must be the header, with one column named {missing[0]}")
    texts = named[_COLUMNS].fillna("").apply(lambda column: column.str.strip())
    # Files that were joined end to end repeat the header.
    rows = texts[(texts != "").any(axis=1) & (texts["method"] != "method")]
    if rows["method"].str.startswith(summary.SAMPLING_PREFIX).all():
        raise MaxKError("it has no rows of any method")
    errors, bins = _numbers(rows["error_per_v"]), _numbers(rows["bins"])
    is_answered = rows["status"] == summary.OK
    faults = {
        "suite": _numbers(rows["suite"]) != suite.VERSION,
        "model": ~rows["model"].isin([entry.name for entry in suite.entries()]),
        "method": ~rows["method"].str.removeprefix(summary.SAMPLING_PREFIX).map(is_name),
        "bins": ~bins.isin(range(1, limits.MAX_BINS + 1)),
        "status": ~rows["status"].isin(summary.STATUSES),
        "error_per_v": is_answered & ~errors.between(0, 1),
    }
    for column, is_faulty in faults.items():
        if is_faulty.any():
            raise MaxKError(
                f"a row's {column} is {rows[column][is_faulty].iloc[0]!r:.60}, which no score on "
                f"version {suite.VERSION} of the standard suite has"
            )
    twice = rows["method"][rows.duplicated(["method", "model"])]
    if not twice.empty:
        raise MaxKError(f"it scores {twice.iloc[0]} twice on one model. Keep one of the two runs")
    scores = rows.assign(error_per_v=errors.where(is_answered), bins=bins)
    # However the rows were sorted, the same scores give the same chart.
    return scores.sort_values(["model", "method"], key=_order)


def read_scores(data: Any) -> pd.DataFrame:
    """The rows of `score`, from its DataFrame or from the path of a CSV file."""
    if not isinstance(data, str | os.PathLike | pd.DataFrame):
        raise MaxKError(f"data is the table of score, or its CSV file, not {data!r:.60}.")
    return read_saved(data, _scores)


def _table(scores: pd.DataFrame, methods: list[str], scene: Scene) -> Result:
    against = scene.settings.against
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
        uses=("against",),
        facts=facts,
    )
