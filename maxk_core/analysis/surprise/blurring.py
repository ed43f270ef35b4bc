"""A closer look at blurred models: one circuit matrix at a time, and through the estimators.

To read a matrix at β bits for each entry is to know only a noisy copy of it (see `channel.py`).
A blurred model is one that is built from such copies.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from maxk_core.analysis.surprise.channel import Depth, channel
from maxk_core.analysis.surprise.check import INPUTS, bounds
from maxk_core.analysis.surprise.readings import centred, reading_of, with_depth
from maxk_core.analysis.surprise.search import MOST_BITS
from maxk_core.analysis.surprise.trials import Trial, draws_at_once
from maxk_core.analysis.truth.ground_truth import Truth, ground_truth, input_rng
from maxk_core.arrays import Floats
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import Estimate, estimate
from maxk_core.model.circuits import CIRCUITS
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

_DRAWS = 32
SAMPLES = _DRAWS * INPUTS  # behind each of `accuracies`


def blurred_matrix(model: Model, name: str, bits: float, seed: int) -> Floats:
    """A circuit matrix with its rows centred, read entry by entry."""
    matrix = centred(model.circuits.matrices[name])
    noise = input_rng(seed, *b"blur").standard_normal(matrix.shape)
    return channel(matrix, bits, noise)


def accuracies(model: Model, name: str, depths: Sequence[float], seed: int) -> pd.DataFrame:
    """The truth when one circuit matrix is read at each of these β, and the others exactly."""
    reading = reading_of(model, "entries")
    i = CIRCUITS.index(name)
    exact = reading.everything(MOST_BITS)
    draws = draws_at_once(model, _DRAWS)
    trial = Trial(reading, exact, D=draws, S=SAMPLES // draws, rng=input_rng(seed, *b"blur"))
    rows = []
    for done, depth in enumerate(map(Depth, depths), 1):
        losses = trial.losses(with_depth(exact, i, depth)).mean(axis=1)
        rows.append((depth.bits, reading.blocks[i].cost(depth), 1 - losses.mean(), *bounds(losses)))
        ticks.tick(done / len(depths))
    return pd.DataFrame(rows, columns=["bits_each", "bits", "accuracy", "low", "high"])


def accuracy_by_method(
    models: Sequence[Model], methods: Sequence[Estimator], bins: int, samples: int
) -> pd.DataFrame:
    """The models' mean accuracy by the truth and by each method.

    A method also has its mean absolute `error`, and the number of models that it `warned` of.
    """
    truths: list[Truth] = []
    estimates_by_model: list[list[Estimate]] = []
    for i, model in enumerate(models):
        with ticks.part(i, len(models)):
            truths.append(remembered(ground_truth)(model, samples, i))
            estimates_by_model.append(
                [remembered(estimate)(model, bins, method) for method in methods]
            )
    rows = [("truth", *_mean_with_interval(truths), 0, 0.0)]
    true_values = np.array([truth.value for truth in truths])
    for j, method in enumerate(methods):
        results = [estimates[j] for estimates in estimates_by_model]
        values = np.array([result.value for result in results])
        mean = values.mean()
        warned = sum(1 for result in results if result.warnings)
        rows.append((method.name, mean, mean, mean, warned, np.abs(values - true_values).mean()))
    return pd.DataFrame(rows, columns=["by", "accuracy", "low", "high", "warned", "error"])


def _mean_with_interval(truths: Sequence[Truth]) -> tuple[float, float, float]:
    values, lows, highs = np.array([(truth.value, truth.low, truth.high) for truth in truths]).T
    # The samples are independent, so the distances to the ends add in quadrature.
    below = np.linalg.norm(lows - values) / len(truths)
    above = np.linalg.norm(highs - values) / len(truths)
    mean = values.mean()
    return mean, mean - below, mean + above
