"""Operations on arrays that have a column for each cell, or for each pool."""

import numpy as np

from maxk_core.arrays import Floats, Ints


def normalised(log_weights: Floats) -> tuple[Floats, Floats]:
    """Each weight's share of its column, and the log of each column's total weight.

    A log weight of -inf leaves its entry out.
    """
    top = log_weights.max(axis=0)
    weights = np.exp(log_weights - top)
    total = weights.sum(axis=0)
    return weights / total, top + np.log(total)


def subtract_row_v(logits: Floats, v: Ints) -> Floats:
    """Turn (n, C) logits into margins in place, given each column's maximum v."""
    logits -= logits[v, np.arange(len(v))]
    return logits


def take_columns(table: Floats, columns: Ints, dtype: type) -> Floats:
    """A new `table[:, columns]` in `dtype`. It is quick when equal columns come in runs."""
    run_starts = np.flatnonzero(np.diff(columns, prepend=-1))
    run_lengths = np.diff(run_starts, append=len(columns))
    one_for_each_run: Floats = table.take(columns[run_starts], axis=1).astype(dtype)
    return one_for_each_run.repeat(run_lengths, axis=1)
