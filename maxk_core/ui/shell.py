"""What surrounds every page: its styles and the menu."""

import uuid
from dataclasses import replace
from functools import cache
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from maxk_core.paths import APP, ASSETS
from maxk_core.scene.settings import Settings
from maxk_core.ui import state
from maxk_core.ui.browser.scripts import component

TITLES = {
    "overview": "Overview",
    "tour": "Tour",
    "attention": "Attention",
    "logits": "Logits",
    "truth": "Estimate vs truth",
    "debugger": "Debugger",
    "proof": "Proof",
    "input": "One input",
    "surprise": "Surprise",
    "models": "Models",
}
_ONE_CLICK = 7  # pages in the menu's first line; the rest are under "More"
# Streamlit marks the current page in the first line only, so "More" is given its name.
_IN_MORE = """<style>
[data-testid="stTopNavSection"] { background: rgba(151, 166, 195, 0.2); font-weight: 600; }
[data-testid="stTopNavSection"] p::after { content: ": %s"; }
</style>"""


def page(name: str) -> StreamlitPage:
    path = APP / "pages" / f"{name}.py"
    return st.Page(path, title=TITLES[name], url_path=name, default=name == "overview")


def menu() -> dict[str, list[StreamlitPage]]:
    pages = [page(name) for name in TITLES]
    return {"": pages[:_ONE_CLICK], "More": pages[_ONE_CLICK:]}


def name_of(current: StreamlitPage) -> str:
    return current.url_path or "overview"


def open_page(name: str, **changes: Any) -> None:
    """For callbacks: go to a page with other settings, leaving this one's address for Back."""
    query = urlencode(state.as_query(replace(state.settings(), **changes)))
    path = "" if name == "overview" else name
    st.session_state["opening"] = {"to": f"{path}?{query}", "id": uuid.uuid4().hex}


def navigate(current: StreamlitPage) -> None:
    """Note the page on show, and have navigation.js follow any `open_page`."""
    if st.session_state.get("page") != current.title:
        st.session_state["page"] = current.title
        state.arrive()
    with st.container(key="navigation"):
        data = {"from": current.url_path, **st.session_state.pop("opening", {})}
        component("navigation")(key="navigate", data=data)


def link(name: str, label: str, settings: Settings) -> None:
    query = state.as_query(settings)
    st.page_link(page(name), label=label, icon=":material/arrow_forward:", query_params=query)


@cache
def _style_sheet(name: str) -> str:
    return f"<style>{(ASSETS / name).read_text(encoding='utf-8')}</style>"


def dress(current: StreamlitPage) -> None:
    present = state.settings().present
    folded: Any = "collapsed" if present else "auto"
    st.set_page_config(page_icon=ASSETS / "icon.svg", layout="wide", initial_sidebar_state=folded)
    styles = _style_sheet("app.css")
    if present:
        styles += _style_sheet("present.css")
    if list(TITLES.values()).index(current.title) >= _ONE_CLICK:
        styles += _IN_MORE % current.title
    st.html(styles)
