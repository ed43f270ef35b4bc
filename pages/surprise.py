"""Surprise accounting: the note's first open question."""

import streamlit as st

from maxk_core.analysis.results import Growing
from maxk_core.analysis.surprise import Surprise
from maxk_core.analysis.surprise.check import check_claim
from maxk_core.analysis.surprise.readings import READINGS
from maxk_core.charts.surprise import blur, claims, totals
from maxk_core.errors import MaxKError
from maxk_core.model.circuits import CIRCUITS
from maxk_core.scene.scene import Scene
from maxk_core.ui import controls, state, waiting
from maxk_core.ui.results import frame
from maxk_core.ui.text import errors_shown, plain

session = st.session_state


def within_reach(scene: Scene) -> Scene:
    """The scene, with the usual claim in place of one that the model cannot support."""
    try:
        check_claim(scene.model, claims.claim_of(scene))
    except MaxKError as reason:
        scene = scene.but(accuracy=None)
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


def noted_curve() -> Growing:
    """The curve, kept as it grows in case the visitor stops it."""
    for so_far in totals.curve(scene):
        session["surprise-so-far"] = {job: so_far.table}
        yield so_far


def answer() -> None:
    """The verdict and its charts. If the search was stopped, they show what it had found."""
    with waiting.working(st.empty()):
        result = claims.accounts(scene)
    st.markdown(f"**{result.verdict}** {claims.left_out(scene)}")
    plot, side = st.columns([2, 1], gap="medium")
    with side:
        cards(result)
    with plot:
        so_far = (lambda: session["surprise-so-far"][job]) if stopped else noted_curve
        frame.show(totals.SURPRISE, scene, table=so_far, asked=True)
    frame.show(totals.BLOCKS, scene, asked=True)


def play() -> None:
    st.subheader("Try it: read fewer bits", anchor=False)
    with controls.row():
        controls.switch("matrix", "Circuit matrix", {name: name for name in CIRCUITS})
        about = "Each further bit halves the noise. At 0 bits only the matrix's size is known."
        span = 0.0, max(blur.MOST_BITS, scene.settings.bits)
        controls.slider(
            "bits", "Bits read of each entry", *span, step=blur.STEP, format="%g", help=about
        )
    frame.side_by_side(blur.BLUR, blur.ACCURACY)


heading = controls.title_row("Surprise")
st.caption(
    "How many bits of a model must an argument read to show that it is this accurate, if all that "
    "it does not read is noise? Reading the **weights** sets the budget. The note reads all the "
    "**entries** of the circuit matrices. At **low rank**, only their main patterns are read."
)
with waiting.working(st.empty()):
    scene = within_reach(state.scene())
claim = claims.claim_of(scene)
# The session notes which job was stopped or done, so that another job starts afresh.
job = scene.model.fingerprint, claim, scene.settings.seed
stopped = session.get("surprise-stopped") == job
with heading:
    button = st.empty()
    about = "The soft accuracy to be shown: from 0 to 1, and below the model's own."
    controls.typed_number(
        "accuracy", "Claimed accuracy", help=about, placeholder=f"{claim:.4g}", width=150
    )

answered = False
with st.container(), errors_shown():
    if stopped:
        st.info("Stopped. What was found is kept.")
        button.button("Carry on", on_click=session.pop, args=("surprise-stopped",))
        if job in session.get("surprise-so-far", ()):
            answer()
    elif waiting.allowed("surprise", scene, claims.seconds(scene), waiting.UNASKED_IF_IT_FILLS_IN):
        if session.get("surprise-done") != job:
            button.button(
                "Stop searching", on_click=session.update, args=({"surprise-stopped": job},)
            )
        answer()
        answered = True
play()
if answered:
    frame.show(blur.ESTIMATES, scene)
    session["surprise-done"] = job
if not stopped:
    button.empty()
