"""The frame around a chart: its title, how to read it, progress, clicks and export."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import pandas as pd
import streamlit as st

from maxk_core.analysis.results import Growing, Result
from maxk_core.charts.chart import Chart, Computed, growing
from maxk_core.charts.view import View
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import LAST, LOGIT
from maxk_core.ui import state, waiting
from maxk_core.ui.browser.plot import OnClick, Plot
from maxk_core.ui.results.exporting import export_control
from maxk_core.ui.text import errors_shown, plain, show_warnings
from maxk_core.ui.waiting import Job

_FIRST_DRAW_SECONDS = 0.2
_REDRAW_SECONDS = 1.2
_CONDITIONS = {LAST: "Only inputs that end in", LOGIT: "Logit"}


def _fill_in(
    results: Growing, job: Job, progress: waiting.Progress, draw: Callable[[pd.DataFrame], None]
) -> Result:
    """Draw unfinished results ever less often, and return the whole one."""
    pause = _FIRST_DRAW_SECONDS
    due = time.monotonic() + pause
    with closing(results):
        for result in results:
            if result.done == 1:
                continue
            job.keep(result)
            progress(result.done)
            if time.monotonic() >= due:
                draw(result.table)
                pause = min(1.5 * pause, _REDRAW_SECONDS)
                due = time.monotonic() + pause
    return result


def job_of(chart: Chart, scene: Scene) -> Job:
    return Job.of(chart.name, chart.scene(scene), chart.uses)


def _conditions(chart: Chart, scene: Scene) -> None:
    """Show a chosen last token or logit, which may have been chosen on another page."""
    used = chart.uses.used(scene)
    chosen = [setting for setting in _CONDITIONS if setting in used and scene[setting] is not None]
    if chosen:
        row = st.container(horizontal=True, gap="small")
        for setting in chosen:
            row.button(
                f"{_CONDITIONS[setting]} {scene[setting]}",
                key=f"clear-{chart.name}-{setting.name}",
                icon=":material/close:",
                type="tertiary",
                help="Clear this choice.",
                on_click=partial(state.change, **{setting.name: None}),
            )


def show(
    chart: Chart,
    scene: Scene | None = None,
    *,
    on_click: OnClick | None = None,
    hint: str = "",
    table: Callable[[], Computed] | None = None,
    fills_in: bool = False,
    asked: bool = False,
    under_menus: bool = False,
) -> pd.DataFrame | None:
    """Draw a chart and return its whole table; None if it awaits a button, or shows an error.

    `hint` says what a click does. `table` replaces the chart's own computation. A chart that
    `fills_in` may take longer before the visitor is asked. `asked` says that the page has already
    cleared the time with them, and `under_menus` that its last token and logit are shown above it.
    """
    if chart.name not in st.session_state.get("charts", [chart.name]):
        raise ValueError(f"Name the chart {chart.name} in this page's call of `shell.begin`.")
    with st.container(key=f"frame-{chart.name}", gap=None), errors_shown():
        header = st.container(horizontal=True, vertical_alignment="center", wrap=False)
        header.markdown(f"**{chart.title}**" + (f" &ensp;{hint}" if hint else ""), width="stretch")
        # Two slots, since a container that replaces another can inherit its Stop button.
        status, corner = header.empty(), header.empty()
        drawn = chart.scene(scene or state.scene())
        if not under_menus:
            _conditions(chart, drawn)
        limit = waiting.UNASKED_IF_IT_FILLS_IN if fills_in else waiting.UNASKED_SECONDS
        if not (asked or waiting.allowed(chart.name, drawn, chart.seconds(drawn), limit)):
            return None
        above = st.container()
        plot = Plot(f"chart-{chart.name}", on_click)

        def draw(rows: pd.DataFrame) -> None:
            plot.draw(chart, drawn, chart.figure(rows, drawn))

        job = job_of(chart, drawn)
        with status:
            is_stopped = waiting.stopped(job)
        if is_stopped:
            if job.kept:
                draw(job.kept.table)
                st.caption(plain(f"This is what was found before the stop. {chart.reading}"))
            return None

        with waiting.working(status, job) as progress:
            computed = table() if table else chart.table(drawn)
            result = _fill_in(growing(computed), job, progress, draw)
        view = View(chart, drawn, result.table, result.warnings)
        with above:
            show_warnings(view.warnings)
        figure = view.figure
        plot.draw(chart, drawn, figure)
        st.caption(plain(view.reading))
        with corner.container(width="content"):
            export_control(view, figure)
        return view.table
    return None


def side_by_side(*charts: Chart, asked: bool = False) -> None:
    """Draw charts two to a row."""
    for i, chart in enumerate(charts):
        if i % 2 == 0:
            columns = st.columns(2)
        with columns[i % 2]:
            show(chart, asked=asked)
