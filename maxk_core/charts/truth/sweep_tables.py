"""What the charts of sweeps share.

A sweep has a row for each `Case`: a variant of the model, a number of bins and a method. A draw is
the model under one seed's noise.
"""

from collections.abc import Callable, Sequence

import pandas as pd

from maxk_core.analysis.sweeps.grid import Case
from maxk_core.analysis.sweeps.trends import growing_sweep
from maxk_core.charts.chart import Chart
from maxk_core.charts.uses import ESTIMATOR, PLAIN_TRUTH, SHOWN, Uses
from maxk_core.drawing.theme import Figure
from maxk_core.running import ticks
from maxk_core.scene import forecasts
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SEED

# For a chart that chooses its own seeds.
OVER_DRAWS = Uses(SHOWN, ESTIMATOR, PLAIN_TRUTH).without(SEED)


def sweep_seconds(scene: Scene, cases: Sequence[Case]) -> float:
    """An estimate for each row and a truth for each draw, shared among the cores."""
    e = scene.experiment
    model = e.base
    n, k, kind = model.n, model.k, model.input_kind
    estimates = sum(case.method.seconds(n, k, case.bins, kind) for case in cases)
    draws = len({case.variant for case in cases})
    return (estimates + forecasts.work(e, samples=draws * e.samples)) / ticks.CORES


def sweep_chart(
    name: str,
    title: str,
    reading: str,
    cases: Callable[[Scene], list[Case]],
    figure: Callable[[pd.DataFrame, Scene], Figure],
    uses: Uses,
    of_draws: bool = False,
) -> Chart:
    """A chart whose table is the sweep of the scene's `cases`, which fills in as they finish."""
    return Chart(
        name,
        title,
        reading,
        page="truth",
        table=lambda scene: growing_sweep(
            scene.experiment.base, cases(scene), scene.experiment.samples
        ),
        figure=figure,
        uses=uses,
        seconds=lambda scene: sweep_seconds(scene, cases(scene)),
        of_draws=of_draws,
    )
