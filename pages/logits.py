"""Section 3.4: the logits, one logit's terms, and the final probability."""

import streamlit as st

from maxk_core.charts.logits import LOGITS, ONE_LOGIT, OUTPUT, TERMS
from maxk_core.ui import controls, shell, state
from maxk_core.ui.results import frame, histogram, stand_in

CHARTS = ONE_LOGIT, OUTPUT, LOGITS, TERMS

shell.begin(f"Logits, when the maximum is {state.scene().v}", *CHARTS)
st.markdown(
    "The model gives each possible answer a logit, and a softmax turns them into probabilities. "
    "Blue is the model on sampled inputs, and red its mistakes. Click a bin, or a red bar."
)
stand_in.note_for(CHARTS)
with controls.row():
    controls.logit()
    controls.style()
    controls.axis()
histogram.side_by_side(ONE_LOGIT, OUTPUT)
st.caption(
    "In the formulas, ℓ is an answer and z its logit. v is the maximum and xₖ the last token. The "
    "tables EU and PU hold what the last token and its position add to a logit without attention."
)
hint = "Click a column to look at that logit."
frame.show(LOGITS, on_click=lambda point: state.change(logit=int(point["x"])), hint=hint)
histogram.show(TERMS)
