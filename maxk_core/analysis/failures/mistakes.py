"""A weighted sample of a model's mistakes: the inputs on which its top answer is wrong.

The proof's cells say where mistakes can be. Drawing from them meets kinds of input that plain
sampling would not.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxk_core.analysis.truth.ground_truth import ENUMERATE_UP_TO
from maxk_core.analysis.truth.measured import block_size
from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.proof.search import BranchAndBound
from maxk_core.running import ticks

CELLS = 200_000
DRAWS = 120_000


@dataclass(frozen=True)
class Mistakes:
    """The weights of those in any set of inputs add up to P(in that set, and wrong), on average."""

    tokens: Ints  # (S, k)
    weight: Floats  # (S,)
    is_exact: bool = False  # whether these are all the mistakes that there are
    at_most: float = 1.0  # a proved bound on the share of inputs that the model gets wrong

    def __getitem__(self, rows: Any) -> "Mistakes":
        return Mistakes(self.tokens[rows], self.weight[rows], self.is_exact, self.at_most)

    @cached_property
    def maxima(self) -> Ints:
        return self.tokens.max(axis=1)

    @property
    def total(self) -> float:
        return float(self.weight.sum())

    @property
    def variance(self) -> Floats:
        """(S,) what each adds to the variance of a sum of weights."""
        return np.zeros_like(self.weight) if self.is_exact else self.weight**2


def is_wrong(c: Circuits, tokens: Ints) -> NDArray[np.bool_]:
    """(S, k) inputs -> (S,)."""
    _, answers = c.outcomes(tokens)
    return answers != tokens.max(axis=1)


def find_mistakes(c: Circuits, rng: np.random.Generator) -> Mistakes:
    if c.inputs.count() <= ENUMERATE_UP_TO:
        return _every_mistake(c)
    with ticks.part(0, 2):
        search = BranchAndBound(c, "argmax", CELLS, pointwise=True).run()
    with ticks.part(1, 2):
        return _drawn_from_cells(c, search, rng)


def _every_mistake(c: Circuits) -> Mistakes:
    tokens = np.concatenate([c.inputs.enumerate(v) for v in c.maxima])
    wrong = tokens[is_wrong(c, tokens)]
    weight = np.full(len(wrong), 1 / len(tokens))
    return Mistakes(wrong, weight, is_exact=True, at_most=len(wrong) / len(tokens))


def _drawn_from_cells(c: Circuits, search: BranchAndBound, rng: np.random.Generator) -> Mistakes:
    _, most_loss = search.loss
    cells = search.cells[(most_loss > 0) & (search.cells.mass > 0)]  # those that may hold a mistake
    if len(cells) == 0:
        return Mistakes(np.empty((0, c.k), np.int64), np.empty(0), is_exact=True, at_most=0.0)
    probability = search.chance[cells.v] * cells.mass
    # The square root favours rare cells, and still leaves enough draws for the common ones.
    chance_of_draw = np.sqrt(probability) / np.sqrt(probability).sum()
    drawn = np.repeat(np.arange(len(cells)), rng.multinomial(DRAWS, chance_of_draw))

    tokens, weights = [], []
    size = block_size(c.n)
    for start in range(0, DRAWS, size):
        rows = drawn[start : start + size]
        block = search.splitter.draw(cells[rows], rng)
        wrong = is_wrong(c, block)
        tokens.append(block[wrong])
        weights.append(probability[rows[wrong]] / (DRAWS * chance_of_draw[rows[wrong]]))
        ticks.tick(start / DRAWS)
    return Mistakes(np.vstack(tokens), np.concatenate(weights), at_most=float(probability.sum()))
