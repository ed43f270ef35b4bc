"""Buttons that make their file on demand.

Streamlit makes such a file in a thread that can show no error. It also drops the file as soon as
two runs have ended, even other visitors', which may be before the browser has fetched it. So the
run that a click starts takes the same file, and shows its error or keeps it.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st
from cachetools import cached

from maxk_core.checkpoints.native import to_npz
from maxk_core.model.weights import Model
from maxk_core.ui.text import errors_shown

_ASKED_FOR = "download-asked-for"  # a key in the session's state


@dataclass(frozen=True)
class File:
    name: str
    make: Callable[[], bytes]
    mime: str = "application/octet-stream"


def model_file(model: Model, name: str) -> File:
    return File(name, partial(to_npz, model))


def button(
    label: str,
    file: File,
    *,
    key: str | None = None,
    on_click: Callable[[], None] | None = None,
    disabled: bool = False,
) -> None:
    """Call `finish` after a group of these."""
    make_once = cached({}, condition=threading.Condition())(file.make)

    def ask() -> None:
        st.session_state[_ASKED_FOR] = File(file.name, make_once, file.mime)
        if on_click:
            on_click()

    st.download_button(
        label, make_once, file.name, file.mime, key=key, on_click=ask, disabled=disabled
    )


def finish() -> None:
    """Wait for the file that was just asked for, if there is one."""
    file = st.session_state.pop(_ASKED_FOR, None)
    if file is None:
        return
    with errors_shown():
        with st.spinner("Making the file"):
            data = file.make()
        # Streamlit keeps any file that a button holds. The style sheet hides this one.
        st.container(key="kept-file").download_button("Kept", data, file.name, file.mime)
