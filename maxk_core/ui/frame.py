"""The frame around a chart: its title, how to read it, progress, clicks and export."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core.charts.chart import Chart, Growing
from maxk_core.charts.scene import Scene
from maxk_core.charts.theme import Figure
from maxk_core.ui import state, waiting
from maxk_core.ui.exporting import export_control
from maxk_core.ui.text import errors_shown

PRESENTING_FONT = 18
_FIRST_DRAW_SECONDS = 0.2
_REDRAW_SECONDS = 1.2

OnClick = Callable[[dict[str, Any]], None]


class _Finished(go.Figure):
    """Hands Streamlit a dict as it is. Validating and copying it would double a page's time."""

    def __init__(self, figure: Figure) -> None:
        self._figure = figure

    def to_dict(self) -> Figure:
        return self._figure


def _draw(slot: DeltaGenerator, chart: Chart, figure: Figure, **options: Any) -> None:
    layout = dict(figure["layout"])
    if state.settings().present:
        layout.update(font={"size": PRESENTING_FONT}, height=round(1.15 * layout["height"]))
    config = {
        "displaylogo": False,
        "modeBarButtonsToRemove": ["select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
        "toImageButtonOptions": {"filename": chart.name, "scale": 3},
    }
    slot.plotly_chart(
        _Finished({**figure, "layout": layout}),
        theme=None,
        config=config,
        alt=f"{chart.title}. {chart.reading}",
        **options,
    )


def _fill_in(
    slot: DeltaGenerator, chart: Chart, scene: Scene, tables: Growing, progress: waiting.Progress
) -> pd.DataFrame:
    due = time.monotonic() + _FIRST_DRAW_SECONDS
    with closing(tables):
        for fraction, table in tables:
            progress(fraction)
            if fraction < 1 and time.monotonic() >= due:
                _draw(slot, chart, chart.figure(table, scene), key=f"{chart.name}-{fraction}")
                due = time.monotonic() + _REDRAW_SECONDS
    return table


def _clickable(chart: Chart, on_click: OnClick) -> dict[str, Any]:
    # A new key after each click clears the selection, so the same point can be clicked again.
    clicks = st.session_state.setdefault("clicks", {})
    key = f"chart-{chart.name}-{clicks.get(chart.name, 0)}"

    def clicked() -> None:
        clicks[chart.name] = clicks.get(chart.name, 0) + 1
        for point in st.session_state[key]["selection"]["points"][:1]:
            on_click(point)

    return {"key": key, "on_select": clicked, "selection_mode": "points"}


def show(
    chart: Chart,
    scene: Scene | None = None,
    *,
    on_click: OnClick | None = None,
    table: Callable[[], pd.DataFrame | Growing] | None = None,
    fills_in: bool = False,
    asked: bool = False,
) -> pd.DataFrame | None:
    """Draw a chart and return its table; None if it awaits a button or shows an error instead.

    `table` replaces the chart's own computation. `asked` says that the page has already
    cleared the time with the visitor.
    """
    with st.container(key=f"frame-{chart.name}", gap=None), errors_shown():
        header = st.container(horizontal=True, vertical_alignment="center", wrap=False)
        header.markdown(f"**{chart.title}**", width="stretch")
        scene = chart.scene(scene or state.scene())
        limit = waiting.UNASKED_IF_IT_FILLS_IN if fills_in else waiting.UNASKED_SECONDS
        if not (asked or waiting.allowed(chart.name, scene, chart.seconds(scene), limit)):
            return None
        bar = st.empty() if fills_in else None
        slot = st.empty()
        with waiting.working(bar or slot) as progress:
            rows = table() if table else chart.table(scene)
            if not isinstance(rows, pd.DataFrame):
                rows = _fill_in(slot, chart, scene, rows, progress)
        figure = chart.figure(rows, scene)
        options = _clickable(chart, on_click) if on_click else {"key": f"chart-{chart.name}"}
        _draw(slot, chart, figure, **options)
        st.caption(chart.reading)
        with header, st.container(width="content"):
            export_control(chart, scene, rows, figure)
        return rows
    return None


def say_what_refined_shows() -> None:
    if state.settings().method == "refined":
        st.info(
            "**refined** has no binned intermediates, so the distributions here are those of "
            "**paper**, the note's method, on the same model."
        )
