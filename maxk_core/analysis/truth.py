"""The model's real soft accuracy, by running it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from maxk_core import limits
from maxk_core.analysis.intervals import guarded_stderr, interval
from maxk_core.arrays import Ints
from maxk_core.estimators.methods import over_all_maxima
from maxk_core.model import inputs
from maxk_core.model.weights import Model, check_model
from maxk_core.running import ticks

ENUMERATE_UP_TO = 50_000
_BLOCK_LOGITS = 2**21


@dataclass(frozen=True, eq=False)
class Truth:
    value: float
    stderr: float  # never below the effect of one unseen failure; 0 when exact
    low: float  # 95% interval
    high: float
    samples: int  # inputs run, with the extra ones spent on improbable v
    exact: bool
    variance: float  # of the probability on the right answer, across inputs
    per_v: pd.DataFrame  # v, probability, truth, stderr, low, high, samples


def input_rng(seed: int, *purpose: int) -> np.random.Generator:
    """A stream of inputs that has nothing in common with the noise of the same seed."""
    return np.random.default_rng([limits.check_seed(seed), 1, *purpose])


def _allocate(n: int, k: int, samples: int) -> tuple[Ints, np.ndarray]:
    """How many inputs each v gets, and whether those are all that it has."""
    chance = inputs.max_probabilities(n, k)
    floor = min(max(16, samples // (2 * len(chance))), 2000)
    counts = np.maximum(np.ceil(samples * chance), floor).astype(np.int64)
    small = math.perm(n, k) <= max(samples, ENUMERATE_UP_TO)
    exact = np.zeros(len(counts), dtype=bool)
    for i, v in enumerate(range(k - 1, n)):
        if (size := inputs.count_given_max(v, k)) <= int(counts[i]) or small:
            counts[i], exact[i] = size, True
    return counts, exact


def _inputs(n: int, k: int, counts: Ints, exact: np.ndarray, seed: int) -> Iterator[Ints]:
    maxima, rng = inputs.possible_maxima(n, k), input_rng(seed)
    for v in maxima[exact]:
        yield inputs.enumerate_given_max(v, k)
    wanted = np.repeat(maxima[~exact].astype(np.int16), counts[~exact])
    block = _BLOCK_LOGITS // max(n, 32)
    for start in range(0, len(wanted), block):
        yield inputs.sample_given_max(rng, wanted[start : start + block].astype(np.int64), k)


def ground_truth(model: Model, samples: int = 10_000, seed: int = 0) -> Truth:
    """Soft accuracy overall and given each maximum v.

    The samples are shared out in proportion to P(v), and improbable v get extra ones so that
    each has a truth of its own. Where there are few enough inputs, all of them are run.
    """
    n, k = check_model(model).n, model.k
    counts, exact = _allocate(n, k, limits.check_samples(samples))
    sums, squares, done = np.zeros(len(counts)), np.zeros(len(counts)), 0
    for tokens in _inputs(n, k, counts, exact, seed):
        correct = model.circuits.correct_probability(tokens)
        stratum = tokens.max(axis=1) - (k - 1)
        sums += np.bincount(stratum, correct, len(counts))
        squares += np.bincount(stratum, correct**2, len(counts))
        done += len(tokens)
        ticks.tick(done / counts.sum())

    chance, means = inputs.max_probabilities(n, k), np.clip(sums / counts, 0, 1)
    spread = np.maximum(squares / counts - means**2, 0)
    variances = np.where(exact, 0, spread / (counts - 1))
    weights = np.where(exact, 0, 1 / (counts + 1))
    lows, highs = interval(means, variances, weights)
    per_v = pd.DataFrame(
        {
            "v": inputs.possible_maxima(n, k),
            "probability": chance,
            "truth": means,
            "stderr": guarded_stderr(means, variances, weights),
            "low": lows,
            "high": highs,
            "samples": counts,
        }
    )
    value = over_all_maxima(means, n, k)
    overall = value, chance**2 @ variances, (chance * weights).max()
    low, high = interval(*overall)
    return Truth(
        value=value,
        stderr=float(guarded_stderr(*overall)),
        low=float(low),
        high=float(high),
        samples=done,
        exact=bool(exact.all()),
        variance=float(chance @ (spread + (means - value) ** 2)),
        per_v=per_v,
    )
