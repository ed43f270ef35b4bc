"""A step of the tour on the page: its words, controls and chart."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core.scene.settings import Settings
from maxk_core.tour.steps import Step, steps
from maxk_core.ui import controls, frame, sandbox, shell, state

_CONTROLS: dict[str, Callable[[], None]] = {
    "model": controls.model,
    "sigma": controls.sigma,
    "bins": partial(controls.bins, most=sandbox.SLIDER_BINS),
    "v": controls.maximum,
}
_SHORT_TEXT = 420  # letters; below it, a projected step has room for its finding under the words
_TO_TOP = "document.querySelector('.stMain').scrollTo(0, 0)"


def start_at_the_top(address: str) -> None:
    """Streamlit keeps the scroll position within a page. It runs a script anew when it changes."""
    with st.container(key="to-top"):
        st.html(f"<script>{_TO_TOP} // {address}</script>", unsafe_allow_javascript=True)


def title_row(step: Step | None) -> DeltaGenerator:
    """It names only those changes to the model that reach the chart. None is the sandbox."""
    unchanged = Settings(sigma=0)
    if step is None:
        return controls.title_row("The bin sandbox", unchanged)
    shown = step.settings(state.settings())
    used = replace(unchanged, **{name: getattr(shown, name) for name in step.chart.uses})
    return controls.title_row(f"{step.address} of {len(steps())}: {step.title}", used)


def draw(step: Step) -> None:
    scene = step.scene(state.scene())
    words_side, chart_side = st.columns(2 if scene.settings.present else [9, 11], gap="medium")
    with words_side:
        st.markdown(words := step.words(scene))
        st.latex(step.formula)
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**Try it.** {step.task}")
            for column, name in zip(st.columns(len(step.controls)), step.controls, strict=True):
                with column:
                    _CONTROLS[name]()
    with chart_side:
        table = frame.show(step.chart, scene, fills_in=step.chart_name == "scatter")
        if table is not None and step.finding:
            side = words_side if len(words) < _SHORT_TEXT else chart_side
            side.markdown(step.found(table, scene))
        if "method" in step.chart.uses and state.settings().estimator != scene.settings.estimator:
            st.caption("This step keeps to the note's method, whatever is chosen elsewhere.")
        if "stage" in step.chart.uses:
            sandbox.starting_stage()
        shell.link(step.page, step.link, replace(step.settings(state.settings()), **step.opens))
