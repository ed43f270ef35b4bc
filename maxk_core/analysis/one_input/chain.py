"""The estimate for one input, as more and more of that input is revealed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from maxk_core.algebra.distribution import Binning
from maxk_core.arrays import Floats, Ints
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import estimate
from maxk_core.estimators.note.revealed import revealed_accuracy
from maxk_core.limits import check_bins
from maxk_core.model.circuits import softmax
from maxk_core.model.inputs import check_tokens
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
    return softmax(model.circuits.scores(tokens[None]))[0], softmax(model.logits(tokens))


def check_distinct(tokens: Ints) -> None:
    values, counts = np.unique(tokens, return_counts=True)
    if counts.max() > 1:
        raise MaxKError(
            f"Token {values[counts.argmax()]} is repeated. The estimator reasons only about "
            "inputs whose tokens are distinct, so this one has no chain of estimates."
        )


def folded(chain: pd.DataFrame) -> pd.DataFrame:
    """The chain with each run of steps too small to see made into one row."""
    small = chain["change"].abs() <= max(_UNSEEN * np.ptp(chain["value"]), 1e-9)
    small.iloc[0] = False
    runs = chain.groupby((~(small & small.shift(fill_value=False))).cumsum())
    rows = runs.agg({"step": "first", "value": "last", "change": "sum"})
    many = runs.size().map("{} facts that barely matter".format)
    return rows.assign(step=rows["step"].where(runs.size() == 1, many)).reset_index(drop=True)


def explain_input(model: Model, tokens: ArrayLike, bins: int = 10) -> Explanation:
    """Rerun `paper` while revealing the maximum, the last token, and the rest from the top down.

    Positions count from 0.
    """
    check_model(model)
    x, k = check_tokens(tokens, n=model.n, k=model.k), model.k
    if x.ndim != 1:
        raise MaxKError(f"Give one input of {k} tokens, not an array of shape {x.shape}.")
    check_distinct(x)
    overall, v = remembered(estimate)(model, check_bins(bins), "paper"), int(x.max())
    values = {
        "Nothing": overall.value,
        f"Maximum is {v}": overall.per_v["estimate"].iloc[model.inputs.index(v)],
    }
    shown = [k - 1]

    def reveal(step: str, ceiling: int) -> None:
        values[step] = revealed_accuracy(model.circuits, Binning(bins), x, shown, ceiling)
        ticks.tick(len(shown) / k)

    reveal(f"Last token is {x[-1]}", v)
    for rank, position in enumerate(np.argsort(-x).tolist()):
        if len(shown) == k:
            break
        if position not in shown:
            shown.append(position)
        elif rank == 0:
            continue  # the last token has already shown where the maximum is
        who = ("Maximum", f"Runner-up {x[position]}", f"Next {x[position]}")[min(rank, 2)]
        reveal(f"{who} at position {position}", x[position])
    chain = pd.DataFrame({"step": list(values), "value": list(values.values())})
    chain["change"] = chain["value"].diff().fillna(0)
    return Explanation(chain, *forward(model, x))
