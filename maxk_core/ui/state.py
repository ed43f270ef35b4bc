"""One visitor's settings, kept across pages and mirrored in the URL."""

from dataclasses import replace
from typing import Any

import streamlit as st

from maxk_core.model.zoo import ZOO
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SHARED, Settings, dropped_choices, opening_sigma, parse, read
from maxk_core.ui import own_models
from maxk_core.ui.text import label_of

_NOT_OURS = ("utm_", "embed")  # parameters that trackers and Streamlit add to a link


def settings() -> Settings:
    return st.session_state["settings"]


def scene() -> Scene:
    return st.session_state["scene"]


def visit() -> int:
    """A count that rises with each page, link or step of the history."""
    return st.session_state.get("visit", 0)


def arrive() -> None:
    st.session_state["visit"] = visit() + 1


def change(**values: Any) -> None:
    """For callbacks, which run before the page is drawn."""
    if values.get("model", settings().model) != settings().model:
        values.setdefault("scale", None)  # an override belongs to the model it was made for
        if values["model"] not in ZOO:
            values.setdefault("sigma", 0.0)  # a user's model opens as it was saved
        old, new = own_models.load(settings().model), own_models.load(values["model"])
        if settings().inputs == old.input_kind:  # no override, so the new model keeps its own
            values.setdefault("inputs", None)
        if new.k != old.k or new.n < old.n:
            values.setdefault("tokens", None)
    if values.get("logit") == scene().v:  # the correct logit follows v
        values["logit"] = None
    st.session_state["dropped"] = dropped_choices(
        {**vars(settings()), **_read_all(values)}, label_of
    )
    st.session_state["settings"] = replace(settings(), **values)
    st.session_state["changed_by_control"] = True


def _read_all(values: dict[str, Any]) -> dict[str, Any]:
    return {name: None if value is None else read(name, value) for name, value in values.items()}


def as_query(of: Settings) -> dict[str, str]:
    return of.as_text(dict.fromkeys([*SHARED, *of.changed()]))


def _has_sigma(query: dict[str, str]) -> bool:
    """Whether the link asks for an amount of noise that can be used."""
    return "sigma" in query and not parse({"sigma": query["sigma"]})[1]


def _from_link(query: dict[str, str]) -> tuple[Settings, list[str]]:
    linked, problems = parse(query, label_of)
    problems = [f"Ignored from the link: {problem}" for problem in problems]
    if linked.model not in own_models.available():
        problems.append(f"{own_models.missing(linked.model)} Showing {Settings.model} instead.")
        linked = replace(linked, model=Settings.model, scale=None)
    if not _has_sigma(query):
        linked = replace(linked, sigma=opening_sigma(linked.model, linked.pin_model))
    return linked, problems


def synchronise() -> list[str]:
    """Settle this run's settings from the controls or the URL. Returns what had to be ignored."""
    session = st.session_state
    problems: list[str] = []
    query = {k: v for k, v in st.query_params.to_dict().items() if not k.startswith(_NOT_OURS)}
    # The browser's URL lags behind a control, and the page menu empties it. Any other
    # difference from what was last written is a new link, or the Back button.
    by_control = session.pop("changed_by_control", False)
    is_new_link = bool(query) and query != session.get("query") and not by_control
    if "settings" not in session or is_new_link:
        session["settings"], problems = _from_link(query)
        arrive()

    model = own_models.load(settings().model)
    session["settings"], misfits = settings().fitted(model, label_of)
    misfits += session.pop("dropped", [])
    session["scene"] = Scene(settings(), own_models.load)
    last_written = session.get("query", query)
    session["query"] = as_query(settings())
    # Back may have overtaken the last run's write, so a change is written even if it came by URL.
    if query != session["query"] or last_written != session["query"]:
        st.query_params.from_dict(session["query"])
    return problems + [f"{misfit} It is back at its default." for misfit in misfits]
