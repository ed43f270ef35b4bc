"""Surprise accounting: the note's first open question."""

import streamlit as st

from maxk_core.analysis.surprise.check import check_claim
from maxk_core.analysis.surprise.readings import READINGS
from maxk_core.analysis.surprise.result import Surprise
from maxk_core.charts.models.circuits import MATRIX
from maxk_core.charts.surprise import blur, claims, totals
from maxk_core.errors import MaxKError
from maxk_core.scene.scene import Scene
from maxk_core.ui import controls, shell, state, waiting
from maxk_core.ui.results import frame
from maxk_core.ui.text import errors_shown, plain


def within_reach(scene: Scene) -> Scene:
    """The scene, with the usual claim in place of one that the model cannot support."""
    try:
        check_claim(scene.experiment.shown, claims.claim_of(scene))
    except MaxKError as reason:
        scene = scene.at({claims.CLAIM: None})
        st.warning(plain(f"{reason} Showing {claims.claim_of(scene):.4g} instead."))
    return scene


def cards(result: Surprise) -> None:
    for name, account in result.accounts.items():
        st.metric(
            totals.LABELS[name],
            f"{account.bits:,.0f} bits",
            delta_description=result.checked(name),
            help=f"This is {READINGS[name]}. Below is the mean accuracy of the model as this "
            "reading knows it, on draws that the search never saw, with a 95% interval.",
        )


def answer() -> bool:
    """The verdict and its charts, unless the search awaits a button."""
    job = waiting.Job.of("search", scene, claims.SEARCH)
    seconds = claims.seconds(scene)
    if not waiting.allowed(job.name, scene, seconds, waiting.UNASKED_IF_IT_FILLS_IN):
        return False
    if waiting.stopped(job):
        return False
    with waiting.working(st.empty(), job):
        result = claims.accounts(scene)
    st.markdown(f"**{result.verdict}** {claims.left_out(scene)}")
    plot, side = st.columns([2, 1], gap="medium")
    with side:
        cards(result)
    with plot:
        frame.show(totals.SURPRISE, scene, asked=True)
    frame.show(totals.BLOCKS, scene, asked=True)
    return True


def play() -> None:
    st.subheader("Try it: read fewer bits", anchor=False)
    with controls.row():
        controls.option(MATRIX)
        about = "Each further bit halves the noise. At 0 bits only the matrix's size is known."
        span = 0.0, max(blur.MOST_BITS, scene[blur.BITS])
        controls.slider(blur.BITS, *span, step=blur.BITS_STEP, format="%g", help=about)
    frame.side_by_side(blur.BLUR, blur.ACCURACY)


CHARTS = totals.SURPRISE, totals.BLOCKS, blur.BLUR, blur.ACCURACY, blur.ESTIMATES
heading = shell.begin("Surprise", *CHARTS)
st.caption(
    "An explanation should be shorter than the model. Its **surprise** is how many bits of the "
    "model it must read to show a claimed accuracy, taking the rest for noise. Reading the "
    "**weights** sets the budget. The note reads the **entries** of the circuit matrices, which "
    "are the weights multiplied out. At **low rank**, only their main patterns are read."
)
refusal = st.container()
with waiting.working(st.empty()):
    scene = within_reach(state.scene())
claim = claims.claim_of(scene)
with heading:
    about = "The soft accuracy to be shown: from 0 to 1, and below the model's own."
    controls.typed(
        claims.CLAIM,
        help=about,
        placeholder=f"{claim:.4g}",
        width=150,
        errors=refusal,
    )

answered = False
with st.container(), errors_shown():
    answered = answer()
play()
if answered:
    frame.show(blur.ESTIMATES, scene)
