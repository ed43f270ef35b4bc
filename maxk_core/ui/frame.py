"""The frame around a chart: its title, how to read it, progress, clicks and export."""

import time
from collections.abc import Callable, Iterable
from contextlib import closing

import pandas as pd
import streamlit as st

from maxk_core.charts.chart import Chart, Growing
from maxk_core.drawing.theme import Figure
from maxk_core.exports.browser_json import on_screen
from maxk_core.scene.scene import Scene
from maxk_core.ui import state, waiting
from maxk_core.ui.browser import preview
from maxk_core.ui.browser.plot import OnClick, Plot, Served
from maxk_core.ui.exporting import export_control
from maxk_core.ui.text import errors_shown, plain

_FIRST_DRAW_SECONDS = 0.2
_REDRAW_SECONDS = 1.2
_CONDITIONS = {"last": "Only inputs that end in", "logit": "Logit"}


def _served(chart: Chart, scene: Scene, figure: Figure) -> Served:
    shown = on_screen(figure, scene.settings.present)
    description = f"{chart.title}. {chart.reading}"
    query = preview.query_of(chart, scene)
    return Served(chart.name, description, shown.json, shown.height, query, chart.uses)


def _fill_in(
    plot: Plot, chart: Chart, scene: Scene, tables: Growing, progress: waiting.Progress
) -> pd.DataFrame:
    pause = _FIRST_DRAW_SECONDS
    due = time.monotonic() + pause
    with closing(tables):
        for fraction, table in tables:
            progress(fraction)
            if fraction < 1 and time.monotonic() >= due:
                plot.draw(_served(chart, scene, chart.figure(table, scene)))
                pause = min(1.5 * pause, _REDRAW_SECONDS)
                due = time.monotonic() + pause
    return table


def _conditions(chart: Chart, scene: Scene) -> None:
    """A choice made on another page must not change a chart unseen."""
    chosen = {
        name: getattr(scene.settings, name) for name in _CONDITIONS if name in chart.used(scene)
    }
    if chosen := {name: value for name, value in chosen.items() if value is not None}:
        with st.container(horizontal=True, gap="small"):
            for name, value in chosen.items():
                st.button(
                    f"{_CONDITIONS[name]} {value}",
                    key=f"clear-{chart.name}-{name}",
                    icon=":material/close:",
                    type="tertiary",
                    help="Clear this choice.",
                    on_click=state.change,
                    kwargs={name: None},
                )


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        st.warning(plain(warning))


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
        _conditions(chart, scene)
        limit = waiting.UNASKED_IF_IT_FILLS_IN if fills_in else waiting.UNASKED_SECONDS
        if not (asked or waiting.allowed(chart.name, scene, chart.seconds(scene), limit)):
            return None
        above = st.container()
        with waiting.working(st.empty()) as progress:
            rows = table() if table else chart.table(scene)
            plot = Plot(f"chart-{chart.name}", on_click)
            if not isinstance(rows, pd.DataFrame):
                rows = _fill_in(plot, chart, scene, rows, progress)
        with above:
            warn(rows.attrs.get("warnings", ()))
        figure = chart.figure(rows, scene)
        plot.draw(_served(chart, scene, figure))
        st.caption(plain(chart.reading_of(rows, scene)))
        with header, st.container(width="content"):
            export_control(chart, scene, rows, figure)
        return rows
    return None
