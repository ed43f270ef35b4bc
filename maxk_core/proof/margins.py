"""What is proved of the margins d_j = logit j - logit v, for every input in each of C cells.

Each (n, C) array is right to within `slack`. Its row v, which is no rival, holds -far.
"""

from dataclasses import dataclass

import numpy as np

from maxk_core.arrays import Floats, Ints


@dataclass(frozen=True)
class Ends:
    l_j: Floats  # (n, C) the lower end
    h_j: Floats  # (n, C) the upper end
    slack: Floats  # (C,)

    @property
    def arrays(self) -> list[Floats]:
        return [self.l_j, self.h_j]


@dataclass(frozen=True)
class Margins(Ends):
    c_j: Floats  # (n, C) the mean under the tilt
    log_theta0: Floats  # (C,) rounded down
    log_theta1: Floats  # (C,) rounded up

    @property
    def arrays(self) -> list[Floats]:
        return [self.l_j, self.c_j, self.h_j]

    @property
    def of_single_inputs(self) -> bool:
        """Cells of one input each share one array for l_j, c_j and h_j."""
        return self.l_j is self.h_j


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
