"""The guided lesson, and the bin sandbox."""

from typing import Any

import streamlit as st

from maxk_core.scene.settings import TOUR_STEPS
from maxk_core.ui import controls, lesson, sandbox, state

step = state.settings().step
at, count = TOUR_STEPS.index(step), len(lesson.steps())


def go(label: str, to: int, **options: Any) -> None:
    target = TOUR_STEPS[min(max(to, 0), count)]
    st.button(
        label, disabled=target == step, on_click=state.change, kwargs={"step": target}, **options
    )


title = (
    "The bin sandbox" if step == "sandbox" else f"{step} of {count}: {lesson.steps()[at]['title']}"
)
with controls.title_row(title):
    go("Back", at - 1)
    go("Next", at + 1, type="primary")

if step == "sandbox":
    sandbox.draw()
else:
    lesson.draw(int(step))
controls.switch("step", "Jump to a step", {name: name.capitalize() for name in TOUR_STEPS})
