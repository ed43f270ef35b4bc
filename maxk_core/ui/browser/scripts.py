"""The scripts beside this file, as Streamlit components."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from maxk_core.drawing import narrow
from maxk_core.ui.browser.routes import LIBRARY


def script(name: str) -> str:
    source = Path(__file__).with_name(f"{name}.js").read_text(encoding="utf-8")
    if name == "plot":
        return narrow.script() + source  # plot.js calls the functions of narrow.js
    return source


@cache
def component(name: str) -> Callable[..., Any]:
    return st.components.v2.component(name, js=script(name), isolate_styles=False)


def prepare() -> None:
    """Start the browser on its scripts while the page is being computed."""
    with st.container(key="scripts"):
        component("plot")(key="plot-library", data={"library": LIBRARY})
        component("follow")(key="follow-sliders")
        component("replaced")(key="replaced-widgets")
