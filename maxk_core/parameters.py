"""Settings by the names that links, flags and `mk.figure` give them.

These names are only a spelling. A *parameter* is a field of the experiment, a chart's option, a
page's tab, or a field of the pinned experiment after the prefix `pin_`. `Values` are checked, but a
model among them may still be a name, which only its reader knows how to load.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.debugger.sides import PINNABLE, PINNED
from maxk_core.charts.pages import PAGES
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.errors import MaxKError
from maxk_core.estimators.note.argument import Argument
from maxk_core.model.weights import Model
from maxk_core.scene import kinds
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Naming, Scene, by_name
from maxk_core.scene.settings import (
    BINS,
    CHOICES,
    METHOD,
    MODEL,
    NOTES_SIGMA,
    OF_THE_EXPERIMENT,
    SAMPLES,
    SCALE,
    SEED,
    SIGMA,
)

Values = Mapping[str, Any]  # by parameter; one that is missing is at its default
Load = Callable[[str], Model]

ALWAYS_STATED = (MODEL, SIGMA, SEED, BINS, METHOD, SAMPLES)  # in links and commands
PRESENT = kinds.boolean(
    "present", False, "large type, with the sidebar folded away", label="Present"
)
TABS = {
    name: kinds.text(page.tab_parameter, None, f"the tab of /{name}")
    for name, page in PAGES.items()
    if page.tab_parameter
}
# For each field of the pinned experiment, its parameter. One that is not given is as in the other.
PINS = {
    setting: replace(
        setting,
        name=f"pin_{setting.name}",
        default=None,
        about=f"the {setting.name} to compare with",
        label=f"{setting.label}, as pinned",
    )
    for setting in PINNABLE
}


# What `maxk figure` and `mk.figure` call their own arguments.
_RESERVED = {"cdn", "charts", "data", "force", "help", "list", "live", "name", "names", "output"}
_RESERVED |= {"models", "plugin", "port", "preset", "run", "version"}


def parameters_of(settings: Iterable[Setting[Any]]) -> list[Setting[Any]]:
    """The pinned experiment is one setting, and takes many parameters."""
    return [p for s in settings for p in (PINS.values() if s is PINNED else [s])]


def _by_name(settings: Iterable[Setting[Any]]) -> dict[str, Setting[Any]]:
    named: dict[str, Setting[Any]] = {}
    for setting in parameters_of(settings):
        if named.setdefault(setting.name, setting) is not setting or setting.name in _RESERVED:
            raise ValueError(f"The name {setting.name} is taken. Give the setting another.")
    return named


_OPTIONS = [setting for chart in CHARTS.values() for setting in chart.uses]
PARAMETERS = _by_name([*OF_THE_EXPERIMENT, *_OPTIONS, *TABS.values(), PRESENT])


def parse(given: Mapping[str, Any], call: Naming = by_name) -> tuple[dict[str, Any], list[str]]:
    """The values that can be used, and a message on each of the others. None is the default."""
    values = {}
    problems = []
    for name, value in given.items():
        if name not in PARAMETERS:
            problems.append(f"{kinds.as_typed(name, value)}: There is no such setting.")
        elif value is not None:
            try:
                values[name] = PARAMETERS[name].read(value)
            except MaxKError as error:
                problems.append(str(error))
    return values, problems + _drop_inapplicable(values, call)


def checked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Like `parse`, but any value that cannot be used is refused."""
    values, problems = parse(given)
    if problems:
        raise MaxKError(" ".join(problems))
    return values


def _drop_inapplicable(values: dict[str, Any], call: Naming) -> list[str]:
    """Remove the choices that were made for a method without the note's steps, and say so."""
    own = values.get("method", METHOD.default)
    problems = []
    for choice in CHOICES:
        for setting, method in (choice, own), (PINS[choice], values.get("pin_method", own)):
            is_made = values.get(setting.name) not in (None, getattr(Argument, choice.name))
            if is_made and not method.has_steps:
                del values[setting.name]
                problems.append(
                    f"{call(setting)} does not apply to {method}, which has no binned steps."
                )
    return problems


def model_names(values: Values) -> list[Any]:
    """Every model that the values name or hold."""
    names: list[Any] = []
    for name, value in values.items():
        if PARAMETERS[name].holds_models:
            names += value if PARAMETERS[name].takes_many else [value]
    return names


def opening_sigma(values: Values) -> float:
    """The noise that a page starts with. With a user's own model on show, there is none."""
    on_show = [values[name] for name in ("model", "pin_model") if name in values]
    return NOTES_SIGMA if all(model in ZOO for model in on_show) else 0.0


def scene_of(values: Values, load: Load) -> Scene:
    """`load` turns a model's name into the model."""

    def loaded(model: str | Model) -> Model:
        return model if isinstance(model, Model) else load(model)

    chosen: dict[Setting[Any], Any] = {}
    for name, value in {"model": MODEL.default, **values}.items():
        setting = PARAMETERS[name]
        if setting.holds_models:
            value = tuple(map(loaded, value)) if setting.takes_many else loaded(value)
        chosen[setting] = value
    pins = {setting.name: chosen.pop(pin) for setting, pin in PINS.items() if pin in chosen}
    scene = Scene(Experiment(chosen[MODEL])).at(chosen)
    if not pins:
        return scene
    if "model" in pins:
        pins.setdefault("scale", None)  # an override belongs to the model it was made for
    return scene.at({PINNED: scene.experiment.but(**pins)})


def pins_of(pinned: Experiment) -> dict[str, Any]:
    """The values that pin this experiment, whatever the other side then becomes."""
    fields = {setting.name: getattr(pinned, setting.name) for setting in PINNABLE}
    fields["inputs"] = pinned.base.input_kind
    fields["prefixes"], fields["sums"] = pinned.argument.prefixes, pinned.argument.sums
    return {f"pin_{name}": value for name, value in fields.items()}


def value_in(scene: Scene, parameter: Setting[Any]) -> Any:
    """Like `scene[parameter]`, but for a pin too."""
    for setting, pin in PINS.items():
        if pin is parameter:
            return getattr(scene[PINNED], setting.name)
    return scene[parameter]


def values_of(scene: Scene, settings: Collection[Setting[Any]]) -> dict[str, Any]:
    """The values that remake these settings of the scene, without defaults that go unsaid."""
    stated = [s for s in settings if s in ALWAYS_STATED or scene[s] != s.default]
    values = {setting.name: scene[setting] for setting in stated if setting is not PINNED}
    pinned = scene[PINNED] if PINNED in stated else None
    if pinned is None:
        return values
    # A pin is left out where the other side implies it. A pinned model takes no scale from there.
    implied = {s: values.get(s.name, s.default) for s in PINNABLE} | {MODEL: None, SCALE: None}
    pins = pins_of(pinned)
    differing = [PINS[s].name for s in PINNABLE if getattr(pinned, s.name) != implied[s]]
    return values | {name: pins[name] for name in differing}
