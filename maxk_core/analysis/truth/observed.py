"""The true samples of each step of the note's argument.

They are read off the real forward pass, on S sampled inputs that share a maximum v.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from maxk_core.analysis.truth.ground_truth import input_rng
from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.note.forward import Forward
from maxk_core.estimators.note.graph import STEPS
from maxk_core.model.inputs import Inputs
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered

_MOST_LOGITS = 2**22  # held at once, so it caps the samples behind a histogram


class TrueLogits(NamedTuple):
    spans: Floats  # (3, n): each logit's lowest, mean and highest sample
    rivals: list[int]  # the two wrong answers that take the most probability


def histogram_samples(model: Model, samples: int) -> int:
    return min(samples, _MOST_LOGITS // max(model.n, 64))


class Given(NamedTuple):
    """Which inputs to observe: `size` of them with maximum v, ending in `last` if it is set."""

    inputs: Inputs
    v: int
    last: int | None
    size: int
    seed: int


@partial(remembered, bulky=True)
def inputs_given(given: Given) -> Ints:
    rng = input_rng(given.seed, given.v)
    return given.inputs.sample(rng, given.size, v=given.v, last=given.last)


@partial(remembered, bulky=True)
def observe(model: Model, given: Given, per: str, logit: int, second: bool) -> dict[str, Floats]:
    """(S,) samples of each step with this `per`: "v", "last" or "logit".

    Entry s of every step comes from the same input. `logit` is the one that the logits' steps are
    about, and `second` reads another of the positions that do not hold the maximum.
    """
    forward = Forward(model.circuits, inputs_given(given), np.array([logit]), second)
    return {name: step.observe(forward).ravel() for name, step in STEPS.items() if step.per == per}


@remembered
def true_logits(model: Model, given: Given) -> TrueLogits:
    logits = model.logits(inputs_given(given))
    likeliest_first = np.argsort(-softmax(logits, axis=-1).sum(axis=0), kind="stable").tolist()
    wrong_answers = [answer for answer in likeliest_first if answer != given.v]
    spans = np.stack([logits.min(axis=0), logits.mean(axis=0), logits.max(axis=0)])
    return TrueLogits(spans, rivals=wrong_answers[:2])
