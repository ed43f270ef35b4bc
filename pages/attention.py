"""Section 3.3: attention scores and probabilities, binned and sampled."""

import streamlit as st

from maxk_core.charts.attention import ON_MAX, ON_OTHER, SCORE_MAX, SCORE_OTHER
from maxk_core.charts.last_token import BY_LAST_TOKEN
from maxk_core.ui import controls, shell, state
from maxk_core.ui.results import frame, histogram, stand_in

CHARTS = ON_MAX, ON_OTHER, BY_LAST_TOKEN, SCORE_MAX, SCORE_OTHER

shell.begin(f"Attention, when the maximum is {state.scene().v}", *CHARTS)
st.markdown(
    "The last token scores every token, and a softmax turns the scores into shares of attention. "
    "Blue is the model on sampled inputs, and red its mistakes. Click a bin, or a red bar."
)
stand_in.note_for(CHARTS)
with controls.row():
    controls.last_token()
    controls.style()
    controls.axis()
histogram.side_by_side(ON_MAX, ON_OTHER)
st.caption(
    "In the formulas, a is a share of attention and s a score. xₖ is the last token, v the "
    "maximum, m its position, and i another token's position. The table EQKE holds the part of "
    "a score that depends on the token, and EQKP the part that depends on its position."
)
hint = "Click a column to look at that last token."
frame.show(BY_LAST_TOKEN, on_click=lambda point: state.change(last=int(point["x"])), hint=hint)
histogram.side_by_side(SCORE_MAX, SCORE_OTHER)
