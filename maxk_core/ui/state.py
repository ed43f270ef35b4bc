"""One visitor's settings, as the values of link parameters.

They change only by the visitor's actions, in order: following a link (which Back also is), a pick
in a widget, or a click that calls `change`. The controls and the address are drawn from them.

The scale, the inputs and the edits describe the model on show. Each model of a user's keeps its own
while another is on show. The zoo's models share theirs, but for the scale.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec
from urllib.parse import parse_qsl

import streamlit as st

from maxk_core import parameters
from maxk_core.charts.models.training import SERIES
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.errors import MaxKError
from maxk_core.parameters import ALWAYS_STATED, PARAMETERS, Values
from maxk_core.scene.kinds import Setting, spelled
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL
from maxk_core.tour.steps import opening_values, tour_steps
from maxk_core.ui import long_values, own_models, widgets

P = ParamSpec("P")
_NOT_OURS = ("utm_", "embed")  # parameters that trackers and Streamlit add to a link
_DESCRIBING = ("scale", "inputs", "edit")


def values() -> Values:
    """Those that are not at their default. A model is its key in the Model list."""
    return st.session_state["values"]


def value(setting: Setting[Any]) -> Any:
    return values().get(setting.name, setting.default)


def scene() -> Scene:
    return st.session_state["scene"]


def query(**changes: Any) -> dict[str, str]:
    """The link to the current settings, or to these changes of them."""
    usual = {setting.name: setting.default for setting in ALWAYS_STATED}
    changed, _ = parameters.parse({**values(), **changes})
    stated = usual | _in_order(changed)
    return {name: long_values.shortened(spelled(value)) for name, value in stated.items()}


def link_number() -> int:
    """Which of the links that navigation.js has reported was last followed. It starts at 0."""
    return st.session_state["link-followed"]


def is_as_linked() -> bool:
    """Whether nothing has been changed since that link."""
    return st.session_state["is-as-linked"]


def visit() -> int:
    """A count that rises with each page, link or step of the history."""
    return st.session_state.get("visit", 0)


def count_visit() -> None:
    st.session_state["visit"] = visit() + 1


def begin_run() -> list[str]:
    """Take in the visitor's actions. Returns a sentence on whatever had to be ignored."""
    _take_in_actions()
    _store(values())  # a shared model's file may have changed
    return st.session_state.pop("problems")


def change(**changes: Any) -> None:
    """For callbacks, which run before the page is drawn. None is a parameter's default."""
    _take_in_actions()
    apply(**changes)


def action(callback: Callable[P, None]) -> Callable[P, None]:
    """For a callback that reads the settings: it sees the actions that came with its click."""

    @wraps(callback)
    def up_to_date(*args: P.args, **kwargs: P.kwargs) -> None:
        _take_in_actions()
        callback(*args, **kwargs)

    return up_to_date


def apply(**changes: Any) -> None:
    """For a widget's pick, which `_take_in_actions` itself passes on."""
    try:
        implied = _implied_by_model(changes["model"]) if changes.get("model") else {}
        if changes.get("step", values().get("step")) != values().get("step"):
            implied = _implied_by_step(changes["step"])
        if changes.get("logit") == scene().v:  # the correct logit follows v
            changes["logit"] = None
        changed, problems = parameters.parse({**values(), **implied, **changes}, _control_name)
        _store(changed, [f"{problem} It is back at its default." for problem in problems])
    except MaxKError as error:  # a model went while its name was still in the list
        _store(values(), [str(error)])
    st.session_state["is-as-linked"] = False


def description(key: str) -> dict[str, Any]:
    """The scale, the inputs and the edits that were chosen for this model. None is as it is."""
    described = dict.fromkeys(_DESCRIBING) | _descriptions().get(_owner(key), {})
    return described | {"scale": None} if key in ZOO and key != value(MODEL) else described


def describe(keys: Iterable[str], **chosen: Any) -> None:
    """For a widget's pick: choose some of those for these models, be they on show or not."""
    owners = set(map(_owner, keys))
    for owner in owners:
        _descriptions().setdefault(owner, {}).update(chosen)
    if _owner(value(MODEL)) in owners:
        apply(**chosen)


def forget(key: str) -> None:
    _descriptions().pop(key, None)


def _owner(key: str) -> str:
    """Whose description a model has."""
    return "zoo" if key in ZOO else key


def _descriptions() -> dict[str, dict[str, Any]]:
    return st.session_state.setdefault("descriptions", {})


def drop(setting: Setting[Any]) -> None:
    """For a value of a link that its page cannot use."""
    _store({name: value for name, value in values().items() if name != setting.name})


def _take_in_actions() -> None:
    session = st.session_state
    link = session.get("link", {}).get("followed") or {"number": 0}
    if link["number"] == session.get("link-followed"):
        widgets.apply_picks()
        return
    widgets.discard_picks(are_outdated=not link.get("isOnShow"))
    _store(
        *_from_link(dict(parse_qsl(link["query"], True)) if "query" in link else st.query_params)
    )
    count_visit()
    session.update({"is-as-linked": True, "link-followed": link["number"]})


def _implied_by_model(key: str) -> dict[str, Any]:
    """What choosing this model does to the other settings."""
    if key == value(MODEL):
        return {}
    implied = description(key)
    if key not in ZOO:
        implied["sigma"] = 0.0  # a user's model opens as it was saved
    old, new = scene().experiment.model, own_models.load(key)
    if new.k != old.k or new.n < old.n:
        implied["tokens"] = None
    return implied


def note_tours_model(overridden_by: str | None) -> None:
    """For a step of the tour, which may be about a model of its own."""
    if value(MODEL) != overridden_by:
        st.session_state["tours-model"] = value(MODEL)


def _implied_by_step(address: str | None) -> dict[str, Any]:
    """A step of the tour opens at its own settings, whatever was tried on another."""
    model = value(MODEL)
    # The link of a step that has its own model takes that to the other pages.
    if any(step.overrides.get("model") == model for step in tour_steps().values()):
        before = st.session_state.get("tours-model", MODEL.default if "step" in values() else model)
        model = before if before in own_models.available() else MODEL.default
    opening = opening_values(address, is_from_zoo=model in ZOO)
    return {**_implied_by_model(model), "model": model, **opening}


def _from_link(link: Mapping[str, str]) -> tuple[Values, list[str]]:
    ours = {
        name: long_values.in_full(text)
        for name, text in link.items()
        if not name.startswith(_NOT_OURS)
    }
    linked, problems = parameters.parse(ours, _control_name)
    problems += [
        f"{name[:40]} was too long for a link, and this server no longer holds it. Paste it again."
        for name, text in ours.items()
        if text is None
    ]
    problems = [f"Ignored from the link: {problem}" for problem in problems]
    available = own_models.available()
    for name, instead in ("model", f"Showing {MODEL.default} instead."), ("pin_model", ""):
        if linked.get(name, MODEL.default) not in available:
            problems.append(f"{own_models.missing(linked.pop(name))} {instead}")
            linked.pop(name.replace("model", "scale"), None)
    if missing := [key for key in linked.get(SERIES.name, ()) if key not in available]:
        problems.append(f"{own_models.missing(missing[0])} The series leaves out {len(missing)}.")
        linked[SERIES.name] = tuple(key for key in linked[SERIES.name] if key in available)
    linked.setdefault("sigma", parameters.opening_sigma(linked))
    return linked, problems


def _store(chosen: Values, problems: Sequence[str] = ()) -> None:
    """Make these the settings, but for any token that their model lacks."""
    unfitted = parameters.scene_of(chosen, own_models.load)
    misfits = unfitted.misfits(_control_name)
    fitting = {name: value for name, value in chosen.items() if PARAMETERS[name] not in misfits}
    reset = [f"{misfit} It is back at its default." for misfit in misfits.values()]
    told = [*st.session_state.get("problems", ()), *problems, *reset]
    st.session_state.update(scene=unfitted.fitted(), values=_in_order(fitting), problems=told)
    _descriptions()[_owner(value(MODEL))] = {name: fitting.get(name) for name in _DESCRIBING}
    own_models.hold(parameters.model_names(fitting))


def _in_order(chosen: Values) -> dict[str, Any]:
    """In the order of a link, and without the defaults."""
    return {
        name: chosen[name]
        for name, setting in PARAMETERS.items()
        if chosen.get(name, setting.default) != setting.default
    }


def _control_name(setting: Setting[Any]) -> str:
    return f"“{setting.label}”"
