"""`summarise`: the scores' means and intervals, as tables for a terminal, a page or LaTeX."""

import math
import os
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.scoring import suite, summary
from maxk_core.errors import warn
from maxk_core.exports import latex
from maxk_core.exports.captions import among, listed
from maxk_core.exports.saved_scores import check_whole, models_of, read_scores

_LINE_WIDTH = 120
_UNDEFINED = "–"
_HUGE = 1e6
_KEY = (
    "Errors are absolute, in percentage points. The error for each v is averaged over the input's "
    "maximum v, and decides the order. The net error is that of the overall estimate. The loss "
    "factor is how many times too high or too low the estimated loss typically is. Warned counts "
    "the models on which a method warned. Sampling runs the model on that many inputs, which are "
    "random or evenly spread."
)
_WORTH = (
    "What each is worth, as the number of random inputs that would give the same error for each v. "
    "That needs no clock. Beside it are how many can be run in the same time on this machine, and "
    "that time, for an average model."
)

Row = Mapping[Any, Any]


class Table(NamedTuple):
    caption: str
    cells: pd.DataFrame  # text


def _with_interval(value: float, low: float, high: float, figures: int = 2) -> str:
    if math.isnan(value):
        return _UNDEFINED
    interval = "" if math.isnan(low) else f" ({numerals.rough_range(low, high, figures)})"
    return numerals.three_figures(value) + interval


def _points(value: float, low: float, high: float) -> str:
    return _with_interval(100 * value, 100 * low, 100 * high)


def _factor(value: float, low: float, high: float) -> str:
    if value > _HUGE:
        return "over a million"
    if high > _HUGE:
        return f"{numerals.three_figures(value)} (up to over a million)"
    return _with_interval(value, low, high, figures=3)


def _mean(row: Row, name: str, written: Callable[[float, float, float], str] = _points) -> str:
    if row["status"] != summary.OK:
        return str(row["status"])
    return written(row[name], row[f"{name}_low"], row[f"{name}_high"])


def _if_known(number: float, written: Callable[[float], str]) -> str:
    return written(number) if math.isfinite(number) else _UNDEFINED


def _overall_cells(row: Row) -> dict[str, str]:
    return {
        "Error for each v": _mean(row, "error_per_v"),
        "Net error": _mean(row, "error"),
        "Loss factor": _mean(row, "loss_factor", _factor),
        "Warned": str(row["warned"]),
        "Answered": f"{row['answered']} of {row['models']}",
    }


def _worth_cells(row: Row) -> dict[str, str]:
    return {
        "Random inputs as good": _if_known(row["equivalent_samples"], summary.worth_in_words),
        "Random inputs in its time": _if_known(row["samples_in_time"], numerals.count),
        "Time (s)": _if_known(row["seconds"], numerals.two_figures),
    }


def _about_intervals(scores: pd.DataFrame) -> str:
    models, parents = scores["model"].nunique(), scores["parent"].nunique()
    if models == 1:
        return "One model gives no intervals."
    if parents == 1:
        return (
            f"Means are over {models} models from one training run, so their 95% intervals, in "
            "brackets, speak of that run alone."
        )
    return (
        f"Means are over {models} models from {parents} training runs. Their 95% intervals, in "
        "brackets, do not count the models of one run as independent."
    )


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Print it to see its tables. In its DataFrames, errors are shares, not points."""

    scores: pd.DataFrame

    @property
    def overall(self) -> pd.DataFrame:
        return summary.overall(self.scores)

    @property
    def families(self) -> pd.DataFrame:
        return summary.by_group(self.scores, "family")

    @property
    def pairs(self) -> pd.DataFrame:
        return summary.pairs(self.scores)

    def overall_table(self) -> Table:
        scores = self.scores
        bins = scores.loc[~summary.are_baselines(scores), "bins"].unique()
        citation = (
            f"Scored with {listed(scores['package'].unique())} on "
            f"{suite.in_words(scores['suite'].iloc[0])}, at b = {among(bins)}."
        )
        cells = {label: _overall_cells(row) for label, row in self.overall.to_dict("index").items()}
        unneeded = ["Answered"] if summary.status_of(scores) == summary.OK else []
        table = pd.DataFrame(cells).T.drop(columns=unneeded)
        return Table(f"{citation}\n{_about_intervals(scores)} {_KEY}", table)

    def worth_table(self) -> Table:
        rows = self.overall.to_dict("index")
        cells = {label: _worth_cells(row) for label, row in rows.items()}
        return Table(_WORTH, pd.DataFrame(cells).T)

    def detail_table(self) -> Table:
        shown = summary.without_small_baselines(self.scores)
        column = summary.detail_column(shown)
        cells: dict[str, dict[str, str]] = {label: {} for label in summary.ranked(shown)}
        parents = {}
        for row in summary.by_group(shown, column).to_dict("records"):
            error = _points(row["error_per_v"], row["low"], row["high"])
            is_answered = row["status"] == summary.OK
            cells[row["method"]][row[column]] = error if is_answered else row["status"]
            parents[row[column]] = str(row["parents"])
        table = pd.DataFrame(cells)
        caption = f"The error for each v, by {column}, in percentage points."
        if column == "family":
            table.insert(0, "Runs", pd.Series(parents), allow_duplicates=True)
            caption += " Where there is one training run, the interval speaks of it alone."
        if not math.isnan(own_error := summary.truths_error(shown)):
            caption += (
                f" The truths' own error is {numerals.three_figures(100 * own_error)} on average."
            )
        return Table(caption, table)

    def pairs_table(self) -> Table:
        models = self.scores["model"].nunique()
        cells = {
            f"{row['better']} against {row['worse']}": {
                "Lead": _points(row["difference"], row["low"], row["high"]),
                "Models won": f"{row['wins']} of {models}",
                "Verdict": "the first is better" if row["is_clear"] else "cannot be told apart",
            }
            for row in self.pairs.to_dict("records")
        }
        caption = (
            "Each pair's difference in the error for each v, taken model by model, in percentage "
            "points. Two cannot be told apart unless its 95% interval lies above 0. That does not "
            "make them alike: a large lead stays unclear if the training runs are few, or it is "
            "uneven among them."
        )
        return Table(caption, pd.DataFrame(cells).T)

    def _tables(self) -> list[Table]:
        tables = self.overall_table(), self.detail_table(), self.pairs_table(), self.worth_table()
        return [table for table in tables if not table.cells.empty]

    def to_latex(self) -> str:
        """The tables as floats, which need the packages booktabs and graphicx."""
        return latex.floats_of(dict(self._tables()))

    def __repr__(self) -> str:
        parts = []
        for caption, cells in self._tables():
            parts.append(
                "\n".join(textwrap.fill(line, _LINE_WIDTH) for line in caption.splitlines())
            )
            parts.append(cells.to_string(line_width=_LINE_WIDTH))
        return "\n\n".join(parts)


def summarise(scores: pd.DataFrame | str | os.PathLike[str]) -> Summary:
    """The means of `score`'s rows, or of a CSV file of them, with 95% intervals.

    It prints as the tables of `maxk score`, and `.to_latex()` gives those as LaTeX. `.overall`,
    `.families` and `.pairs` hold their numbers.
    """
    rows = read_scores(scores)
    check_whole(rows, models_of(rows))
    warn(summary.warnings_about(rows))
    return Summary(rows)
