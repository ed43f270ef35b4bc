"""Estimate and truth over a grid of noise draws, bin counts and methods."""

import itertools
import operator
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from maxk_core import limits
from maxk_core.analysis import cost
from maxk_core.analysis.truth import ground_truth
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import check_method, estimate
from maxk_core.model.weights import Model, check_model
from maxk_core.running import ticks
from maxk_core.running.cache import Caller, remembered
from maxk_core.running.executor import as_finished
from maxk_core.running.workers import have_been_started, in_worker

MAX_CELLS = 1_000_000
_SHORT_SECONDS = 1
_WORTH_WORKERS = 40  # rows; fewer are done before the workers have started

Row = dict[str, Any]


class Cell(NamedTuple):
    sigma: float
    seed: int
    bins: int
    method: str


COLUMNS = (*Cell._fields, "estimate", "truth", "stderr", "low", "high")


def grid(
    sigmas: Iterable[float], seeds: Iterable[int], bins: Iterable[int], methods: Iterable[str]
) -> list[Cell]:
    """Every combination, checked, without repeats."""
    axes: list[dict[Any, None]] = [
        dict.fromkeys(map(limits.check_sigma, sigmas)),
        dict.fromkeys(map(limits.check_seed, seeds)),
        dict.fromkeys(map(limits.check_bins, bins)),
        dict.fromkeys(map(check_method, methods)),
    ]
    cells = list(itertools.islice(itertools.product(*axes), MAX_CELLS + 1))
    if not cells:
        raise MaxKError("A sweep needs at least one σ, seed, bin count and method.")
    if len(cells) > MAX_CELLS:
        raise MaxKError(f"A sweep has at most {MAX_CELLS:,} rows. Split this one into several.")
    return [Cell(*cell) for cell in cells]


def evaluate(model: Model, samples: int, cell: Cell, *, workers: bool = False) -> Row:
    """One row. A draw's seed also picks its inputs, so draws share no sampling error."""
    noisy = model.with_noise(cell.sigma, cell.seed)
    seconds = cost.row_seconds(model, cell.bins, cell.method, samples)
    # Long rows stay in their thread, where they can be stopped and lose little to the lock.
    via: Caller = in_worker if workers and seconds < _SHORT_SECONDS else operator.call
    estimated = remembered(estimate, via)(noisy, cell.bins, cell.method)
    truth = remembered(ground_truth, via)(noisy, samples, cell.seed)
    numbers = estimated.value, truth.value, truth.stderr, truth.low, truth.high
    return dict(zip(COLUMNS, (*cell, *numbers), strict=True))


def worth_workers(cells: Sequence[Cell]) -> bool:
    return ticks.CORES > 1 and len(cells) >= _WORTH_WORKERS


def run_cells(
    model: Model,
    cells: Sequence[Cell],
    samples: int,
    executor: Executor | None = None,
    *,
    head_start: int = 0,
) -> Generator[Row, None, None]:
    """Starting the workers takes the cores for a second; `head_start` rows go ahead of that."""
    samples = limits.check_samples(samples)
    if executor is not None or not worth_workers(cells):
        return as_finished(partial(evaluate, model, samples), cells, executor)
    first = set() if have_been_started() else set(cells[:head_start])
    return as_finished(
        lambda cell: evaluate(model, samples, cell, workers=cell not in first),
        cells,
        spare_threads=True,
    )


def sweep(
    model: Model,
    sigmas: Iterable[float] = (0.1,),
    seeds: Iterable[int] = (0,),
    bins: Iterable[int] = (10,),
    methods: Iterable[str] = ("paper",),
    *,
    samples: int = 10_000,
    executor: Executor | None = None,
) -> Generator[Row, None, None]:
    """Yield one row for each combination, as it finishes. By default every core is used."""
    axes: list[Any] = [
        [axis] if np.isscalar(axis) else axis for axis in (sigmas, seeds, bins, methods)
    ]
    return run_cells(check_model(model), grid(*axes), samples, executor)
