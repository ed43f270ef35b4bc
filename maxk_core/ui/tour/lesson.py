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
_IN_THE_SIDEBAR = dict(
    model="the model {}", sigma="σ = {:g}", seed="seed {}", method="the method {}"
)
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
    claims = {claim: f"{claim:.4g}" for claim in usual_claims(scene.model)}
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


def _say_what_is_fixed(step: Step) -> None:
    """Name the settings that the step overrides, since the sidebar seems to describe the chart."""
    given = state.settings()
    shown = step.settings(given)
    fixed = [
        phrase.format(getattr(shown, name))
        for name, phrase in _IN_THE_SIDEBAR.items()
        if name in step.chart.uses and getattr(given, name) != getattr(shown, name)
    ]
    if state.scene().loaded.input_kind != Distinct.name:
        fixed.append(Distinct.phrase)
    if fixed:
        st.caption(f"Whatever the sidebar says, this step uses {', '.join(fixed)}.")


def draw(step: Step) -> None:
    with waiting.working(st.empty()):
        scene = step.scene(state.scene())
    words_side, chart_side = st.columns(2 if scene.settings.present else [9, 11], gap="medium")
    with words_side:
        st.markdown(step.introduction(scene))
        st.latex(step.formula)
        _task(step, scene)
    with chart_side:
        table = frame.show(step.chart, scene, fills_in=step.chart_name in _CHARTS_THAT_FILL_IN)
        if table is not None and step.finding:
            side = words_side if step.is_brief(scene) else chart_side
            finding = side.empty()
            with waiting.working(finding):
                found = step.found(table, scene)
            finding.markdown(found)
        _say_what_is_fixed(step)
        if "stage" in step.chart.uses:
            sandbox.starting_stage()
        on_show = replace(step.settings(state.settings()), v=scene.settings.v)
        shell.link(step.page, step.link, replace(on_show, **step.opens))
