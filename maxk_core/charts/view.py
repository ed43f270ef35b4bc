"""A chart as it came out at some settings."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from maxk_core.charts.chart import Chart
from maxk_core.drawing.theme import Figure
from maxk_core.model.inputs import Distinct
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
        if self.chart.reading_of_view:
            return self.chart.reading_of_view(self.table, self.scene)
        return self.chart.reading

    @property
    def models(self) -> dict[str, Model]:
        """The models on show, as loaded, under the names that its settings give them."""
        used = self.chart.used(self.scene)
        names: list[str] = []
        for setting in NAMING_MODELS:
            value = getattr(self.scene.settings, setting)
            if setting not in used or not value:
                continue
            if isinstance(value, str):
                names.append(value)
            else:
                names.extend(value)
        return {name: self.scene.load(name) for name in names}

    @property
    def input_kinds(self) -> list[str]:
        """The kind of inputs that its numbers are about, and then any pinned side's."""
        s, uses = self.scene.settings, self.chart.uses
        if "pin_inputs" in uses:
            return [self.scene.loaded.input_kind, self.scene.pinned.loaded.input_kind]
        if "model" in uses:
            return [self.scene.loaded.input_kind]
        if "series" in uses:
            return [s.input_kind(self.scene.load(s.series[0]))]
        if "inputs" in (*uses, *self.chart.overrides(self.scene)):  # training, or a saved sweep
            return [s.inputs or Distinct.name]
        return []
