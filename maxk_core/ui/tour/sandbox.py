"""The sandbox's controls."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core import numerals
from maxk_core.analysis.sandbox import CORRELATED, SHAPES
from maxk_core.charts import sandbox
from maxk_core.scene.kinds import Setting
from maxk_core.scene.settings import BINS
from maxk_core.ui import controls, shell, state
from maxk_core.ui.results import frame

_TYPED = "typed numbers"
_EXAMPLE = "1, 2, 2, 3, 5, 8, 13"
SLIDER_BINS = 20


def _distribution(setting: Setting[str]) -> None:
    text = state.value(setting)
    memory = f"last-typed-{setting.name}"  # which outlasts a look at a ready-made shape
    if text not in SHAPES:
        st.session_state[memory] = text
    controls.bound(
        st.selectbox,
        setting,
        shown=text if text in SHAPES else _TYPED,
        store=lambda picked: st.session_state.get(memory, _EXAMPLE) if picked == _TYPED else picked,
        options=[*SHAPES, _TYPED],
    )
    if text not in SHAPES:
        label = f"Values of {setting.label}"
        shown = " ".join(text.split())
        controls.bound(
            st.text_input, setting, label, place="typed", shown=shown, label_visibility="collapsed"
        )


def starting_stage() -> None:
    """Choose the stage that the chart starts at. The server never learns where Play has got to."""
    with st.expander("Start at another stage"):
        controls.switch(sandbox.STAGE)


def _correlation() -> None:
    about = (
        "Ties the sampled values together (a Gaussian copula) while each keeps its own "
        "distribution. The bins cannot see it. It has no effect on exp or on a mixture."
    )
    is_idle = not controls.is_offered(sandbox.RHO)
    controls.slider(sandbox.RHO, -1.0, 1.0, step=0.05, disabled=is_idle, help=about)


def begin() -> DeltaGenerator:
    return shell.begin("The bin sandbox", sandbox.ANIMATION, sandbox.RESULT, on_page=[BINS])


def draw() -> None:
    op = state.value(sandbox.OP)
    operation, first, second, count, correlation = st.columns([1.3, 1, 1, 1, 1.1])
    with operation:
        controls.menu(sandbox.OP)
    with first, st.container(gap="xsmall"):
        _distribution(sandbox.X)
    with second, st.container(gap="xsmall"):
        if op == "copies":
            controls.slider(sandbox.COPIES, 2, sandbox.MAX_COPIES)
        elif op != "exp":
            _distribution(sandbox.Y)
    with count:
        controls.bins(most=SLIDER_BINS)
    with correlation:
        _correlation()
    steps, result = st.container(key="sandbox-charts").columns(2)
    with steps:
        drawn = frame.show(sandbox.ANIMATION)
        if op == "copies":
            st.caption("Copies are summed by doubling. This is the last of those additions.")
        starting_stage()
    if op in CORRELATED:
        st.caption(
            "**Correlation** ties X and Y together in the sampled truth. At 0 they are "
            "independent. Towards 1, a high X comes with a high Y, and towards −1 with a low one."
        )
    if drawn is not None:
        with result:
            frame.show(sandbox.RESULT)
            if (rho := sandbox.possible_rho(state.scene())) != state.value(sandbox.RHO):
                st.caption(
                    f"{state.value(sandbox.COPIES)} copies cannot all be so opposed to each other. "
                    f"This is their lowest correlation, {numerals.written(rho)}."
                )
