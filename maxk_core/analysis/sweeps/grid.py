"""Estimate and truth over a grid of noise draws, bin counts and methods.

A draw is a size σ of noise on the weights, with a seed. A case is one point of the grid, and a
sweep gives a row for each case.
"""

import itertools
import math
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

from maxk_core import limits
from maxk_core.analysis.compare import error_per_v
from maxk_core.analysis.saved.spreadsheet import on_one_line
from maxk_core.analysis.truth.ground_truth import ground_truth
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import (
    Method,
    check_method,
    check_methods,
    estimate,
    restart_workers_for,
    with_revision,
)
from maxk_core.model.variant import Variant
from maxk_core.model.weights import Model, check_model
from maxk_core.running.cache import remembered
from maxk_core.running.executor import outcomes
from maxk_core.running.workers import DiedError

MAX_CASES = 1_000_000
KEY = ("sigma", "seed", "bins", "method")  # the columns that say which case a row is
Row = dict[str, Any]  # the columns of a sweep's file, but for those that all its rows share


class Case(NamedTuple):
    """What one row of a sweep is about."""

    variant: Variant
    bins: int
    method: Estimator

    @property
    def key(self) -> tuple[float, int, int, str]:
        return self.variant.sigma, self.variant.seed, self.bins, self.method.name


def _axis(values: Iterable[Any], check: Callable[[Any], Any]) -> list[Any]:
    """The values, checked and without repeats. An endless iterable is cut off past the limit."""
    bounded = itertools.islice(limits.one_or_many(values), MAX_CASES + 1)
    return list(dict.fromkeys(map(check, bounded)))


def grid(
    base: Variant,
    sigmas: Iterable[float],
    seeds: Iterable[int],
    bins: Iterable[int],
    methods: Iterable[Method],
) -> list[Case]:
    """Every combination, checked, without repeats."""
    sigma_axis = _axis(sigmas, limits.check_sigma)
    seed_axis = _axis(seeds, limits.check_seed)
    bins_axis = _axis(bins, limits.check_bins)
    estimators = _axis(methods, check_method)
    if not (sigma_axis and seed_axis and bins_axis and estimators):
        raise MaxKError("A sweep needs at least one σ, seed, bin count and method.")
    axes = sigma_axis, seed_axis, bins_axis, list(map(with_revision, check_methods(estimators)))
    if math.prod(map(len, axes)) > MAX_CASES:
        raise MaxKError(f"A sweep has at most {MAX_CASES:,} rows. Split this one into several.")
    return [
        Case(replace(base, sigma=sigma, seed=seed), b, method)
        for sigma, seed, b, method in itertools.product(*axes)
    ]


def evaluate(model: Model, samples: int, case: Case) -> Row:
    """One row. A draw's seed also picks its inputs, so draws share no sampling error."""
    varied = case.variant.of(model)
    estimated = estimate(varied, case.bins, case.method)
    truth = remembered(ground_truth)(varied, samples, case.variant.seed)
    for_each_v = error_per_v(
        varied.inputs.chance, estimated.per_v["estimate"], truth.per_v["truth"]
    )
    return dict(
        zip(KEY, case.key, strict=True),
        revision=case.method.revision,
        inputs=varied.input_kind,
        estimate=estimated.value,
        truth=truth.value,
        stderr=truth.stderr,
        low=truth.low,
        high=truth.high,
        error_per_v=for_each_v,
        truth_error=truth.error,
        truth_error_per_v=truth.error_per_v,
        warnings=on_one_line(*estimated.warnings),
    )


def run_cases(
    model: Model, cases: Sequence[Case], samples: int, executor: Executor | None = None
) -> Generator[Row, None, None]:
    calls = ((model, samples, case) for case in cases)
    with closing(outcomes(evaluate, calls, executor)) as finished:
        for outcome in finished:
            if isinstance(outcome.error, DiedError):
                sigma, seed, bins, method = outcome.call[-1].key
                raise MaxKError(
                    f"The estimator {method} did not finish at σ = {sigma:g}, seed {seed} and "
                    f"b = {bins}. {outcome.error}"
                )
            yield copy(outcome.result())  # since the original is cached


def summarise_warnings(rows: Sequence[Row]) -> list[str]:
    """For each method, how many rows warn, and what the first of them says."""
    summaries = []
    for method in dict.fromkeys(row["method"] for row in rows if row["warnings"]):
        method_rows = [row for row in rows if row["method"] == method]
        warned = [row for row in method_rows if row["warnings"]]
        first = warned[0]
        summaries.append(
            f"{method} warns on {len(warned)} of {len(method_rows)} estimates. "
            f"At σ = {first['sigma']:g}, seed {first['seed']}: {first['warnings']}"
        )
    return summaries


def sweep(
    model: Model,
    sigmas: Iterable[float] = (0.0,),
    seeds: Iterable[int] = (0,),
    bins: Iterable[int] = (10,),
    methods: Iterable[Method] = ("paper",),
    *,
    samples: int = 10_000,
    executor: Executor | None = None,
) -> Generator[Row, None, None]:
    """Yield one row for each combination, as it finishes. By default every core is used.

    There is no noise unless `sigmas` asks.
    """
    if executor is not None and not hasattr(executor, "submit"):
        raise MaxKError(
            f"executor must be a concurrent.futures.Executor, not {executor!r}. Leave it out to "
            "use every core."
        )
    estimators = _axis(methods, check_method)
    cases = grid(Variant(), sigmas, seeds, bins, estimators)
    restart_workers_for(estimators)
    return run_cases(check_model(model), cases, limits.check_samples(samples), executor)
