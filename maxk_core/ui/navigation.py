"""The menu, links between pages, and the server's side of navigation.js."""

import itertools
import uuid
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from maxk_core.charts.pages import PAGES
from maxk_core.paths import APP
from maxk_core.ui import state
from maxk_core.ui.browser.scripts import component

HOME = "overview"
IN_FIRST_LINE = 7  # of the menu's pages; the rest are under "More"
# Addresses are numbered so that the browser can tell the newest. A restart begins a new count.
_SERVER_ID = uuid.uuid4().hex
_address_numbers = itertools.count()


def _page(name: str) -> Any:
    path = APP / "pages" / f"{name}.py"
    return st.Page(path, title=PAGES[name].title, url_path=name, default=name == HOME)


def listen() -> None:
    """Hear of Back, Forward and clicks on links. `state` reads the first two under this key."""
    with st.container(key="listening"):
        component("navigation")(
            key="link", on_followed_change=lambda: None, on_clicked_change=_link_clicked
        )


def menu() -> Any:
    """Draw the menu, and return the page to run."""
    pages = [_page(name) for name in PAGES]
    page = st.navigation({"": pages[:IN_FIRST_LINE], "More": pages[IN_FIRST_LINE:]}, position="top")
    name = page.url_path or HOME
    # Until a reply reaches the browser, its requests still name the page that was left.
    left, opened, link_number = st.session_state.get("opening", (None, None, None))
    if (left, link_number) == (name, state.link_number()):
        st.switch_page(_page(opened))
    if st.session_state.get("page") != name:
        st.session_state["page"] = name
        state.count_visit()
    return page


def current() -> str:
    """The name of the page on show."""
    return st.session_state["page"]


def send_address() -> None:
    address = {
        "path": "" if current() == HOME else current(),
        "query": urlencode(state.query()),
        "answers": state.link_number(),
        "isAsLinked": state.is_as_linked(),
        "server": _SERVER_ID,
        "number": next(_address_numbers),
    }
    with st.container(key="navigation"):
        component("navigation")(key="address", data=address)


def open_page(name: str, /, **changes: Any) -> None:
    """For callbacks: go to another page with other settings, as one step of the history."""
    state.change(**changes)
    if name != current():
        st.session_state["opening"] = current(), name, state.link_number()


def link(name: str, label: str, /, **changes: Any) -> None:
    """A click makes only these changes, so it undoes nothing that was done since it was drawn."""
    st.session_state.setdefault("links", {})[name] = changes
    icon = ":material/arrow_forward:"
    st.page_link(_page(name), label=label, icon=icon, query_params=state.query(**changes))


def _link_clicked() -> None:
    """Streamlit itself changes the page, as the browser asks."""
    if clicked := st.session_state["link"].get("clicked"):
        st.session_state.pop("opening", None)
        if not clicked["isInMenu"]:
            state.change(**st.session_state.get("links", {}).get(clicked["path"] or HOME, {}))
