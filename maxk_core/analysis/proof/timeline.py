"""Proved bounds as they tighten, beside estimates and sampling, each with its computing time.

A proof tightens as it bounds more cells, which are sets of inputs. Its rounds, the estimates and
the sampled truths are rows of one table, told apart by `kind`.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from maxk_core.analysis.proof.verdict import verdict
from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.truth.ground_truth import ground_truth
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import Estimate, estimate
from maxk_core.model.weights import Model
from maxk_core.proof import Proof, check_cells, tightening
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

PROOF, ESTIMATE, SAMPLING = "proof", "estimate", "sampling"
SAMPLE_COUNTS = (1000, 10_000, 100_000)
_COLUMNS = ["kind", "name", "size", "seconds", "value", "low", "high"]
_FIRST_LOOK = 30_000  # the fewest cells of a smaller proof that is shown on the way
_NEXT_LOOK = 5  # each look has this many times the cells of the one before

Row = tuple[object, ...]  # of `_COLUMNS`


@dataclass(frozen=True)
class History:
    rounds: list[Row]  # one for each round of the proof
    proof: Proof


def _history(model: Model, cells: int, metric: str) -> History:
    start = time.thread_time()
    rounds: list[Row] = []
    for proof in tightening(model, cells, metric):
        seconds = time.thread_time() - start
        middle = (proof.low + proof.high) / 2
        rounds.append((PROOF, PROOF, proof.cells, seconds, middle, proof.low, proof.high))
    return History(rounds, proof)


history = remembered(_history)


@remembered
def _estimated(model: Model, bins: int, method: Estimator) -> tuple[Estimate, float]:
    start = time.thread_time()
    return estimate(model, bins, method), time.thread_time() - start


@remembered
def _sampled(model: Model, metric: str, seed: int) -> list[Row]:
    rows: list[Row] = []
    for count in SAMPLE_COUNTS:
        start = time.thread_time()
        soft = ground_truth(model, count, seed)
        seconds = time.thread_time() - start
        truth = soft if metric == "soft" else soft.argmax
        name = "every input" if truth.exact else "95% interval"
        rows.append((SAMPLING, name, truth.samples, seconds, truth.value, truth.low, truth.high))
        if truth.exact:
            break
    return rows


def _estimates(
    model: Model, methods: Iterable[Estimator], bins: int
) -> tuple[list[Row], tuple[str, ...]]:
    """A row for each method, and their warnings without repeats."""
    timed = {method.name: _estimated(model, bins, method) for method in methods}
    rows: list[Row] = []
    warnings: list[str] = []
    for name, (result, seconds) in timed.items():
        rows.append((ESTIMATE, name, bins, seconds, result.value, result.value, result.value))
        warnings.extend(result.warnings)
    return rows, tuple(dict.fromkeys(warnings))


def _budgets(cells: int, proved: Iterable[int]) -> list[int]:
    """The cells of each look, rising to `cells`. They start from the most that are `proved`."""
    budgets = [cells]
    while budgets[0] // _NEXT_LOOK >= _FIRST_LOOK:
        budgets.insert(0, budgets[0] // _NEXT_LOOK)
    start = max((budget for budget in proved if budget <= cells), default=budgets[0])
    return [start, *(budget for budget in budgets if budget > start)]


@remembered
def _proved(model: Model, metric: str) -> set[int]:
    """The budgets whose proofs have been finished. Unlike other cached values, it is added to."""
    return set()


def timeline(
    model: Model, cells: int, metric: str, methods: Iterable[Estimator], bins: int, seed: int
) -> Growing:
    """The table so far. `size` is cells, b or inputs, by `kind`.

    `value`, `low` and `high` are accuracies; a proof's value is the middle of its bounds.
    Each early look is a smaller proof of its own. That adds a quarter to the time, and lets
    visitors share every stage through the cache.
    """
    proved = _proved(model, metric)
    budgets = _budgets(check_cells(cells, model.k), proved.copy())
    if metric != "soft":
        methods = []  # they estimate soft accuracy only
    with ticks.part(0, 20):
        estimates, warnings = _estimates(model, methods, bins)
        sampled = _sampled(model, metric, seed)
    for budget in budgets:
        with ticks.part(0, cells // budget):
            rounds = history(model, budget, metric).rounds
        proved.add(budget)
        table = pd.DataFrame([*rounds, *estimates, *sampled], columns=_COLUMNS)
        yield Result(table, warnings, budget / cells)


def ruled_out(table: pd.DataFrame, metric: str) -> str:
    """The verdict of a table from `timeline`."""
    last = table[table["kind"] == PROOF].iloc[-1]
    rows = table[table["kind"] == ESTIMATE]
    estimates = dict(zip(rows["name"], rows["value"], strict=True))
    return verdict(last["low"], last["high"], last["size"], metric, estimates)
