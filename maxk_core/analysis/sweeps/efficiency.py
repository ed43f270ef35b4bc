"""Error against computing time, for each method and for plain sampling.

A contender is a method at some number of bins b. Each is timed on several draws of the weights'
noise, and its error is taken against a truth from many samples.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from maxk_core.analysis.truth.ground_truth import ground_truth, input_rng
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import METHODS, PAPER, REFINED, estimate
from maxk_core.model.variant import Variant
from maxk_core.model.weights import Model
from maxk_core.running.executor import as_finished

DRAWS = 10
REFERENCE_SAMPLES = 400_000
SAMPLE_COUNTS = (100, 1000, 10_000, 100_000)
SAMPLING = "sampling"
SMALLEST_ERROR = 1e-12  # below this, an error is rounding


def contenders(bins: int, chosen: Estimator) -> tuple[tuple[Estimator, int], ...]:
    """Each method at b bins, with a few other b to show the trend."""
    other_bins = {PAPER: {1, 3, 20}, REFINED: {1}}
    pairs = []
    for method in dict.fromkeys([*METHODS.values(), chosen]):
        for b in sorted(other_bins.get(method, set()) | {bins}):
            pairs.append((method, b))
    return tuple(pairs)


def _measure(
    model: Model, variant: Variant, race: tuple[tuple[Estimator, int], ...]
) -> pd.DataFrame:
    """On one draw of noise, a row for each contender in `race` and for each count of samples."""
    noisy = variant.of(model)
    truth = ground_truth(noisy, REFERENCE_SAMPLES, variant.seed)
    rows = []
    for method, b in race:
        start = time.thread_time()
        error = estimate(noisy, b, method).value - truth.value
        rows.append((method.name, b, time.thread_time() - start, error**2))
    for count in SAMPLE_COUNTS:
        start = time.thread_time()
        tokens = model.inputs.sample(input_rng(variant.seed), count)
        noisy.circuits.correct_probability(tokens)
        # The expected squared error is known, and steadier than what a few runs happen to give.
        rows.append((SAMPLING, count, time.thread_time() - start, truth.variance / count))
    table = pd.DataFrame(rows, columns=["method", "size", "seconds", "squared_error"])
    return table.assign(seed=variant.seed, variance=truth.variance, truth_variance=truth.stderr**2)


def efficiency(
    model: Model, variant: Variant, bins: int, method: Estimator
) -> Iterator[pd.DataFrame]:
    """The table so far, after each draw. `size` is b for a method and the count for sampling."""
    race = contenders(bins, method)
    calls = [(model, replace(variant, seed=seed), race) for seed in range(DRAWS)]
    measured: list[pd.DataFrame] = []
    for table in as_finished(_measure, calls):
        measured.append(table)
        # The order in which the workers finish would otherwise show in the last digit.
        by_seed = pd.concat(measured).sort_values("seed")
        mean = by_seed.groupby(["method", "size"], as_index=False).mean()
        squared = np.maximum(mean["squared_error"], SMALLEST_ERROR**2)
        yield mean[["method", "size"]].assign(
            seconds=np.maximum(mean["seconds"], 1e-5),
            rms_error=np.sqrt(squared),
            equivalent_samples=mean["variance"] / squared,
            truth_stderr=np.sqrt(mean["truth_variance"]),
            draws=len(measured),
        )
