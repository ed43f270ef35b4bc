"""Taking files from a visitor. What went wrong with one stays on show until it is dealt with."""

from dataclasses import dataclass, replace

import streamlit as st

from maxk_core.errors import MaxKError
from maxk_core.model.files import Names, Survey, read_model, survey
from maxk_core.model.files.names import UnclearNames
from maxk_core.model.health import task_warning
from maxk_core.running.cache import remembered
from maxk_core.scene.settings import PINS, Settings
from maxk_core.ui import own_models, state
from maxk_core.ui.models import assigning
from maxk_core.ui.text import plain


@dataclass(frozen=True, eq=False)
class Doubt:
    """A file that was refused, or whose model does not pick the maximum."""

    name: str
    refusal: str | None
    kept: str | None  # the key of the model that it gave
    data: bytes = b""  # held, with `tensors`, only where assigning names could help
    tensors: Survey | None = None


def _doubts() -> list[Doubt]:
    return st.session_state.setdefault("upload_doubts", [])


def _uploader_key() -> str:
    return f"upload-{st.session_state.get('uploads', 0)}"


def _take(name: str, data: bytes, names: Names = None) -> None:
    """Read a file and show its model. If anything is amiss, note a doubt."""
    try:
        model = read_model(data, name, names=names)
        key = own_models.keep(model)
    except MaxKError as error:
        doubt = Doubt(name, refusal=str(error), kept=None)
        assignable = isinstance(error, UnclearNames) or bool(names)
    else:
        state.change(model=key, scale=None, sigma=0.0)
        if not remembered(task_warning)(model):
            return
        doubt = Doubt(name, refusal=None, kept=key)
        assignable = True
    held = sum(len(other.data) for other in _doubts())
    if assignable and held + len(data) <= own_models.MOST_BYTES:
        doubt = replace(doubt, data=data, tensors=survey(data))
    _doubts().append(doubt)


def _take_uploads() -> None:
    files = st.session_state[_uploader_key()]
    # A new key empties the uploader, which would list a refused or removed file as accepted.
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
    _doubts().clear()
    for file in files:
        _take(file.name, file.getvalue())


def _take_again(doubts: list[Doubt], names: Names) -> None:
    for doubt in doubts:
        _dismiss(doubt)
        if doubt.kept in own_models.owned():
            remove(doubt.kept)
        _take(doubt.name, doubt.data, names)


def _dismiss(doubt: Doubt) -> None:
    _doubts()[:] = [other for other in _doubts() if other is not doubt]


def remove(key: str) -> None:
    """Forget one of the visitor's models, and whatever setting names it."""
    settings = state.settings()
    if settings.model == key:
        state.change(model=Settings.model)
    if settings.pin_model == key:
        state.change(**dict.fromkeys(PINS))
    state.change(series=tuple(name for name in settings.series if name != key))
    del own_models.owned()[key]
    _doubts()[:] = [doubt for doubt in _doubts() if doubt.kept != key]


def draw() -> None:
    st.file_uploader(
        "One checkpoint or several: .pth, .pt, .ckpt, .bin, .safetensors or .npz",
        key=_uploader_key(),
        on_change=_take_uploads,
        accept_multiple_files=True,
        help="Files are judged by their content. Nothing in one is ever run, and no other "
        "visitor can see it.",
    )
    st.caption(
        "Your models stay in this browser tab alone. Reloading or closing it loses them, so the "
        "browser asks first."
    )
    for place, doubt in enumerate(_doubts()):
        if doubt.refusal:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.error(plain(doubt.refusal))
                st.button("Dismiss", key=f"dismiss-{place}", on_click=_dismiss, args=(doubt,))
    _offer_form()


def _offer_form() -> None:
    """One form at a time, for all the files that hold the same tensors, as a series does."""
    first = next((doubt for doubt in _doubts() if doubt.tensors), None)
    if first is None or first.tensors is None:
        return
    alike = [d for d in _doubts() if d.tensors and d.tensors.shapes == first.tensors.shapes]
    more = f" and {len(alike) - 1} more like it" if len(alike) > 1 else ""
    with st.expander(plain(f"Assign the tensors of {first.name}{more}"), bool(first.refusal)):
        key = f"{_uploader_key()}-{hash(tuple(first.tensors.shapes.items()))}"
        assigning.form(first.tensors, key, lambda names: _take_again(alike, names))
