"""Proved bounds as they tighten, beside estimates and sampling, each with its computing time.

A proof tightens as it bounds more cells, which are sets of inputs. Its rounds, the estimates and
the sampled truths are rows of one table, told apart by `kind`.
"""

import time
from collections.abc import Iterable

import pandas as pd

from maxk_core.analysis.proof.history import Round, history, proved_budgets
from maxk_core.analysis.proof.verdict import verdict
from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.truth.ground_truth import ground_truth
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import Estimate, estimate
from maxk_core.model.weights import Model
from maxk_core.proof import check_cells
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

PROOF, ESTIMATE, SAMPLING = "proof", "estimate", "sampling"
SAMPLE_COUNTS = (1000, 10_000, 100_000)
_COLUMNS = ["kind", "name", "size", "seconds", "value", "low", "high"]
_FIRST_LOOK = 30_000  # the fewest cells of a smaller proof that is shown on the way
_NEXT_LOOK = 5  # each look has this many times the cells of the one before

Row = tuple[object, ...]  # of `_COLUMNS`


def _proof_row(step: Round) -> Row:
    low, high = step.proof.low, step.proof.high
    return PROOF, PROOF, step.proof.cells, step.seconds, (low + high) / 2, low, high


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


def most_proved(model: Model, cells: int, metric: str) -> int | None:
    """The largest budget, up to `cells`, whose proof is at hand."""
    return max((b for b in proved_budgets(model, metric).copy() if b <= cells), default=None)


def _budgets(cells: int, proved: int | None) -> list[int]:
    """The cells of each look, rising to `cells`. They start from those that are `proved`."""
    budgets = [cells]
    while budgets[0] // _NEXT_LOOK >= _FIRST_LOOK:
        budgets.insert(0, budgets[0] // _NEXT_LOOK)
    start = proved or budgets[0]
    return [start, *(budget for budget in budgets if budget > start)]


def timeline(
    model: Model, cells: int, metric: str, methods: Iterable[Estimator], bins: int, seed: int
) -> Growing:
    """The table so far. `size` is cells, b or inputs, by `kind`.

    `value`, `low` and `high` are accuracies; a proof's value is the middle of its bounds.
    Each early look is the proof with a smaller budget, which the next one takes further.
    """
    budgets = _budgets(check_cells(cells, model.k), most_proved(model, cells, metric))
    if metric != "soft":
        methods = []  # they estimate soft accuracy only
    with ticks.part(0, 20):
        estimates, warnings = _estimates(model, methods, bins)
        sampled = _sampled(model, metric, seed)
    for budget in budgets:
        with ticks.part(0, cells // budget):
            rounds = map(_proof_row, history(model, budget, metric))
        table = pd.DataFrame([*rounds, *estimates, *sampled], columns=_COLUMNS)
        yield Result(table, warnings, budget / cells)


def ruled_out(table: pd.DataFrame, metric: str) -> str:
    """The verdict of a table from `timeline`."""
    last = table[table["kind"] == PROOF].iloc[-1]
    rows = table[table["kind"] == ESTIMATE]
    estimates = dict(zip(rows["name"], rows["value"], strict=True))
    return verdict(last["low"], last["high"], last["size"], metric, estimates)
