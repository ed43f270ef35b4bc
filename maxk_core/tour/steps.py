"""The steps of assets/tour.toml: what each shows, and what it says of that."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import jinja2
import pandas as pd

from maxk_core import numerals, parameters
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.chart import Chart
from maxk_core.charts.sandbox import STAGE
from maxk_core.charts.surprise.claims import CLAIM, usual_claims
from maxk_core.charts.uses import Uses, adjusted
from maxk_core.checkpoints.zoo import zoo_model
from maxk_core.model.inputs import Distinct
from maxk_core.parameters import PARAMETERS
from maxk_core.paths import ASSETS
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import (
    AXIS,
    BINS,
    EDIT,
    MODEL,
    NOISE_ON,
    NOTES_SIGMA,
    SAMPLES,
    SCALE,
    SEED,
    SIGMA,
    STYLE,
    V,
)
from maxk_core.tour import facts

# The visitor's settings that reach a step. Its sentences hold at every value of these, and the
# rest stay at their defaults, so that a choice made on another page cannot make one false.
_FOLLOWED = (BINS, SAMPLES, AXIS, STYLE, STAGE)
_WITH_THE_MODEL = (MODEL, SIGMA, SEED, SCALE, NOISE_ON, EDIT, V, CLAIM)  # unless it has its own
_BRIEF_LETTERS = 420


def _roughly(seconds: float) -> str:
    return "less than a second" if seconds < 1 else f"about {numerals.duration(seconds)}"


_ENVIRONMENT = jinja2.Environment(undefined=jinja2.StrictUndefined)
_ENVIRONMENT.filters.update(
    percent=numerals.percent,
    between=numerals.percent_between,
    count=numerals.whole_count,
    duration=_roughly,
    points=numerals.points,
)
_template = cache(_ENVIRONMENT.from_string)


def _filled(template: str, known: facts.Facts) -> str:
    """The tour's sentences are Jinja templates of Markdown."""
    return _template(template).render(known).strip()


def _usual_claim(scene: Scene) -> float:
    """Another claim may be out of reach."""
    usual = usual_claims(scene.experiment.shown)
    return scene[CLAIM] if scene[CLAIM] in usual else usual[-1]


@dataclass(frozen=True)
class TourStep:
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
    def fixed_values(self) -> dict[str, Any]:
        """By parameter: what the step sets for itself, where None is the default."""
        followed = _FOLLOWED if "model" in self.overrides else (*_FOLLOWED, *_WITH_THE_MODEL)
        uses = CHARTS[self.chart_name].uses
        values: dict[str, Any] = {s.name: None for s in uses.unfixed if s not in followed}
        if MODEL in uses:  # the tour is about the note's task
            values["inputs"] = Distinct.name
        return values | parameters.checked(self.overrides)

    @cached_property
    def chart(self) -> Chart:
        """The catalogue's chart, to be read in words that the tour has taught."""
        chart = CHARTS[self.chart_name]
        values = {PARAMETERS[name]: value for name, value in self.fixed_values.items()}
        values = {s: s.default if value is None else value for s, value in values.items()}
        if MODEL in values:
            values[MODEL] = zoo_model(values[MODEL])
        uses = chart.uses.fixing(values)
        if V in uses:  # with repeats, it may have been lower than any here
            uses = Uses(uses, adjusted(V, lambda scene: scene.fitted()[V]))
        if CLAIM in uses:
            uses = Uses(uses, adjusted(CLAIM, _usual_claim))
        return replace(chart, reading=self.reading, reading_of_view=None, uses=uses)

    def introduction(self, scene: Scene) -> str:
        return _filled(self.text, facts.of_settings(scene))

    def is_brief(self, scene: Scene) -> bool:
        """Whether a projector has room for the finding under the words, and not only the chart."""
        return len(self.introduction(scene)) < _BRIEF_LETTERS

    def found(self, table: pd.DataFrame, scene: Scene) -> str:
        measured = facts.of_chart(self.chart_name, table, scene)
        return _filled(self.finding, {**facts.of_settings(scene), **measured})


@cache
def tour_steps() -> dict[str, TourStep]:
    """In order, by the value of the parameter `step` that opens each."""
    tables = tomllib.loads((ASSETS / "tour.toml").read_text(encoding="utf-8"))["step"]
    return {
        str(number): TourStep(str(number), chart_name=table.pop("chart"), **table)
        for number, table in enumerate(tables, 1)
    }


def opening_values(address: str | None, *, is_from_zoo: bool) -> dict[str, Any]:
    """By parameter: what a step starts from, where None is the default."""
    step = tour_steps().get(address or "")
    has_noise = is_from_zoo or (step is not None and step.chart.of_draws)
    defaults = {setting.name: None for setting in (*_FOLLOWED, V, CLAIM)}
    return defaults | {SIGMA.name: NOTES_SIGMA if has_noise else 0.0}
