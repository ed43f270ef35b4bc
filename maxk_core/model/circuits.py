"""The circuit matrices of the note's sections 3.3 and 3.4, as one read-only value.

A *circuit* is the product of the weight matrices along one path through the model, and is named
after them: EVOU is E·V·O·U. Shapes use n for tokens, k for positions and S for inputs.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maxk_core.arrays import Floats, Ints, frozen
from maxk_core.model.forward import Batch, odds_and_answers
from maxk_core.model.inputs import KINDS, Distinct, Inputs

CIRCUITS = ("EQKE", "EQKP", "EVOU", "PVOU", "EU", "PU")
SCORES = ("EQKE", "EQKP")  # the ones that `attn_scale` multiplies
_LOGITS_IN_CACHE = 2**15  # logits computed at a time, few enough for the processor's cache


@dataclass(frozen=True, eq=False, repr=False)
class Circuits:
    """Everything that the last position's output depends on. Read-only."""

    EQKE: Floats  # (n, n): last token, attended token
    EQKP: Floats  # (n, k): last token, attended position
    EVOU: Floats  # (n, n): attended token, logit
    PVOU: Floats  # (k, n): attended position, logit
    EU: Floats  # (n, n): last token, logit
    PU: Floats  # (k, n): position, logit; only the last row reaches the output
    attn_scale: float = 1.0  # already multiplied into EQKE and EQKP
    input_kind: str = Distinct.name  # which `inputs` these are for

    def __post_init__(self) -> None:
        for name in CIRCUITS:
            object.__setattr__(self, name, frozen(getattr(self, name)))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is built anew, so that it is read-only too."""
        return Circuits, (*self.matrices.values(), self.attn_scale, self.input_kind)

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name} {matrix.shape}" for name, matrix in self.matrices.items())
        return f"Circuits({shapes})"

    @property
    def matrices(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in CIRCUITS}

    def with_scale(self, attn_scale: float) -> "Circuits":
        ratio = attn_scale / self.attn_scale
        return replace(self, EQKE=ratio * self.EQKE, EQKP=ratio * self.EQKP, attn_scale=attn_scale)

    @property
    def n(self) -> int:
        return self.EQKP.shape[0]

    @property
    def k(self) -> int:
        return self.EQKP.shape[1]

    @property
    def inputs(self) -> Inputs:
        """The distribution of the inputs that every accuracy is about."""
        return KINDS[self.input_kind](self.n, self.k)

    @property
    def maxima(self) -> Ints:
        """The possible values of the maximum v. An estimator returns one A_v for each."""
        return self.inputs.maxima

    @property
    def _as_stack(self) -> dict[str, Floats]:
        """The matrices as a stack of one model, since a `Batch` runs several at once."""
        return {name: matrix[None] for name, matrix in self.matrices.items()}

    def scores(self, tokens: Ints) -> Floats:
        """(S, k) tokens -> (S, k) attention scores from the last position."""
        return Batch(tokens[None], self.n).scores(self._as_stack)[0].T

    def logits(self, tokens: Ints) -> Floats:
        """(S, k) tokens -> (S, n) logits at the last position."""
        return Batch(tokens[None], self.n).logits(self._as_stack)[0]

    def outcomes(self, tokens: Ints) -> tuple[Floats, Ints]:
        """(S, k) tokens -> (S,) probability of each input's maximum, and (S,) top answers."""
        block = max(1, _LOGITS_IN_CACHE // self.n)
        maxima = tokens.max(axis=1)
        soft = np.empty(len(tokens))
        answers = np.empty_like(maxima)
        for start in range(0, len(tokens), block):
            rows = slice(start, start + block)
            odds, answers[rows] = odds_and_answers(self.logits(tokens[rows]))
            soft[rows] = odds[np.arange(len(odds)), maxima[rows]] / odds.sum(axis=1)
        return soft, answers

    def correct_probability(self, tokens: Ints) -> Floats:
        return self.outcomes(tokens)[0]
