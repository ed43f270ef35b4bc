"""A figure's caption: its title, how to read it, what was drawn, and any warnings.

A fact is a phrase about what was drawn, such as "seed = 3". `used` names the settings that a view
depends on. `models` are all those in the figure, so that two of one name can be told apart.
"""

from collections.abc import Collection, Iterable, Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from maxk_core.charts.view import View
from maxk_core.model import phrases
from maxk_core.model.inputs import KINDS
from maxk_core.model.weights import MATRICES, Model
from maxk_core.scene.kinds import spelled
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import CHOICES, FIELDS, MODEL, PINS, Settings

_MOST_LISTED = 4  # more values than this are given as a range
# The settings that have wording of their own here, and do not take the general form.
_WORDED_APART = (*MODEL, "series", "bins", "method", *CHOICES, *PINS)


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


def _model(scene: Scene, used: Collection[str], models: Collection[Model]) -> str:
    model = scene.loaded
    facts = [f"k={model.k}", f"n={model.n}", f"d={model.d}"]
    if "scale" in used:  # a chart that ignores the scale depends only on the model's shape
        facts.append(phrases.scale(model, scene.settings.scale))
        facts += phrases.held_noise(model)
        facts += [f"with {phrase}" for phrase in phrases.own_circuits(model)]
    return f"model {phrases.name(model, models)} ({', '.join(facts)})"


def _noise(scene: Scene, used: Collection[str], sigmas: Collection[float]) -> str:
    """`sigmas` are the values that the chart draws, if it draws several."""
    s = scene.settings
    noise_on = s.noise_on if "noise_on" in used else MATRICES
    if len(sigmas) > 1:
        return phrases.noise(among(sigmas), noise_on)
    if s.sigma:
        return phrases.noise(f"{s.sigma:g}", noise_on)
    return phrases.no_noise(scene.loaded)


def _methods(s: Settings, used: Collection[str], drawn: Collection[str]) -> str:
    choices = {name: getattr(s, name) for name in CHOICES if name in used}
    departures = ", ".join(Settings(method=s.method, **choices).choices_in_words())
    chosen = f"{s.method} ({departures})" if departures else s.method.name
    if len(drawn) <= 1:
        return f"method = {chosen}"
    names = [chosen if name == s.estimator.name else name for name in drawn]
    return f"methods {listed(names)}"


def _setting(name: str, value: object) -> list[str]:
    """A setting's phrase, unless it has no value or the picture itself shows it."""
    if value is None:
        return []
    wording = FIELDS[name].metadata.get("caption")
    phrase = wording(value) if wording else f"{name.replace('_', ' ')} = {spelled(value)}"
    return [phrase] if phrase else []


def _drawn(table: pd.DataFrame, column: str) -> list[Any]:
    """The values of a setting that a sweep's table holds. Other tables have no such column."""
    if column not in table:
        return []
    return [value for value in table[column].unique() if value != np.inf]


def _scene_facts(
    scene: Scene, used: Collection[str], table: pd.DataFrame, models: Collection[Model]
) -> list[str]:
    """A phrase for each setting in use, in the order of `Settings`."""
    s = scene.settings
    facts = []
    if "model" in used:
        facts.append(_model(scene, used, models))
    if "series" in used:
        names = [phrases.name(scene.load(key), models) for key in s.series]
        facts.append(f"checkpoints {listed(names)}")
    if "sigma" in used:
        facts.append(_noise(scene, used, _drawn(table, "sigma")))
    if "edit" in used:
        facts += phrases.edits(s.edit)
    for name, label in ("seed", "seeds"), ("bins", "b ="):
        values = _drawn(table, name)
        if len(values) > 1 and "model" in used:
            facts.append(f"{label} {among(values)}")
        elif name in used:
            facts += _setting(name, getattr(s, name))
    if "method" in used:
        facts.append(_methods(s, used, _drawn(table, "method")))
    for name in FIELDS:
        if name in used and name not in _WORDED_APART:
            holder = scene if name in ("v", "logit") else s  # the scene fills in their defaults
            facts += _setting(name, getattr(holder, name))
    return facts


def _facts(view: View, models: Collection[Model]) -> list[str]:
    """A chart that compares the scene with a pinned one states some settings for both sides."""
    scene = view.scene
    used = view.chart.used(scene)
    two_sided = [name for pin, name in PINS.items() if pin in used]
    facts = list(view.chart.facts)
    if two_sided:
        for label, side in ("now", scene), ("pinned", scene.pinned):
            side_facts = _scene_facts(side, two_sided, pd.DataFrame(), models)
            facts.append(f"{label}: {', '.join(side_facts)}")
    one_sided = [name for name in used if name not in two_sided]
    return facts + _scene_facts(scene, one_sided, view.table, models)


def _inputs(views: Sequence[View]) -> list[str]:
    """A sentence on which inputs the numbers of these views are about, unless the views differ."""
    kinds = {tuple(dict.fromkeys(view.input_kinds)) for view in views if view.input_kinds}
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
    models = [model for view in views for model in view.models.values()]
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
