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
    last, v = tokens[-1], tokens.max()
    free = [i for i in range(c.k) if i not in shown]

    # Constants merge exactly into one token, which keeps a long input as cheap as a short one.
    scores = c.scores(tokens[None])[0, shown]
    value = softmax(scores) @ (c.EVOU[tokens[shown]] + c.PVOU[shown])
    score = np.asarray(np.logaddexp.reduce(scores))
    groups = [_Group(constant(score, algebra), constant(value, algebra))]

    if hidden := len(free):
        EQKP, PVOU = algebra.of(c.EQKP[last, free]), algebra.of(c.PVOU[free].T)
        if tokens.argmax() in free:
            groups.append(_Group(EQKP + c.EQKE[last, v], PVOU + c.EVOU[v]))
            hidden -= 1
    if hidden:
        below = next(algebra.prefixes(np.vstack([c.EQKE[last], c.EVOU.T]), [ceiling]))
        groups.append(_Group(below[0] + EQKP, below[1:] + PVOU, hidden))

    weights = Exp.of(stack([group.score for group in groups]))
    terms = []
    for i, group in enumerate(groups):
        counts = [other.count - (j == i) for j, other in enumerate(groups)]
        against = [Copies(weights[j]).sum_of(count) for j, count in enumerate(counts) if count]
        term = weights[i].share(reduce(add, against)) * group.value if against else group.value
        terms.append(term.sum_of(group.count))
    logits = reduce(add, terms) + (c.EU[last] + c.PU[-1])
    return float(np.clip(output(logits[None], np.array([v])).mean()[0], 0, 1))
