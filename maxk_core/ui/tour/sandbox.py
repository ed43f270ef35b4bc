"""The sandbox's controls."""

import streamlit as st

from maxk_core.analysis.sandbox import CORRELATED, OPERATIONS, SHAPES, STAGES
from maxk_core.charts import sandbox
from maxk_core.scene.settings import MAX_COPIES
from maxk_core.ui import controls, state
from maxk_core.ui.results import frame

_TYPED = "typed numbers"
_EXAMPLE = "1, 2, 2, 3, 5, 8, 13"
SLIDER_BINS = 20


def _distribution(name: str) -> None:
    text = getattr(state.settings(), name)
    memory = f"last-typed-{name}"  # which outlasts a look at a ready-made shape
    if text not in SHAPES:
        st.session_state[memory] = text
    controls.bound(
        st.selectbox,
        name,
        name.upper(),
        shown=text if text in SHAPES else _TYPED,
        store=lambda picked: st.session_state.get(memory, _EXAMPLE) if picked == _TYPED else picked,
        options=[*SHAPES, _TYPED],
    )
    if text not in SHAPES:
        label = f"Values of {name.upper()}"
        shown = " ".join(text.split())
        controls.bound(
            st.text_input, name, label, place="typed", shown=shown, label_visibility="collapsed"
        )


def starting_stage() -> None:
    """Choose the stage that the chart starts at. The server never learns where Play has got to."""
    with st.expander("Start at another stage"):
        names = {name: name.capitalize() for name in STAGES}
        controls.switch("stage", "Links and exports also start here", names)


def _correlation() -> None:
    about = (
        "Ties the sampled values together (a Gaussian copula) while each keeps its own "
        "distribution. The bins cannot see it. It has no effect on exp or on a mixture."
    )
    idle = state.settings().op not in CORRELATED
    controls.slider("rho", "Correlation", -1.0, 1.0, step=0.05, disabled=idle, help=about)


def draw() -> None:
    s = state.settings()
    operation, first, second, count, correlation = st.columns([1.3, 1, 1, 1, 1.1])
    with operation:
        controls.menu("op", "Operation", OPERATIONS)
    with first, st.container(gap="xsmall"):
        _distribution("x")
    with second, st.container(gap="xsmall"):
        if s.op == "copies":
            controls.slider("copies", "Copies c", 2, MAX_COPIES)
        elif s.op != "exp":
            _distribution("y")
    with count:
        controls.bins(most=SLIDER_BINS)
    with correlation:
        _correlation()
    steps, result = st.container(key="sandbox-charts").columns(2)
    with steps:
        drawn = frame.show(sandbox.STEPS)
        if s.op == "copies":
            st.caption("Copies are summed by doubling. This is the last of those additions.")
        starting_stage()
    if s.op in CORRELATED:
        st.caption(
            "**Correlation** ties X and Y together in the sampled truth. At 0 they are "
            "independent. Towards 1, a high X comes with a high Y, and towards −1 with a low one."
        )
    if drawn is not None:
        with result:
            frame.show(sandbox.RESULT)
