"""What a worker does with one model: measure its truth, or time a method or the baselines on it.

All are timed by the clock, which also counts a method's other threads, processes and devices.
"""

import time
import zlib
from typing import NamedTuple

import pandas as pd

from maxk_core.analysis.saved.spreadsheet import on_one_line
from maxk_core.analysis.scoring.baselines import BASELINES, COUNTS, REVISION, SPREAD, Baseline
from maxk_core.analysis.scoring.summary import FAILED, OK, UNSUPPORTED
from maxk_core.analysis.truth.ground_truth import ENUMERATE_UP_TO, ground_truth, input_rng
from maxk_core.analysis.truth.rare import rare_tally
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator, UnsupportedError
from maxk_core.estimators.methods import estimate
from maxk_core.model.weights import Model
from maxk_core.running import worker

# Two streams of inputs, so that sampling shares no luck with the truth.
_FOR_TRUTH = 101
_FOR_SAMPLING = 102


class Attempt(NamedTuple):
    method: str
    revision: str
    bins: int | None  # a baseline has none
    seconds: float
    accuracies: Floats | None  # (V,) A_v, unless the method gave none
    status: str = OK
    message: str = ""  # its warnings, or why it gave no answer


def precise_truth(_name: str, model: Model, samples: int) -> pd.DataFrame:
    """v, truth and stderr: from every input if they are few, and else by importance sampling."""
    if model.inputs.count() <= max(samples, ENUMERATE_UP_TO):
        per_v = ground_truth(model, samples).per_v
    else:
        tally = rare_tally(model.circuits, "soft", samples, input_rng(0, _FOR_TRUTH))
        per_v = tally.measured(model.inputs).per_v
    return per_v[["v", "truth", "stderr"]]


def by_method(_name: str, model: Model, method: Estimator, bins: int, time_limit: float) -> Attempt:
    _ = model.circuits  # everyone starts from these, so nobody pays for them
    accuracies, status = None, OK
    with worker.time_limit(time_limit):
        start = time.perf_counter()
        try:
            result = estimate(model, bins, method)
            accuracies, message = result.per_v["estimate"].to_numpy(), on_one_line(*result.warnings)
        except MaxKError as error:
            status = UNSUPPORTED if isinstance(error, UnsupportedError) else FAILED
            message = on_one_line(error)
        seconds = time.perf_counter() - start
    return Attempt(method.name, method.revision, bins, seconds, accuracies, status, message)


def by_baselines(name: str, model: Model) -> list[Attempt]:
    """The model's name is their seed, so their luck on one model is not that on the next."""
    c, seed = model.circuits, zlib.crc32(name.encode(errors="replace"))
    Baseline(SPREAD, min(COUNTS)).accuracies(c, input_rng(seed))  # so that no import is timed
    attempts = []
    for baseline in BASELINES.values():
        rng = input_rng(seed, _FOR_SAMPLING, baseline.size)
        start = time.perf_counter()
        accuracies = baseline.accuracies(c, rng)
        seconds = time.perf_counter() - start
        attempts.append(Attempt(baseline.name, REVISION, None, seconds, accuracies))
    return attempts
