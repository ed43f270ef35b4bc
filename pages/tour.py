"""The guided lesson, and the bin sandbox."""

import streamlit as st

from maxk_core.parameters import TABS
from maxk_core.tour.steps import tour_steps
from maxk_core.ui import shell, state
from maxk_core.ui.tour import lesson, sandbox

addresses = [*tour_steps(), "sandbox"]
here = shell.chosen_tab(addresses)
step = tour_steps().get(here)


@state.action
def move(steps_on: int) -> None:
    """From the step that was last asked for, so that two quick clicks go two steps."""
    asked = state.value(TABS["tour"]) or addresses[0]
    place = addresses.index(asked) + steps_on
    if asked == "sandbox" and steps_on < 0:  # which step 4 leads to as well
        place = addresses.index(st.session_state.get("last-step", addresses[place]))
    state.change(step=addresses[min(place, len(addresses) - 1)] if place > 0 else None)


with lesson.begin(step) if step else sandbox.begin():
    st.button("Back", disabled=here == addresses[0], on_click=move, args=(-1,))
    st.button("Next", disabled=here == addresses[-1], on_click=move, args=(1,), type="primary")
lesson.start_at_the_top(here)
if step:
    st.session_state["last-step"] = here
    lesson.draw(step)
else:
    sandbox.draw()
labels = {name: name.capitalize() for name in addresses}
shell.tabs(labels, "Jump to a step", label_visibility="visible")
