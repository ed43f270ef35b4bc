"""Bounds that cannot be wrong, beside the estimates that can, and the kinds of input that fail."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core.analysis.proof.timeline import most_proved, ruled_out
from maxk_core.analysis.results import Growing, Result
from maxk_core.charts.proof.bounds import BOUNDS, CELLS, METRIC, bounds_so_far
from maxk_core.charts.proof.by_v import BOUNDS_PER_V, LOSS_SHARE
from maxk_core.charts.proof.modes import FAILURE_MODES, of_the_noise
from maxk_core.proof import most_cells
from maxk_core.scene.scene import Scene
from maxk_core.ui import controls, navigation, shell, state, waiting
from maxk_core.ui.results import frame
from maxk_core.ui.text import plain
from maxk_core.ui.waiting import UNASKED_IF_IT_FILLS_IN

BUDGETS = (100_000, 300_000, 1_000_000, 2_000_000, 4_000_000, 10_000_000)

scene = state.scene()


def open_input(tokens: str) -> None:
    navigation.open_page("input", tokens=tokens, part=None)


def state_verdict(verdict: DeltaGenerator, so_far: Result) -> None:
    verdict.markdown(f"**{plain(ruled_out(so_far.table, scene[METRIC]))}**")


def with_verdict(verdict: DeltaGenerator, shown: Scene) -> Growing:
    """The bounds as they fill in, with the sentence above them kept up to date."""
    for so_far in bounds_so_far(BOUNDS.scene(shown)):
        state_verdict(verdict, so_far)
        yield so_far


def bounds() -> int | None:
    """Returns the budget on show. While a larger one awaits its button, that is the last proved."""
    cells: int | None = scene[CELLS]
    drawn = BOUNDS.scene(scene)
    with st.empty().container():
        if not waiting.allowed(BOUNDS.name, drawn, BOUNDS.seconds(drawn), UNASKED_IF_IT_FILLS_IN):
            cells = most_proved(scene.experiment.shown, scene[CELLS], scene[METRIC])
    if cells is None:
        return None
    shown, verdict = scene.at({CELLS: cells}), st.empty()
    table = frame.show(BOUNDS, shown, table=partial(with_verdict, verdict, shown), asked=True)
    if table is not None:
        return cells
    if so_far := frame.found_before_stop(BOUNDS, shown):
        state_verdict(verdict, so_far)
        return round(so_far.done * cells)
    return None


def failure_modes() -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if scene.experiment.sigma:
            st.info(plain(of_the_noise(scene)))
            st.button("Show it without noise", on_click=state.change, kwargs={"sigma": 0.0})
    modes = frame.show(
        FAILURE_MODES,
        on_click=lambda point: open_input(point["customdata"]),
        hint="Click a mark for an example.",
        fills_in=True,
    )
    if modes is None or modes.empty:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Open an example of", width="content")
        for row, mode in enumerate(modes.to_dict("records"), 1):
            st.button(
                f"Row {row}",
                type="tertiary",
                icon=":material/arrow_forward:",
                help=f"{mode['description'].capitalize()}: {mode['example']}",
                on_click=partial(open_input, mode["example"]),
            )


with shell.begin("Proof", BOUNDS, FAILURE_MODES, BOUNDS_PER_V, LOSS_SHARE):
    controls.option(METRIC, label_visibility="collapsed")
    budgets = {
        scene[CELLS],
        *(cells for cells in BUDGETS if cells <= most_cells(scene.experiment.base.k)),
    }
    names = {cells: f"{cells:,} cells" for cells in sorted(budgets)}
    controls.menu(CELLS, names, label_visibility="collapsed", width=180)
st.caption(
    "An estimate can be wrong without a sign, and a proof cannot. This one splits the inputs into "
    "cells and bounds each from the weights alone. More cells give tighter bounds.",
    help="Soft accuracy is the probability that the model gives to the right answer, on average. "
    "Arg-max accuracy is how often its top answer is right; the methods do not estimate it. The "
    "loss is 1 minus either.",
)
cells_proved = bounds()
failure_modes()
left, right = st.columns(2, gap="medium")
if cells_proved:
    with left:
        frame.show(BOUNDS_PER_V, scene.at({CELLS: cells_proved}), asked=True)
with right:
    frame.show(LOSS_SHARE)
