"""The circuit matrices of the note's sections 3.3 and 3.4, and the forward pass through them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maxk_core.arrays import Floats, Ints, frozen

CIRCUITS = ("EQKE", "EQKP", "EVOU", "PVOU", "EU", "PU")
SCORES = CIRCUITS[:2]  # the ones that `attn_scale` multiplies


def softmax(scores: Floats) -> Floats:
    """Softmax along the last axis."""
    weights = scores - scores.max(axis=-1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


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

    def __post_init__(self) -> None:
        for name in CIRCUITS:
            object.__setattr__(self, name, frozen(getattr(self, name)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Circuits, (*self.matrices.values(), self.attn_scale)  # a copy is read-only too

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

    def scores(self, tokens: Ints) -> Floats:
        """(S, k) tokens -> (S, k) attention scores from the last position."""
        last = tokens[:, -1]
        return self.EQKE[last[:, None], tokens] + self.EQKP[last]

    def logits(self, tokens: Ints) -> Floats:
        """(S, k) tokens -> (S, n) logits at the last position."""
        attn = softmax(self.scores(tokens))
        count = len(tokens)
        # Attention per token rather than per position turns k gathers into one matrix product.
        cells = tokens + self.n * np.arange(count)[:, None]
        by_token = np.bincount(cells.ravel(), attn.ravel(), count * self.n).reshape(count, self.n)
        logits = by_token @ self.EVOU
        logits += attn @ (self.PVOU + self.PU[-1])  # attention sums to 1, so PU rides along
        logits += self.EU[tokens[:, -1]]
        return logits

    def outcomes(self, tokens: Ints) -> tuple[Floats, Ints]:
        """(S, k) tokens -> (S,) probability of each input's maximum, and (S,) top answers."""
        rows = max(1, 2**15 // self.n)  # keeps the logits in cache
        maxima, soft = tokens.max(axis=1), np.empty(len(tokens))
        answers = np.empty_like(maxima)
        for start in range(0, len(tokens), rows):
            some = slice(start, start + rows)
            logits = self.logits(tokens[some])
            each, answers[some] = np.arange(len(logits)), logits.argmax(axis=1)
            logits -= logits[each, answers[some]][:, None]
            weights = np.exp(logits, out=logits)
            soft[some] = weights[each, maxima[some]] / (weights @ np.ones(self.n))
        return soft, answers

    def correct_probability(self, tokens: Ints) -> Floats:
        return self.outcomes(tokens)[0]
