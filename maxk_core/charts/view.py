"""A chart as it came out at some settings."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from maxk_core.charts.chart import Chart
from maxk_core.charts.uses import Uses
from maxk_core.drawing.theme import Figure
from maxk_core.model.weights import Model
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import INPUTS


@dataclass(frozen=True, eq=False)
class View:
    chart: Chart
    scene: Scene  # as the chart drew it
    table: pd.DataFrame
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, chart: Chart, given: Scene) -> "View":
        scene = chart.scene(given)
        result = chart.whole_result(scene)
        return cls(chart, scene, result.table, result.warnings)

    @property
    def figure(self) -> Figure:
        return self.chart.figure(self.table, self.scene)

    @property
    def reading(self) -> str:
        if self.chart.reading_of_view:
            return self.chart.reading_of_view(self.table, self.scene)
        return self.chart.reading

    @property
    def models(self) -> list[Model]:
        """The models on show, as they were loaded."""
        return list(dict.fromkeys(e.model for e in _experiments(self.chart.uses, self.scene)))


def input_kinds(uses: Uses, scene: Scene) -> list[str]:
    """The kind of inputs that a chart's numbers are about, and then any other on a pinned side."""
    if INPUTS not in uses:
        return []
    experiments = _experiments(uses, scene) or [scene.experiment]
    return list(dict.fromkeys(e.base.input_kind for e in experiments))


def _experiments(uses: Uses, scene: Scene) -> list[Experiment]:
    """One for each model that a chart's settings hold."""
    experiments = []
    for setting in uses:
        value = scene[setting] if setting.holds_models else None
        if isinstance(value, Experiment):
            experiments.append(value)
        elif value:
            models = value if setting.takes_many else [value]
            experiments += [scene.experiment.but(model=model) for model in models]
    return experiments
