"""Saying where `paper` stands in for a method that has no binned steps."""

from collections.abc import Iterable

import streamlit as st

from maxk_core.charts.chart import Chart
from maxk_core.scene.settings import METHOD
from maxk_core.ui import state
from maxk_core.ui.text import plain


def note(sentence: str) -> None:
    """Show a sentence only where there is a stand-in. {method} in it is the chosen method."""
    method = state.value(METHOD)
    if not method.has_steps:
        st.info(sentence.replace("{method}", f"**{plain(method.name)}**"))


def note_for(charts: Iterable[Chart]) -> None:
    """For a page of these charts, some of which may show the method's own predictions."""
    scene = state.scene()
    method = scene.experiment.method
    stand_in = f"**{scene.experiment.traced.method}**, the note's method"
    its_own = [chart for chart in charts if chart.scene(scene)[METHOD] == method]
    if its_own:
        titles = " and ".join(f"“{chart.title}”" for chart in its_own)
        note(
            f"{titles} shows what {{method}} predicts. It has no binned steps, so the "
            f"other charts show {stand_in}, on the same model."
        )
    else:
        what = "for one last token" if method.distributions else "of these"
        note(f"{{method}} has no prediction {what}, so every chart here shows {stand_in}.")
