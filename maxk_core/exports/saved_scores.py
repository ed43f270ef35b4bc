"""Scores that were made already, by `score` or by `maxk score`, and their chart."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.results import Result
from maxk_core.analysis.saved.formats import SCORES
from maxk_core.analysis.scoring import suite, summary
from maxk_core.analysis.scoring.baselines import BASELINES, PREFIX
from maxk_core.analysis.scoring.scoreboard import truth_error_per_v
from maxk_core.analysis.scoring.suite import FRESH, OWN
from maxk_core.charts.chart import Chart
from maxk_core.charts.truth import scoreboard
from maxk_core.charts.truth.scoreboard import AGAINST
from maxk_core.charts.uses import Uses
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import is_name
from maxk_core.exports.captions import among, listed
from maxk_core.exports.saved import plottable, revisions_apart
from maxk_core.scene.scene import Scene

_SAME_ROW = ["method", "revision", "bins", "model"]
_DECIMALS = 6  # to which two scores of one method must agree


def _suite_names(scores: pd.DataFrame) -> pd.Series:
    """A spreadsheet may have made 1.0 of 1."""
    return scores["suite"].str.replace(r"[.,]0+$", "", regex=True).str.lower()


def _check(scores: pd.DataFrame) -> None:
    if summary.are_baselines(scores).all():
        raise MaxKError("it has no rows of any method")
    suites = _suite_names(scores)
    standard = [entry.name for entry in suite.standard().entries]
    faults = {
        "suite": ~suites.str.fullmatch(rf"{suite.VERSION}|{OWN}|{FRESH} \d+"),
        "model": (suites == suite.VERSION) & ~scores["model"].isin(standard),
        "method": ~scores["method"].str.removeprefix(PREFIX).map(is_name),
        "status": (scores["status"] == summary.OK) & scores["error_per_v"].isna(),
    }
    for column, is_faulty in faults.items():
        if is_faulty.any():
            line = scores.index[is_faulty][0]
            lacking = " with no error_per_v" if column == "status" else ""
            raise MaxKError(
                f"on line {line}, {column} is {scores[column][line]!r:.60}{lacking}, which no "
                "score of that suite has"
            )
    if suites.nunique() > 1:
        raise MaxKError(f"it mixes the suites {listed(suites.unique())}. Take one at a time")
    # Joined files may repeat a method. That does no harm if they agree.
    methods = scores[~summary.are_baselines(scores)].round({"error_per_v": _DECIMALS})
    methods = methods.drop_duplicates([*_SAME_ROW, "error_per_v"])
    twice = methods["method"][methods.duplicated(_SAME_ROW)]
    if not twice.empty:
        raise MaxKError(
            f"it scores {twice.iloc[0]} twice on one model, with different errors. Keep one of "
            "the two"
        )


def _about_the_standard_models() -> pd.DataFrame:
    standard = suite.standard()
    about = [
        (entry.name, entry.family, truth_error_per_v(entry.model, standard.truths[entry.name]))
        for entry in standard.entries
    ]
    table = pd.DataFrame(about, columns=["model", "family", "truth_error_per_v"])
    return table.assign(parent=standard.parents)


def _about_the_models(scores: pd.DataFrame) -> pd.DataFrame:
    """What holds for a model whatever the method, so that rows added by hand need not say it."""
    said = scores[["model", "family", "parent", "truth_error_per_v"]].replace("", None)
    about = said.groupby("model", sort=False).first()
    if scores["suite"].iloc[0] == suite.VERSION:
        standard = _about_the_standard_models().set_index("model")
        about = about.reindex(standard.index).fillna(standard)
    return about.fillna({"family": OWN, "parent": about.index.to_series()}).reset_index()


def read_scores(data: Any) -> pd.DataFrame:
    """The rows of `score`, from its DataFrame or from the path of a CSV file."""
    if not isinstance(data, str | os.PathLike | pd.DataFrame):
        raise MaxKError(f"The scores are the table of score, or its CSV file, not {data!r:.60}.")
    rows = plottable(data, SCORES, _check)
    absent = {
        name: np.nan if column.is_numeric else ""
        for name, column in SCORES.columns.items()
        if name not in rows
    }
    rows = rows.assign(suite=_suite_names(rows), **absent)[list(SCORES.columns)]
    for name in "error_per_v", "error", "loss_ratio":
        rows[name] = rows[name].where(rows["status"] == summary.OK)
    # Every run has the same baselines, so joined files repeat them. They do not depend on b.
    rows["bins"] = rows["bins"].mask(rows["method"].isin(list(BASELINES)), rows["bins"].max())
    rows = revisions_apart(rows.drop_duplicates(_SAME_ROW))
    about = _about_the_models(rows)
    # However the rows were sorted, the methods come in one order.
    own_columns = rows.drop(columns=about.columns.drop("model")).sort_values(["method", "bins"])
    return about.merge(own_columns, on="model")


def check_whole(scores: pd.DataFrame, needed: list[str]) -> None:
    if absent := pd.Index(needed).difference(scores["model"].tolist(), sort=False).tolist():
        raise MaxKError(
            f"Cannot use these scores: they lack {len(absent)} of the suite's models, such as "
            f'“{absent[0]}”. To take a part of the suite, set the column suite to "{OWN}".'
        )
    for label, rows in summary.ranked(scores).items():
        lacking = pd.Index(needed).difference(rows["model"].tolist(), sort=False)
        if not lacking.empty:
            raise MaxKError(
                f"Cannot use these scores: {label} has no row for the model “{lacking[0]}”. "
                "A mean is taken only over all of the models."
            )


def models_of(scores: pd.DataFrame, against: str = "family") -> list[str]:
    """Those that every method must have been scored on."""
    if scores["suite"].iloc[0] == suite.VERSION:
        return [entry.name for entry in scoreboard.suite_for(against).entries]
    if against in scoreboard.TRENDS:
        raise MaxKError(
            f"Only scores on the standard suite can be set against {against}. Use family or time."
        )
    return scores["model"].unique().tolist()


def _table(scores: pd.DataFrame, scene: Scene) -> Result:
    needed = models_of(scores, scene[AGAINST])
    check_whole(scores, needed)
    table = scoreboard.table_of(scores[scores["model"].isin(needed)], scene[AGAINST])
    if table.loc[~summary.are_baselines(table), "error_per_v"].isna().all():
        raise MaxKError("Cannot plot these scores: no method answered for all of the models.")
    if scene[AGAINST] != "time":
        return Result(table)  # which itself marks where a method has no answer
    untimed = scores.loc[(scores["status"] == summary.OK) & scores["seconds"].isna(), "method"]
    if not untimed.empty:
        raise MaxKError(f"Cannot plot against time: {untimed.iloc[0]} has a row with no seconds.")
    return Result(table, summary.warnings_about(scores))


def scores_chart(scores: pd.DataFrame) -> Chart:
    own_rows = scores[~summary.are_baselines(scores)]
    methods = own_rows["method"].unique()
    facts = (
        listed(scores["package"].unique()),
        f"b = {among(own_rows['bins'].unique())}",
        f"{'methods' if len(methods) > 1 else 'method ='} {listed(methods)}",
    )
    chart, name = scoreboard.SCOREBOARD, scores["suite"].iloc[0]
    return replace(
        chart,
        title=chart.title if name == suite.VERSION else f"Error on {suite.in_words(name)}",
        table=partial(_table, scores),
        uses=Uses(AGAINST),
        facts=facts,
    )
