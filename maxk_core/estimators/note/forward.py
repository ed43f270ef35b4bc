"""Real forward passes, laid open in the argument's terms, so that each step can be observed.

The maximum v sits at position m, and i is the position of another token. A position's *value* is
what it would add to the logits if it had all the attention. Its *term* is attention times value.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits


@dataclass(frozen=True, eq=False)
class Forward:
    """S inputs in random order, with the same v. Quantities of a logit are (S, L) for L logits."""

    c: Circuits
    tokens: Ints  # (S, k)
    answers: Ints  # (L,) the logits that are wanted

    @cached_property
    def m(self) -> Ints:
        """(S,) the maximum's position. Of several copies of v, one is chosen at random."""
        # The inputs are the seed, so that every look at them finds the same copies.
        rng = np.random.default_rng(zlib.crc32(self.tokens.tobytes()))
        holds_v = self.tokens == self.v[:, None]
        return np.where(holds_v, rng.random(holds_v.shape), -1).argmax(axis=1)

    @cached_property
    def i(self) -> Ints:
        """(S,) a position that is uniform over the others."""
        k = self.c.k
        # The inputs take turns through the k - 1 positions that follow m, cyclically.
        return (self.m + 1 + np.arange(len(self.tokens)) % (k - 1)) % k

    @property
    def others(self) -> Ints:
        """(S, k - 1) all the positions but m, in random order."""
        following = (self.m[:, None] + np.arange(1, self.c.k)) % self.c.k
        return np.random.default_rng(0).permuted(following, axis=1)

    @property
    def last(self) -> Ints:
        return self.tokens[:, -1]

    @cached_property
    def v(self) -> Ints:
        return self.tokens.max(axis=1)

    @cached_property
    def scores(self) -> Floats:
        return self.c.scores(self.tokens)

    @cached_property
    def attn(self) -> Floats:
        return softmax(self.scores, axis=-1)

    @cached_property
    def all_logits(self) -> Floats:
        return self.c.logits(self.tokens)

    @cached_property
    def against_correct(self) -> Floats:
        return log_sum_except(self.all_logits, self.v)

    def rows(self, matrix: Floats, index: Ints) -> Floats:
        """(S, L): for each input, the wanted logits of one row of a circuit matrix."""
        return matrix[:, self.answers][index]

    def value(self, position: Ints) -> Floats:
        return self.rows(self.c.EVOU, at(self.tokens, position)) + self.rows(self.c.PVOU, position)

    def term(self, position: Ints) -> Floats:
        return at(self.attn, position)[:, None] * self.value(position)

    @cached_property
    def others_term(self) -> Floats:
        return np.asarray(sum(self.term((self.m + j) % self.c.k) for j in range(1, self.c.k)))

    @cached_property
    def attn_term(self) -> Floats:
        return self.term(self.m) + self.others_term


def at(rows: np.ndarray, column: Ints) -> np.ndarray:
    """(S, m), (S,) -> (S,): one entry of each row."""
    return rows[np.arange(len(rows)), column]


def log_sum_except(values: Floats, skipped: Ints) -> Floats:
    """(S, m), (S,) -> (S,) log Σ exp over all columns but one. SciPy's is too slow for a slider."""
    rest = values.copy()
    rest[np.arange(len(rest)), skipped] = -np.inf
    top = rest.max(axis=1)
    rest -= top[:, None]
    return top + np.log(np.exp(rest, out=rest).sum(axis=1))
