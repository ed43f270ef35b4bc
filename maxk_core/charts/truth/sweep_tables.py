"""What the charts of sweeps share: a table that grows, and the time that it will take."""

from collections.abc import Sequence

import pandas as pd

from maxk_core.analysis import cost
from maxk_core.analysis.sweeps import Cell, run_cells
from maxk_core.charts.chart import Growing
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene

SWEPT = ("model", "scale", "method", "samples", "axis")
_FIRST_POINTS = 16


def growing_sweep(scene: Scene, cells: Sequence[Cell]) -> Growing:
    """The rows so far, in the order of `cells` whichever finishes first."""
    order, rows = {cell: i for i, cell in enumerate(cells)}, {}
    for row in run_cells(scene.clean, cells, scene.settings.samples, head_start=_FIRST_POINTS):
        rows[order[Cell(*(row[name] for name in Cell._fields))]] = row
        yield len(rows) / len(cells), pd.DataFrame([rows[i] for i in sorted(rows)])


def sweep_seconds(scene: Scene, cells: Sequence[Cell]) -> float:
    model, draws = scene.clean, len({cell[:2] for cell in cells})
    estimates = sum(cost.estimate_seconds(model, cell.bins, cell.method) for cell in cells)
    return (estimates + draws * cost.truth_seconds(model, scene.settings.samples)) / ticks.CORES
