"""The estimate for one input, as more and more of that input is revealed.

The chain is a table with a row for each fact that is revealed. It starts at the estimate over all
inputs and ends, when every token is known, at the model's real output.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from maxk_core.algebra.distribution import Binning
from maxk_core.analysis.one_input.anomaly import TO_ALLOW_REPEATS
from maxk_core.arrays import Floats, Ints
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import estimate
from maxk_core.estimators.note.revealed import from_the_top, revealed_accuracy
from maxk_core.limits import check_bins
from maxk_core.model.inputs import Distinct, Inputs, check_tokens
from maxk_core.model.weights import Model, check_model
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

_UNSEEN = 0.002  # of the chain's range: a bar of about one pixel


@dataclass(frozen=True, eq=False)
class Explanation:
    chain: pd.DataFrame  # step, value, change: from the overall estimate to the real output
    attention: Floats  # (k,) from the last position
    output: Floats  # (n,) probabilities


def forward(model: Model, tokens: Ints) -> tuple[Floats, Floats]:
    """(k,) tokens -> (k,) attention and (n,) output probabilities."""
    return softmax(model.circuits.scores(tokens[None]), axis=-1)[0], softmax(
        model.logits(tokens), axis=-1
    )


def check_allowed(inputs: Inputs, tokens: Ints) -> None:
    """Refuse an input that is not among those which the estimate is about."""
    values, counts = np.unique(tokens, return_counts=True)
    if isinstance(inputs, Distinct) and counts.max() > 1:
        raise MaxKError(
            f"Token {values[counts.argmax()]} is repeated, but the estimate is about inputs whose "
            f"tokens are distinct, so this one has no chain of estimates. {TO_ALLOW_REPEATS}"
        )


def folded(chain: pd.DataFrame) -> pd.DataFrame:
    """The chain with each run of steps too small to see made into one row.

    The maximum and the last token always keep their rows. The estimate may not move at one of them
    though a later step would do nothing without it.
    """
    unseen_change = max(_UNSEEN * np.ptp(chain["value"]), 1e-9)
    is_small = chain["change"].abs() <= unseen_change
    is_small.iloc[0] = False  # the first row is the starting value, and always stands alone
    is_small &= ~chain["step"].str.startswith(("Maximum", "Last token"))
    continues_run = is_small & is_small.shift(fill_value=False)
    run_number = (~continues_run).cumsum()
    runs = chain.groupby(run_number)
    rows = runs.agg({"step": "first", "value": "last", "change": "sum"})
    lengths = runs.size()
    summaries = lengths.map("{} facts that barely move it".format)
    rows["step"] = rows["step"].where(lengths == 1, summaries)
    return rows.reset_index(drop=True)


def _name_by_rank(rank: int, token: int) -> str:
    """What the chain calls an input's largest token (rank 0), its second largest, and the rest."""
    if rank == 0:
        return "Maximum"
    if rank == 1:
        return f"Runner-up {token}"
    return f"Next {token}"


def explain_input(model: Model, tokens: ArrayLike, bins: int = 10) -> Explanation:
    """Rerun `paper` while revealing the maximum, the last token, and the rest from the top down.

    Positions count from 0. Copies of one token are revealed from right to left.
    """
    check_model(model)
    k = model.k
    x = check_tokens(tokens, n=model.n, k=k)
    if x.ndim != 1:
        raise MaxKError(f"Give one input of {k} tokens, not an array of shape {x.shape}.")
    check_allowed(model.inputs, x)
    overall = remembered(estimate)(model, check_bins(bins), "paper")
    v = int(x.max())
    values = {
        "Nothing": overall.value,
        f"Maximum is {v}": overall.per_v["estimate"].iloc[model.inputs.index(v)],
    }
    shown = [k - 1]  # the positions whose tokens are revealed

    def reveal(step: str, cap: int) -> None:
        values[step] = revealed_accuracy(model.circuits, Binning(bins), x, shown, cap)
        ticks.tick(len(shown) / k)

    order = from_the_top(x)
    reveal(f"Last token is {x[-1]}", cap=order[0])
    for rank, position in enumerate(order):
        if len(shown) == k:
            break
        if position not in shown:
            shown.append(position)
        elif rank == 0:
            continue  # the last token has already shown where the maximum is
        reveal(f"{_name_by_rank(rank, x[position])} at position {position}", cap=position)
    chain = pd.DataFrame({"step": list(values), "value": list(values.values())})
    chain["change"] = chain["value"].diff().fillna(0)
    return Explanation(chain, *forward(model, x))
