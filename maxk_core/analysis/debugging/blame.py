"""Where the error comes in: how far each node's patch moves the estimate toward the truth."""

from collections.abc import Mapping
from contextlib import closing

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.truth.intervals import TAIL, guarded_stderr
from maxk_core.arrays import Floats
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.note.nodes import NODES
from maxk_core.estimators.note.patching import SAMPLES, TrueBins, sample_count
from maxk_core.estimators.note.steps import keep_nothing
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.cache import remembered
from maxk_core.running.executor import as_finished

ENOUGH = 1 / 3  # of the error, which a patch must remove for its node to count as a cause
_REPEATS, _REPEATS_OVERALL = 6, 2  # of each patch on fresh samples, which gives its sampling error
_UNLIKELY = 0.05  # of the likeliest P(v); below it, a maximum gets a fifth of the samples
_LEAST_VARIANCE = 1e-48  # which keeps 0 / 0 out of the degrees of freedom

Runs = tuple[float, Floats]  # A_v, and (repeats, nodes) A_v with each node patched


def _runs(
    model: Model, bins: int, method: Estimator, v: int, repeats: int, samples: int = SAMPLES
) -> tuple[int, Runs]:
    """By default, the first repeat has the very samples that `patch=` uses."""
    c = model.circuits
    argument = method.argument
    assert argument, "only a method with steps can be blamed"
    patched: list[float] = []
    for seed in range(repeats):
        truth = TrueBins(c, argument.algebra(bins), v, samples, seed)
        for name in NODES:
            with method.reporting_failures():
                patched.append(argument.given(c, bins, v, truth.patching([name], keep_nothing)))
            ticks.tick(len(patched) / (repeats * len(NODES)))
    return v, (method.given(c, bins, v), np.reshape(patched, (repeats, -1)))


def blame_given(model: Model, bins: int, method: Estimator, v: int) -> pd.DataFrame:
    """One row for each node, in the argument's order. `method` must have an argument.

    `gain` is how much closer to the truth `patched` is than `estimate`, and `margin` is half its
    95% interval. `role` marks the "cause" and what lies "downstream" of it, and `best_v` is the
    maximum at which the patch gains most.
    """
    return _table(model, dict([remembered(_runs)(model, bins, method, v, _REPEATS)]))


def blame_overall(model: Model, bins: int, method: Estimator) -> Growing:
    """The same table over the maxima done so far, the likeliest first."""
    maxima, done = model.inputs.maxima[::-1].tolist(), {}
    chance = model.inputs.chance[::-1]
    samples = np.where(chance < _UNLIKELY * chance.max(), SAMPLES // 5, SAMPLES).tolist()
    calls = [
        (model, bins, method, v, _REPEATS_OVERALL, count)
        for v, count in zip(maxima, samples, strict=True)
    ]
    with closing(as_finished(_runs, calls)) as results:
        for v, runs in results:
            done[v] = runs
            yield Result(_table(model, done), done=len(done) / len(maxima))


def _table(model: Model, done: Mapping[int, Runs]) -> pd.DataFrame:
    maxima = np.array(sorted(done))
    estimates, runs = (np.array(part) for part in zip(*(done[v] for v in maxima), strict=True))
    chance = model.inputs.chance[model.inputs.index(maxima)]
    chance = chance / chance.sum() if len(done) > 1 else np.ones(1)  # P(v) can underflow to 0

    # Patching the last node, the output, gives the truth itself.
    means, repeats = runs.mean(axis=1), runs.shape[1]  # (V, nodes)
    estimate, patched = chance @ estimates, chance @ means
    error, left = estimate - patched[-1], patched - patched[-1]
    gain = np.abs(error) - np.abs(left)

    # To first order, the gain varies as this does.
    varying = np.sign(error) * runs[..., -1:] + np.sign(left) * (runs - runs[..., -1:])
    parts = chance[:, None] ** 2 * varying.var(axis=1, ddof=1) / repeats + _LEAST_VARIANCE
    variance = parts.sum(axis=0)
    freedom = (repeats - 1) * variance**2 / (parts**2).sum(axis=0)  # Welch and Satterthwaite
    stderr, unseen = np.sqrt(variance), chance.max() / (repeats * sample_count("v", model.n))
    stderr[-1] = guarded_stderr(patched[-1], variance[-1], unseen)
    margin = stdtrit(freedom, 1 - TAIL) * stderr

    gains_by_v = np.abs(estimates[:, None] - means[:, -1:]) - np.abs(means - means[:, -1:])
    best = (chance[:, None] * gains_by_v).round(12)[::-1].argmax(axis=0)
    columns = {"patched": patched, "gain": gain.round(12) + 0, "margin": margin.round(12)}
    table = pd.DataFrame({"node": list(NODES), **columns, "best_v": maxima[::-1][best]})
    return table.assign(role=_roles(table), estimate=estimate, truth=patched[-1])


def _roles(table: pd.DataFrame) -> list[str]:
    """A patch below the cause can mend the estimate too, so the first that does is blamed."""
    clear = table["gain"] > table["margin"]
    enough = clear & (table["gain"] >= ENOUGH * table["gain"].iloc[-1])
    roles = {table["node"][enough].iloc[0]: "cause"} if clear.iloc[-1] else {}
    for name, node in NODES.items():
        if roles.keys() & node.inputs:
            roles[name] = "downstream"
    return [roles.get(name, "other") for name in NODES]
