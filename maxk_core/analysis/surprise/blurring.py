"""A closer look at blurred models: one circuit matrix at a time, and through the estimators."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from maxk_core.analysis.surprise.channel import Depth, channel
from maxk_core.analysis.surprise.check import INPUTS, bounds
from maxk_core.analysis.surprise.readings import reading_of
from maxk_core.analysis.surprise.search import MOST_BITS
from maxk_core.analysis.surprise.trials import Trial, draws_at_once
from maxk_core.analysis.truth.ground_truth import ground_truth, input_rng
from maxk_core.arrays import Floats
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import estimate
from maxk_core.model.circuits import CIRCUITS
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

_DRAWS = 32
SAMPLES = _DRAWS * INPUTS  # behind each of `accuracies`


def blurred_matrix(model: Model, name: str, bits: float, seed: int) -> Floats:
    """A circuit matrix with its rows centred, read entry by entry."""
    matrix = model.circuits.matrices[name]
    centred = matrix - matrix.mean(axis=1, keepdims=True)
    return channel(centred, bits, input_rng(seed, *b"blur").standard_normal(matrix.shape))


def accuracies(model: Model, name: str, depths: Sequence[float], seed: int) -> pd.DataFrame:
    """The truth when one circuit matrix is read at each of these β, and the others exactly."""
    reading, i, rows = reading_of(model, "entries"), CIRCUITS.index(name), []
    exact, draws = reading.everything(MOST_BITS), draws_at_once(model, _DRAWS)
    trial = Trial(reading, exact, draws, SAMPLES // draws, input_rng(seed, *b"blur"))
    for done, depth in enumerate(map(Depth, depths), 1):
        losses = trial.losses((*exact[:i], depth, *exact[i + 1 :])).mean(axis=1)
        rows.append((depth.bits, reading.blocks[i].cost(depth), 1 - losses.mean(), *bounds(losses)))
        ticks.tick(done / len(depths))
    return pd.DataFrame(rows, columns=["bits_each", "bits", "accuracy", "low", "high"])


def second_opinions(
    models: Sequence[Model], methods: Sequence[Estimator], bins: int, samples: int
) -> pd.DataFrame:
    """The models' mean accuracy by the truth and by each method, and how many it `warned` of."""
    truths, opinions = [], []
    for i, model in enumerate(models):
        with ticks.part(i, len(models)):
            truths.append(remembered(ground_truth)(model, samples, i))
            opinions.append([remembered(estimate)(model, bins, method) for method in methods])
    value, low, high = np.array([(truth.value, truth.low, truth.high) for truth in truths]).T
    # The samples are independent, so the distances to the ends add in quadrature.
    below, above = (np.linalg.norm(end - value) / len(models) for end in (low, high))
    rows = [("truth", value.mean(), value.mean() - below, value.mean() + above, 0)]
    for method, found in zip(methods, zip(*opinions, strict=True), strict=True):
        mean = np.mean([one.value for one in found])
        rows.append((method.name, mean, mean, mean, sum(bool(one.warnings) for one in found)))
    return pd.DataFrame(rows, columns=["by", "accuracy", "low", "high", "warned"])
