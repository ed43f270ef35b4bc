"""What an estimate is held against: a precise truth, and plain sampling in the same time."""

import time

import numpy as np
import pandas as pd

from maxk_core.analysis.truth.ground_truth import ENUMERATE_UP_TO, ground_truth, input_rng
from maxk_core.analysis.truth.intervals import own_error
from maxk_core.analysis.truth.rare import rare_tally
from maxk_core.arrays import Floats
from maxk_core.model.weights import Model
from maxk_core.running import ticks

_ROUND = 2000  # inputs between looks at the clock
# Two streams of inputs, so that sampling shares no luck with the truth.
_FOR_TRUTH = 101
_FOR_SAMPLING = 102


def precise_truth(model: Model, samples: int) -> pd.DataFrame:
    """v, truth and stderr: from every input if they are few, and else by importance sampling."""
    if model.inputs.count() <= max(samples, ENUMERATE_UP_TO):
        per_v = ground_truth(model, samples).per_v
    else:
        tally = rare_tally(model.circuits, "soft", samples, input_rng(0, _FOR_TRUTH))
        per_v = tally.measured(model.inputs).per_v
    return per_v[["v", "truth", "stderr"]]


def truth_error_per_v(model: Model, truth: pd.DataFrame) -> float:
    """The error for each v that a `precise_truth` is itself expected to have."""
    return float(model.inputs.chance @ own_error(truth["stderr"]))


def sampled_accuracies(model: Model, seconds: float) -> Floats:
    """(V,) A_v, from running the model on random inputs for at least this long.

    Like any estimator, it knows P(v). Sharing the inputs out by P(v)^(2/3) makes its error for
    each v least, if every v is equally noisy.
    """
    deadline = time.perf_counter() + seconds
    inputs = model.inputs
    shares = inputs.chance ** (2 / 3)
    counts = np.maximum(np.rint(_ROUND * shares / shares.sum()), 1).astype(np.int64)
    maxima = np.repeat(inputs.maxima, counts)
    rng = input_rng(0, _FOR_SAMPLING)
    rounds: list[Floats] = []
    while not rounds or time.perf_counter() < deadline:
        outputs = model.circuits.correct_probability(inputs.sample(rng, len(maxima), v=maxima))
        rounds.append(np.bincount(inputs.index(maxima), outputs) / counts)
        ticks.tick(0)
    return np.mean(rounds, axis=0)
