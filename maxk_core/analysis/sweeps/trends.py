"""Tables that grow as a sweep runs: over any cells, and over b up to infinitely many bins."""

from collections.abc import Generator, Sequence

import numpy as np
import pandas as pd

from maxk_core.analysis.debugging.breakdown import infinite_bin_limit
from maxk_core.analysis.sweeps.grid import KEY, Cell, Row, run_cells, summarise_warnings
from maxk_core.estimators.estimator import Estimator
from maxk_core.model.weights import Model
from maxk_core.running.executor import as_finished

Growing = Generator[tuple[float, pd.DataFrame], None, None]  # the fraction done, the table so far

_LIMIT_ROWS = 5  # a limit takes about as long as this many rows


def as_table(rows: Sequence[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    table.attrs["warnings"] = summarise_warnings(rows)
    return table


def growing_sweep(model: Model, cells: Sequence[Cell], samples: int) -> Growing:
    """The rows so far, in the order of `cells` whichever finishes first."""
    order, rows = {cell.key: i for i, cell in enumerate(cells)}, {}
    for row in run_cells(model, cells, samples):
        rows[order[tuple(row[name] for name in KEY)]] = row
        yield len(rows) / len(cells), as_table([rows[i] for i in sorted(rows)])


def has_limit(method: Estimator) -> bool:
    """Whether its value at infinitely many bins is that of the plain argument on samples."""
    return method.argument is not None and not method.argument.patch


def _limit(model: Model, cell: Cell) -> tuple[int, float, float]:
    varied, seed, argument = cell.variant.of(model), cell.variant.seed, cell.method.argument
    found = infinite_bin_limit(
        varied if argument and argument.scaled else varied.with_scale(1), seed
    )
    return seed, found.values[0], found.stderr[0]


def sweep_to_the_limit(model: Model, cells: Sequence[Cell], samples: int) -> Growing:
    """The sweep's rows, then one with bins = inf for each draw of a method that has a limit."""
    draws = {cell.variant: (model, cell) for cell in cells if has_limit(cell.method)}
    steps = len(cells) + _LIMIT_ROWS * len(draws)
    for _, table in growing_sweep(model, cells, samples):
        yield len(table) / steps, (table := table.assign(estimate_stderr=0.0))
    for done, (seed, value, stderr) in enumerate(as_finished(_limit, draws.values()), 1):
        row = table[table["seed"] == seed].head(1)
        row = row.assign(bins=np.inf, estimate=value, estimate_stderr=stderr)
        table = pd.concat([table, row]).sort_values(["bins", "seed"], ignore_index=True)
        yield (len(cells) + _LIMIT_ROWS * done) / steps, table
