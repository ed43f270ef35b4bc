"""The frame around a chart: its title, how to read it, progress, clicks and export."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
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
    """Draw the latest unfinished result as the work goes on, ever less often. Return the last."""
    undrawn: Result | None = None
    pause, due = _FIRST_DRAW_SECONDS, 0.0

    def draw_latest() -> None:
        nonlocal undrawn, pause, due
        if undrawn and time.monotonic() >= due:
            latest, undrawn = undrawn, None
            draw(latest.table)
            pause = min(1.5 * pause, _REDRAW_SECONDS)
            due = time.monotonic() + pause

    progress.on_refresh = draw_latest
    with closing(results):
        for result in results:
            if result.done < 1:
                job.keep(result)
                undrawn = result
                progress(result.done)
    return result


def job_of(chart: Chart, scene: Scene) -> Job:
    return Job.of(chart.name, chart.scene(scene), chart.uses)


def found_before_stop(chart: Chart, scene: Scene) -> Result | None:
    """What `show` has drawn in place of the whole chart, if the visitor stopped it."""
    job = job_of(chart, scene)
    return job.kept if job.is_stopped else None


def _unfinished_view(chart: Chart, scene: Scene, kept: Result) -> View:
    stop = "The work was stopped, and this is the part that it had finished."
    unfinished = replace(chart, reading=f"{stop} {chart.reading}", reading_of_view=None)
    return View(unfinished, scene, kept.table, kept.warnings)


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
    """Draw a chart and return its whole table; None if it awaits a button, is stopped or fails.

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
        if not is_stopped:
            with waiting.working(status, job) as progress:
                computed = table() if table else chart.table(drawn)
                result = _fill_in(growing(computed), job, progress, draw)
            view = View(chart, drawn, result.table, result.warnings)
        elif job.kept:
            view = _unfinished_view(chart, drawn, job.kept)
        else:
            return None
        with above:
            show_warnings(view.warnings)
        figure = view.figure
        plot.draw(chart, drawn, figure)
        st.caption(plain(view.reading))
        with corner.container(width="content"):
            export_control(view, figure)
        return None if is_stopped else view.table
    return None


def side_by_side(*charts: Chart, asked: bool = False) -> None:
    """Draw charts two to a row."""
    for i, chart in enumerate(charts):
        if i % 2 == 0:
            columns = st.columns(2)
        with columns[i % 2]:
            show(chart, asked=asked)
