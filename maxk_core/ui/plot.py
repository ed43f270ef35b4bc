"""Putting a figure on the page, through assets/plot.js.

`st.plotly_chart` builds a chart anew for every figure, which takes three times as long as
redrawing it, and it cannot follow a slider that is still moving.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st

from maxk_core.paths import ASSETS
from maxk_core.ui.routes import LIBRARY

OnClick = Callable[[dict[str, Any]], None]  # takes the point's x, and its customdata if it has any


@cache
def _component(name: str) -> Callable[..., Any]:
    script = (ASSETS / f"{name}.js").read_text(encoding="utf-8")
    return st.components.v2.component(name, js=script, isolate_styles=False)


def prepare() -> None:
    """Start the browser on its scripts while the page is being computed."""
    with st.container(key="scripts"):
        _component("plot")(key="plot-library", data={"library": LIBRARY})
        _component("follow")(key="follow-sliders")


def draw(key: str, on_click: OnClick | None, *, height: int, **data: Any) -> None:
    """`data` is what plot.js and follow.js read from `served`."""

    def clicked() -> None:
        if on_click and (point := st.session_state[key]["point"]):
            on_click(point)

    data.update(library=LIBRARY, height=height, clickable=on_click is not None)
    _component("plot")(key=key, data=data, height=height, on_point_change=clicked)
