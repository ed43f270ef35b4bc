"""The export control that every chart carries."""

import math
from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

import streamlit as st

from maxk_core.charts.view import View
from maxk_core.drawing.theme import Figure
from maxk_core.exports.captions import listed
from maxk_core.exports.commands import Remake
from maxk_core.exports.figures import captioned
from maxk_core.exports.files import IMAGES, MIME_TYPES, export
from maxk_core.exports.presets import PRESETS
from maxk_core.exports.proofreading import print_warnings
from maxk_core.exports.renderer import NO_BROWSER, find_browser
from maxk_core.exports.web.figures import live_page, live_seconds
from maxk_core.exports.web.grid import live_sliders
from maxk_core.parameters import PARAMETERS
from maxk_core.ui import download
from maxk_core.ui.text import errors_shown, plain

# Keys in the session's state.
_PRESET = "export-preset"
_FORMAT = "export-format"  # the one last asked for, which the command and the Python then make
_MOST_SECONDS = 30  # for a file that is made with no progress bar


def _is_local() -> bool:
    """Whether the visitor is at the server itself. A proxy there also connects from loopback."""
    forwarded = any("forwarded" in header.lower() for header in st.context.headers)
    host = urlsplit(st.context.url or "").hostname
    return not (st.context.ip_address or forwarded) and host in ("localhost", "127.0.0.1", "::1")


def _preset(key: str) -> str:
    """One preset serves all charts. It is kept apart, since Streamlit forgets a hidden widget."""
    state = st.session_state
    state[key] = state.get(_PRESET, "full")
    st.segmented_control(
        "Size and type",
        list(PRESETS),
        required=True,
        format_func=lambda name: PRESETS[name].about,
        key=key,
        label_visibility="collapsed",
        on_change=lambda: state.update({_PRESET: state[key]}),
    )
    return state[key]


def _download(name: str, suffix: str, make: Callable[[], bytes], disabled: bool) -> None:
    download.button(
        suffix.upper(),
        download.File(f"{name}.{suffix}", make, MIME_TYPES[suffix]),
        key=f"download-{name}-{suffix}",
        on_click=lambda: st.session_state.update({_FORMAT: suffix}),
        disabled=disabled,
    )


def _live(view: View) -> tuple[list[str], Callable[[], bytes] | None]:
    """The sliders chosen for the HTML file, and what makes it if that is quick enough."""
    chart, scene = view.chart, view.scene
    offered = [name for name in live_sliders(chart) if PARAMETERS[name] in chart.uses.used(scene)]
    if not offered:
        return [], None
    sliders = st.pills(
        "Sliders in the HTML file",
        offered,
        selection_mode="multi",
        key=f"sliders-{chart.name}",
        on_change=lambda: st.session_state.update({_FORMAT: "html"}),
    )
    if not sliders:
        return [], None
    with errors_shown():
        seconds = live_seconds(chart, scene, sliders)
        if seconds <= _MOST_SECONDS:
            st.caption(f"The file takes up to about {math.ceil(seconds)} s to make.")
            return sliders, partial(live_page, chart, scene, sliders)
        st.caption(f"These sliders take up to {math.ceil(seconds / 60)} min, so use the command.")
    return sliders, None


def _texts(caption: str, remake: Remake) -> None:
    python = {} if remake.live else {"Python": remake.python()}
    texts = {"Command": remake.command(), **python, "Caption": caption}
    for tab, (label, text) in zip(st.tabs(list(texts)), texts.items(), strict=True):
        tab.code(text, language="python" if label == "Python" else None, wrap_lines=True)
    if needs := remake.needs():
        st.caption(plain(f"Run it in a folder that holds {listed(needs)}."))


@st.fragment
def export_control(view: View, figure: Figure) -> None:
    """Its contents are made only while it is open, and a file only when one is asked for."""
    chart = view.chart
    popover = st.popover("Export", type="tertiary", key=f"export-{chart.name}", on_change="rerun")
    if not popover.open:
        return
    with popover, st.container(width=440, gap="xsmall"), errors_shown():
        figure = captioned(figure, [view])
        has_browser = find_browser() is not None
        preset = _preset(f"preset-{chart.name}")
        buttons = st.container(horizontal=True)
        status = st.container()
        sliders, make_live = _live(view)
        with buttons:
            for suffix in MIME_TYPES:
                make = partial(export, view.table, figure, suffix, preset)
                if suffix == "html" and sliders:
                    _download(chart.name, suffix, make_live or make, disabled=not make_live)
                else:
                    _download(chart.name, suffix, make, suffix in IMAGES and not has_browser)
        warnings = print_warnings(figure, preset) if has_browser else [NO_BROWSER]
        for warning in warnings:
            status.warning(plain(warning))
        suffix = st.session_state.get(_FORMAT, "pdf" if has_browser else "html")
        remake = Remake(view, suffix, preset, sliders if suffix == "html" else (), _is_local())
        _texts(figure["layout"]["meta"]["caption"], remake)
        with status:
            download.finish()
