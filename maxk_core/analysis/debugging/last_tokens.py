"""The attention on the maximum, and the model's mistakes, for each last token."""

import numpy as np
import pandas as pd

from maxk_core.analysis.truth.intervals import interval
from maxk_core.analysis.truth.observed import Observed
from maxk_core.arrays import Floats
from maxk_core.estimators.note.tracing import Trace

_NOTICEABLE = 0.1  # of the attention


def on_copies(seen: Observed) -> Floats:
    """(S,) the attention on all the copies of the maximum together."""
    is_copy = seen.tokens == seen.tokens.max(axis=1, keepdims=True)
    return (seen.attention * is_copy).sum(axis=1)


def by_last_token(trace: Trace, seen: Observed) -> pd.DataFrame:
    """A row for each last token among the sampled inputs.

    `estimate` and `truth` are the mean attention on the maximum, and `low` and `high` the truth's
    95% interval. `all_copies` and `itself` are the true attention on all copies of the maximum, and
    on the last token. `mistakes` is the token's share of them, with its own interval. `redrawn`
    says that the estimate is too high because the argument draws the last token afresh.
    """
    rows = pd.DataFrame(
        {
            "truth": seen.steps["attn_prob_max"],
            "all_copies": on_copies(seen),
            "itself": seen.attention[:, -1],
            "mistakes": seen.wrong / max(seen.wrong.sum(), 1),
        }
    ).groupby(seen.tokens[:, -1])
    means, counts = rows.mean(), rows.size().to_numpy()
    variance = rows["truth"].var().fillna(0).to_numpy() / counts
    low, high = interval(means["truth"].clip(0, 1), variance, 1 / (counts + 1))
    table = means.assign(
        last=means.index,
        estimate=trace["attn_prob_max_given_last"][means.index] @ trace.masses,
        low=low,
        high=high,
        mistakes=rows["mistakes"].sum(),
    ).reset_index(drop=True)
    columns = ["last", "estimate", "truth", "low", "high", "all_copies", "itself", "mistakes"]
    share, count = table["mistakes"].clip(0, 1), max(seen.wrong.sum(), 1)
    fewest, most = interval(share, share * (1 - share) / count, seen.wrong.any() / (count + 1))
    redrawn = _is_redrawn(table, trace)
    return table[columns].assign(mistakes_low=fewest, mistakes_high=most, redrawn=redrawn)


def _is_redrawn(table: pd.DataFrame, trace: Trace) -> pd.Series:
    """Where the estimate is clearly too high, and most of the gap is attention on the last token.

    The argument gives that token only the attention of any other, which is taken off.
    """
    as_another = trace["attn_prob_other_given_last"][table["last"]] @ trace.masses
    gap = table["estimate"] - table["truth"]
    is_clear = (gap > _NOTICEABLE) & (table["estimate"] > table["high"])
    return is_clear & (table["itself"] - as_another > gap / 2) & np.less(table["last"], trace.v)
