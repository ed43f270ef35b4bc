"""Saying which method each chart shows, where it is not the chosen one in all."""

from collections.abc import Iterable

import streamlit as st

from maxk_core.charts.chart import Chart
from maxk_core.ui import state
from maxk_core.ui.text import plain


def say(charts: Iterable[Chart]) -> None:
    scene = state.scene()
    method = scene.settings.method
    if method.has_steps:
        return
    name, stand_in = f"**{plain(method.name)}**", f"**{scene.traced_method}**, the note's method"
    if own := [f"“{one.title}”" for one in charts if one.scene(scene).settings.method == method]:
        st.info(
            f"{' and '.join(own)} shows what {name} predicts. It has no binned intermediates, so "
            f"the other charts show {stand_in}, on the same model."
        )
    else:
        why = "for one last token" if method.distributions else "of these"
        st.info(f"{name} has no prediction {why}, so every chart here shows {stand_in}.")
