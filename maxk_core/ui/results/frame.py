"""The frame around a chart: its title, how to read it, progress, clicks and export."""

import time
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial

import pandas as pd
import streamlit as st

from maxk_core.analysis.results import Growing, Result
from maxk_core.charts.chart import Chart, Computed, growing
from maxk_core.charts.view import View
from maxk_core.scene.scene import Scene
from maxk_core.ui import state, waiting
from maxk_core.ui.browser.plot import OnClick, Plot
from maxk_core.ui.results.exporting import export_control
from maxk_core.ui.text import errors_shown, plain

_FIRST_DRAW_SECONDS = 0.2
_REDRAW_SECONDS = 1.2
_CONDITIONS = {"last": "Only inputs that end in", "logit": "Logit"}


def _fill_in(
    plot: Plot, chart: Chart, scene: Scene, results: Growing, progress: waiting.Progress
) -> Result:
    """Draw unfinished results ever less often, and return the whole one."""
    pause = _FIRST_DRAW_SECONDS
    due = time.monotonic() + pause
    with closing(results):
        for result in results:
            if result.done == 1:
                continue
            progress(result.done)
            if time.monotonic() >= due:
                plot.draw(chart, scene, chart.figure(result.table, scene))
                pause = min(1.5 * pause, _REDRAW_SECONDS)
                due = time.monotonic() + pause
    return result


def _conditions(chart: Chart, scene: Scene) -> None:
    """Show a chosen last token or logit, which may have been chosen on another page."""
    used = {name: getattr(scene.settings, name) for name in chart.used(scene)}
    chosen = [name for name in _CONDITIONS if used.get(name) is not None]
    if chosen:
        row = st.container(horizontal=True, gap="small")
        for name in chosen:
            row.button(
                f"{_CONDITIONS[name]} {used[name]}",
                key=f"clear-{chart.name}-{name}",
                icon=":material/close:",
                type="tertiary",
                help="Clear this choice.",
                on_click=partial(state.change, **{name: None}),
            )


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        st.warning(plain(warning))


def show(
    chart: Chart,
    scene: Scene | None = None,
    *,
    on_click: OnClick | None = None,
    table: Callable[[], Computed] | None = None,
    fills_in: bool = False,
    asked: bool = False,
) -> pd.DataFrame | None:
    """Draw a chart and return its table; None if it awaits a button or shows an error instead.

    `table` replaces the chart's own computation. A chart that `fills_in` may take longer before
    the visitor is asked. `asked` says that the page has already cleared the time with them.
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
            computed = table() if table else chart.table(scene)
            plot = Plot(f"chart-{chart.name}", on_click)
            result = _fill_in(plot, chart, scene, growing(computed), progress)
        view = View(chart, scene, result.table, result.warnings)
        with above:
            warn(view.warnings)
        figure = view.figure
        plot.draw(chart, scene, figure)
        st.caption(plain(view.reading))
        with header, st.container(width="content"):
            export_control(view, figure)
        return view.table
    return None


def side_by_side(*charts: Chart, in_a_row: int = 2, asked: bool = False) -> None:
    """Draw charts in as many rows as they need, each over its formula if it has one."""
    for i, chart in enumerate(charts):
        if i % in_a_row == 0:
            columns = st.columns(in_a_row)
        with columns[i % in_a_row]:
            show(chart, asked=asked)
            if chart.formula:
                st.latex(chart.formula)
