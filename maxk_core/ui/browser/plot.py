"""Putting a figure on the page, through plot.js.

`st.plotly_chart` builds a chart anew for every figure, which takes longer than redrawing it,
and it cannot follow a slider that is still moving.
"""

import itertools
import uuid
from collections.abc import Callable
from typing import Any

import streamlit as st
from plotly.io.json import to_json_plotly
from streamlit.delta_generator import DeltaGenerator

from maxk_core.charts.chart import Chart
from maxk_core.drawing.theme import Figure
from maxk_core.parameters import PRESENT
from maxk_core.scene.scene import Scene
from maxk_core.ui import state
from maxk_core.ui.browser import preview
from maxk_core.ui.browser.routes import LIBRARY
from maxk_core.ui.browser.scripts import component

OnClick = Callable[[dict[str, Any]], None]  # takes the point's x, and its customdata if it has any

# Figures are numbered so that the browser can tell the newest. A restart begins a new count.
_SERVER_ID = uuid.uuid4().hex
_figure_numbers = itertools.count()


class Plot:
    """A chart's place on the page, which may be given one figure after another in a run."""

    def __init__(self, key: str, on_click: OnClick | None) -> None:
        self._key = key
        self._on_click = on_click
        self._relay: DeltaGenerator | None = None

    def _clicked(self) -> None:
        if self._on_click is None:
            return
        if point := st.session_state[self._key]["point"]:
            self._on_click(point)

    def draw(self, chart: Chart, scene: Scene, figure: Figure) -> None:
        mount = component("plot")
        number = next(_figure_numbers)
        presenting = state.value(PRESENT)
        browser_figure = preview.for_browser(figure, presenting)
        height = browser_figure["layout"]["height"]
        data = {
            "name": chart.name,
            "description": f"{chart.title}. {chart.reading}",  # for screen readers
            "figure": to_json_plotly(browser_figure),
            "height": height,
            "query": preview.query_of(chart, scene, presenting),  # for follow.js
            "uses": [setting.name for setting in chart.uses.unfixed],
            "library": LIBRARY,
            "server": _SERVER_ID,
            "number": number,
            "clickable": self._on_click is not None,
        }
        if self._relay is None:
            mount(key=self._key, data=data, height=height, on_point_change=self._clicked)
            self._relay = st.empty()
        else:
            # A key serves once in a run, and a new one would blank the chart. So later figures
            # go to an unseen element, which hands them to the chart of their name.
            with self._relay:
                mount(key=f"relay-{number}", data={**data, "relayed": True})
