"""The steps of assets/tour.toml: what each shows, and what it says of that."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import pandas as pd

from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.chart import Chart
from maxk_core.charts.surprise.claims import usual_claims
from maxk_core.model.inputs import Distinct
from maxk_core.paths import ASSETS
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL, Settings, defaults
from maxk_core.tour import facts
from maxk_core.tour.wording import fill

# The visitor's settings that reach a step. Its sentences hold at every value of these, and the
# rest stay at their defaults, so that a choice made on another page cannot make one false.
FOLLOWED = ("bins", "samples", "axis", "style", "stage", "step", "present")
OF_THE_MODEL = (*MODEL, "v", "accuracy")  # and these, unless the step brings its own model
_BRIEF_LETTERS = 420


@dataclass(frozen=True)
class Step:
    """One table of assets/tour.toml, which says what each field is for."""

    address: str
    title: str
    text: str
    formula: str
    chart_name: str
    reading: str
    finding: str
    task: str
    controls: Sequence[str]
    page: str
    link: str
    overrides: Mapping[str, Any] = field(default_factory=dict)
    opens: Mapping[str, Any] = field(default_factory=dict)
    stops: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @property
    def chart(self) -> Chart:
        """The catalogue's chart, to be read in words that the tour has taught."""
        return replace(CHARTS[self.chart_name], reading=self.reading, reading_of_view=None)

    @property
    def _followed(self) -> tuple[str, ...]:
        return FOLLOWED if "model" in self.overrides else (*FOLLOWED, *OF_THE_MODEL)

    def open_settings(self) -> set[str]:
        """Those that a visitor can change its chart by, besides the step's own controls."""
        fixed = {*self.overrides, *self.controls}
        return set(self._followed).intersection(self.chart.uses) - fixed

    def settings(self, given: Settings) -> Settings:
        """What this step shows, given the visitor's settings. The tour is about the note's task."""
        followed = {name: getattr(given, name) for name in self._followed}
        return Settings(**{**followed, "inputs": Distinct.name, **self.overrides})

    def scene(self, given: Scene) -> Scene:
        asked = given.but(**vars(self.settings(given.settings)))
        fitted, _ = asked.settings.fitted(asked.loaded)  # with repeats, v may have been lower
        scene = asked.but(v=fitted.v)
        if "accuracy" in self.controls and scene.settings.accuracy not in usual_claims(scene.model):
            scene = scene.but(**defaults("accuracy"))  # another claim may be out of reach
        return self.chart.scene(scene)

    def introduction(self, scene: Scene) -> str:
        return fill(self.text, facts.of_settings(scene))

    def is_brief(self, scene: Scene) -> bool:
        """Whether a projector has room for the finding under the words, and not only the chart."""
        return len(self.introduction(scene)) < _BRIEF_LETTERS

    def found(self, table: pd.DataFrame, scene: Scene) -> str:
        measured = facts.of_chart(self.chart_name, table, scene)
        return fill(self.finding, {**facts.of_settings(scene), **measured})


@cache
def steps() -> dict[str, Step]:
    """In order, by the value of the setting `step` that opens each."""
    tables = tomllib.loads((ASSETS / "tour.toml").read_text(encoding="utf-8"))["step"]
    return {
        str(number): Step(str(number), chart_name=table.pop("chart"), **table)
        for number, table in enumerate(tables, 1)
    }
