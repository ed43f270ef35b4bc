"""The circuits as `refined` reads them, and the tokens in order of score. Eq. 1.

The *rival* is the token other than the maximum v that attention scores highest, and the *crowd* is
whatever is neither of the two. A token's *rank* is its place by score among those below v, from 0
for the lowest.

Shapes use V for maxima, R for rivals, C for crowd groups, J for position groups, and T for the
tokens up to the largest of the V maxima. A variance over logits is that of each logit minus
logit v, which keeps the correlation between logits that the note drops.
"""

from dataclasses import dataclass

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.masks import Mask, shallower
from maxk_core.estimators.refined.moments import Singles
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Inputs

# The fourth power of this still fits single precision. Larger circuits stay in double.
LARGEST = 1e6
# e^-30 is no attention at all, and its square is not yet a (slow) subnormal number.
NO_ATTENTION = -30.0


@dataclass(frozen=True, eq=False)
class Matrices:
    """The circuits, in single precision if they fit. Scores are transposed: a token is a row."""

    token_score: Singles  # (n, n): attended token, last token
    position_score: Singles  # (k, n): attended position, last token
    EVOU: Singles  # (n, n)
    PVOU: Singles  # (k, n)
    direct: Singles  # (n, n): last token, logit; EU plus the last row of PU
    inputs: Inputs
    in_group: Mask  # (n,): the last tokens whose inputs are being estimated
    masks: Mask  # (n, k + 2n): for each last token, those in EQKP, EQKE and the direct path
    ruled_out: Mask  # (n,): answers that are never given by mistake

    @classmethod
    def of(cls, c: Circuits) -> "Matrices":
        """For circuits without vetoes. `by_last_token` then sets the masks apart."""
        EQKE, masked_tokens = shallower(c.EQKE, c.EQKP)
        EQKP, masked_positions = shallower(c.EQKP, c.EQKE)
        direct, masked_answers = shallower(c.EU + c.PU[-1], c.EVOU, c.PVOU)
        token_score, position_score, EVOU, PVOU, direct_path = _centred(
            EQKE, EQKP, c.EVOU, c.PVOU, direct
        )
        return cls(
            token_score=token_score.T.copy(),
            position_score=position_score.T.copy(),
            EVOU=EVOU,
            PVOU=PVOU,
            direct=direct_path,
            inputs=c.inputs,
            in_group=np.ones(c.n, bool),
            masks=np.hstack([masked_positions, masked_tokens, masked_answers]),
            ruled_out=np.zeros(c.n, bool),
        )

    @property
    def n(self) -> int:
        return self.PVOU.shape[1]

    @property
    def k(self) -> int:
        return self.PVOU.shape[0]

    @property
    def masked_positions(self) -> Mask:
        """(k,): the positions that no last token of the group attends to."""
        return np.asarray(self.masks[self.in_group, : self.k].all(axis=0))

    @property
    def mean_position_score(self) -> Singles:
        """(k,): q̄ of eq. 1."""
        return self.position_score[:, self.in_group].mean(axis=1)


def _centred(*terms: Floats) -> list[Singles]:
    """A softmax ignores a row's shift. A median centres it without heeding a few extremes."""
    centred = [term - np.median(term, axis=1, keepdims=True) for term in terms]
    fits = max(np.abs(term).max() for term in centred) <= LARGEST
    return [term.astype(np.float32 if fits else np.float64) for term in centred]


def minus_logit_v(matrix: Singles, maxima: Ints) -> Singles:
    """(T, n) -> (V, T, n): the matrix with column v taken from every column, for each v."""
    return matrix - matrix[:, maxima].T[..., None]


def tokens_by_score(x: Matrices, maxima: Ints) -> tuple[Ints, Singles]:
    """(V, T): what another token can be, from the lowest score up, then the rest; and the scores.

    Eq. 1: scores are averaged over the group's last tokens, other than the maximum. Ordering tokens
    by their own value would not do, since noise or a fault can make a small token take the
    attention.
    """
    T = maxima.max() + 1
    other_token = x.inputs.other_token(maxima)[:, :T]
    last = other_token * x.in_group[:T]
    only_v_can_be_last = ~last.any(axis=1)
    last[only_v_can_be_last, maxima[only_v_can_be_last]] = 1
    last /= last.sum(axis=1, keepdims=True)
    score = last.astype(np.float32) @ x.token_score[:T, :T].T
    return np.argsort(np.where(other_token > 0, score, np.inf), axis=1, kind="stable"), score
