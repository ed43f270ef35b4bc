"""How well the anomaly scores, and simple baselines, tell odd inputs from ordinary ones.

A task is one kind of odd input, such as those that hold a given token. A detector gives each input
a score, given what it takes the maximum v to be. Its AUROC on a task is the chance that an odd
input scores above an ordinary one. Shapes use S for a number of inputs.
"""

from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from maxk_core import limits
from maxk_core.analysis.one_input.anomaly import DECIMALS, SCORES, check_inputs, scores_given
from maxk_core.analysis.truth.ground_truth import input_rng
from maxk_core.analysis.truth.intervals import interval
from maxk_core.arrays import Floats, Ints
from maxk_core.errors import MaxKError
from maxk_core.model.inputs import Distinct
from maxk_core.model.weights import Model, check_model
from maxk_core.running import ticks

BASELINES = ("Mahalanobis given v", "Low confidence")
KNOWLEDGE = ("the model's answer", "the true maximum")  # what every score takes for v
MISTAKES = "Is answered wrongly"
ON_THE_LIST = "Is on your list"
INPUTS = 2000
FEWEST = 10  # wrong answers, and right ones, that make an AUROC worth showing
_COLUMNS = ["task", "knows", "score", "auroc", "low", "high", "inputs"]
_TRUSTED = 500  # ordinary inputs for each v


def auroc(odd: Floats, ordinary: Floats) -> tuple[float, float, float]:
    """The chance that an odd input outscores an ordinary one, with DeLong's interval."""

    def beats(these: Floats, those: Floats) -> Floats:
        """The share of `those` that each of `these` is above. A tie counts half."""
        ordered = np.sort(those)
        ranks = np.searchsorted(ordered, these, "left") + np.searchsorted(ordered, these, "right")
        return ranks / (2 * len(those))

    wins, losses = beats(odd, ordinary), beats(ordinary, odd)
    variance = wins.var() / len(wins) + losses.var() / len(losses)
    low, high = interval(wins.mean(), variance, 1 / (min(len(odd), len(ordinary)) + 1))
    return float(wins.mean()), float(low), float(high)


def fewest_suspects() -> int:
    """How many it takes for even a perfect score's interval to rule out a coin flip."""
    return next(S for S in count(1) if auroc(np.ones(S), np.zeros(INPUTS))[1] > 0.5)


def _trusted_inputs(model: Model, v: int, token: int | None, seed: int) -> Ints:
    """Random inputs with maximum v. They lack `token`, where an input with that maximum can."""
    rng = input_rng(seed, v)
    if token is not None and token < v and v > model.inputs.lowest_max:
        return _skipping(model.inputs.sample(rng, _TRUSTED, v=v - 1), token)
    return model.inputs.sample(rng, _TRUSTED, v=v)


def _mahalanobis(model: Model, tokens: Ints, maxima: Ints, token: int | None, seed: int) -> Floats:
    """Squared distance of the logits from those of trusted inputs with the same maximum."""
    possible_maxima = np.maximum(maxima, model.inputs.lowest_max)
    scores = np.empty(len(tokens))
    distinct = np.unique(possible_maxima).tolist()
    for done, v in enumerate(distinct, 1):
        rows = possible_maxima == v
        trusted = model.logits(_trusted_inputs(model, v, token, seed))
        variances, directions = np.linalg.eigh(np.cov(trusted.T))
        gaps = (model.logits(tokens[rows]) - trusted.mean(axis=0)) @ directions
        least_variance = max(1e-10 * variances[-1], 1e-12)  # the logits may not vary in every way
        scores[rows] = (gaps**2 / np.maximum(variances, least_variance)).sum(axis=1)
        ticks.tick(done / len(distinct))
    return scores


def _skipping(tokens: Ints, token: int) -> Ints:
    """Renumber tokens drawn from one fewer, so that `token` is the one left out."""
    return np.where(tokens >= token, tokens + 1, tokens)


def _holding(ordinary: Ints, token: int, rng: np.random.Generator) -> Ints:
    """The (S, k) inputs with `token` written at a random position of each."""
    S, k = ordinary.shape
    holding = ordinary.copy()
    holding[np.arange(S), rng.integers(k, size=S)] = token
    return holding


def _repeating(ordinary: Ints, rng: np.random.Generator) -> Ints:
    """The (S, k) inputs with one token of each copied over another."""
    S, k = ordinary.shape
    positions = ordinary.argsort()  # the maximum's comes last
    if k > 2:  # the maximum is copied only where k = 2 leaves no choice
        positions = rng.permuted(positions[:, :-1], axis=1)
    target, source = positions[:, :2].T
    repeating = ordinary.copy()
    repeating[np.arange(S), target] = ordinary[np.arange(S), source]
    return repeating


def _inputs(model: Model, token: int | None, seed: int) -> tuple[Ints, dict[str, Ints]]:
    """Ordinary inputs, which lack `token`, and the odd ones made from them, by task."""
    rng = input_rng(seed)
    odd: dict[str, Ints] = {}
    if token is None:
        ordinary = model.inputs.sample(rng, INPUTS)
    else:
        one_token_fewer = replace(model.inputs, n=model.n - 1)
        ordinary = _skipping(one_token_fewer.sample(rng, INPUTS), token)
        odd[f"Holds token {token}"] = _holding(ordinary, token, rng)
    if isinstance(model.inputs, Distinct):
        odd["Repeats a token"] = _repeating(ordinary, rng)
    return ordinary, odd


def _tasks(
    ordinary: Ints, odd: dict[str, Ints], is_wrong: np.ndarray
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each task, masks of its odd inputs and of those that they are compared with.

    The masks, like `is_wrong`, run over the ordinary inputs and then each kind of odd one.
    """
    sizes = [len(inputs) for inputs in (ordinary, *odd.values())]
    kind = np.repeat(["ordinary", *odd], sizes)
    is_ordinary = kind == "ordinary"
    tasks = {task: (kind == task, is_ordinary) for task in odd}
    wrong = is_ordinary & is_wrong
    right = is_ordinary & ~is_wrong
    if min(wrong.sum(), right.sum()) >= FEWEST:
        tasks[MISTAKES] = wrong, right
    return tasks


def detection_table(
    model: Model,
    token: int | None = None,
    suspects: ArrayLike | None = None,
    bins: int = 10,
    seed: int = 0,
) -> pd.DataFrame:
    """The AUROC of each score and baseline for each kind of odd input, with its 95% interval.

    The odd inputs are those that hold `token`, the `suspects`, those that the model answers
    wrongly, and, if its inputs are distinct, those that repeat a token. With none of these, the
    table has no rows. Rows with the same `knows` were all told the same v.
    """
    check_model(model)
    if token is not None:
        token = limits.whole("The token to look for", token, 0, model.n - 1)
        if replace(model.inputs, n=model.n - 1).count() == 0:
            raise MaxKError(f"With k = n, every input holds token {token}: none is ordinary.")
    ordinary, odd = _inputs(model, token, seed)
    if suspects is not None:
        odd = {ON_THE_LIST: check_inputs(model, suspects), **odd}
    tokens = np.concatenate([ordinary, *odd.values()])
    output = softmax(model.logits(tokens), axis=-1)
    answers = output.argmax(axis=1)
    maxima = tokens.max(axis=1)
    tasks = _tasks(ordinary, odd, is_wrong=answers != maxima)
    if not tasks:
        return pd.DataFrame(columns=_COLUMNS)

    rows = []
    for knows, v in zip(KNOWLEDGE, (answers, maxima), strict=True):
        anomalies = scores_given(model, tokens, v, bins).round(DECIMALS)
        mahalanobis = _mahalanobis(model, tokens, v, token, seed).round(DECIMALS)
        doubt = 1 - output[np.arange(len(v)), v]
        scores = [*anomalies.T, mahalanobis, doubt.round(2 * DECIMALS)]
        for task, (is_odd, is_compared) in tasks.items():
            for name, score in zip(SCORES + BASELINES, scores, strict=True):
                value, low, high = auroc(score[is_odd], score[is_compared])
                rows.append((task, knows, name, value, low, high, is_odd.sum()))
    return pd.DataFrame(rows, columns=_COLUMNS)
