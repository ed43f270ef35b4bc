"""The true soft accuracy of many blurred models at once.

A plan says how closely each matrix (block) of a model is read, and noise stands in for the rest.
A trial fixes that noise and the inputs, so that two plans are compared on the same draws.
"""

import functools
from typing import Any

import numpy as np

from maxk_core.analysis.surprise.channel import Depth
from maxk_core.analysis.surprise.readings import Plan, Reading
from maxk_core.arrays import Floats
from maxk_core.model.forward import Batch, odds_and_answers
from maxk_core.model.weights import Model

_SINGLE_UP_TO = 1e4  # a model with no larger number is tried in float32, which is twice as fast
_MOST_ENTRIES = 2**20  # in all the draws of one block


def draws_at_once(model: Model, usual: int) -> int:
    """How many draws a trial holds: `usual` at the note's size of 64.

    A smaller model gets more, since its draws are cheaper and differ more.
    """
    size = max(model.n, model.d, model.d_head)
    fit_in_memory = _MOST_ENTRIES // size**2
    return max(2, min(usual * 64 // size, 6 * usual, fit_in_memory))


class Trial:
    """D draws of noise with S inputs each, to try plans of no higher rank than `top`."""

    def __init__(
        self, reading: Reading, top: Plan, D: int, S: int, rng: np.random.Generator
    ) -> None:
        model = reading.model
        dtype = np.float32 if reading.magnitude <= _SINGLE_UP_TO else np.float64
        self.reading = reading
        self.noise: list[Any] = [
            rng.standard_normal((D, block.noise_size(depth)), dtype)
            for block, depth in zip(reading.blocks, top, strict=True)
        ]
        self.tokens = model.inputs.sample(rng, D * S).reshape(D, S, model.k)
        self._batch = Batch(self.tokens, model.n)
        self._right = self._batch.places.max(axis=1)  # (D, S): where the maximum's logit is
        # Successive plans differ in a block or two, so the others are kept.
        blurred = functools.partial(_blurred, reading, self.noise)
        self._blurred = functools.lru_cache(2 * len(top))(blurred)

    def losses(self, plan: Plan) -> Floats:
        """(D, S): the probability that each blurred model gives to wrong answers."""
        blocks = [self._blurred(i, depth) for i, depth in enumerate(plan)]
        odds, _ = odds_and_answers(self._batch.logits(self.reading.circuits(blocks)))
        # The wrong answers are summed alone, since 1 - P(right) would round a small loss away.
        right = odds.take(self._right)
        odds.put(self._right, 0)
        wrong = odds.sum(axis=-1)
        return (wrong / (wrong + right)).astype(float)


def _blurred(reading: Reading, noise: list[Floats], i: int, depth: Depth) -> Floats:
    return reading.blocks[i].blurred(depth, noise[i])
