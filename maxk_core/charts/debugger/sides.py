"""The two sides of a comparison, and phrases that tell them apart.

The side "now" is the current settings, and the side "pinned" is those kept to compare with.
"""

from dataclasses import replace
from itertools import zip_longest

from maxk_core.model import phrases
from maxk_core.model.weights import Model
from maxk_core.scene.scene import Scene

_LONGEST_NAME = 24
_LEAD_IN = 8  # letters that are kept before the first in which two long names differ


def sides(scene: Scene) -> dict[str, Scene]:
    """A pinned model that lacks the v, logit or last token on show takes its own default."""
    pinned = scene.pinned
    asked = replace(pinned.settings, logit=scene.settings.logit)
    fitted, _ = asked.fitted(pinned.loaded)
    return {"now": scene, "pinned": pinned.but(v=fitted.v, logit=fitted.logit, last=fitted.last)}


def _shortened(name: str, other: str) -> str:
    """A long name is cut down to the part where it first differs from the other."""
    if len(name) <= _LONGEST_NAME:
        return name
    differing = [i for i, (a, b) in enumerate(zip_longest(name, other)) if a != b]
    first = min(differing, default=0)
    start = min(max(first - _LEAD_IN, 0), len(name) - _LONGEST_NAME)
    end = start + _LONGEST_NAME
    before = "…" if start > 0 else ""
    after = "…" if end < len(name) else ""
    return before + name[start:end] + after


def _model_name(model: Model, other: Model) -> str:
    """Shortened, but with the whole of any hash that tells it from the other."""
    hash_part = phrases.name(model, [other]).removeprefix(model.name)
    return _shortened(model.name, other.name) + hash_part


def _phrases(side: Scene, other: Scene) -> list[str]:
    s = side.settings
    of_model = [_model_name(side.loaded, other.loaded), side.loaded.inputs.phrase]
    if s.scale is None:
        of_model.append(phrases.scale(side.loaded, None, digits=3))
    if not s.sigma:
        of_model.append(phrases.no_noise(side.loaded))
    return [*of_model, *side.departures, f"seed {s.seed}", f"b={s.bins}", s.method.name]


def described(scene: Scene) -> dict[str, list[str]]:
    """For each side, phrases for all that decides its numbers."""
    return {"now": _phrases(scene, scene.pinned), "pinned": _phrases(scene.pinned, scene)}


def differences(by_side: dict[str, list[str]]) -> dict[str, str]:
    """For each side, what is not true of the other."""
    shared = set(by_side["now"]) & set(by_side["pinned"])
    return {
        side: ", ".join(phrase for phrase in description if phrase not in shared)
        for side, description in by_side.items()
    }
