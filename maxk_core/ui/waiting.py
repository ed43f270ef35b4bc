"""Long work on a page: asking first, showing progress, stopping and carrying on.

Any click ends the page's run, and so its work. After a click on Stop, the next run leaves that job
alone and shows what it had found.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core import numerals
from maxk_core.analysis.results import Result
from maxk_core.charts.uses import Uses
from maxk_core.errors import MaxKError
from maxk_core.running import ticks
from maxk_core.scene.scene import Scene

UNASKED_SECONDS = 4
UNASKED_IF_IT_FILLS_IN = 12
_QUIET_SECONDS = 0.4
_REFRESH_SECONDS = 0.2
_BAR_WIDTH = 130  # pixels


class Job(NamedTuple):
    """A piece of long work. At other settings it is another job, which starts afresh."""

    name: str
    values: tuple[object, ...]  # of the settings that it uses

    @classmethod
    def of(cls, name: str, scene: Scene, uses: Uses) -> "Job":
        return cls(name, tuple(scene[setting] for setting in uses))

    @property
    def is_stopped(self) -> bool:
        return st.session_state.get(f"stopped-{self.name}") == self

    def stop(self) -> None:
        st.session_state[f"stopped-{self.name}"] = self

    def carry_on(self) -> None:
        st.session_state.pop(f"stopped-{self.name}", None)

    def keep(self, so_far: Result) -> None:
        st.session_state[f"so-far-{self.name}"] = self, so_far

    @property
    def kept(self) -> Result | None:
        job, so_far = st.session_state.get(f"so-far-{self.name}", (None, None))
        return so_far if job == self else None


def stopped(job: Job) -> bool:
    """Whether the visitor has stopped the job. If so, say that, and offer to carry on."""
    if not job.is_stopped:
        return False
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        st.markdown(":orange-badge[Stopped]", width="content")
        st.button("Carry on", f"carry-on-{job.name}", on_click=job.carry_on)
    return True


def allowed(name: str, scene: Scene, seconds: float, limit: float = UNASKED_SECONDS) -> bool:
    """Whether to start the work of this name. If it is long, say how long and offer a button."""
    # An approval holds only for the settings that it was given at.
    asked = (scene.experiment, seconds)
    approved = st.session_state.setdefault("approved", {})
    if seconds <= limit or approved.get(name) == asked:
        return True
    st.info(f"With these settings this takes about {numerals.duration(seconds)}.")
    st.button(
        "Compute it", f"go-{name}", type="primary", on_click=approved.update, args=[{name: asked}]
    )
    return False


class Progress:
    """A bar that appears only for slow work. Each redraw is Streamlit's chance to end the run."""

    def __init__(self, slot: DeltaGenerator, job: Job | None) -> None:
        self.bar: DeltaGenerator | None = None
        self.on_refresh: Callable[[], None] = lambda: None
        self._slot = slot
        self._job = job
        self._fraction = 0.0
        self._due = time.monotonic() + _QUIET_SECONDS

    def _appear(self) -> DeltaGenerator:
        row = self._slot.container(horizontal=True, vertical_alignment="center", width="content")
        bar = row.empty()
        if self._job:
            row.button("Stop", f"stop-{self._job.name}", on_click=self._job.stop)
        return bar

    def __call__(self, fraction: float) -> None:
        self._fraction = max(self._fraction, min(fraction, 1.0))  # the bar never goes back
        if time.monotonic() >= self._due:
            self.bar = self.bar or self._appear()
            self.bar.progress(self._fraction, f"Computing… {self._fraction:.0%}", width=_BAR_WIDTH)
            self._due = time.monotonic() + _REFRESH_SECONDS
            self.on_refresh()


@contextmanager
def working(slot: DeltaGenerator, job: Job | None = None) -> Iterator[Progress]:
    """Show progress in the slot. A `job` gets a Stop button: ask `stopped` before it starts."""
    progress = Progress(slot, job)
    try:
        with ticks.watching(progress):
            yield progress
    except MaxKError:
        slot.empty()
        raise
    if progress.bar:
        slot.empty()
