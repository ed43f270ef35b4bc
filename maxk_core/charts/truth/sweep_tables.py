"""What the charts of sweeps share.

A sweep has a row for each `Case`: a variant of the model, a number of bins and a method. A draw is
the model under one seed's noise.
"""

from collections.abc import Callable, Sequence

import pandas as pd

from maxk_core.analysis.sweeps.grid import Case
from maxk_core.analysis.sweeps.trends import growing_sweep
from maxk_core.charts.chart import CORE, Chart, idle_if_exact
from maxk_core.drawing.theme import Figure
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene

# The settings of a chart that chooses its own seeds.
SETTINGS_BUT_SEED = tuple(name for name in (*CORE, "axis") if name != "seed")


def sweep_seconds(scene: Scene, cases: Sequence[Case]) -> float:
    """An estimate for each row and a truth for each draw, shared among the cores."""
    model = scene.loaded
    n, k, kind = model.n, model.k, model.input_kind
    estimates = sum(case.method.seconds(n, k, case.bins, kind) for case in cases)
    draws = len({case.variant for case in cases})
    return (estimates + scene.seconds(samples=draws * scene.settings.samples)) / ticks.CORES


def sweep_chart(
    name: str,
    title: str,
    reading: str,
    cases: Callable[[Scene], list[Case]],
    figure: Callable[[pd.DataFrame, Scene], Figure],
    uses: tuple[str, ...],
    of_draws: bool = False,
) -> Chart:
    """A chart whose table is the sweep of the scene's `cases`, which fills in as they finish."""
    return Chart(
        name,
        title,
        reading,
        table=lambda scene: growing_sweep(scene.loaded, cases(scene), scene.settings.samples),
        figure=figure,
        uses=uses,
        seconds=lambda scene: sweep_seconds(scene, cases(scene)),
        # A sweep that uses the seed also varies σ, so the seed matters even at a setting of σ = 0.
        idle=lambda scene: set(idle_if_exact(scene)) - {"seed"},
        of_draws=of_draws,
    )
