"""Error against computing time, for each method and for plain sampling."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from maxk_core.analysis.truth import ground_truth, input_rng
from maxk_core.estimators.methods import estimate
from maxk_core.model.inputs import sample_inputs
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered
from maxk_core.running.executor import as_finished

DRAWS = 10
REFERENCE_SAMPLES = 400_000
SAMPLE_COUNTS = (100, 1000, 10_000, 100_000)
SAMPLING = "sampling"
SMALLEST_ERROR = 1e-12  # below this, an error is rounding


def contenders(bins: int) -> list[tuple[str, int]]:
    """Each method at the chosen b, with a few other b to show the trend."""
    trends = {"paper": {1, 3, 20}, "as-published": set(), "refined": {1}}
    return [(method, b) for method, others in trends.items() for b in sorted(others | {bins})]


@remembered
def _measure(model: Model, sigma: float, bins: int, seed: int) -> pd.DataFrame:
    noisy = model.with_noise(sigma, seed)
    truth, rows = ground_truth(noisy, REFERENCE_SAMPLES, seed), []
    for method, b in contenders(bins):
        start = time.thread_time()
        error = estimate(noisy, b, method).value - truth.value
        rows.append((method, b, time.thread_time() - start, error**2))
    for count in SAMPLE_COUNTS:
        start = time.thread_time()
        tokens = sample_inputs(input_rng(seed), count, n=model.n, k=model.k)
        noisy.circuits.correct_probability(tokens)
        # The expected squared error is known, and steadier than what a few runs happen to give.
        rows.append((SAMPLING, count, time.thread_time() - start, truth.variance / count))
    table = pd.DataFrame(rows, columns=["method", "size", "seconds", "squared_error"])
    return table.assign(variance=truth.variance, truth_variance=truth.stderr**2)


def efficiency(model: Model, sigma: float, bins: int) -> Iterator[pd.DataFrame]:
    """The table so far, after each draw. `size` is b for a method and the count for sampling."""
    measured = []
    for table in as_finished(partial(_measure, model, sigma, bins), range(DRAWS)):
        measured.append(table)
        mean = pd.concat(measured).groupby(["method", "size"], as_index=False).mean()
        squared = np.maximum(mean["squared_error"], SMALLEST_ERROR**2)
        yield mean[["method", "size"]].assign(
            seconds=np.maximum(mean["seconds"], 1e-5),
            rms_error=np.sqrt(squared),
            equivalent_samples=mean["variance"] / squared,
            truth_stderr=np.sqrt(mean["truth_variance"]),
            draws=len(measured),
        )
