"""The true samples of each step of the note's argument.

They are read off the real forward pass, on S sampled inputs that share a maximum v.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from maxk_core import limits
from maxk_core.analysis.truth.ground_truth import input_rng
from maxk_core.arrays import Bools, Floats, Ints
from maxk_core.estimators.note.forward import Forward
from maxk_core.estimators.note.graph import STEPS
from maxk_core.model.inputs import Inputs
from maxk_core.model.weights import Model, check_model
from maxk_core.running.cache import remembered

MOST_ROWS = 1_000_000  # that `observe` returns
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


class Observed(NamedTuple):
    """Entry s of every array comes from the same input."""

    tokens: Ints  # (S, k)
    answer: Ints  # (S,) the model's top answer
    wrong: Bools  # (S,) whether that is not v
    attention: Floats  # (S, k)
    steps: dict[str, Floats]  # (S,) by name

    @property
    def loss(self) -> Floats:
        """(S,) the probability that goes to wrong answers."""
        return expit(self.steps["against_correct"] - self.steps["correct_logit"])


def _observed(model: Model, tokens: Ints, logit: int) -> Observed:
    forward = Forward(model.circuits, tokens, np.array([logit]))
    steps = {name: step.observe(forward).ravel() for name, step in STEPS.items()}
    answer = forward.all_logits.argmax(axis=1)
    return Observed(tokens, answer, answer != forward.v, forward.attn, steps)


@partial(remembered, bulky=True)
def observed_given(model: Model, given: Given, logit: int) -> Observed:
    """`logit` is the one that the logits' steps are about."""
    return _observed(model, inputs_given(given), logit)


def observe(
    model: Model,
    v: int,
    samples: int = 10_000,
    seed: int = 0,
    last: int | None = None,
    logit: int | None = None,
) -> pd.DataFrame:
    """The true value of every step of the trace, on sampled inputs whose maximum is `v`.

    A row for each input: its `tokens`, the model's top `answer`, whether that is `wrong`, and a
    column for each step. `last` fixes the last token. The logits' steps are about `logit`, which
    is v by default. These are the very samples that the charts draw.
    """
    inputs = check_model(model).inputs
    v = inputs.check_max(v)
    samples = limits.whole("The number of samples", samples, 2, MOST_ROWS)
    if last is not None:
        last = limits.whole("The last token", last, 0, v)
    logit = v if logit is None else limits.whole("The logit", logit, 0, model.n - 1)
    tokens = inputs_given(Given(inputs, v, last, samples, limits.check_seed(seed)))
    size = histogram_samples(model, samples)
    tables = []
    for start in range(0, samples, size):
        seen = _observed(model, tokens[start : start + size], logit)
        named = {"tokens": seen.tokens.tolist(), "answer": seen.answer, "wrong": seen.wrong}
        tables.append(pd.DataFrame(named | seen.steps))
    return pd.concat(tables, ignore_index=True)


def of_each_other(model: Model, given: Given, step: str, logit: int) -> Floats:
    """(S, k - 1): `attn_presoft_other` or `other_term`, for each token but the maximum."""
    forward = Forward(model.circuits, inputs_given(given), np.array([logit]))
    if step == "attn_presoft_other":
        return np.take_along_axis(forward.scores, forward.others, axis=1)
    return np.hstack([forward.term(position) for position in forward.others.T])


@remembered
def true_logits(model: Model, given: Given) -> TrueLogits:
    logits = model.logits(inputs_given(given))
    likeliest_first = np.argsort(-softmax(logits, axis=-1).sum(axis=0), kind="stable").tolist()
    wrong_answers = [answer for answer in likeliest_first if answer != given.v]
    spans = np.stack([logits.min(axis=0), logits.mean(axis=0), logits.max(axis=0)])
    return TrueLogits(spans, rivals=wrong_answers[:2])
