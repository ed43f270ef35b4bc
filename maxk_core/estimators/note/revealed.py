"""The note's argument with part of one input revealed. This extension is ours, not the note's.

Revealed tokens enter as constants, and hidden ones are binned. Tokens are revealed from the largest
down, so the one reached so far is a *cap* on those still hidden. The last token must be among the
revealed, so nothing is mixed over it. Constants and hidden tokens meet in one softmax, so this is
an argument of its own, and shares only the last step.
"""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from scipy.special import softmax

from maxk_core.algebra.distribution import Algebra, Copies, Distribution, constant, stack
from maxk_core.algebra.exponentials import Exp
from maxk_core.arrays import Ints
from maxk_core.estimators.note.steps import output
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Distinct


@dataclass(frozen=True)
class _Group:
    """`count` tokens that the argument treats as i.i.d."""

    score: Distribution  # ()
    value: Distribution  # (n,)
    count: int = 1


def from_the_top(tokens: Ints) -> list[int]:
    """Positions in the order of revealing: the largest token first, and ties from the right."""
    return np.argsort(tokens, kind="stable")[::-1].tolist()


def revealed_accuracy(
    c: Circuits, algebra: Algebra, tokens: Ints, shown: list[int], cap: int
) -> float:
    """The estimate given the maximum and the tokens at positions `shown`.

    `cap` is the position that `from_the_top` has reached. Only the maximum's may be hidden.
    """
    groups = _groups(c, algebra, tokens, shown, cap)
    weights = Exp.of(stack([group.score for group in groups]))
    terms = [_term(groups, weights, i) for i in range(len(groups))]
    logits = reduce(add, terms) + (c.EU[tokens[-1]] + c.PU[-1])
    accuracy = output(logits[None], np.array([tokens.max()])).mean()[0]
    return float(np.clip(accuracy, 0, 1))


def _groups(
    c: Circuits, algebra: Algebra, tokens: Ints, shown: list[int], cap: int
) -> list[_Group]:
    """The revealed tokens, then the maximum if its position is hidden, then any hidden others."""
    last, top = tokens[-1], tokens[cap]
    free = [i for i in range(c.k) if i not in shown]

    # Constants merge exactly into one token, which keeps a long input as cheap as a short one.
    scores = c.scores(tokens[None])[0, shown]
    value = softmax(scores, axis=-1) @ (c.EVOU[tokens[shown]] + c.PVOU[shown])
    score = np.asarray(np.logaddexp.reduce(scores))
    groups = [_Group(constant(score, algebra), constant(value, algebra))]

    def hidden(token: Distribution, positions: list[int], count: int) -> _Group:
        """`count` tokens like this one, each at any of these positions."""
        EQKP = algebra.of(c.EQKP[last, positions])
        PVOU = algebra.of(c.PVOU[positions].T)
        return _Group(token[0] + EQKP, token[1:] + PVOU, count)

    # A column for each token: row 0 is its score, and the other n rows are its value.
    table = np.vstack([c.EQKE[last], c.EVOU.T])

    def below(ceiling: int) -> Distribution:
        return next(algebra.prefixes(table, [ceiling]))

    if cap in free:  # the free positions are an input of their own, with the same maximum
        groups.append(hidden(constant(table[:, top], algebra), free, count=1))
        if len(free) > 1:
            q = float(replace(c.inputs, k=len(free)).tie_chance(top))
            groups.append(hidden(below(top).or_point(table[:, top], q), free, len(free) - 1))
        return groups

    # A copy of the cap's token could only be to its left, or it would have been revealed first.
    may_tie = [] if isinstance(c.inputs, Distinct) else [i for i in free if i < cap]
    lower = [i for i in free if i not in may_tie]
    for positions, ceiling in (may_tie, top + 1), (lower, top):
        if positions:
            groups.append(hidden(below(ceiling), positions, len(positions)))
    return groups


def _term(groups: list[_Group], weights: Exp, i: int) -> Distribution:
    """(n,): what the tokens of group i add to the logits. `weights` is exp of each score."""
    # One token of the group competes for attention with every token but itself.
    counts = [group.count for group in groups]
    counts[i] -= 1
    against = [Copies(weights[j]).sum_of(count) for j, count in enumerate(counts) if count]
    term = groups[i].value
    if against:
        term = weights[i].share(reduce(add, against)) * term
    return term.sum_of(groups[i].count)
