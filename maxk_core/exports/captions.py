"""A figure's caption: its title, how to read it, what was drawn, and any warnings."""

from collections.abc import Collection, Iterable, Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from maxk_core.charts.view import View
from maxk_core.model.variant import Variant
from maxk_core.model.weights import MATRICES, Model
from maxk_core.scene.kinds import spelled
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import CHOICES, FIELDS, MODEL, PINS, Settings

_LISTED = 4  # values; more are given as a range


def listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def among(values: Collection[float]) -> str:
    texts = [f"{value:.10g}" for value in sorted(values)]
    if len(texts) <= _LISTED:
        return listed(texts)
    every = (np.diff(sorted(values)) == 1).all()
    return f"{texts[0]} to {texts[-1]}" + ("" if every else f" ({len(texts)} values)")


def _name(model: Model, models: Collection[Model]) -> str:
    """With the start of its hash, where another of the figure's models has the same name."""
    namesakes = {one.fingerprint for one in models if one.name == model.name}
    return f"{model.name}~{model.fingerprint[:6]}" if len(namesakes) > 1 else model.name


def _carried(model: Model) -> list[str]:
    """What had been done to a model before it was handed over."""
    phrases, noise = [], model.metadata.get("noise")
    while isinstance(noise, dict):
        only = f" on {', '.join(map(str, noise['only']))}" if noise.get("only") else ""
        phrases.append(f"holding noise σ = {noise.get('sigma')}{only} of seed {noise.get('seed')}")
        noise = noise.get("after")
    return phrases + [f"with its own {name}" for name in model.edited]


def _model(scene: Scene, used: Collection[str], models: Collection[Model]) -> str:
    model = scene.loaded
    facts = [f"k={model.k}", f"n={model.n}", f"d={model.d}"]
    if "scale" in used:
        scale = scene.settings.scale
        own = f"attention scale {model.attn_scale:.5g}"
        facts += [own if scale is None else f"attention scale set to {scale:.5g}", *_carried(model)]
    return f"model {_name(model, models)} ({', '.join(facts)})"


def _variant(scene: Scene, used: Collection[str], sigmas: Collection[float]) -> list[str]:
    s = scene.settings
    on = s.noise_on if "noise_on" in used else MATRICES
    edits = Variant(edit=s.edit).described() if "edit" in used else []
    if "sigma" not in used:
        return edits
    if len(sigmas) > 1:
        return [f"noise σ = {among(sigmas)}" + f" on {', '.join(on)}" * (on != MATRICES), *edits]
    none = "no further noise" if "noise" in scene.loaded.metadata else "no noise"
    return [*(Variant(sigma=s.sigma, noise_on=on).described() or [none]), *edits]


def _methods(s: Settings, used: Collection[str], drawn: Collection[str]) -> str:
    choices = {name: getattr(s, name) for name in CHOICES if name in used}
    departures = ", ".join(Settings(sigma=0, **choices).departures())
    own = f"{s.method} ({departures})" if departures else s.method.name
    names = [own if name == s.estimator.name else name for name in drawn]
    return f"methods {listed(names)}" if len(names) > 1 else f"method = {own}"


def _said(name: str, value: object) -> str:
    if value is None:
        return ""
    say = FIELDS[name].metadata.get("said")
    return say(value) if say else f"{name.replace('_', ' ')} = {spelled(value)}"


def _drawn(table: pd.DataFrame, column: str) -> list[Any]:
    """A sweep's table says which values of a setting it holds."""
    return [x for x in table[column].unique() if x != np.inf] if column in table else []


def _side(
    scene: Scene, used: Collection[str], table: pd.DataFrame, models: Collection[Model]
) -> list[str]:
    """A phrase for each setting in use, in the order of `Settings`."""
    s, phrases = scene.settings, []
    if "model" in used:
        phrases.append(_model(scene, used, models))
    if "series" in used:
        phrases.append(f"checkpoints {listed(_name(scene.load(x), models) for x in s.series)}")
    phrases += _variant(scene, used, _drawn(table, "sigma"))
    for name, label in ("seed", "seeds"), ("bins", "b ="):
        if len(values := _drawn(table, name)) > 1 and "model" in used:
            phrases.append(f"{label} {among(values)}")
        elif name in used:
            phrases.append(_said(name, getattr(s, name)))
    if "method" in used:
        phrases.append(_methods(s, used, _drawn(table, "method")))
    rest = [name for name in FIELDS if name in used]
    return phrases + [
        _said(name, getattr(scene if name in ("v", "logit") else s, name))
        for name in rest
        if name not in (*MODEL, "series", "bins", "method", *CHOICES, *PINS)
    ]


def _facts(view: View, models: Collection[Model]) -> list[str]:
    scene, table, used = view.scene, view.table, view.chart.used(view.scene)
    sided = [name for pin, name in PINS.items() if pin in used]
    facts = _side(scene, [name for name in used if name not in sided], table, models)
    if sided:
        now, pinned = (_side(one, sided, table[[]], models) for one in (scene, scene.pinned))
        facts = [f"now: {', '.join(now)}", f"pinned: {', '.join(pinned)}", *facts]
    return [*table.attrs.get("facts", ()), *filter(None, facts)]


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def _stated(label: str, facts: Sequence[str]) -> list[str]:
    return [_sentence(f"{label}: {'; '.join(facts)}")] if facts else []


def caption(*views: View) -> str:
    """Of one chart, or of several as panels, whose common settings are stated once."""
    models = [model for view in views for model in view.models.values()]
    facts = [_facts(view, models) for view in views]
    common = [fact for fact in facts[0] if all(fact in own for own in facts)]
    several, sentences = len(views) > 1, []
    for letter, view, own in zip(ascii_lowercase, views, facts, strict=False):
        sentences.append(f"({letter}) " * several + _sentence(view.chart.title))
        sentences += [] if view.reading in sentences else [view.reading]
        sentences += _stated("Here", [fact for fact in own if fact not in common])
        sentences += [f"Warning: {warning}" for warning in view.warnings]
    return " ".join([*sentences, *_stated("Throughout" if several else "Settings", common)])
