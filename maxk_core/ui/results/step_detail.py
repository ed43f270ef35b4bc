"""One step of the argument, in full."""

import time

import pandas as pd
import streamlit as st

from maxk_core.charts.chart import Chart
from maxk_core.charts.debugger.joint import JOINT, has_joint
from maxk_core.charts.steps import STEP, STEP_CHART
from maxk_core.estimators.note.graph import SOURCES, STEPS
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import PATCH
from maxk_core.ui import controls, state
from maxk_core.ui.results import frame

# The time goes into the script, since Streamlit runs a script again only if it has changed.
_SCROLL = """<script>/* %f */ setTimeout(() => document.querySelector(".st-key-step-detail")
    ?.scrollIntoView({behavior: "smooth", block: "start"}), 100)</script>"""


def chooser() -> None:
    """A menu of the steps, which the keyboard can reach, and the token that the step is for."""
    controls.menu(STEP, width=230)
    per = STEPS[state.value(STEP)].per
    if per == "last":
        controls.last_token()
    elif per == "logit":
        controls.logit()


@state.action
def toggle_patch(name: str) -> None:
    """Patch a step, or undo that. A method without steps is replaced by the one on show."""
    patch = set(state.value(PATCH)) ^ {name}
    state.change(method=state.scene().experiment.traced.method, patch=sorted(patch), node=name)


def charts_of(scene: Scene) -> list[Chart]:
    return [STEP_CHART, JOINT] if has_joint(scene) else [STEP_CHART]


def _inputs(name: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Made from:", width="content")
        for source in STEPS[name].inputs:
            if source in STEPS:
                st.button(STEPS[source].label, on_click=state.change, kwargs={"node": source})
            else:
                st.markdown(f"the matrix {source} ({SOURCES[source]})", width="content")


def draw(graph: pd.DataFrame, *, scroll: bool) -> None:
    scene = state.scene()
    name = scene[STEP]
    step = STEPS[name]
    rows = graph[graph["node"] == name]
    with st.container(key="step-detail", border=True):
        st.subheader(f"{step.label}, when the maximum is {scene.v}", anchor=False)
        with controls.row():
            chooser()
            st.button(
                "Undo this patch" if name in scene.experiment.patch else "Patch this step",
                key="patch-step",
                on_click=toggle_patch,
                args=(name,),
                help="A patch replaces the step's bins by its true, sampled distribution.",
            )
            controls.style()
            controls.axis()
        words_side, formula_side = st.columns(2, vertical_alignment="center")
        words_side.markdown(
            f"{step.about} Its distance from the truth is **{rows['distance'].iloc[0]:.2f}**.",
            help="xₖ is the last token, m the maximum's position and i another position; s is an "
            f"attention score, a a share of attention and z a logit. In code: `trace['{name}']`.",
        )
        formula_side.latex(step.formula)
        _inputs(name)
        charts = charts_of(scene)
        frame.side_by_side(*charts, in_a_row=len(charts), asked=True)
        means = rows.set_index("bin")[["estimate", "truth"]].rename(columns=str.capitalize)
        st.markdown("**Bin means**")
        st.dataframe(means.map("{:.6g}".format).T.rename(columns="Bin {}".format))
    if scroll:
        st.html(_SCROLL % time.time(), unsafe_allow_javascript=True)
