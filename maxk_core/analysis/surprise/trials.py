"""The true soft accuracy of many blurred models at once."""

import functools
from typing import Any

import numpy as np

from maxk_core.analysis.surprise.channel import Depth
from maxk_core.analysis.surprise.readings import Plan, Reading
from maxk_core.arrays import Floats
from maxk_core.model.inputs import sample_inputs
from maxk_core.model.weights import Model

_FLOOR = -50.0  # e^-50 is nothing, and much smaller numbers are slow to multiply
_SINGLE_UP_TO = 1e4  # a model with no larger number is tried in float32, which is twice as fast


def draws_at_once(model: Model, usual: int) -> int:
    """`usual` at the note's size. A small model's draws are cheaper, and differ more."""
    size = max(model.n, model.d, model.d_head)
    return max(2, min(usual * 64 // size, 6 * usual, 2**20 // size**2))


def _shares(values: Floats) -> Floats:
    """exp, scaled so that the largest along axis 1 is 1. Overwrites `values`."""
    values -= values.max(axis=1, keepdims=True)
    return np.exp(np.maximum(values, _FLOOR, out=values), out=values)


class Trial:
    """D draws of noise with S inputs each, on which to try any plan of no higher rank than `top`.

    It is `Circuits.correct_probability` for D models at once, with the inputs on the last axis.
    """

    def __init__(
        self, reading: Reading, top: Plan, D: int, S: int, rng: np.random.Generator
    ) -> None:
        self.reading, n, k = reading, reading.model.n, reading.model.k
        dtype = np.float32 if reading.magnitude <= _SINGLE_UP_TO else np.float64
        self.noise: list[Any] = [
            rng.standard_normal((D, block.noise_size(depth)), dtype)
            for block, depth in zip(reading.blocks, top, strict=True)
        ]
        self.tokens = sample_inputs(rng, D * S, n=n, k=k).reshape(D, S, k)
        tokens, first = self.tokens.mT.copy(), n * np.arange(D)[:, None, None]
        self._last = first[:, 0] + tokens[:, -1]  # (D, S) rows of a (D·n, ·) stack
        self._pairs = self._last[:, None] * n + tokens  # (D, k, S) places in (D, n, n)
        self._cells = (first + tokens) * S + np.arange(S)  # (D, k, S) places in (D, n, S)
        self._right = self._cells.max(axis=1)
        self._blurred = functools.lru_cache(2 * len(top))(
            functools.partial(_blurred, reading, self.noise)
        )

    def losses(self, plan: Plan) -> Floats:
        """(D, S): the probability that each blurred model gives to wrong answers."""
        blocks = [self._blurred(i, depth) for i, depth in enumerate(plan)]
        EQKE, EQKP, EVOU, PVOU, EU, PU = self.reading.circuits(blocks)
        (D, n, k), S = EQKP.shape, self._last.shape[1]
        attn = _shares(EQKE.take(self._pairs) + EQKP.reshape(-1, k).take(self._last, axis=0).mT)
        attn /= attn.sum(axis=1, keepdims=True)
        by_token = np.zeros((D, n, S), attn.dtype)
        by_token.ravel()[self._cells] = attn
        logits = EVOU.mT @ by_token
        logits += (PVOU + PU).mT @ attn
        logits += EU.reshape(-1, n).take(self._last, axis=0).mT
        shares = _shares(logits)
        right = shares.take(self._right)
        shares.put(self._right, 0)
        wrong = shares.sum(axis=1)
        return (wrong / (wrong + right)).astype(float)


def _blurred(reading: Reading, noise: list[Floats], i: int, depth: Depth) -> Floats:
    return reading.blocks[i].blurred(depth, noise[i])
