"""A step of the tour on the page: its words, controls and chart."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core.charts.sandbox import STAGE
from maxk_core.charts.surprise.claims import CLAIM, usual_claims
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.model.inputs import Distinct
from maxk_core.parameters import PARAMETERS, PRESENT
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL, V
from maxk_core.tour.steps import TourStep, tour_steps
from maxk_core.ui import controls, navigation, shell, state, waiting
from maxk_core.ui.results import frame, histogram
from maxk_core.ui.tour import sandbox

_CHARTS_THAT_FILL_IN = ("scatter", "failure-modes", "surprise")
_TO_TOP = "document.querySelector('.stMain').scrollTo(0, 0)"


def start_at_the_top(address: str) -> None:
    """Scroll up at each new step. Streamlit runs a script again only if its text has changed."""
    with st.container(key="to-top"):
        st.html(f"<script>{_TO_TOP} // {address}</script>", unsafe_allow_javascript=True)


def begin(step: TourStep) -> DeltaGenerator:
    state.note_tours_model(step.overrides.get("model"))
    title = f"{step.address} of {len(tour_steps())}: {step.title}"
    return shell.begin(title, step.chart, on_page=[PARAMETERS[name] for name in step.controls])


def _claim(scene: Scene) -> None:
    guessing = 1 / scene.experiment.shown.n
    claims = {
        claim: "A guess" if claim == guessing else f"{claim:.4g}"
        for claim in usual_claims(scene.experiment.shown)
    }
    controls.switch(CLAIM, names=claims, place="tour", shown=scene[CLAIM])


def _task(step: TourStep, scene: Scene) -> None:
    by_name: dict[str, Callable[[], None]] = {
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
                by_name[name]()


def _as_in_the_step(step: TourStep, scene: Scene, *, is_distinct: bool) -> dict[str, Any]:
    """The changes with which another page shows what this step does."""
    if step.page == "tour":  # the sandbox, which keeps what was typed there
        return {**step.opens, "bins": scene.experiment.bins}
    changes = {**step.fixed_values, **step.opens}
    if "model" not in changes and (is_distinct or state.value(MODEL) not in ZOO):
        changes.pop("inputs", None)  # the tour must not alter what a user's model is for
    if V in step.chart.uses and scene[V] is None:  # which may be since it did not fit
        changes["v"] = None
    return changes


def draw(step: TourStep) -> None:
    with waiting.working(st.empty()):
        scene = step.chart.scene(state.scene())
    words_side, chart_side = st.columns(2 if state.value(PRESENT) else [9, 11], gap="medium")
    with words_side:
        st.markdown(step.introduction(scene))
        st.latex(step.formula)
        under_the_words = st.empty()  # above the task, so that on a phone that is by its chart
        _task(step, scene)
    with chart_side:
        is_distinct = state.scene().experiment.base.input_kind == Distinct.name
        changes = _as_in_the_step(step, scene, is_distinct=is_distinct)
        if step.chart.step:  # a finding that stands under its chart leaves no room for buttons
            table = histogram.show(step.chart, scene, changes, has_buttons=step.is_brief(scene))
        else:
            table = frame.show(step.chart, scene, fills_in=step.chart_name in _CHARTS_THAT_FILL_IN)
        if table is not None and step.finding:
            finding = under_the_words if step.is_brief(scene) else st.empty()
            with waiting.working(finding):
                found = step.found(table, scene)
            finding.container(key="finding").markdown(found)
        if not is_distinct:
            st.caption(f"Whatever the other pages use, this step uses {Distinct.phrase}.")
        if STAGE in step.chart.uses:
            sandbox.starting_stage()
        navigation.link(step.page, step.link, **changes)
