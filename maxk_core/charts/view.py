"""A chart as it came out at some settings."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from maxk_core.charts.chart import Chart
from maxk_core.drawing.theme import Figure
from maxk_core.model.weights import Model
from maxk_core.scene.scene import Scene

NAMING_MODELS = ("model", "pin_model", "series")  # the settings whose values name models


@dataclass(frozen=True, eq=False)
class View:
    chart: Chart
    scene: Scene  # with the chart's overrides
    table: pd.DataFrame
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, chart: Chart, asked: Scene) -> "View":
        scene = chart.scene(asked)
        result = chart.whole_result(scene)
        return cls(chart, scene, result.table, result.warnings)

    @property
    def figure(self) -> Figure:
        return self.chart.figure(self.table, self.scene)

    @property
    def reading(self) -> str:
        return self.chart.tells(self.table, self.scene) if self.chart.tells else self.chart.reading

    @property
    def models(self) -> dict[str, Model]:
        """Those that it shows, as loaded, under the names that its settings give them."""
        used = [name for name in NAMING_MODELS if name in self.chart.used(self.scene)]
        values = [getattr(self.scene.settings, name) or () for name in used]
        keys = [key for value in values for key in ([value] if isinstance(value, str) else value)]
        return {key: self.scene.load(key) for key in keys}
