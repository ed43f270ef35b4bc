"""The models that a visitor can choose: the zoo's, a shared folder's, and their own.

Those that they uploaded or trained live in their session alone.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress

import streamlit as st

from maxk_core.checkpoints.folder import shared_folder
from maxk_core.checkpoints.health import model_warnings
from maxk_core.checkpoints.zoo import ZOO, zoo_model
from maxk_core.errors import MaxKError
from maxk_core.model import phrases
from maxk_core.model.weights import Model
from maxk_core.scene.experiment import Experiment

MOST_MODELS = 12
MOST_BYTES = 128 * 2**20
# A browser asks before it leaves a page whose handler objects. The element takes no room.
_GUARD = """<span id="unload-guard"></span>
<style>[data-testid="stElementContainer"]:has(#unload-guard) {{ display: none; }}</style>
<script>window.onbeforeunload = {handler};</script>"""


def owned() -> Mapping[str, Model]:
    """The models that this visitor uploaded or trained, by key.

    It is replaced, never changed, since an earlier run may still be looping over it.
    """
    return st.session_state.get("own_models", {})


def _held() -> dict[str, Model]:
    """The shared models in use, so that a page outlives its file's removal or rewriting."""
    return st.session_state.setdefault("shared_models", {})


def hold(keys: Collection[str]) -> None:
    """Let go of the shared models that are not among these."""
    for unused in _held().keys() - keys:
        _held().pop(unused, None)  # an earlier run may be doing the same


def _shared() -> list[str]:
    folder = shared_folder()
    return folder.survey()[0] if folder else []


def available() -> list[str]:
    """The keys in the Model list."""
    shared = sorted({*_shared(), *_held()})
    st.session_state["shared_offered"] = shared
    return [*ZOO, *shared, *owned()]


def key_of(model: Model) -> str:
    """With a hash, so that a link never opens someone's different file of the same name."""
    return f"{model.name}~{model.fingerprint[:6]}"


def labels() -> dict[str, str]:
    """The Model list: by key, each model's name."""
    return {key: label(key) for key in available()}


def label(key: str) -> str:
    """A model's name in the list, with a number if an earlier one has that name too."""
    if key not in owned():
        return key
    name = owned()[key].name
    namesakes = [other for other, model in owned().items() if model.name == name]
    number = namesakes.index(key) + 1 + (name in ZOO or name in _shared())
    return name if number == 1 else f"{name} ({number})"


def _bytes_of(model: Model) -> int:
    return sum(array.nbytes for array in (*model.weights.values(), *model.biases.values()))


def keep(model: Model) -> str:
    """Returns its key."""
    key = key_of(model)
    models = {**owned(), key: model}
    size = sum(map(_bytes_of, models.values()))
    if len(models) > MOST_MODELS or size > MOST_BYTES:
        raise MaxKError(
            f"{model.name} was left out: a visitor can hold {MOST_MODELS} models and "
            f"{MOST_BYTES >> 20} MB of weights. Select one of yours and remove it on the Upload "
            "tab."
        )
    st.session_state["own_models"] = models
    return key


def forget(key: str) -> None:
    st.session_state["own_models"] = {
        other: model for other, model in owned().items() if other != key
    }


def missing(key: str) -> str:
    """Why there is no model with this key."""
    try:
        _from_folder(key)
    except MaxKError as error:
        return f"This link names a file in the shared folder. {error}"
    return (
        f"This link names the model {key[:80]!r}, which you do not have. An uploaded or trained "
        "model stays in the browser tab that made it, until a reload. Upload its file on the "
        "Models page."
    )


def _from_folder(key: str) -> Model | None:
    folder = shared_folder()
    return folder.load(key) if folder else None


def load(key: str) -> Model:
    """By name only: the web app never opens a path."""
    if key in ZOO:
        return zoo_model(key)
    if key in owned():
        return owned()[key]
    seen = _held()
    with suppress(MaxKError):  # `missing` gives the reason
        if model := _from_folder(key):
            seen[key] = model
    # A file can go between the drawing of the list and the click on it.
    folder = shared_folder()
    if folder and key not in seen and key in st.session_state.get("shared_offered", ()):
        model = folder.last_read(key)
        if model:
            seen[key] = model
    if key not in seen:
        raise MaxKError(missing(key))
    return seen[key]


def guard_against_reload() -> None:
    handler = "event => event.preventDefault()" if owned() else "null"
    st.html(_GUARD.format(handler=handler), unsafe_allow_javascript=True)


def warnings_about(key: str, e: Experiment) -> list[str]:
    """What is amiss with the experiment's model, whose key this is."""
    if key in ZOO:
        return []
    model = e.but(edit=()).clean
    warnings = model_warnings(model)
    if key not in (*owned(), *_shared()):
        gone = f"{model.name} no longer opens from the shared folder. You see it as it last was."
        warnings.insert(0, gone)
    if e.sigma and model.edited:
        warnings.append(phrases.noise_misses_edits(model))
    return warnings
