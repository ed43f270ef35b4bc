"""The two sides of a comparison, and phrases that tell them apart.

The side "now" is the scene's experiment, and the side "pinned" is one kept to compare with.
"""

from itertools import zip_longest

from maxk_core.errors import MaxKError
from maxk_core.model import phrases
from maxk_core.model.weights import Model
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import OF_THE_METHOD, OF_THE_MODEL, V

PINNED: Setting[Experiment | None] = Setting(
    "pinned", None, lambda pinned: pinned, "the experiment to compare with", holds_models=True
)
PINNABLE = (*OF_THE_MODEL, *OF_THE_METHOD)  # the two truths are always measured alike
_LONGEST_NAME = 24
_LEAD_IN = 8  # letters that are kept before the first in which two long names differ


def pinned_experiment(scene: Scene) -> Experiment:
    pinned, now = scene[PINNED], scene.experiment
    if pinned is None:
        raise MaxKError("Nothing is pinned to compare with. Pin something, such as --pin-bins 3.")
    return pinned.but(samples=now.samples, rare=now.rare)


def sides(scene: Scene) -> dict[str, Scene]:
    """A pinned model that lacks the v, logit or last token on show takes its own default."""
    pinned = Scene(pinned_experiment(scene), scene.options).at({V: scene.v})
    return {"now": scene, "pinned": pinned.fitted()}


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


def _phrases(e: Experiment, other: Experiment, both: list[Model]) -> list[str]:
    mark = phrases.name(e.model, both).removeprefix(e.model.name)  # which no shortening may cut
    of_model = [_shortened(e.model.name, other.model.name) + mark, e.base.inputs.phrase]
    if e.scale is None:
        of_model.append(phrases.scale(e.base, None, digits=3))
    if not e.sigma:
        of_model.append(phrases.no_noise(e.base))
    return [*of_model, *e.departures, f"seed {e.seed}", f"b={e.bins}", e.method.name]


def described(scene: Scene) -> dict[str, list[str]]:
    """For each side, phrases for all that decides its numbers."""
    now, pinned = scene.experiment, pinned_experiment(scene)
    both = [now.model, pinned.model]
    return {"now": _phrases(now, pinned, both), "pinned": _phrases(pinned, now, both)}


def differences(by_side: dict[str, list[str]]) -> dict[str, str]:
    """For each side, what is not true of the other."""
    shared = set(by_side["now"]) & set(by_side["pinned"])
    return {
        side: ", ".join(phrase for phrase in description if phrase not in shared)
        for side, description in by_side.items()
    }
