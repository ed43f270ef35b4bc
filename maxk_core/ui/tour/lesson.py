"""A step of the tour on the page: its words, controls and chart."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core.charts.surprise.claims import usual_claims
from maxk_core.model.inputs import Distinct
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import Settings
from maxk_core.tour.steps import Step, steps
from maxk_core.ui import controls, shell, state, waiting
from maxk_core.ui.results import frame
from maxk_core.ui.tour import sandbox

_CHARTS_THAT_FILL_IN = ("scatter", "failure-modes", "surprise")
_TO_TOP = "document.querySelector('.stMain').scrollTo(0, 0)"


def start_at_the_top(address: str) -> None:
    """Scroll up at each new step. Streamlit runs a script again only if its text has changed."""
    with st.container(key="to-top"):
        st.html(f"<script>{_TO_TOP} // {address}</script>", unsafe_allow_javascript=True)


def title_row(step: Step | None) -> DeltaGenerator:
    """The title of a step, or of the sandbox for None, with the changes that reach its chart."""
    unchanged = Settings(sigma=0)
    if step is None:
        return controls.title_row("The bin sandbox", unchanged)
    shown = step.settings(state.settings())
    used = replace(unchanged, **{name: getattr(shown, name) for name in step.chart.uses})
    return controls.title_row(f"{step.address} of {len(steps())}: {step.title}", used)


def _claim(scene: Scene) -> None:
    guessing = 1 / scene.model.n
    claims = {
        claim: "A guess" if claim == guessing else f"{claim:.4g}"
        for claim in usual_claims(scene.model)
    }
    controls.switch(
        "accuracy", "Claimed accuracy", claims, place="tour", shown=scene.settings.accuracy
    )


def _task(step: Step, scene: Scene) -> None:
    widgets: dict[str, Callable[[], None]] = {
        "model": controls.model,
        "sigma": controls.sigma,
        "bins": partial(controls.bins, most=sandbox.SLIDER_BINS),
        "v": partial(controls.maximum, of=scene),
        "samples": controls.samples,
        "accuracy": partial(_claim, scene),
    }
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**Try it.** {step.task}")
        for column, name in zip(st.columns(len(step.controls)), step.controls, strict=True):
            with column:
                widgets[name]()


def draw(step: Step) -> None:
    with waiting.working(st.empty()):
        scene = step.scene(state.scene())
    words_side, chart_side = st.columns(2 if scene.settings.present else [9, 11], gap="medium")
    with words_side:
        st.markdown(step.introduction(scene))
        st.latex(step.formula)
        under_the_words = st.empty()  # above the task, so that on a phone that is by its chart
        _task(step, scene)
    with chart_side:
        table = frame.show(step.chart, scene, fills_in=step.chart_name in _CHARTS_THAT_FILL_IN)
        if table is not None and step.finding:
            finding = under_the_words if step.is_brief(scene) else st.empty()
            with waiting.working(finding):
                found = step.found(table, scene)
            finding.container(key="finding").markdown(found)
        if state.scene().loaded.input_kind != Distinct.name:
            st.caption(f"Whatever the other pages use, this step uses {Distinct.phrase}.")
        if "stage" in step.chart.uses:
            sandbox.starting_stage()
        on_show = replace(step.settings(state.settings()), v=scene.settings.v)
        shell.link(step.page, step.link, replace(on_show, **step.opens))
