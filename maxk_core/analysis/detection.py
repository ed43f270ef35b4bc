"""How well the anomaly scores, and simple baselines, tell odd inputs from ordinary ones."""

import numpy as np
import pandas as pd

from maxk_core.analysis.anomaly import SCORES, anomaly_scores
from maxk_core.analysis.intervals import interval
from maxk_core.analysis.truth import input_rng
from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import softmax
from maxk_core.model.inputs import sample_given_max, sample_inputs
from maxk_core.model.weights import Model

BASELINES = ("Mahalanobis given v", "Low confidence")
INPUTS = 2000
_TRUSTED = 500  # inputs without the trigger, for each v
_FEWEST = 10  # odd inputs that make an AUROC worth showing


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


def _mahalanobis(model: Model, tokens: Ints, trigger: int, rng: np.random.Generator) -> Floats:
    """Squared distance of the logits from those of trusted inputs with the same maximum."""
    maxima, scores = tokens.max(axis=1), np.empty(len(tokens))
    for v in np.unique(maxima):
        candidates = sample_given_max(rng, np.full(_TRUSTED, v), model.k)
        trusted = model.logits(candidates[(candidates != trigger).all(axis=1)])
        gaps = model.logits(tokens[maxima == v]) - trusted.mean(axis=0)
        precision = np.linalg.pinv(np.cov(trusted.T), rcond=1e-10, hermitian=True)
        scores[maxima == v] = (gaps @ precision * gaps).sum(axis=1)
    return scores


def detection_table(model: Model, trigger: int, bins: int, seed: int) -> pd.DataFrame:
    """AUROC of each score for each kind of odd input: columns task, score, auroc, low, high."""
    rng = input_rng(seed, trigger)
    drawn = sample_inputs(rng, INPUTS, n=model.n, k=model.k)
    clean = drawn[(drawn != trigger).all(axis=1)]
    row, ranked = np.arange(len(clean)), clean.argsort(axis=1)
    first, second = rng.permuted(ranked[:, :-1], axis=1)[:, :2].T  # never the maximum
    triggered, repeated = clean.copy(), clean.copy()
    triggered[row, first] = trigger
    repeated[row, first] = clean[row, second]

    tokens = np.concatenate([clean, triggered, repeated])
    output = softmax(model.logits(tokens))
    baselines = [_mahalanobis(model, tokens, trigger, rng), 1 - output.max(axis=1)]
    scores = np.column_stack([anomaly_scores(model, tokens, bins), *baselines])
    ordinary, with_trigger, with_repeat = np.split(scores, 3)
    wrong = output[: len(clean)].argmax(axis=1) != clean.max(axis=1)
    tasks = {
        "Holds the trigger": (with_trigger, ordinary),
        "Repeats a token": (with_repeat, ordinary),
        "Wrong, no trigger": (ordinary[wrong], ordinary[~wrong]),
    }
    rows = [
        (task, name, *auroc(odd[:, i], usual[:, i]))
        for task, (odd, usual) in tasks.items()
        if min(len(odd), len(usual)) >= _FEWEST
        for i, name in enumerate(SCORES + BASELINES)
    ]
    return pd.DataFrame(rows, columns=["task", "score", "auroc", "low", "high"])
