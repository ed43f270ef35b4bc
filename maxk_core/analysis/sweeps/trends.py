"""Tables that grow as a sweep runs: over any cases, and over b up to infinitely many bins.

A case is what one row is about: a draw of the weights' noise, a number of bins b, and a method.
A draw's limit is its estimate at infinitely many bins, found by running the argument on samples.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from maxk_core.analysis.debugging.breakdown import infinite_bin_limit
from maxk_core.analysis.results import Growing, Result
from maxk_core.analysis.sweeps.grid import KEY, Case, Row, run_cases, summarise_warnings
from maxk_core.estimators.estimator import Estimator
from maxk_core.model.weights import Model
from maxk_core.running.executor import as_finished

_LIMIT_ROWS = 5  # a limit takes about as long as this many rows


def as_result(rows: Sequence[Row], done: float) -> Result:
    return Result(pd.DataFrame(rows), summarise_warnings(rows), done)


def growing_sweep(model: Model, cases: Sequence[Case], samples: int) -> Growing:
    """The rows so far, in the order of `cases` whichever finishes first."""
    places = {case.key: place for place, case in enumerate(cases)}
    finished: dict[int, Row] = {}
    for row in run_cases(model, cases, samples):
        key = tuple(row[name] for name in KEY)
        finished[places[key]] = row
        rows = [finished[place] for place in sorted(finished)]
        yield as_result(rows, len(rows) / len(cases))


def has_limit(method: Estimator) -> bool:
    """Whether its value at infinitely many bins is that of the plain argument on samples."""
    return method.argument is not None and not method.argument.patch


def _limit(model: Model, case: Case) -> tuple[int, float, float]:
    """A draw's seed, its estimate at infinitely many bins, and the standard error of that."""
    varied = case.variant.of(model)
    argument = case.method.argument
    if argument and not argument.scaled:
        varied = varied.with_scale(1)
    limit = infinite_bin_limit(varied, case.variant.seed)
    return case.variant.seed, limit.values[0], limit.stderr[0]


def sweep_to_the_limit(model: Model, cases: Sequence[Case], samples: int) -> Growing:
    """The sweep's rows, then one with bins = inf for each draw of a method that has a limit."""
    calls_by_draw = {case.variant: (model, case) for case in cases if has_limit(case.method)}
    work = len(cases) + _LIMIT_ROWS * len(calls_by_draw)
    for finite in growing_sweep(model, cases, samples):
        table = finite.table.assign(estimate_stderr=0.0)
        yield Result(table, finite.warnings, len(table) / work)
    limits = as_finished(_limit, calls_by_draw.values())
    for count, (seed, value, stderr) in enumerate(limits, 1):
        same_draw = table[table["seed"] == seed].head(1)  # whose truth the limit's row shares
        row = same_draw.assign(bins=np.inf, estimate=value, estimate_stderr=stderr)
        table = pd.concat([table, row]).sort_values(["bins", "seed"], ignore_index=True)
        yield Result(table, finite.warnings, (len(cases) + _LIMIT_ROWS * count) / work)
