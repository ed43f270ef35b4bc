"""The guided lesson, and the bin sandbox."""

from typing import Any

import streamlit as st

from maxk_core.tour.steps import steps
from maxk_core.ui import controls, state
from maxk_core.ui.tour import lesson, sandbox

addresses = [*steps(), "sandbox"]
step = steps().get(state.settings().step)
here = step.address if step else "sandbox"


def step_button(label: str, steps_on: int, **options: Any) -> None:
    place = addresses.index(here) + steps_on
    target = addresses[place] if 0 <= place < len(addresses) else here
    st.button(
        label, disabled=target == here, on_click=state.change, kwargs={"step": target}, **options
    )


with lesson.title_row(step):
    step_button("Back", -1)
    step_button("Next", +1, type="primary")
lesson.start_at_the_top(here)

if step:
    lesson.draw(step)
else:
    sandbox.draw()
controls.switch("step", "Jump to a step", {name: name.capitalize() for name in addresses})
