"""How far an input falls from the bins predicted for its maximum. Ours, not the note's.

Given the maximum v, `paper` predicts b bin means for the attention on v and for each logit. A z is
a real value's distance from the mean of its bins, in their standard deviations. An ordinary input
is a random one with the same v that the model answers rightly. S is a number of inputs.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from maxk_core.analysis.compare import log_odds
from maxk_core.analysis.truth.ground_truth import input_rng
from maxk_core.analysis.truth.observed import Given, inputs_given
from maxk_core.arrays import Bools, Floats, Ints
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import trace
from maxk_core.limits import check_bins
from maxk_core.model import phrases
from maxk_core.model.inputs import Repeats, check_tokens
from maxk_core.model.weights import Model, check_model
from maxk_core.numerals import ROUNDING
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

SCORES = ("Attention |z|", "Logits mean z²")
ORDINARY = 2000  # random inputs, among which a score is ranked
FEWEST_RIGHT = 200  # of those; with fewer, the wrongly answered ones count as ordinary too
SEARCHED = 200_000  # inputs tried in search of a mistake
TO_ALLOW_REPEATS = f"To allow repeats, {phrases.how_to_switch(Repeats.name)}."
UNUSUAL = 0.01  # a score is, if fewer than this share of ordinary inputs reach it
DECIMALS = 6  # scores that differ by rounding alone are ties
_SMALLEST_SPREAD = 1e-6  # bins that all agree still give a finite z


def z_scores(values: Floats, means: Floats) -> Floats:
    """(S, ...) values against (..., b) bin means."""
    return (values - means.mean(axis=-1)) / np.maximum(means.std(axis=-1), _SMALLEST_SPREAD)


def attention_on(model: Model, tokens: Ints, v: Ints) -> Floats:
    """(S, k) inputs, (S,) tokens -> (S,) attention on that token, wherever and however often.

    The bins are for one copy. But one copy's share would make every tie for the maximum look odd.
    """
    attention = softmax(model.circuits.scores(tokens), axis=-1)
    return np.minimum(attention.sum(axis=1, where=tokens == v[:, None]), 1)


def scores_given(model: Model, tokens: Ints, maxima: Ints, bins: int) -> Floats:
    """(S, k) inputs whose maxima are taken to be (S,) -> (S, 2), in the order of `SCORES`."""
    if check_bins(bins) < 2:
        raise MaxKError("One bin predicts no spread, so anomaly scores need b of 2 or more.")
    scores = np.empty((len(tokens), len(SCORES)))
    distinct = np.unique(maxima).tolist()
    for done, v in enumerate(distinct, 1):
        # A model may answer with a token too low to be a maximum: the lowest one stands in.
        possible_v = max(v, model.inputs.lowest_max)
        predicted = remembered(trace, bulky=True)(model, possible_v, bins, "paper")
        rows = maxima == v
        attention = log_odds(attention_on(model, tokens[rows], maxima[rows]))
        attention_z = z_scores(attention, log_odds(predicted["attn_prob_max"]))
        logits_z = z_scores(model.logits(tokens[rows]), predicted["logits"])
        scores[rows, 0] = np.abs(attention_z)
        scores[rows, 1] = (logits_z**2).mean(axis=1)
        ticks.tick(done / len(distinct))
    return scores


def check_inputs(model: Model, tokens: ArrayLike) -> Ints:
    """One input or a list of them -> (S, k), each with a maximum that the estimator knows."""
    if isinstance(tokens, list | tuple) and not tokens:
        tokens = np.empty((0, model.k), int)
    inputs = np.atleast_2d(check_tokens(tokens, n=model.n, k=model.k))
    if not inputs.size:
        raise MaxKError(f"There are no inputs here. Give at least one, of {model.k} tokens.")
    if inputs.ndim != 2:
        raise MaxKError(f"Give one input or a list of inputs, not an array of {inputs.shape}.")
    too_low = inputs[inputs.max(axis=1) < model.inputs.lowest_max]
    if len(too_low):
        example = too_low[0]
        raise MaxKError(
            f"No input of {model.k} distinct tokens has maximum {example.max()}, so nothing is "
            f"predicted for {' '.join(map(str, example))}. {TO_ALLOW_REPEATS}"
        )
    return inputs


def anomaly_scores(model: Model, tokens: ArrayLike, bins: int = 10) -> pd.DataFrame:
    """How far each input falls from what `paper` predicts for its maximum: one row an input.

    `attention_z` is the |z| of the log-odds of the attention on the maximum, all its copies
    together, and `logits_z2` the mean z² of the logits. `repeats` marks an input that repeats a
    token, which is odd only if the model's inputs are distinct.
    """
    inputs = check_inputs(check_model(model), tokens)
    maxima = inputs.max(axis=1)
    attention, logits = scores_given(model, inputs, maxima, bins).T
    repeats = (np.diff(np.sort(inputs), axis=1) == 0).any(axis=1)
    return pd.DataFrame(
        {"maximum": maxima, "repeats": repeats, "attention_z": attention, "logits_z2": logits}
    )


def repeats_in_words(tokens: Ints) -> str:
    """What a repeated token means among distinct inputs; nothing if there is none."""
    values, counts = np.unique(tokens, return_counts=True)
    if counts.max() == 1:
        return ""
    repeated = " and ".join(map(str, values[counts > 1]))
    note = f"This input repeats {repeated}, but it is scored against inputs with no repeats."
    copies_of_maximum = counts[-1]
    if copies_of_maximum > 1:
        note += f" The attention on the maximum adds up its {copies_of_maximum} copies."
    return f"{note} {TO_ALLOW_REPEATS}"


def _scores(model: Model, tokens: Ints, bins: int) -> Floats:
    return scores_given(model, tokens, tokens.max(axis=1), bins)


def _random_given(model: Model, v: int, seed: int) -> Ints:
    return inputs_given(Given(model.inputs, v=v, last=None, size=ORDINARY, seed=seed))


class Ranked(NamedTuple):
    """A row for each input. Columns are in the order of `SCORES`."""

    scores: Floats  # (S, 2)
    reached_by: Ints  # (S, 2) how many ordinary inputs with that maximum score as high,
    among: Ints  # (S, 1) of how many

    @property
    def is_unusual(self) -> Bools:
        return self.reached_by < UNUSUAL * self.among

    def in_words(self, row: int, column: int) -> str:
        return f"{self.reached_by[row, column]:,} of {self.among[row, 0]:,}"


def _ordinary(model: Model, v: int, seed: int) -> Ints:
    """Random inputs that the model answers rightly, or a common fault would pass for ordinary."""
    tokens = _random_given(model, v, seed)
    _, answers = model.circuits.outcomes(tokens)
    right = tokens[answers == v]
    return right if len(right) >= FEWEST_RIGHT else tokens


def rank_among_ordinary(model: Model, tokens: ArrayLike, bins: int, seed: int) -> Ranked:
    """Ordinary inputs often fall outside the outer bin means, so a score is judged by sampling."""
    inputs = check_inputs(model, tokens)
    maxima = inputs.max(axis=1)
    scores = _scores(model, inputs, bins)
    reached_by, among = np.empty(scores.shape, np.int64), np.empty((len(inputs), 1), np.int64)
    for v in np.unique(maxima).tolist():
        rows = maxima == v
        ordinary = _scores(model, _ordinary(model, v, seed), bins)
        to_reach = scores[rows, None] * (1 - ROUNDING) - 10.0**-DECIMALS
        reached_by[rows], among[rows] = (ordinary >= to_reach).sum(axis=1), len(ordinary)
    return Ranked(scores, reached_by, among)


def random_input(model: Model, seed: int) -> Ints:
    return model.inputs.sample(input_rng(seed), 1)[0]


@remembered
def close_call(model: Model) -> Ints:
    """An input worth looking at: of a few whose two largest tokens are neighbours, the hardest.

    It is judged under one fixed draw of noise, so that it stays put while σ moves.
    """
    v = model.inputs.typical_max
    tokens = model.inputs.sample(input_rng(0), 20, v=v)
    runner_up_position = tokens.argsort()[:, -2]
    tokens[np.arange(len(tokens)), runner_up_position] = max(v - 1, 0)
    judged = model if model.edited else model.with_noise(0.1)  # noise may not reach an edited one
    return tokens[judged.circuits.correct_probability(tokens).argmin()]


def unusual_input(model: Model, bins: int, seed: int) -> Ints:
    """The input whose logits are least expected, among many with one random maximum."""
    tokens = _random_given(model, int(random_input(model, seed).max()), seed)
    return tokens[_scores(model, tokens, bins)[:, 1].argmax()]


def wrong_input(model: Model, seed: int) -> Ints:
    """An input whose most probable output is not its maximum."""
    rng = input_rng(seed)
    for tried in range(0, SEARCHED, ORDINARY):
        tokens = model.inputs.sample(rng, ORDINARY)
        wrong = tokens[model.logits(tokens).argmax(axis=1) != tokens.max(axis=1)]
        if len(wrong):
            return wrong[0]
        ticks.tick(tried / SEARCHED)
    raise MaxKError(f"The model got all of {SEARCHED:,} random inputs right. Raise σ to break it.")
