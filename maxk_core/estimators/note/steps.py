"""The note's argument (sections 3.3 and 3.4), step by step, on any algebra.

On bins it is the estimator, with a `keep` that records it is the trace, and on independent
samples it is the limit of infinitely many bins. Everything is given that the maximum is v.
Shapes in comments are batch shapes: V maxima, n logits, and R pairs of a maximum and a last token.

The note's tokens are distinct. Our extension to repeats changes one thing: a token other than the
maximum may be a copy of v, with a chance that `c.inputs` gives and that is 0 for distinct tokens.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, TypeVar

import numpy as np

from maxk_core.algebra.distribution import Algebra, Copies, Distribution, mixture, stack
from maxk_core.algebra.exponentials import Exp
from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits

Kept = TypeVar("Kept", Distribution, Exp)

_CHUNK_POINTS = 2**19  # n·b² for each v in a chunk: bounds memory, and the wait for a tick


class Keep(Protocol):
    """Sees each step, and returns the one to carry on with."""

    def __call__(self, name: str, value: Kept, /) -> Kept: ...


def keep_nothing(name: str, value: Kept, /) -> Kept:
    return value


@dataclass(frozen=True)
class Leaves:
    """The distributions that are read straight off the circuit matrices."""

    maxima: Ints  # (V,)
    EQKE: Distribution  # (V, n): over another token, for each last token
    EVOU: Distribution  # (V, n): over another token, for each logit
    EU: Distribution  # (V, n): over the tokens below v, for each logit
    EQKP_max: Distribution  # (2, n): over the maximum's position, by (x_k = v?, x_k)
    EQKP_other: Distribution  # (2, n): over another token's position, likewise
    PVOU: Distribution  # (n,): over all positions


def position_chances(k: int) -> tuple[Floats, Floats]:
    """Where the maximum stands, and where another token does: each (2, k), by whether x_k = v."""
    last_position = np.eye(k)[-1]
    front = (1 - last_position) / (k - 1)  # uniform over the positions before the last
    # When x_k < v, the last position holds one of the k-1 other tokens. When x_k = v, it is taken
    # to hold the maximum, even where it may hold a copy.
    beside_max = (last_position + (k - 2) * front) / (k - 1)
    return np.array([front, last_position]), np.array([beside_max, front])


def read_leaves(
    c: Circuits, algebra: Algebra, maxima: Ints, cumulative: bool = True
) -> Iterator[Leaves]:
    """Leaves for the ascending `maxima`, a chunk of them at a time."""
    of_max, of_other = position_chances(c.k)
    EQKP_max = algebra.of(c.EQKP, of_max[:, None])
    EQKP_other = algebra.of(c.EQKP, of_other[:, None])
    PVOU = algebra.of(c.PVOU.T)
    # The tokens below v are the first v along the last axis: a prefix of length v.
    table = np.stack([c.EQKE, c.EVOU.T, c.EU.T])
    # At v = 0 the prefix is empty and gets no weight, so one of length 1 stands in for it.
    lengths = np.maximum(maxima, 1).tolist()
    if cumulative:
        prefixes = algebra.prefixes(table, lengths)
    else:
        prefixes = (algebra.of(table[..., :length]) for length in lengths)
    step = max(1, _CHUNK_POINTS // (c.n * algebra.size**2))
    for start in range(0, len(maxima), step):
        below = stack(list(islice(prefixes, step)), axis=1)
        v = maxima[start : start + step]
        q = c.inputs.tie_chance(v)
        yield Leaves(
            maxima=v,
            EQKE=_below_or_at_v(below[0], c.EQKE.T[v], q),
            EVOU=_below_or_at_v(below[1], c.EVOU[v], q),
            EU=below[2],
            EQKP_max=EQKP_max,
            EQKP_other=EQKP_other,
            PVOU=PVOU,
        )


def _below_or_at_v(below: Distribution, at_v: Floats, chance: Floats) -> Distribution:
    """(V, n): for each v, the constant `at_v` with its (V,) chance, and otherwise `below`."""
    return stack([below[i].or_point(at_v[i], p) for i, p in enumerate(chance.tolist())])


def attention(
    c: Circuits, leaves: Leaves, keep: Keep = keep_nothing, copies: type[Copies] = Copies
) -> tuple[Distribution, Distribution]:
    """Section 3.3: the attention on the maximum and on one other token, each (V,)."""
    row, last = np.nonzero(np.arange(c.n) <= leaves.maxima[:, None])  # (R,)
    v = leaves.maxima[row]
    case = ((last == v).astype(int), last)  # an index into the two EQKP leaves

    presoft_max = keep("attn_presoft_max", leaves.EQKP_max[case] + c.EQKE[last, v])
    EQKE = keep("EQKE_other", leaves.EQKE[row, last])
    EQKP = keep("EQKP_other", leaves.EQKP_other[case])
    presoft_other = keep("attn_presoft_other", EQKE + EQKP)

    weights = Exp.of(stack([presoft_max, presoft_other], axis=1))
    X, Y = weights[:, 0], weights[:, 1]  # exp of the maximum's score, and of another's
    Ys = copies(Y)
    against_max = keep("against_max", Ys.sum_of(c.k - 1))
    against_other = keep("against_other", X + Ys.sum_of(c.k - 2) if c.k > 2 else X)
    on_max = keep("attn_prob_max_given_last", X.share(against_max))
    on_other = keep("attn_prob_other_given_last", Y.share(against_other))

    # Marginalise over x_k. Rows past a v's own last tokens pad the batch, with no weight.
    rows = np.zeros((len(leaves.maxima), last.max() + 1), dtype=int)
    rows[row, last] = np.arange(len(row))
    chance = c.inputs.last_token(leaves.maxima)[:, : rows.shape[1]]
    return (
        keep("attn_prob_max", mixture(on_max[rows], chance)),
        keep("attn_prob_other", mixture(on_other[rows], chance)),
    )


def logits(
    c: Circuits,
    leaves: Leaves,
    on_max: Distribution,
    on_other: Distribution,
    keep: Keep = keep_nothing,
    copies: type[Copies] = Copies,
) -> Distribution:
    """Section 3.4: every logit, (V, n)."""
    v = leaves.maxima
    value_max = keep("value_max", leaves.PVOU + c.EVOU[v])
    EVOU = keep("EVOU_other", leaves.EVOU)
    PVOU = keep("PVOU_other", leaves.PVOU[None])
    value_other = keep("value_other", EVOU + PVOU)

    max_term = keep("max_term", on_max[:, None] * value_max)
    other_term = keep("other_term", on_other[:, None] * value_other)
    others_term = keep("others_term", copies(other_term).sum_of(c.k - 1))
    attn_term = keep("attn_term", max_term + others_term)
    EU_term = keep("EU_term", _below_or_at_v(leaves.EU, c.EU[v], c.inputs.last_is_v(v)))
    return keep("logits", attn_term + EU_term + c.PU[-1])


def output(logits: Distribution, maxima: Ints, keep: Keep = keep_nothing) -> Distribution:
    """The final softmax: (V, n) logits -> (V,) probability on the maximum. Its mean is A_v."""
    weights = Exp.of(logits)
    n = logits.values.shape[1]
    row = np.arange(len(maxima))
    place = np.arange(n - 1)[:, None]
    wrong_answers = np.where(place < maxima, place, place + 1)  # (n - 1, V): every token but v
    wrong = weights[row, wrong_answers]
    correct = keep("correct_logit", weights[row, maxima])
    against = keep("against_correct", sum((wrong[i] for i in range(1, n - 1)), start=wrong[0]))
    return keep("output", correct.share(against))
