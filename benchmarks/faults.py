"""Faults to plant in a model, each with the traits of the inputs that it should spoil."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from maxk_core.analysis.failures import given
from maxk_core.analysis.failures.traits import Traits
from maxk_core.model.weights import Model

_HUGE = 1000.0  # taken off a logit, it rules that answer out
_LEAD = 6.0  # of a planted score over the one that it must beat


@dataclass(frozen=True)
class Fault:
    model: Model
    traits: Traits


def _with_entry(model: Model, name: str, row: int, column: int, value: float) -> Model:
    matrix = model.circuits.matrices[name].copy()
    matrix[row, column] = value
    return model.with_circuits(**{name: matrix})


def overlooked(model: Model, v: int, last: int, _other: int, _position: int) -> Fault:
    """One last token gives one maximum no attention."""
    score = model.circuits.EQKE[last].min() - _LEAD
    return Fault(_with_entry(model, "EQKE", last, v, score), Traits(v, v, last=last))


def thief(model: Model, v: int, last: int, other: int, _position: int) -> Fault:
    """With one last token, a low token outscores every maximum up to v."""
    score = model.circuits.EQKE[last, : v + 1].max() + _LEAD
    traits = Traits(highest=v, last=last, held=(other,))
    return Fault(_with_entry(model, "EQKE", last, other, score), traits)


def vetoed(model: Model, v: int, last: int, _other: int, _position: int) -> Fault:
    """One last token rules out one answer, by the direct path."""
    return Fault(_with_entry(model, "EU", last, v, -_HUGE), Traits(v, v, last=last))


def misplaced(model: Model, v: int, _last: int, _other: int, position: int) -> Fault:
    """Attention on one position rules out one answer."""
    value = model.circuits.PVOU[position, v] - np.ptp(model.circuits.EVOU[v])
    return Fault(_with_entry(model, "PVOU", position, v, value), Traits(v, v, position=position))


def ambusher(model: Model, v: int, _last: int, _other: int, position: int) -> Fault:
    """The token below the maximum outscores it, but only from one position.

    A score is a token's part plus a position's. Each is raised, by too little to win alone.
    """
    token, position = v - 1, position % (model.k - 1)
    EQKE, EQKP = model.circuits.EQKE.copy(), model.circuits.EQKP.copy()
    gap = EQKE[:, v] - EQKE[:, token]  # (n,) by last token
    EQKE[:, token] += 0.7 * gap
    EQKP[:, position] += 0.6 * gap
    return Fault(model.with_circuits(EQKE=EQKE, EQKP=EQKP), Traits(v, v, placed=(token, position)))


KINDS: tuple[Callable[[Model, int, int, int, int], Fault], ...] = (
    overlooked,
    thief,
    vetoed,
    misplaced,
    ambusher,
)


def planted(model: Model, probability: float, rng: np.random.Generator) -> Iterator[Fault]:
    """A fault of each kind, if some maximum v makes it within a factor of 2 as common as asked."""
    for kind in KINDS:
        last, other = rng.choice(model.k + 2, size=2, replace=False).tolist()
        position = int(rng.integers(model.k))
        faults = [kind(model, v, last, other, position) for v in range(model.k + 2, model.n)]
        chances = np.array([given.probability(model.inputs, fault.traits) for fault in faults])
        misses = np.abs(np.log2(chances / probability))
        if misses.min() <= 1:
            yield faults[misses.argmin()]
