"""The model's real accuracy, by running it.

Each maximum v gets inputs of its own, and the results are weighted by P(v). Soft accuracy is the
mean probability that the model gives to v, and arg-max accuracy is how often v is its top answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from maxk_core import limits
from maxk_core.analysis.truth.measured import (
    Measured,
    Moments,
    Tally,
    accuracies,
    block_size,
    share_out,
)
from maxk_core.analysis.truth.rare import rare_tally
from maxk_core.arrays import Ints
from maxk_core.errors import MaxKError
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Inputs
from maxk_core.model.weights import Model, check_model
from maxk_core.proof import METRICS
from maxk_core.running import ticks

ENUMERATE_UP_TO = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class Truth(Measured):
    """Soft accuracy."""

    argmax: Measured  # how often the top answer is right; the lowest token wins a tie


def input_rng(seed: int, *purpose: int) -> np.random.Generator:
    """A stream of inputs that has nothing in common with the noise of the same seed."""
    return np.random.default_rng([limits.check_seed(seed), 1, *purpose])


def _allocate(inputs: Inputs, samples: int) -> tuple[Ints, np.ndarray]:
    """How many inputs each v gets, and whether those are all that it has."""
    counts = share_out(samples, inputs.chance)
    enumerate_all = inputs.count() <= max(samples, ENUMERATE_UP_TO)
    exact = np.zeros(len(counts), dtype=bool)
    for i, v in enumerate(inputs.maxima.tolist()):
        size = inputs.count(v)
        if enumerate_all or size <= int(counts[i]):
            counts[i] = size
            exact[i] = True
    return counts, exact


def _inputs(inputs: Inputs, counts: Ints, exact: np.ndarray, seed: int) -> Iterator[Ints]:
    """Batches of inputs: all those of each exact v, then samples for the other v."""
    maxima = inputs.maxima
    rng = input_rng(seed)
    for v in maxima[exact]:
        yield inputs.enumerate(v)
    wanted = np.repeat(maxima[~exact].astype(np.int16), counts[~exact])
    block = block_size(inputs.n)
    for start in range(0, len(wanted), block):
        v = wanted[start : start + block]
        yield inputs.sample(rng, len(v), v=v)


def _plain_tallies(c: Circuits, counts: Ints, exact: np.ndarray, seed: int) -> list[Tally]:
    draws = {metric: Moments(len(counts)) for metric in METRICS}
    done = 0
    for tokens in _inputs(c.inputs, counts, exact, seed):
        v_index = c.inputs.index(tokens.max(axis=1))
        for metric, accuracy in accuracies(c, tokens).items():
            draws[metric].add(v_index, accuracy)
        done += len(tokens)
        ticks.tick(done / counts.sum())
    return [Tally(draws[metric], exact) for metric in METRICS]


def ground_truth(model: Model, samples: int = 10_000, seed: int = 0, rare: bool = False) -> Truth:
    """Soft accuracy overall and given each maximum v, with arg-max accuracy in `.argmax`.

    The samples are shared out in proportion to P(v), and improbable v get extra ones so that
    each has a truth of its own. With `rare`, they go where proved bounds leave the most in doubt,
    which measures a tiny loss and takes a few seconds. Where there are few enough inputs, all of
    them are run.
    """
    c = check_model(model).circuits
    samples = limits.check_samples(samples)
    if not isinstance(rare, bool | np.bool_):
        raise MaxKError(f"rare must be True or False, not {rare!r}.")
    counts, exact = _allocate(c.inputs, samples)
    if rare and not exact.all():
        rng = input_rng(seed)
        tallies = []
        for i, metric in enumerate(METRICS):
            with ticks.part(i, len(METRICS)):
                tallies.append(rare_tally(c, metric, samples, rng))
    else:
        tallies = _plain_tallies(c, counts, exact, seed)
    soft, argmax = (tally.measured(c.inputs) for tally in tallies)
    return Truth(**vars(soft), argmax=argmax)
