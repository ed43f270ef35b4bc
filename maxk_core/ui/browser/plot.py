"""Putting a figure on the page, through plot.js.

`st.plotly_chart` builds a chart anew for every figure, which takes longer than redrawing it,
and it cannot follow a slider that is still moving.
"""

import itertools
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core.drawing import narrow
from maxk_core.ui.browser.routes import LIBRARY

OnClick = Callable[[dict[str, Any]], None]  # takes the point's x, and its customdata if it has any

# Figures are numbered so that the browser can tell the newest. A restart begins a new count.
_SERVER, _numbers = uuid.uuid4().hex, itertools.count()


def script(name: str) -> str:
    own = Path(__file__).with_name(f"{name}.js").read_text(encoding="utf-8")
    return narrow.script() + own if name == "plot" else own


@cache
def _component(name: str) -> Callable[..., Any]:
    return st.components.v2.component(name, js=script(name), isolate_styles=False)


def prepare() -> None:
    """Start the browser on its scripts while the page is being computed."""
    with st.container(key="scripts"):
        _component("plot")(key="plot-library", data={"library": LIBRARY})
        _component("follow")(key="follow-sliders")


@dataclass(frozen=True)
class Served:
    """What the browser is told about one figure."""

    name: str
    description: str  # for screen readers
    figure: str  # JSON
    height: int  # of its place, until it is drawn
    query: str | None  # what follow.js asks `preview` for, if the chart follows sliders
    uses: tuple[str, ...]  # the settings whose sliders it follows


class Plot:
    """A chart's place on the page, which may be given one figure after another in a run."""

    def __init__(self, key: str, on_click: OnClick | None) -> None:
        self._key, self._on_click = key, on_click
        self._relay: DeltaGenerator | None = None

    def _clicked(self) -> None:
        if self._on_click and (point := st.session_state[self._key]["point"]):
            self._on_click(point)

    def draw(self, served: Served) -> None:
        mount, number = _component("plot"), next(_numbers)
        data = {
            **vars(served),
            "library": LIBRARY,
            "server": _SERVER,
            "number": number,
            "clickable": self._on_click is not None,
        }
        if self._relay is None:
            mount(key=self._key, data=data, height=served.height, on_point_change=self._clicked)
            self._relay = st.empty()
        else:
            # A key serves once in a run, and a new one would blank the chart. So later figures
            # go to an unseen element, which hands them to the chart of their name.
            with self._relay:
                mount(key=f"relay-{number}", data={**data, "relayed": True})
