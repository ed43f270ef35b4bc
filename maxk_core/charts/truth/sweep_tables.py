"""What the charts of sweeps share."""

from collections.abc import Callable

import pandas as pd

from maxk_core.analysis.sweeps.grid import Cell, sweep_seconds
from maxk_core.analysis.sweeps.trends import growing_sweep
from maxk_core.charts.chart import CORE, Chart, idle_if_exact
from maxk_core.drawing.theme import Figure
from maxk_core.scene.scene import Scene

OVER_DRAWS = tuple(name for name in (*CORE, "axis") if name != "seed")


def sweep_chart(
    name: str,
    title: str,
    reading: str,
    cells: Callable[[Scene], list[Cell]],
    figure: Callable[[pd.DataFrame, Scene], Figure],
    uses: tuple[str, ...],
) -> Chart:
    return Chart(
        name,
        title,
        reading,
        lambda scene: growing_sweep(scene.loaded, cells(scene), scene.settings.samples),
        figure,
        uses,
        lambda scene: sweep_seconds(scene.loaded, cells(scene), scene.settings.samples),
        idle=lambda scene: set(idle_if_exact(scene)) - {"seed"},  # σ is swept, or has no seed
    )
