"""One visitor's settings, kept across pages and mirrored in the URL."""

from dataclasses import replace
from typing import Any

import streamlit as st

from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SHARED, Settings, dropped_choices, parse
from maxk_core.ui import own_models

_NOT_OURS = ("utm_", "embed")


def settings() -> Settings:
    return st.session_state["settings"]


def scene() -> Scene:
    return st.session_state["scene"]


def change(**values: Any) -> None:
    """For callbacks, which run before the page is drawn."""
    if values.get("model", settings().model) != settings().model:
        values.setdefault("scale", None)  # an override belongs to the model it was made for
        old, new = own_models.load(settings().model), own_models.load(values["model"])
        if new.k != old.k or new.n < old.n:
            values.setdefault("tokens", None)
    before = settings()
    st.session_state["settings"] = replace(before, **values)
    kept = {name: value for name, value in vars(before).items() if name not in values}
    st.session_state["dropped"] = dropped_choices({**kept, "method": settings().method})
    st.session_state["changed_by_control"] = True
    if "sigma" in values:
        st.session_state["chose_sigma"] = True


def as_query(of: Settings) -> dict[str, str]:
    return of.as_text(dict.fromkeys([*SHARED, *of.changed()]))


def _from_link(query: dict[str, str]) -> tuple[Settings, list[str]]:
    found, problems = parse(query)
    problems = [f"Ignored from the link: {problem}" for problem in problems]
    if found.model not in own_models.available():
        problems.append(f"{own_models.missing(found.model)} Showing {Settings.model} instead.")
        found = replace(found, model=Settings.model, scale=None)
    return found, problems


def synchronise() -> list[str]:
    """Settle this run's settings from the controls or the URL. Returns what had to be ignored."""
    session, problems = st.session_state, list[str]()
    query = {k: v for k, v in st.query_params.to_dict().items() if not k.startswith(_NOT_OURS)}
    # The browser's URL lags behind a control, and the page menu empties it. Any other
    # difference from what was last written is a new link, or the Back button.
    by_control = session.pop("changed_by_control", False)
    if "settings" not in session or (query and query != session.get("query") and not by_control):
        session["settings"], problems = _from_link(query)
        session["chose_sigma"] = "sigma" in query

    model = own_models.load(settings().model)
    session["settings"], misfits = settings().fitted(model.inputs)
    misfits += session.pop("dropped", [])
    session["scene"] = Scene(settings(), own_models.load)
    before, session["query"] = session.get("query", query), as_query(settings())
    # Back may have overtaken the last run's write, so a change is written even if it came by URL.
    if not query == before == session["query"]:
        st.query_params.from_dict(session["query"])
    return problems + [f"{misfit} It is back at its default." for misfit in misfits]
