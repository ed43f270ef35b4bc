"""The forward pass through the circuit matrices. Training has its own, in torch.

It runs D models at once, on S inputs each. Among the scores, the inputs lie along the last axis, so
that a softmax over a few positions combines whole rows, which is quick.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from maxk_core.arrays import Floats, Ints

Matrices = Mapping[str, Floats]  # by name, each (D, rows, columns)

_NEGLIGIBLE = -50.0  # e^-50 is nothing in float32, and much smaller numbers are slow to multiply
_LOGIT_SECONDS = 3e-8
_MULTIPLY_ADD_SECONDS = 1e-10


def multiply_out(parameters: Matrices, attn_scale: float) -> dict[str, Floats]:
    """The circuit matrices of the note's sections 3.3 and 3.4, for one model or a stack of them.

    Biases fold in exactly. In a stack, each is (D, 1, columns). b_K adds the same number to the
    score of every position, so the softmax cancels it.
    """
    E, P, Q, K, V, O, U = (parameters[name] for name in "EPQKVOU")  # noqa: E741

    def bias(letter: str) -> Floats:
        matrix = parameters[letter]
        return parameters.get(f"b_{letter}", np.zeros_like(matrix[..., :1, :]))

    queries = ((E + P[..., -1:, :]) @ Q + bias("Q")) @ K.mT * attn_scale
    # Attention sums to 1, so b_V passes through it unchanged.
    constant_logits = (bias("V") @ O + bias("O")) @ U + bias("U")
    VOU = V @ O @ U
    return {
        "EQKE": queries @ E.mT,
        "EQKP": queries @ P.mT,
        "EVOU": E @ VOU,
        "PVOU": P @ VOU,
        "EU": E @ U,
        "PU": P @ U + constant_logits,
    }


def exponentiate(values: Floats, largest: Floats) -> Floats:
    """Overwrite the values with exp(value - largest), and return them."""
    values -= largest
    if values.dtype == np.float32:
        np.maximum(values, _NEGLIGIBLE, out=values)
    return np.exp(values, out=values)


def odds_and_answers(logits: Floats) -> tuple[Floats, Ints]:
    """Overwrite (..., n) logits with their odds against the top answer. Also give those answers."""
    answers = logits.argmax(axis=-1, keepdims=True)  # which is much quicker than `max`
    return exponentiate(logits, np.take_along_axis(logits, answers, axis=-1)), answers[..., 0]


class Batch:
    """Inputs with their indices worked out, so that many models can be run on them in turn."""

    def __init__(self, tokens: Ints, n: int) -> None:
        """`tokens` is (D, S, k): each model's own inputs."""
        self.n = n
        self.D, self.S, self.k = tokens.shape
        self._tokens = np.ascontiguousarray(tokens.mT)  # (D, k, S)
        # (D, S): the last token's row, once the D matrices of n rows are stacked into one.
        self._last_rows = self._tokens[:, -1] + n * np.arange(self.D)[:, None]

    @cached_property
    def places(self) -> Ints:
        """(D, k, S): each token's flat index in a (D, S, n) array, such as the logits."""
        return self._tokens + self.n * np.arange(self.D * self.S).reshape(self.D, 1, self.S)

    @cached_property
    def _pairs(self) -> Ints:
        """(D, k, S): the flat index in EQKE of the last token and each token."""
        return self._last_rows[:, None] * self.n + self._tokens

    def _of_last_token(self, matrix: Floats) -> Floats:
        """(D, n, m) -> (D, S, m): the row of each input's last token."""
        return matrix.reshape(self.D * self.n, -1).take(self._last_rows, axis=0)

    def scores(self, m: Matrices) -> Floats:
        """(D, k, S) attention scores from the last position."""
        scores = m["EQKE"].take(self._pairs)
        scores += self._of_last_token(m["EQKP"]).mT
        return scores

    def logits(self, m: Matrices) -> Floats:
        """(D, S, n) logits at the last position."""
        scores = self.scores(m)
        attention = exponentiate(scores, scores.max(axis=1, keepdims=True))
        attention /= attention.sum(axis=1, keepdims=True)
        # Attention per token rather than per position turns k gathers into one matrix product.
        # A token that is repeated adds up the attention of its copies.
        by_token = np.zeros((self.D, self.S, self.n), attention.dtype)
        np.add.at(by_token.ravel(), self.places.ravel(), attention.ravel())
        logits = by_token @ m["EVOU"]
        # Attention sums to 1, so the last position's constant can be added to every value.
        logits += attention.mT @ (m["PVOU"] + m["PU"][:, -1:])
        logits += self._of_last_token(m["EU"])
        return logits


def sampling_seconds(n: int, samples: float) -> float:
    """Roughly how long it takes one core to draw so many inputs and run them.

    The rates were set by hand. They only decide whether a page asks before it starts.
    """
    return samples * n * (_LOGIT_SECONDS + _MULTIPLY_ADD_SECONDS * n)
