"""The two sides of a comparison, and words that tell them apart."""

from dataclasses import replace
from itertools import zip_longest

from maxk_core.model.weights import Model
from maxk_core.scene.scene import Scene

_LONGEST_NAME = 24
_LEAD_IN = 8  # letters that are kept before the first in which two long names differ


def sides(scene: Scene) -> dict[str, Scene]:
    """A pinned model that lacks the v, logit or last token on show takes its own default."""
    pinned = scene.pinned
    asked = replace(pinned.settings, logit=scene.settings.logit)
    fitted, _ = asked.fitted(n=pinned.loaded.n, k=pinned.loaded.k)
    return {"now": scene, "pinned": pinned.but(v=fitted.v, logit=fitted.logit, last=fitted.last)}


def _shortened(name: str, other: str) -> str:
    if len(name) <= _LONGEST_NAME:
        return name
    first = next((i for i, (a, b) in enumerate(zip_longest(name, other)) if a != b), 0)
    start = min(max(first - _LEAD_IN, 0), len(name) - _LONGEST_NAME)
    end = start + _LONGEST_NAME
    return "…" * (start > 0) + name[start:end] + "…" * (end < len(name))


def _model_name(own: Model, other: Model) -> str:
    """Different weights under one name get the hash that the list of models shows."""
    clash = own.name == other.name and own.fingerprint != other.fingerprint
    return _shortened(own.name, other.name) + f"~{own.fingerprint[:6]}" * clash


def _phrases(own: Scene, other: Scene) -> list[str]:
    s = own.settings
    return [
        _model_name(own.loaded, other.loaded),
        *[f"attention scale {own.loaded.attn_scale:.3g}"] * (s.scale is None),
        *["no noise"] * (not s.sigma),
        *s.departures(),
        f"seed {s.seed}",
        f"b={s.bins}",
        s.method.name,
    ]


def described(scene: Scene) -> dict[str, list[str]]:
    """For each side, phrases for all that decides its numbers."""
    return {"now": _phrases(scene, scene.pinned), "pinned": _phrases(scene.pinned, scene)}


def differences(phrases: dict[str, list[str]]) -> dict[str, str]:
    """For each side, what is not true of the other."""
    shared = set(phrases["now"]) & set(phrases["pinned"])
    return {side: ", ".join(p for p in own if p not in shared) for side, own in phrases.items()}
