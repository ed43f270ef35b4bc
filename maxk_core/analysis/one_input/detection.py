"""How well the anomaly scores, and simple baselines, tell odd inputs from ordinary ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from maxk_core import limits
from maxk_core.analysis.one_input.anomaly import SCORES, check_inputs, scores_given
from maxk_core.analysis.truth.ground_truth import input_rng
from maxk_core.analysis.truth.intervals import interval
from maxk_core.arrays import Floats, Ints
from maxk_core.errors import MaxKError
from maxk_core.model.circuits import softmax
from maxk_core.model.weights import Model, check_model
from maxk_core.running import ticks

BASELINES = ("Mahalanobis given v", "Low confidence")
KNOWLEDGE = ("the model's answer", "the true maximum")  # what every score takes for v
MISTAKES = "Is answered wrongly"
INPUTS = 2000
FEWEST = 10  # wrong answers, and right ones, that make an AUROC worth showing
_TRUSTED = 500  # ordinary inputs for each v
_DECIMALS = 6  # scores that differ by rounding alone are ties


def auroc(odd: Floats, ordinary: Floats) -> tuple[float, float, float]:
    """The chance that an odd input outscores an ordinary one, with DeLong's interval."""

    def beats(these: Floats, those: Floats) -> Floats:
        ordered = np.sort(those)
        ranks = np.searchsorted(ordered, these, "left") + np.searchsorted(ordered, these, "right")
        return ranks / (2 * len(those))

    wins, losses = beats(odd, ordinary), beats(ordinary, odd)
    variance = wins.var() / len(wins) + losses.var() / len(losses)
    low, high = interval(wins.mean(), variance, 1 / (min(len(odd), len(ordinary)) + 1))
    return float(wins.mean()), float(low), float(high)


def _mahalanobis(model: Model, tokens: Ints, maxima: Ints, token: int | None, seed: int) -> Floats:
    """Squared distance of the logits from those of trusted inputs with the same maximum."""
    maxima, scores = np.maximum(maxima, model.inputs.lowest_max), np.empty(len(tokens))
    distinct = np.unique(maxima).tolist()
    for done, v in enumerate(distinct, 1):
        avoided = (
            token is not None and token < v and v > model.inputs.lowest_max
        )  # where an input can lack it
        drawn = model.inputs.sample(input_rng(seed, v), _TRUSTED, v=v - 1 if avoided else v)
        trusted = model.logits(_skipping(drawn, token if avoided else None))
        variances, directions = np.linalg.eigh(np.cov(trusted.T))
        gaps = (model.logits(tokens[maxima == v]) - trusted.mean(axis=0)) @ directions
        floor = max(1e-10 * variances[-1], 1e-12)
        scores[maxima == v] = (gaps**2 / np.maximum(variances, floor)).sum(axis=1)
        ticks.tick(done / len(distinct))
    return scores


def _skipping(tokens: Ints, token: int | None) -> Ints:
    """Renumber tokens drawn from one fewer, so that `token` is the one left out."""
    return tokens if token is None else tokens + (tokens >= token)


def _inputs(model: Model, token: int | None, seed: int) -> tuple[Ints, dict[str, Ints]]:
    """Ordinary inputs, which lack `token`, and the odd ones made from them, by task."""
    rng, row = input_rng(seed), np.arange(INPUTS)
    inputs = model.inputs if token is None else replace(model.inputs, n=model.n - 1)
    ordinary = _skipping(inputs.sample(rng, INPUTS), token)
    odd = {}
    if token is not None:
        odd[f"Holds token {token}"] = holding = ordinary.copy()
        holding[row, rng.integers(model.k, size=INPUTS)] = token
    ranked = ordinary.argsort()  # the maximum is copied only where k = 2 leaves no choice
    first, second = (rng.permuted(ranked[:, :-1], axis=1) if model.k > 2 else ranked)[:, :2].T
    odd["Repeats a token"] = repeating = ordinary.copy()
    repeating[row, first] = ordinary[row, second]
    return ordinary, odd


def detection_table(
    model: Model,
    token: int | None = None,
    suspects: ArrayLike | None = None,
    bins: int = 10,
    seed: int = 0,
) -> pd.DataFrame:
    """The AUROC of each score and baseline for each kind of odd input, with its 95% interval.

    The odd inputs are those that hold `token`, the `suspects`, those that repeat a token, and
    those that the model answers wrongly. Rows with the same `knows` were all told the same v.
    """
    check_model(model)
    if token is not None:
        token = limits.whole("The token to look for", token, 0, model.n - 1)
        if model.k == model.n:
            raise MaxKError(f"With k = n, every input holds token {token}: none is ordinary.")
    ordinary, odd = _inputs(model, token, seed)
    if suspects is not None:
        odd = {"Is on your list": check_inputs(model, suspects), **odd}
    tokens = np.concatenate([ordinary, *odd.values()])
    kind = np.repeat(["", *odd], [len(inputs) for inputs in (ordinary, *odd.values())])
    output = softmax(model.logits(tokens))
    answers, maxima, usual = output.argmax(axis=1), tokens.max(axis=1), kind == ""
    tasks = {task: (kind == task, usual) for task in odd}
    wrong, right = usual & (answers != maxima), usual & (answers == maxima)
    if min(wrong.sum(), right.sum()) >= FEWEST:
        tasks[MISTAKES] = wrong, right

    rows = []
    for knows, v in zip(KNOWLEDGE, (answers, maxima), strict=True):
        distances = [
            *scores_given(model, tokens, v, bins).T,
            _mahalanobis(model, tokens, v, token, seed),
        ]
        doubt = 1 - output[np.arange(len(v)), v]
        scores = [*np.round(distances, _DECIMALS), doubt.round(2 * _DECIMALS)]
        rows += [
            (task, knows, name, *auroc(score[these], score[those]), these.sum())
            for task, (these, those) in tasks.items()
            for name, score in zip(SCORES + BASELINES, scores, strict=True)
        ]
    return pd.DataFrame(rows, columns=["task", "knows", "score", "auroc", "low", "high", "inputs"])
