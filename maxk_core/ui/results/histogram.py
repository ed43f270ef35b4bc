"""A histogram on a page, with the ways into it: to a bin's sources, and to a bar's mistakes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from scipy.special import expit

from maxk_core import numerals
from maxk_core.charts.chart import Chart
from maxk_core.charts.input.one_input import spelled
from maxk_core.charts.steps import STEP
from maxk_core.drawing.histogram import BAR, BIN
from maxk_core.drawing.scales import Scale
from maxk_core.estimators.note.graph import STEPS
from maxk_core.scene.scene import Scene
from maxk_core.ui import controls, navigation, state, widgets
from maxk_core.ui.results import frame

Changes = Mapping[str, Any]  # that make another page show the same model
_EXAMPLES = 3


def open_step(step: str, number: int | None = None, **changes: Any) -> None:
    """For callbacks: go to this step's detail in the Debugger, at this bin."""
    b = state.scene().experiment.bins
    if number is not None and 2 * number >= b:  # so that the highest stays so when b changes
        number -= b
    navigation.open_page("debugger", **changes | {"view": None, "node": step, "bin": number})
    st.session_state["scroll-to-detail"] = True


def _chosen_bars() -> dict[str, tuple[str, float]]:
    """By a chart's name, the step and the x of the bar whose mistakes are on show."""
    return st.session_state.setdefault("bars-of-mistakes", {})


def _choose_bar(chart: Chart, step: str, x: float) -> None:
    _chosen_bars()[chart.name] = step, x


def _close(chart: Chart) -> None:
    _chosen_bars().pop(chart.name, None)


def _clicked(chart: Chart, changes: Changes, point: dict[str, Any]) -> None:
    step, kind, where = point.get("customdata") or ("", "", 0)
    if step in STEPS and kind == BIN:
        open_step(step, where, **changes)
    elif step in STEPS and kind == BAR:
        _choose_bar(chart, step, where)


def _bars(table: pd.DataFrame, step: str) -> pd.DataFrame:
    """Those that hold mistakes. A table of several terms has bars for each."""
    is_bar = (table["series"] == "mistakes") & (table["mass"] > 0)
    return table[is_bar & (table.get("term", step) == step)]


def _examples(chart: Chart, scene: Scene, table: pd.DataFrame, changes: Changes) -> None:
    step, x = _chosen_bars()[chart.name]
    bars = _bars(table, step)
    if bars.empty:
        return
    centres, scale = bars["x"].to_numpy(), Scale(bars["axis"].iloc[0])
    chosen = int(np.abs(centres - x).argmin())
    values = numerals.distinct(centres if scale.linear else expit(centres))
    labels = [
        f"Near {value}: {numerals.rough_percent(mass)} of inputs"
        for value, mass in zip(values, bars["mass"], strict=True)
    ]
    seen = scene.observed(step)
    wrong = np.flatnonzero(seen.wrong)
    bar_of = np.abs(scale(seen.steps[step][wrong])[:, None] - centres).argmin(axis=1)
    examples = {spelled(seen.tokens[i]): seen.answer[i] for i in wrong[bar_of == chosen][:100]}
    with st.container(border=True, gap="xsmall", key=f"mistakes-{chart.name}"):
        with controls.row():
            widgets.draw(
                st.selectbox,
                f"bar-{chart.name}",
                f"Mistakes, by “{STEPS[step].label}”",
                chosen,
                lambda picked: _choose_bar(chart, step, centres[picked]),
                options=range(len(labels)),
                format_func=labels.__getitem__,
            )
            st.button("Close", key=f"close-{chart.name}", on_click=_close, args=(chart,))
        for tokens, answer in list(examples.items())[:_EXAMPLES]:
            st.button(
                f"{tokens}: it answers {answer}",
                key=f"example-{chart.name}-{tokens}",
                type="tertiary",
                icon=":material/arrow_forward:",
                on_click=partial(
                    navigation.open_page, "input", **{**changes, "part": None, "tokens": tokens}
                ),
            )


def _buttons(chart: Chart, step: str, table: pd.DataFrame, changes: Changes) -> None:
    """What a click on the chart does, for the keyboard."""
    with st.container(horizontal=True, gap="medium"):
        if STEP not in chart.uses and table["series"].isin(["mean", "estimate"]).any():
            st.button(
                "Open a bin",
                key=f"open-{chart.name}",
                type="tertiary",
                icon=":material/zoom_in:",
                on_click=partial(open_step, step, **changes),
            )
        if len(bars := _bars(table, step)):
            st.button(
                "Show some mistakes",
                key=f"show-{chart.name}",
                type="tertiary",
                icon=":material/list:",
                on_click=partial(_choose_bar, chart, step, bars["x"].iloc[bars["mass"].argmax()]),
            )


def show(
    chart: Chart,
    scene: Scene | None = None,
    changes: Changes | None = None,
    *,
    has_buttons: bool = True,
    **options: Any,
) -> pd.DataFrame | None:
    """Like `frame.show`, for a chart whose figure is one histogram or several."""
    changes = changes or {}
    table = frame.show(chart, scene, on_click=partial(_clicked, chart, changes), **options)
    if table is None:
        return None
    drawn = chart.scene(scene or state.scene())
    if step := drawn[STEP] if STEP in chart.uses else chart.step:
        if has_buttons:
            _buttons(chart, step, table, changes)
        if _chosen_bars().get(chart.name, (step,))[0] != step:
            _close(chart)
    if chart.name in _chosen_bars():
        _examples(chart, drawn, table, changes)
    return table


def side_by_side(*charts: Chart) -> None:
    """Each over its step's formula."""
    for chart, column in zip(charts, st.columns(len(charts)), strict=True):
        with column:
            show(chart)
            st.latex(STEPS[chart.step].formula)
