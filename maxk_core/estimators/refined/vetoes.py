"""Masked entries of EVOU and PVOU, each of which is a *veto* of one answer. Eq. 19 and 20.

A vote counts in proportion to attention. So a vote of -1e9 rules its answer out whenever its token
or position is *heard*, which takes only about 1e-8 of the attention. That is far finer than the
estimate's points. So the estimate is made without the vetoes, and their chances are counted apart.
Shapes use V for maxima.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.counting import outscored
from maxk_core.estimators.refined.masks import Mask, depths, lifted, masked
from maxk_core.model.circuits import Circuits

_MOST_DOUBT = 0.01  # of the overall accuracy, beyond which there is no estimate
_TIMES_DEEPER = 10  # than the ordinary votes; the estimate's own points can follow a milder one
_LARGEST_VOTE = 1000  # about the largest on which the estimate's checks were tried
_UNHEARD = -1e200  # a score below any other
_WHY = (
    "Such votes act through fainter attention than refined can follow. Use the truth or proved "
    "bounds, or move the mask to EU or to U's bias."
)


@dataclass(frozen=True, eq=False)
class Vetoes:
    c: Circuits  # with the vetoes lifted
    by_token: Floats  # (n, n): each veto's depth in EVOU, or 0
    by_position: Floats  # (k, n): the same in PVOU

    @classmethod
    def of(cls, c: Circuits) -> "Vetoes | None":
        by_token, by_position = _depths_of_vetoes(c.EVOU), _depths_of_vetoes(c.PVOU)
        if not (by_token.any() or by_position.any()):
            return None
        without = replace(
            c, EVOU=lifted(c.EVOU, by_token > 0), PVOU=lifted(c.PVOU, by_position > 0)
        )
        return cls(without, by_token, by_position)

    @property
    def answers(self) -> Mask:
        """(n,): those that anything vetoes."""
        return np.asarray(self.by_token.any(axis=0) | self.by_position.any(axis=0))

    def circuits_for(self, v: int) -> Circuits:
        """With each token's veto of v turned into its highest vote.

        A low vote would cause mistakes on the very inputs that are then counted as vetoed.
        """
        EVOU = self.c.EVOU.copy()
        tokens = np.flatnonzero(self.by_token[:, v])
        EVOU[tokens, v] = EVOU[tokens].max(axis=1)
        return replace(self.c, EVOU=EVOU)

    def of_right_answer(self, maxima: Ints) -> Floats:
        """(V,): P(v is vetoed | v). To count, a veto must undo the lead that v has without it."""
        c = self.c
        direct = np.median(c.EU + c.PU[-1], axis=0)
        chances = np.zeros(len(maxima))
        for i, v in enumerate(maxima):
            if self.answers[v]:
                logits = c.EVOU[v] + c.PVOU.mean(axis=0) + direct
                lead = max(logits[v] - logsumexp(np.delete(logits, v)), 1)
                sizes = self.by_token[:, v] / lead, self.by_position[:, v] / lead
                chances[i] = self._heard(maxima[i : i + 1], *sizes)[0]
        return chances

    def _heard(self, maxima: Ints, by_token: Floats, by_position: Floats) -> Floats:
        """(V,): P(attention × size > 1 somewhere), from the (n,) and (k,) sizes of the vetoes."""
        c = self.c
        unheard = np.ones(len(maxima))
        if by_token.any():
            others = replace(c, EQKE=c.EQKE + _log(by_token))
            unheard *= (1 - outscored(c, maxima, 0, others).sum(axis=1)) * (by_token[maxima] <= 1)
        if by_position.any():
            others = replace(c, EQKP=c.EQKP + _log(by_position))
            unheard *= 1 - outscored(c, maxima, 0, others, by_position > 1).sum(axis=1)
        return np.clip(1 - unheard, 0, 1)

    def applied(self, maxima: Ints, plain: Floats, unopposed: Floats) -> Floats:
        """(V,) A_v, from that with no veto, and that with every wrong one of `answers` ruled out.

        A veto is taken to be independent of the mistakes. Where that could matter, this refuses.
        """
        fatal = self.of_right_answer(maxima)
        helpful = self._heard(maxima, self.by_token.max(axis=1), self.by_position.max(axis=1))
        gain = np.maximum(unopposed - plain, 0)
        least = np.maximum(plain - fatal, 0)
        most = plain + np.minimum(gain, helpful)
        if not self.answers.all():  # or else v may be vetoed, and yet be the least so
            most = np.minimum(most, 1 - fatal)
        inputs = self.c.inputs
        accuracies = (plain + helpful * gain) * (1 - fatal)
        reach = np.maximum(most - accuracies, accuracies - least)
        doubt = inputs.chance[inputs.index(maxima)] @ reach
        if doubt > _MOST_DOUBT:
            raise NotImplementedError(
                f"The masked entries of EVOU or PVOU leave {100 * doubt:.1f} percentage points of "
                f"the accuracy in doubt. {_WHY}"
            )
        return accuracies


def _depths_of_vetoes(votes: Floats) -> Floats:
    """Each veto's depth, or 0. Two kinds of mask are no vetoes, and are left to the estimate.

    A whole masked column acts as a constant, since attention sums to 1. A row that masks most
    answers is really a large vote for the others.
    """
    is_masked = masked(votes, _TIMES_DEEPER)
    is_constant = is_masked.all(axis=0)
    depth = depths(votes) * (is_masked & ~is_constant)
    masks_most = np.count_nonzero(depth, axis=1) > (~is_constant).sum() / 2
    if (depth[masks_most] > _LARGEST_VOTE).any():
        raise NotImplementedError(f"A row of EVOU or PVOU masks most of the answers. {_WHY}")
    return depth * ~masks_most[:, None]


def _log(sizes: Floats) -> Floats:
    return np.log(sizes, out=np.full(len(sizes), _UNHEARD), where=sizes > 0)
