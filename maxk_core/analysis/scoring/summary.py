"""What the rows of `score` add up to, as numbers.

A mean is given only where a method answered for every model that it is over. Otherwise a method
could look better by failing on the hard ones.
"""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from maxk_core import numerals
from maxk_core.analysis.scoring.baselines import BASELINES, COUNTS, PREFIX, RANDOM
from maxk_core.analysis.scoring.means import Mean, mean, mean_size
from maxk_core.analysis.scoring.suite import OWN

OK = "ok"  # the `status` of a row that has an estimate
FAILED = "failed"
UNSUPPORTED = "unsupported"
STATUSES = (OK, FAILED, UNSUPPORTED)
_PRECISE_ENOUGH = 1 / 3  # of the best method's error, for the truths' own
_MOST_WORTH = 100 * max(COUNTS)
_LEAST_ERROR = 1e-12  # a smaller error, or difference of errors, is rounding


def is_baseline(method: str) -> bool:
    return method.startswith(PREFIX)


def are_baselines(rows: pd.DataFrame) -> pd.Series:
    return rows["method"].str.startswith(PREFIX)


def truths_error(scores: pd.DataFrame) -> float:
    """The error for each v that the truths' own sampling is expected to have."""
    return float(scores["truth_error_per_v"].mean())


def status_of(rows: pd.DataFrame) -> str:
    """That of the first row without an estimate, if there is one."""
    return next((status for status in rows["status"] if status != OK), OK)


def _by_label(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of each method. One that was scored at several b has a label for each."""
    has_several = scores.groupby("method")["bins"].transform("nunique") > 1
    with_bins = scores["method"] + " (b = " + scores["bins"].astype(str) + ")"
    labels = scores["method"].mask(has_several, with_bins)
    return {str(label): rows for label, rows in scores.groupby(labels, sort=False)}


def ranked(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows by label, least error first. Methods that left models unanswered come last."""

    def standing(item: tuple[str, pd.DataFrame]) -> tuple[int, float]:
        _, rows = item
        unanswered = int((rows["status"] != OK).sum())
        return unanswered, 0 if unanswered else rows["error_per_v"].mean()

    return dict(sorted(_by_label(scores).items(), key=standing))


def without_small_baselines(scores: pd.DataFrame) -> pd.DataFrame:
    small = [name for name, baseline in BASELINES.items() if baseline.size < max(COUNTS)]
    return scores[~scores["method"].isin(small)]


def _means(rows: pd.DataFrame) -> dict[str, object]:
    method, parents = rows["method"].iloc[0], rows["parent"]
    log_factors = rows["loss_ratio"].transform(np.log).abs()
    log_factor = mean_size(log_factors, parents, most=-math.log(_LEAST_ERROR))
    means = {
        "error_per_v": mean_size(rows["error_per_v"], parents),
        "error": mean_size(rows["error"], parents),
        "loss_factor": Mean(*np.exp(log_factor)),
    }
    size = BASELINES[method].size if method in BASELINES else rows["bins"].iloc[0]
    row = {"method": method, "size": size}
    for name, (value, low, high) in means.items():
        row |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return row | {
        "seconds": rows["seconds"].mean(),
        "warned": ((rows["status"] == OK) & (rows["message"] != "")).sum(),
        "answered": (rows["status"] == OK).sum(),
        "models": len(rows),
        "status": status_of(rows),
    }


def _equivalent_samples(errors: pd.Series, random: pd.DataFrame) -> pd.Series:
    """Read off the curve of random sampling. Past its ends, the error goes as 1/√count."""
    counts = np.log(random["size"].to_numpy(float))
    curve = -np.log(random["error_per_v"].cummin().clip(lower=_LEAST_ERROR).to_numpy())  # it rises
    wanted = -np.log(errors.clip(lower=_LEAST_ERROR))
    beyond = wanted - np.clip(wanted, curve[0], curve[-1])
    on_curve = np.where(wanted <= curve[0], counts[0], np.interp(wanted, curve, counts))
    return pd.Series(np.exp(on_curve + 2 * beyond), errors.index)


def worth_in_words(samples: float) -> str:
    """Far past the curve's ends, its law says little."""
    if samples > _MOST_WORTH:
        return f"over {_MOST_WORTH:,}"
    return "under 1" if samples < 1 else numerals.count(samples)


def overall(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each label, the best first. `size` is b, or a baseline's number of inputs.

    `equivalent_samples` random inputs would err as little, and `samples_in_time` can be run in the
    same time.
    """
    table = pd.DataFrame.from_dict(
        {label: _means(rows) for label, rows in ranked(scores).items()}, orient="index"
    )
    names = [name for name, baseline in BASELINES.items() if baseline.kind == RANDOM]
    random = table[table["method"].isin(names)].sort_values("size")
    if random.empty:  # as in a file from which they were removed
        return table.assign(equivalent_samples=math.nan, samples_in_time=math.nan)
    largest = random.iloc[-1]
    return table.assign(
        equivalent_samples=_equivalent_samples(table["error_per_v"], random),
        samples_in_time=table["seconds"] * largest["size"] / largest["seconds"],
    )


def detail_column(scores: pd.DataFrame) -> str:
    """What the scores are broken down by: their families, unless the user named none."""
    return "model" if (scores["family"] == OWN).all() else "family"


def by_group(scores: pd.DataFrame, column: str) -> pd.DataFrame:
    """The error for each v, for each label and each value in this column."""
    table = [
        (
            label,
            group,
            len(rows),
            rows["parent"].nunique(),
            *mean_size(rows["error_per_v"], rows["parent"]),
            truths_error(rows),
            status_of(rows),
        )
        for label, of_label in _by_label(scores).items()
        for group, rows in of_label.groupby(column, sort=False)
    ]
    errors = ["error_per_v", "low", "high", "truth_error_per_v"]
    return pd.DataFrame(table, columns=["method", column, "models", "parents", *errors, "status"])


def pairs(scores: pd.DataFrame) -> pd.DataFrame:
    """How much less the `better` errs than the `worse`, model by model, and if that `is_clear`.

    Each method that answered for every model is set against the others, and the largest baselines.
    """
    whole = {
        label: rows.set_index("model")
        for label, rows in ranked(without_small_baselines(scores)).items()
        if status_of(rows) == OK
    }
    table = []
    for better, worse in combinations(whole, 2):
        if not (is_baseline(better) and is_baseline(worse)):
            lead = whole[worse]["error_per_v"] - whole[better]["error_per_v"]
            difference = mean(lead, whole[better]["parent"].reindex(lead.index))
            wins = (lead > _LEAST_ERROR).sum()
            table.append((better, worse, *difference, wins, difference.low > _LEAST_ERROR))
    columns = ["better", "worse", "difference", "low", "high", "wins", "is_clear"]
    return pd.DataFrame(table, columns=columns)


def warnings_about(scores: pd.DataFrame) -> list[str]:
    """A sentence on each method that left models unanswered, and one if the truths are rough."""
    sentences = []
    whole_errors = []
    for label, rows in _by_label(scores).items():
        if is_baseline(label):
            continue
        unanswered = rows[rows["status"] != OK]
        if unanswered.empty:
            whole_errors.append(rows["error_per_v"].mean())
            continue
        first = unanswered.iloc[0]
        sentences.append(
            f"{label} gave no answer for {len(unanswered)} of {len(rows)} models. "
            f"For {first['model']}: {first['message'] or first['status']}"
        )
    own_error = truths_error(scores)
    if own_error > _PRECISE_ENOUGH * min(whole_errors, default=math.inf):
        sentences.append(
            f"The truths' own error for each v is {numerals.written(100 * own_error, 2)} pt, "
            "which is over a third of the best method's. So that score may be too high."
        )
    return sentences
