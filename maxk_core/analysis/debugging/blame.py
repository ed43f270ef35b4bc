"""Where the error comes in: how far each step's patch moves the estimate toward the truth.

To patch a step of the note's argument is to replace its bins by the sampled truth, and let the rest
run on. A_v is the accuracy given the maximum v, and shapes use V for the number of maxima done.
"""

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.truth.intervals import TAIL, guarded_stderr
from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.patching import SAMPLES, TrueBins, sample_count
from maxk_core.estimators.note.steps import keep_nothing
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.cache import remembered
from maxk_core.running.executor import as_finished

ENOUGH = 1 / 3  # of the error, by which a patch must move the estimate for its step to be a cause
RUNS = 6  # of each patch on fresh samples, which gives its sampling error
RUNS_OVERALL = 2  # fewer, where every v is run
_UNLIKELY = 0.05  # of the likeliest P(v); below it, a maximum gets a fifth of the samples
_LEAST_VARIANCE = 1e-48  # which keeps 0 / 0 out of the degrees of freedom
_DECIMALS = 12  # beyond them, a move is rounding error

Patch = tuple[str, ...]  # steps that are patched together
_EACH_STEP = tuple((name,) for name in STEPS)


class Runs(NamedTuple):
    v: int
    estimate: float  # A_v with no patch
    patched: Floats  # (repeats, patches) A_v with each patch


def _runs(
    model: Model,
    bins: int,
    method: Estimator,
    v: int,
    repeats: int,
    samples: int = SAMPLES,
    patches: tuple[Patch, ...] = _EACH_STEP,
) -> Runs:
    """By default, the first repeat has the very samples that `patch=` uses."""
    c = model.circuits
    argument = method.argument
    assert argument, "only a method with steps can be blamed"
    patched: list[float] = []
    for seed in range(repeats):
        truth = TrueBins(c, argument.algebra(bins), v, samples, seed)
        for patch in patches:
            with method.reporting_failures():
                patched.append(argument.given(c, bins, v, truth.patching(patch, keep_nothing)))
            ticks.tick(len(patched) / (repeats * len(patches)))
    return Runs(v, method.given(c, bins, v), np.reshape(patched, (repeats, -1)))


def blame_given(model: Model, bins: int, method: Estimator, v: int) -> pd.DataFrame:
    """One row for each step, in the argument's order. `method` must have an argument.

    `patched` is where the estimate lands with that patch, and `margin` is half its 95% interval.
    `move` is how far that is toward the truth, overshoot included. `role` marks the "cause", and
    each other step that clearly "adds" to the error. `best_v` is the maximum that moves most.
    """
    return _table(model, [remembered(_runs)(model, bins, method, v, RUNS)])


def move_of(
    model: Model, bins: int, method: Estimator, v: int, patch: Patch
) -> tuple[float, float]:
    """The `move` and the `margin` of any patch. For one step, they are those of `blame_given`."""
    runs = remembered(_runs)(model, bins, method, v, RUNS, patches=(patch, _EACH_STEP[-1]))
    margins = _margins(model, np.ones(1), runs.patched[None])
    move = _moves(runs.estimate, runs.patched.mean(axis=0))[0]
    return move, margins[-1 if patch == _EACH_STEP[-1] else 0]


def blame_overall(model: Model, bins: int, method: Estimator) -> Growing:
    """The same table over the maxima done so far, the likeliest first."""
    maxima = model.inputs.maxima[::-1].tolist()
    chance = model.inputs.chance[::-1]
    samples = np.where(chance < _UNLIKELY * chance.max(), SAMPLES // 5, SAMPLES).tolist()
    calls = [
        (model, bins, method, v, RUNS_OVERALL, count)
        for v, count in zip(maxima, samples, strict=True)
    ]
    done: list[Runs] = []
    with closing(as_finished(_runs, calls)) as results:
        for runs in results:
            done.append(runs)
            yield Result(_table(model, done), done=len(done) / len(maxima))


def _table(model: Model, done: Iterable[Runs]) -> pd.DataFrame:
    """The table of `blame_given`, averaged over the maxima that are done."""
    by_v = sorted(done, key=lambda runs: runs.v)
    maxima = np.array([runs.v for runs in by_v])
    estimates = np.array([runs.estimate for runs in by_v])  # (V,)
    repeated = np.array([runs.patched for runs in by_v])  # (V, repeats, steps)
    chance = _chance_among(model, maxima)

    estimate = chance @ estimates
    patched_by_v = repeated.mean(axis=1)  # (V, steps)
    patched = chance @ patched_by_v
    weighted = chance[:, None] * _moves(estimates[:, None], patched_by_v)
    table = pd.DataFrame(
        {
            "node": list(STEPS),
            "patched": patched,
            "move": _moves(estimate, patched),
            "margin": _margins(model, chance, repeated).round(_DECIMALS),
            "best_v": maxima[::-1][weighted[::-1].argmax(axis=0)],  # the largest v wins a tie
        }
    )
    return table.assign(role=_roles(table), estimate=estimate, truth=patched[-1])


def _moves(estimate: Floats | float, patched: Floats) -> Floats:
    """(..., patches). The last patch is of the output, which gives the truth itself."""
    toward_truth = np.where(patched[..., -1:] < estimate, -1, 1)
    return (toward_truth * (patched - estimate)).round(_DECIMALS) + 0  # which turns -0.0 into 0.0


def _chance_among(model: Model, maxima: Ints) -> Floats:
    """(V,) P(v), given that v is one of these."""
    if len(maxima) == 1:
        return np.ones(1)  # without dividing, since P(v) can underflow to 0
    chance = model.inputs.chance[model.inputs.index(maxima)]
    return chance / chance.sum()


def _margins(model: Model, chance: Floats, repeated: Floats) -> Floats:
    """(steps,) half the 95% interval of each patched value, from (V, repeats, steps) A_v."""
    repeats = repeated.shape[1]
    variance_by_v = chance[:, None] ** 2 * repeated.var(axis=1, ddof=1) / repeats + _LEAST_VARIANCE
    variance = variance_by_v.sum(axis=0)
    # The degrees of freedom are Welch and Satterthwaite's.
    freedom = (repeats - 1) * variance**2 / (variance_by_v**2).sum(axis=0)

    stderr = np.sqrt(variance)
    # The last step is the truth, whose samples may have missed a rare failure.
    one_sample = chance.max() / (repeats * sample_count("v", model.n))
    stderr[-1] = guarded_stderr(chance @ repeated[..., -1].mean(axis=1), variance[-1], one_sample)
    return stdtrit(freedom, 1 - TAIL) * stderr


def _roles(table: pd.DataFrame) -> list[str]:
    """A patch below the cause moves the estimate too, so the first that does is blamed."""
    is_clear = table["move"] > table["margin"]
    if not is_clear.iloc[-1]:  # the last step's move is the whole error
        return ["other"] * len(table)
    roles = np.where(is_clear, "adds", "other")
    roles[(is_clear & (table["move"] > ENOUGH * table["move"].iloc[-1])).argmax()] = "cause"
    return roles.tolist()
