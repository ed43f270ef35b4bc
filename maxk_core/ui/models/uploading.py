"""Taking files from a visitor. What went wrong with one stays on show until it is dealt with."""

from dataclasses import dataclass, replace
from functools import partial

import streamlit as st

from maxk_core.checkpoints.files import CONFIG, Names, Survey, read_model, survey
from maxk_core.checkpoints.files.names import UnclearNames
from maxk_core.checkpoints.health import task_warning
from maxk_core.errors import MaxKError
from maxk_core.parameters import PINS
from maxk_core.scene.settings import MODEL, SCALE
from maxk_core.ui import own_models, state
from maxk_core.ui.models import assigning
from maxk_core.ui.text import plain


@dataclass(frozen=True, eq=False)
class Problem:
    """A file that was refused, or whose model does not pick the maximum."""

    name: str
    refusal: str | None
    kept: str | None  # the key of the model that it gave
    data: bytes = b""  # held, with `tensors`, only where assigning names could help
    tensors: Survey | None = None
    config: bytes | None = None


def _problems() -> list[Problem]:
    return st.session_state.setdefault("upload_problems", [])


def _uploader_key() -> str:
    return f"upload-{st.session_state.get('uploads', 0)}"


def _take(
    name: str, data: bytes, config: bytes | None, names: Names = None, scale: float | None = None
) -> None:
    """Read a file and show its model. If anything is amiss, note that."""
    try:
        model = read_model(data, name, scale, names, config)
        key = own_models.keep(model)
    except MaxKError as error:
        problem = Problem(name, refusal=str(error), kept=None)
        assignable = isinstance(error, UnclearNames) or bool(names)
    else:
        state.change(model=key, sigma=0.0, **{"scale": scale} if scale else {})
        if not task_warning(model):
            return
        problem = Problem(name, refusal=None, kept=key)
        assignable = True
    held = sum(len(other.data) for other in _problems())
    if assignable and held + len(data) <= own_models.MOST_BYTES:
        problem = replace(problem, data=data, tensors=survey(data), config=config)
    _problems().append(problem)


def _take_uploads() -> None:
    files = st.session_state[_uploader_key()]
    # A new key empties the uploader, which would list a refused or removed file as accepted.
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
    _problems().clear()
    models = [file for file in files if file.name != CONFIG]
    config = next((file.getvalue() for file in files if file.name == CONFIG), None)
    for file in models:
        _take(file.name, file.getvalue(), config)
    if files and not models:
        _problems().append(Problem(CONFIG, f"Upload a {CONFIG} together with its weights.", None))


def _take_again(problems: list[Problem], names: Names, typed_scale: str) -> None:
    try:
        scale = SCALE.read(typed_scale) if typed_scale.strip() else None
    except MaxKError as error:
        _problems().append(Problem("", str(error), None))
        return
    for problem in problems:
        _dismiss(problem)
        if problem.kept and problem.kept in own_models.owned():
            remove(problem.kept)
        _take(problem.name, problem.data, problem.config, names, scale)


def _dismiss(problem: Problem) -> None:
    _problems()[:] = [other for other in _problems() if other is not problem]


@state.action
def remove(key: str) -> None:
    """Forget one of the visitor's models, and whatever setting names it."""
    values = state.values()
    if values.get("model") == key:
        state.change(model=MODEL.default)
    if values.get("pin_model") == key:
        state.change(**{pin.name: None for pin in PINS.values()})
    if key in values.get("series", ()):
        state.change(series=tuple(name for name in values["series"] if name != key))
    state.forget(key)
    own_models.forget(key)
    _problems()[:] = [problem for problem in _problems() if problem.kept != key]


def draw() -> None:
    st.file_uploader(
        "One checkpoint or several: .pth, .pt, .ckpt, .bin, .safetensors or .npz, with any "
        "config.json",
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
    for place, problem in enumerate(_problems()):
        if problem.refusal:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.error(plain(problem.refusal))
                st.button("Dismiss", key=f"dismiss-{place}", on_click=_dismiss, args=(problem,))
    _offer_form()


def _offer_form() -> None:
    """One form at a time, for all the files that hold the same tensors, as a series does."""
    first = next((problem for problem in _problems() if problem.tensors), None)
    if first is None or first.tensors is None:
        return
    alike = [d for d in _problems() if d.tensors and d.tensors.shapes == first.tensors.shapes]
    more = f" and {len(alike) - 1} more like it" if len(alike) > 1 else ""
    with st.expander(plain(f"Assign the tensors of {first.name}{more}"), bool(first.refusal)):
        key = f"{_uploader_key()}-{hash(tuple(first.tensors.shapes.items()))}"
        assigning.form(first.tensors, key, partial(_take_again, alike))
