"""The note's argument with part of one input revealed. This extension is ours, not the note's.

Revealed tokens enter as constants. Hidden ones are binned, and stay uniform below a ceiling.
The last token must be among the revealed, so nothing is mixed over it. Constants and hidden
tokens meet in one softmax, so this is an argument of its own, and shares only the last step.
"""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from maxk_core.algebra.distribution import Algebra, Copies, Distribution, constant, stack
from maxk_core.algebra.exponentials import Exp
from maxk_core.arrays import Ints
from maxk_core.estimators.note.steps import output
from maxk_core.model.circuits import Circuits, softmax


@dataclass(frozen=True)
class _Group:
    """`count` tokens that the argument treats as i.i.d."""

    score: Distribution  # ()
    value: Distribution  # (n,)
    count: int = 1


def revealed_accuracy(
    c: Circuits, algebra: Algebra, tokens: Ints, shown: list[int], ceiling: int
) -> float:
    """The estimate given the maximum, the tokens at positions `shown`, and the rest < `ceiling`."""
    groups = _groups(c, algebra, tokens, shown, ceiling)
    weights = Exp.of(stack([group.score for group in groups]))
    terms = [_term(groups, weights, i) for i in range(len(groups))]
    logits = reduce(add, terms) + (c.EU[tokens[-1]] + c.PU[-1])
    accuracy = output(logits[None], np.array([tokens.max()])).mean()[0]
    return float(np.clip(accuracy, 0, 1))


def _groups(
    c: Circuits, algebra: Algebra, tokens: Ints, shown: list[int], ceiling: int
) -> list[_Group]:
    """The revealed tokens, then the maximum if its position is hidden, then any hidden others."""
    last, v = tokens[-1], tokens.max()
    free = [i for i in range(c.k) if i not in shown]

    # Constants merge exactly into one token, which keeps a long input as cheap as a short one.
    scores = c.scores(tokens[None])[0, shown]
    value = softmax(scores) @ (c.EVOU[tokens[shown]] + c.PVOU[shown])
    score = np.asarray(np.logaddexp.reduce(scores))
    groups = [_Group(constant(score, algebra), constant(value, algebra))]
    if not free:
        return groups

    EQKP = algebra.of(c.EQKP[last, free])
    PVOU = algebra.of(c.PVOU[free].T)
    hidden_others = len(free)
    if tokens.argmax() in free:
        groups.append(_Group(EQKP + c.EQKE[last, v], PVOU + c.EVOU[v]))
        hidden_others -= 1
    if hidden_others:
        # Row 0 is the score of a token below the ceiling, and the other n rows are its value.
        below = next(algebra.prefixes(np.vstack([c.EQKE[last], c.EVOU.T]), [ceiling]))
        groups.append(_Group(below[0] + EQKP, below[1:] + PVOU, hidden_others))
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
