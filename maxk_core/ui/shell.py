"""What surrounds every page: its styles, the menu and the sidebar."""

import uuid
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from maxk_core.model.inputs import Distinct, Repeats
from maxk_core.paths import APP, ASSETS
from maxk_core.scene.settings import Settings
from maxk_core.ui import controls, state, what_if
from maxk_core.ui.browser.scripts import component
from maxk_core.ui.models import training

TITLES = {
    "overview": "Overview",
    "tour": "Tour",
    "attention": "Attention",
    "logits": "Logits",
    "truth": "Estimate vs truth",
    "debugger": "Debugger",
    "input": "One input",
    "proof": "Proof",
    "surprise": "Surprise",
    "models": "Models",
}
_INPUTS = {Distinct.name: "No input repeats a token.", Repeats.name: "Tokens may repeat."}
_ONE_CLICK = 5  # pages in the menu's first line; the rest are under "More"


def page(name: str) -> StreamlitPage:
    path = APP / "pages" / f"{name}.py"
    return st.Page(path, title=TITLES[name], url_path=name, default=name == "overview")


def menu() -> dict[str, list[StreamlitPage]]:
    pages = [page(name) for name in TITLES]
    return {"": pages[:_ONE_CLICK], "More": pages[_ONE_CLICK:]}


def open_page(name: str, **changes: Any) -> None:
    """For callbacks: go to a page with other settings, leaving this one's address for Back."""
    query = urlencode(state.as_query(replace(state.settings(), **changes)))
    path = "" if name == "overview" else name
    st.session_state["opening"] = {"to": f"{path}?{query}", "id": uuid.uuid4().hex}


def navigate(current: StreamlitPage) -> None:
    """Note the page on show, and have navigation.js follow any `open_page`."""
    st.session_state["page"] = current.title
    with st.container(key="navigation"):
        data = {"from": current.url_path, **st.session_state.pop("opening", {})}
        component("navigation")(key="navigate", data=data)


def link(name: str, label: str, settings: Settings) -> None:
    query = state.as_query(settings)
    st.page_link(page(name), label=label, icon=":material/arrow_forward:", query_params=query)


@cache
def _style_sheet(name: str) -> str:
    return f"<style>{(ASSETS / name).read_text(encoding='utf-8')}</style>"


def dress() -> None:
    present = state.settings().present
    folded: Any = "collapsed" if present else "auto"
    st.set_page_config(page_icon=ASSETS / "icon.svg", layout="wide", initial_sidebar_state=folded)
    styles = _style_sheet("app.css")
    if present:
        styles += _style_sheet("present.css")
    st.html(styles)


def sidebar() -> None:
    training.list_ended_run()
    with st.sidebar:
        controls.model("sidebar")
        model = state.scene().loaded
        st.caption(
            f"k = {model.k}, n = {model.n}, d = {model.d}. {_INPUTS[model.input_kind]}",
            help="An input is k tokens from 0 to n − 1, and d is the model's width. Whether tokens "
            "may repeat is set under “What if…”.",
        )
        controls.sigma("sidebar")
        controls.seed()
        controls.bins("sidebar")
        controls.maximum("sidebar")
        controls.method("sidebar")
        controls.samples("sidebar")
        what_if.folded()
        about = "Large type, with this sidebar folded away."
        controls.bound(st.toggle, "present", "Present", place="sidebar", help=about)
