"""A figure's caption: its title, how to read it, what was drawn, and any warnings.

A fact is a phrase about what was drawn, such as "seed = 3". `used` are the settings that a view
depends on. `models` are all those in the figure, so that two of one name can be told apart.
"""

from collections.abc import Collection, Iterable, Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from maxk_core.analysis.scoring.summary import is_baseline
from maxk_core.charts.debugger.sides import PINNABLE, PINNED, sides
from maxk_core.charts.models.training import SERIES
from maxk_core.charts.view import View, input_kinds
from maxk_core.model import phrases
from maxk_core.model.inputs import KINDS
from maxk_core.model.variant import Variant
from maxk_core.model.weights import Model
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import (
    BINS,
    EDIT,
    LOGIT,
    METHOD,
    MODEL,
    OF_THE_METHOD,
    OF_THE_MODEL,
    SCALE,
    SEED,
    SIGMA,
    V,
)

Used = Collection[Setting[Any]]
_MOST_LISTED = 4  # more values than this are given as a range
# The settings that have wording of their own here, and do not take the general form.
_WORDED_APART = (*OF_THE_MODEL, *OF_THE_METHOD, SERIES, PINNED)


def listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def among(values: Collection[float]) -> str:
    texts = [f"{value:.10g}" for value in sorted(values)]
    if len(texts) <= _MOST_LISTED:
        return listed(texts)
    ends = f"{texts[0]} to {texts[-1]}"
    is_consecutive = (np.diff(sorted(values)) == 1).all()
    return ends if is_consecutive else f"{ends} ({len(texts)} values)"


def _model(e: Experiment, used: Used, models: Collection[Model]) -> str:
    model = e.model
    facts = [f"k={model.k}", f"n={model.n}", f"d={model.d}"]
    if SCALE in used:
        facts.append(phrases.scale(model, e.scale))
    if SIGMA in used:  # a chart that ignores the noise depends only on the model's shape
        facts += phrases.held_noise(model)
        facts += [f"with {phrase}" for phrase in phrases.own_circuits(model)]
    return f"model {phrases.name(model, models)} ({', '.join(facts)})"


def _noise(e: Experiment, sigmas: Collection[float]) -> str:
    """`sigmas` are the values that the chart draws, if it draws several."""
    if len(sigmas) > 1:
        return phrases.noise(among(sigmas), e.noise_on)
    return phrases.noise(f"{e.sigma:g}", e.noise_on) if e.sigma else phrases.no_noise(e.base)


def _methods(e: Experiment, drawn: Collection[str]) -> str:
    departures = ", ".join(e.choices_in_words)
    chosen = f"{e.method} ({departures})" if departures else e.method.name
    names = [
        chosen if name == e.estimator.name else name for name in drawn if not is_baseline(name)
    ]
    return f"methods {listed(names)}" if len(names) > 1 else f"method = {chosen}"


def _phrase(setting: Setting[Any], value: object) -> list[str]:
    """Nothing for a setting that has no value, or that the picture itself shows."""
    phrase = "" if value is None else setting.phrase(value)
    return [phrase] if phrase else []


def _drawn(table: pd.DataFrame, column: str) -> list[Any]:
    """The values of a setting that a sweep's table holds. Other tables have no such column."""
    if column not in table:
        return []
    return [value for value in table[column].unique() if value != np.inf]


def _scene_facts(
    scene: Scene, used: Used, table: pd.DataFrame, models: Collection[Model]
) -> list[str]:
    """A phrase for each setting in use: the model's, the method's, and then the rest."""
    e = scene.experiment
    facts = []
    if MODEL in used:
        facts.append(_model(e, used, models))
    if SERIES in used:
        names = [phrases.name(model, models) for model in scene[SERIES]]
        facts += [f"checkpoints {listed(names)}", *phrases.changes(Variant(scale=e.scale))]
    if SIGMA in used:
        facts.append(_noise(e, _drawn(table, "sigma")))
    if EDIT in used:
        facts += phrases.edits(e.edit)
    for setting, label in (SEED, "seeds"), (BINS, "b ="):
        values = _drawn(table, setting.name)
        if len(values) > 1 and MODEL in used:
            facts.append(f"{label} {among(values)}")
        elif setting in used:
            facts += _phrase(setting, scene[setting])
    if METHOD in used:
        facts.append(_methods(e, _drawn(table, "method")))
    filled_in = {V: scene.v, LOGIT: scene.logit}
    for setting in used:
        if setting not in _WORDED_APART:
            facts += _phrase(setting, filled_in.get(setting, scene[setting]))
    return facts


def _facts(view: View, models: Collection[Model]) -> list[str]:
    """A chart that compares two experiments states each."""
    used = view.chart.uses.used(view.scene)
    facts = list(view.chart.facts)
    if PINNED in used:
        for label, side in sides(view.scene).items():
            side_facts = _scene_facts(side, PINNABLE, pd.DataFrame(), models)
            facts.append(f"{label}: {', '.join(side_facts)}")
        used = [setting for setting in used if setting not in PINNABLE]
    return facts + _scene_facts(view.scene, used, view.table, models)


def _inputs(views: Sequence[View]) -> list[str]:
    """A sentence on which inputs the numbers of these views are about, unless the views differ."""
    kinds = {tuple(input_kinds(view.chart.uses, view.scene)) for view in views} - {()}
    if len(kinds) != 1:
        return []
    now, *pinned = (KINDS[kind].about for kind in kinds.pop())
    if pinned:
        return [f"Inputs are {now}, but on the pinned side {pinned[0]}."]
    return [f"Inputs are {now}."]


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def _stated(label: str, facts: Sequence[str]) -> list[str]:
    return [_sentence(f"{label}: {'; '.join(facts)}")] if facts else []


def caption(*views: View) -> str:
    """Of one chart, or of several as panels, whose common settings are stated once."""
    models = [model for view in views for model in view.models]
    facts = [_facts(view, models) for view in views]
    common = [fact for fact in facts[0] if all(fact in view_facts for view_facts in facts)]
    is_panelled = len(views) > 1
    common_inputs = _inputs(views)
    sentences = []
    for letter, view, view_facts in zip(ascii_lowercase, views, facts, strict=False):
        title = _sentence(view.chart.title)
        sentences.append(f"({letter}) {title}" if is_panelled else title)
        reading = view.reading
        if reading not in sentences:
            sentences.append(reading)
        if not common_inputs:
            sentences += _inputs([view])
        sentences += _stated("Here", [fact for fact in view_facts if fact not in common])
        sentences += [f"Warning: {warning}" for warning in view.warnings]
    sentences += common_inputs
    sentences += _stated("Throughout" if is_panelled else "Settings", common)
    return " ".join(sentences)
