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

    def correct_probability(self, tokens: Ints) -> Floats:
        """(S, k) tokens -> (S,) probability that the model gives to each input's maximum."""
        rows = max(1, 2**15 // self.n)  # keeps the logits in cache
        result = np.empty(len(tokens))
        for start in range(0, len(tokens), rows):
            chunk = tokens[start : start + rows]
            output = softmax(self.logits(chunk))
            result[start : start + rows] = output[np.arange(len(chunk)), chunk.max(axis=1)]
        return result
