"""Section 3.4: the logits, one logit's terms, and the final probability."""

import streamlit as st

from maxk_core.charts.logits import LOGIT, LOGITS, OUTPUT, TERMS
from maxk_core.ui import controls, state
from maxk_core.ui.results import frame, stand_in

controls.title_row(f"Logits, when the maximum is {state.scene().v}")
st.markdown(
    "The model gives each possible answer a logit, and a softmax turns them into probabilities. "
    "Click a column to look at that logit.",
    help="ℓ is an answer and z is its logit. v is the maximum and xₖ the last token. EU and PU "
    "hold what the last token and its position add to a logit without attention.",
)
stand_in.note_for([LOGITS, LOGIT, TERMS, OUTPUT])
frame.show(LOGITS, on_click=lambda point: state.change(logit=int(point["x"])))

with controls.row():
    controls.logit()
    controls.style()
    controls.axis()
frame.side_by_side(LOGIT, OUTPUT)
frame.show(TERMS)
