"""Proved bounds as they tighten, beside estimates and sampling, each with its computing time."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from maxk_core.analysis.proof.verdict import verdict
from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.truth.ground_truth import ground_truth
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import Estimate, estimate
from maxk_core.estimators.proof import Proof, check_cells, tightening
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

PROOF, ESTIMATE, SAMPLING = "proof", "estimate", "sampling"
SAMPLE_COUNTS = (1000, 10_000, 100_000)
_COLUMNS = ["kind", "name", "size", "seconds", "value", "low", "high"]
_FIRST_LOOK, _NEXT_LOOK = 30_000, 5  # cells at least, and times as many


@dataclass(frozen=True)
class History:
    steps: list[tuple[object, ...]]  # rows of the table
    proof: Proof


def _history(model: Model, cells: int, metric: str) -> History:
    start, steps = time.thread_time(), list[tuple[object, ...]]()
    for proof in tightening(model, cells, metric):
        seconds = time.thread_time() - start
        middle = (proof.low + proof.high) / 2
        steps.append((PROOF, PROOF, proof.cells, seconds, middle, proof.low, proof.high))
    return History(steps, proof)


history = remembered(_history)


@remembered
def _estimated(model: Model, bins: int, method: Estimator) -> tuple[Estimate, float]:
    start = time.thread_time()
    return estimate(model, bins, method), time.thread_time() - start


@remembered
def _sampled(model: Model, metric: str, seed: int) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for count in SAMPLE_COUNTS:
        start, truth = time.thread_time(), ground_truth(model, count, seed)
        seconds, found = time.thread_time() - start, truth if metric == "soft" else truth.argmax
        name = "every input" if truth.exact else "95% interval"
        rows.append((SAMPLING, name, truth.samples, seconds, found.value, found.low, found.high))
        if truth.exact:
            break
    return rows


def closing_in(
    model: Model, cells: int, metric: str, methods: Iterable[Estimator], bins: int, seed: int
) -> Growing:
    """The table so far. `size` is cells, b or inputs, by `kind`.

    `value`, `low` and `high` are accuracies; a proof's value is the middle of its bounds.
    Each early look is a smaller proof of its own. That adds a quarter to the time, and lets
    visitors share every stage through the cache.
    """
    budgets = [check_cells(cells, model.k)]
    while budgets[0] // _NEXT_LOOK >= _FIRST_LOOK:
        budgets.insert(0, budgets[0] // _NEXT_LOOK)
    with ticks.part(0, 20):
        timed = {one.name: _estimated(model, bins, one) for one in methods if metric == "soft"}
        sampled = _sampled(model, metric, seed)
    estimates = [(ESTIMATE, name, bins, took, *[x.value] * 3) for name, (x, took) in timed.items()]
    warnings = tuple(dict.fromkeys(text for x, _ in timed.values() for text in x.warnings))
    for budget in budgets:
        with ticks.part(0, cells // budget):
            steps = history(model, budget, metric).steps
        table = pd.DataFrame([*steps, *estimates, *sampled], columns=_COLUMNS)
        yield Result(table, warnings, budget / cells)


def ruled_out(table: pd.DataFrame, metric: str) -> str:
    """The verdict of a table from `closing_in`."""
    last, rows = table[table["kind"] == PROOF].iloc[-1], table[table["kind"] == ESTIMATE]
    estimates = dict(zip(rows["name"], rows["value"], strict=True))
    return verdict(last["low"], last["high"], last["size"], metric, estimates)
