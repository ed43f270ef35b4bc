"""What the rows of `score` add up to.

A mean is given only where a method answered for every model that it is over. Otherwise a method
could look better by failing on the hard ones.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from maxk_core import numerals

OK = "ok"  # the `status` of a row that has an estimate
FAILED = "failed"
UNSUPPORTED = "unsupported"
STATUSES = (OK, FAILED, UNSUPPORTED)
SAMPLING_PREFIX = "sampling: time of "  # no estimator's name can hold a colon
OWN = "own"  # the `family` and the `suite` of a user's own models
_PRECISE_ENOUGH = 1 / 3  # of the best method's error, for the truths' own


def sampling_name(method: str) -> str:
    return SAMPLING_PREFIX + method


def mean_error(rows: pd.DataFrame, column: str = "error_per_v") -> float:
    """NaN unless every row has one."""
    return float(rows[column].mean(skipna=False))


def truths_error(scores: pd.DataFrame) -> float:
    """The error for each v that the truths' own sampling is expected to have."""
    return mean_error(scores, "truth_error_per_v")


def status_of(rows: pd.DataFrame) -> str:
    """That of the first row without an estimate, if there is one."""
    return next((status for status in rows["status"] if status != OK), OK)


def ranking(scores: pd.DataFrame) -> list[str]:
    """The methods by their error for each v. Those that left models unanswered come last."""

    def standing(method: str) -> tuple[int, float]:
        rows = scores[scores["method"] == method]
        unanswered = int((rows["status"] != OK).sum())
        return unanswered, 0 if unanswered else mean_error(rows)

    return sorted(scores["method"].unique(), key=standing)


def _cell(rows: pd.DataFrame, measure: Callable[[pd.DataFrame], float]) -> str:
    status = status_of(rows)
    return numerals.three_figures(measure(rows)) if status == OK else status


def _points_for_each_v(rows: pd.DataFrame) -> float:
    return 100 * mean_error(rows)


def _loss_factor(rows: pd.DataFrame) -> float:
    """The geometric mean of the factor by which the loss is off, be it too high or too low."""
    return float(np.exp(np.abs(np.log(rows["loss_ratio"])).mean()))


def _time(rows: pd.DataFrame) -> str:
    """The mean of the times that are known."""
    seconds = rows["seconds"].dropna()
    return status_of(rows) if seconds.empty else numerals.three_figures(seconds.mean())


def overall(scores: pd.DataFrame) -> pd.DataFrame:
    """Text for each method, the best first."""
    table = {}
    for method in ranking(scores):
        rows = scores[scores["method"] == method]
        table[method] = {
            "Error for each v": _cell(rows, _points_for_each_v),
            "Net error": _cell(rows, lambda rows: 100 * mean_error(rows, "error")),
            "Loss factor": _cell(rows, _loss_factor),
            "Time (s)": _time(rows),
            "Warned": str(rows["warned"].sum()),
            "Answered": f"{(rows['status'] == OK).sum()} of {len(rows)}",
        }
    is_whole = (scores["status"] == OK).all()
    return pd.DataFrame(table).T.drop(columns=["Answered"] if is_whole else [])


def in_detail(scores: pd.DataFrame) -> pd.DataFrame:
    """The error for each v as text: methods by families, or a user's own models by methods."""
    is_own = (scores["family"] == OWN).all()
    table = {}
    for method in ranking(scores):
        groups = scores[scores["method"] == method].groupby(
            "model" if is_own else "family", sort=False
        )
        table[method] = {name: _cell(rows, _points_for_each_v) for name, rows in groups}
    return pd.DataFrame(table) if is_own else pd.DataFrame(table).T


def warnings_about(scores: pd.DataFrame) -> list[str]:
    """A sentence on each method that left models unanswered, and one if the truths are rough."""
    sentences = []
    whole_errors = []
    for method, rows in scores.groupby("method", sort=False):
        unanswered = rows[rows["status"] != OK]
        if unanswered.empty:
            whole_errors.append(mean_error(rows))
            continue
        if str(method).startswith(SAMPLING_PREFIX):  # it fails only with its method
            continue
        first = unanswered.iloc[0]
        sentences.append(
            f"{method} gave no answer for {len(unanswered)} of {len(rows)} models. "
            f"For {first['model']}: {first['message']}"
        )
    own_error = truths_error(scores)
    if own_error > _PRECISE_ENOUGH * min(whole_errors, default=math.inf):
        sentences.append(
            f"The truths' own error for each v is {100 * own_error:.2g} pt, which is over a third "
            "of the best score. So that score may be too high."
        )
    return sentences
