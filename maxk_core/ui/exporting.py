"""The export control that every chart carries."""

from functools import partial

import pandas as pd
import streamlit as st

from maxk_core.charts.chart import Chart
from maxk_core.drawing.theme import Figure
from maxk_core.exports.captions import caption, command
from maxk_core.exports.files import IMAGES, MIME_TYPES, PRESETS, export
from maxk_core.exports.renderer import NO_BROWSER, find_browser
from maxk_core.scene.scene import Scene
from maxk_core.ui.text import plain


@st.fragment
def export_control(chart: Chart, scene: Scene, table: pd.DataFrame, figure: Figure) -> None:
    """Its contents are made only while it is open, and a file only when one is asked for."""
    popover = st.popover("Export", type="tertiary", key=f"export-{chart.name}", on_change="rerun")
    if not popover.open:
        return
    with popover, st.container(width=440):
        preset = st.segmented_control(
            "Size and type",
            list(PRESETS),
            default="full",
            required=True,
            format_func=lambda name: PRESETS[name].about,
            key=f"preset-{chart.name}",
        )
        has_browser = find_browser() is not None
        with st.container(horizontal=True):
            for suffix, mime in MIME_TYPES.items():
                st.download_button(
                    suffix.upper(),
                    partial(export, table, figure, suffix, preset),
                    f"{chart.name}.{suffix}",
                    mime,
                    key=f"download-{chart.name}-{suffix}",
                    on_click="ignore",
                    disabled=suffix in IMAGES and not has_browser,
                )
        if not has_browser:
            st.warning(plain(NO_BROWSER))
        st.caption("A caption, and the command that remakes this figure:")
        for text in caption(chart, scene), command(chart, scene, preset, "pdf"):
            st.code(text, language=None, wrap_lines=True)
