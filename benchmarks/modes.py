"""How often a planted fault is among the first five failure modes, and with plain sampling.

`python -m benchmarks.modes [SEED]` prints the table of docs/methods/failures.md. Plain sampling
gets as much CPU time to find mistakes as the proof's cells took, and then the same search for
traits.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import maxk_core as mk
from benchmarks.faults import Fault, planted
from maxk_core.analysis.failures import given
from maxk_core.analysis.failures.mistakes import Mistakes, find_mistakes, is_wrong
from maxk_core.analysis.failures.modes import modes_among
from maxk_core.analysis.failures.report import USUAL_COUNT
from maxk_core.analysis.failures.traits import Traits
from maxk_core.model.circuits import CIRCUITS, Circuits

RATES = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
_BATCH = 10_000


def _flawless() -> mk.Model:
    """`overtrained`'s shape, with steep attention and one-hot values: it makes no mistakes."""
    model = mk.load_model("overtrained")
    matrices = {name: 0 * model.circuits.matrices[name] for name in CIRCUITS}
    matrices["EQKE"] += 5.0 * np.arange(model.n)
    matrices["EVOU"] += 10 * np.eye(model.n)
    return model.with_circuits(**matrices)


def _bases(seed: int) -> Iterator[tuple[str, mk.Model]]:
    overtrained = mk.load_model("overtrained")
    yield "flawless", _flawless()
    yield "flawless, repeats", _flawless().with_inputs("repeats")
    yield "overtrained", overtrained
    yield "overtrained, σ = 0.05", overtrained.with_noise(0.05, seed)
    yield "overtrained, σ = 0.1", overtrained.with_noise(0.1, seed)


def _sampled_mistakes(c: Circuits, seconds: float, rng: np.random.Generator) -> Mistakes:
    deadline = time.process_time() + seconds
    batches = []
    while time.process_time() < deadline:
        tokens = c.inputs.sample(rng, _BATCH)
        batches.append(tokens[is_wrong(c, tokens)])
    wrong = np.vstack(batches)
    return Mistakes(wrong, np.full(len(wrong), 1 / (_BATCH * len(batches))))


def _error_rate(model: mk.Model, traits: Traits, rng: np.random.Generator) -> float:
    return float(is_wrong(model.circuits, given.sample(model.inputs, traits, 1000, rng)).mean())


def _in_any_range(traits: Traits) -> Traits:
    return replace(traits, lowest=None, highest=None)


def _is_named(fault: Fault, mistakes: Mistakes, rng: np.random.Generator) -> bool:
    """Whether a mode has the fault's tokens and position, and holds most of its inputs.

    The range of the maximum may differ, since an edit can reach further than it was meant to.
    """
    c, traits = fault.model.circuits, fault.traits
    spoiled = given.sample(c.inputs, traits, 1000, rng)
    modes, _ = modes_among(c, mistakes, USUAL_COUNT, rng)
    for mode in modes:
        is_alike = _in_any_range(mode.traits) == _in_any_range(traits)
        if is_alike and mode.traits.fits(spoiled).mean() > 0.5:
            return True
    return False


def _trial(base: mk.Model, fault: Fault, rng: np.random.Generator) -> dict[str, float]:
    """A fault counts only where it turns mostly right answers into mostly wrong ones."""
    if (
        _error_rate(base, fault.traits, rng) > 0.2
        or _error_rate(fault.model, fault.traits, rng) < 0.5
    ):
        return {"counted": 0}
    start = time.process_time()
    from_cells = find_mistakes(fault.model.circuits, rng)
    finding_seconds = time.process_time() - start
    by_cells = _is_named(fault, from_cells, rng)
    seconds = time.process_time() - start
    sampled = _sampled_mistakes(fault.model.circuits, finding_seconds, rng)
    by_sampling = _is_named(fault, sampled, rng)
    return {"counted": 1, "cells": by_cells, "sampling": by_sampling, "seconds": seconds}


def main(seed: int) -> None:
    rng = np.random.default_rng(seed)
    rows = []
    for name, base in _bases(seed):
        for rate in RATES:
            for fault in planted(base, rate, rng):
                rows.append({"model": name, "rate": rate, **_trial(base, fault, rng)})
                print(fault.traits.in_words(base.inputs), rows[-1], file=sys.stderr)
    trials = pd.DataFrame(rows)
    totals = trials.groupby(["model", "rate"], sort=False)[["cells", "sampling", "counted"]].sum()
    print(totals.astype(int).to_string())
    print(f"{len(trials)} faults were planted, and {trials['counted'].sum()} counted.")
    print(
        f"CPU seconds: median {trials['seconds'].median():.1f}, most {trials['seconds'].max():.1f}"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
