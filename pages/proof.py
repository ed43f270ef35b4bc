"""Bounds that cannot be wrong, beside the estimates that can, and the kinds of input that fail."""

from typing import Any

import streamlit as st

from maxk_core.analysis.proof.timeline import ruled_out
from maxk_core.analysis.results import Growing, Result
from maxk_core.charts.proof.bounds import BOUNDS, CELLS, METRIC, bounds_so_far
from maxk_core.charts.proof.by_v import BOUNDS_PER_V, LOSS_SHARE
from maxk_core.charts.proof.modes import FAILURE_MODES
from maxk_core.proof import most_cells
from maxk_core.ui import controls, navigation, shell, state
from maxk_core.ui.results import frame
from maxk_core.ui.text import plain

BUDGETS = (100_000, 300_000, 1_000_000, 2_000_000, 4_000_000, 10_000_000)

scene = state.scene()


def open_input(point: dict[str, Any]) -> None:
    navigation.open_page("input", tokens=point["customdata"], part=None)


def state_verdict(so_far: Result) -> None:
    verdict.markdown(f"**{plain(ruled_out(so_far.table, scene[METRIC]))}**")


def bounds_with_verdict() -> Growing:
    """The bounds as they fill in, with the sentence above them kept up to date."""
    for so_far in bounds_so_far(BOUNDS.scene(scene)):
        state_verdict(so_far)
        yield so_far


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
verdict = st.empty()
cells_proved = (
    None if frame.show(BOUNDS, table=bounds_with_verdict, fills_in=True) is None else scene[CELLS]
)
job = frame.job_of(BOUNDS, scene)
if job.is_stopped and job.kept:
    state_verdict(job.kept)
    cells_proved = round(job.kept.done * scene[CELLS])
frame.show(FAILURE_MODES, on_click=open_input, hint="Click a mark for an example.", fills_in=True)
left, right = st.columns(2, gap="medium")
if cells_proved:
    with left:
        frame.show(BOUNDS_PER_V, scene.at({CELLS: cells_proved}), asked=True)
with right:
    frame.show(LOSS_SHARE)
