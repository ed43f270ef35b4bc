"""Long work on a page: asking first, showing progress, and stopping when the visitor moves on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core.drawing import numerals
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene

UNASKED_SECONDS = 4
UNASKED_IF_IT_FILLS_IN = 12
_QUIET_SECONDS = 0.4
_REFRESH_SECONDS = 0.2


def allowed(job: str, scene: Scene, seconds: float, limit: float = UNASKED_SECONDS) -> bool:
    """Whether to start `job`. If it is long, say how long and offer a button."""
    s = scene.settings
    # An approval holds only for the settings that it was given at.
    asked = (s.model, s.variant, s.bins, s.estimator, s.samples, seconds)
    approved = st.session_state.setdefault("approved", {})
    if seconds <= limit or approved.get(job) == asked:
        return True
    st.info(f"With these settings this takes about {numerals.duration(seconds)}.")
    st.button(
        "Compute it", f"go-{job}", type="primary", on_click=approved.update, args=[{job: asked}]
    )
    return False


class Progress:
    """A bar that appears only for slow work. Each redraw is Streamlit's chance to stop the run."""

    def __init__(self, slot: DeltaGenerator) -> None:
        self.slot = slot
        self.shown = False
        self.fraction = 0.0
        self._due = time.monotonic() + _QUIET_SECONDS

    def __call__(self, fraction: float) -> None:
        self.fraction = max(self.fraction, min(fraction, 1.0))  # the bar never goes back
        if time.monotonic() >= self._due:
            self.slot.progress(self.fraction, f"Computing… {self.fraction:.0%}")
            self.shown = True
            self._due = time.monotonic() + _REFRESH_SECONDS


@contextmanager
def working(slot: DeltaGenerator) -> Iterator[Progress]:
    progress = Progress(slot)
    with ticks.watching(progress):
        yield progress
    if progress.shown:
        slot.empty()
