"""The models that one visitor has uploaded or trained. They live in that session alone."""

import streamlit as st

from maxk_core.errors import MaxKError
from maxk_core.model.health import model_warnings
from maxk_core.model.weights import Model
from maxk_core.model.zoo import ZOO, zoo_model
from maxk_core.running.cache import remembered
from maxk_core.ui.text import plain

MOST_MODELS = 12
MOST_BYTES = 128 * 2**20
# A browser asks before it leaves a page whose handler objects. The element takes no room.
_GUARD = """<span id="unload-guard"></span>
<style>[data-testid="stElementContainer"]:has(#unload-guard) {{ display: none; }}</style>
<script>window.onbeforeunload = {handler};</script>"""


def owned() -> dict[str, Model]:
    return st.session_state.setdefault("own_models", {})


def available() -> list[str]:
    return [*ZOO, *owned()]


def key_of(model: Model) -> str:
    """With a hash, so that a link never opens someone's different file of the same name."""
    return f"{model.name}~{model.fingerprint[:6]}"


def keep(model: Model) -> str:
    models = {**owned(), key_of(model): model}
    size = sum(matrix.nbytes for one in models.values() for matrix in one.weights.values())
    if len(models) > MOST_MODELS or size > MOST_BYTES:
        raise MaxKError(
            f"A visitor can hold {MOST_MODELS} models and {MOST_BYTES >> 20} MB of weights. "
            "Select one of yours and remove it on the Upload tab."
        )
    owned().update(models)
    return key_of(model)


def missing(key: str) -> str:
    return (
        f"This link names the model {key[:80]!r}, which you do not have. An uploaded or trained "
        "model stays in the browser tab that made it, until a reload. Upload its file on the "
        "Models page."
    )


def load(key: str) -> Model:
    """By name only: the web app never opens a path."""
    if key in ZOO:
        return zoo_model(key)
    if key not in owned():
        raise MaxKError(missing(key))
    return owned()[key]


def notices() -> None:
    """For every page: warn of a model that misses the maximum, and of a reload that loses one."""
    handler = "event => event.preventDefault()" if owned() else "null"
    st.html(_GUARD.format(handler=handler), unsafe_allow_javascript=True)
    settings = st.session_state["settings"]  # `state` imports this module
    if settings.model not in ZOO:
        model = load(settings.model)
        model = model if settings.scale is None else model.with_scale(settings.scale)
        for warning in remembered(model_warnings)(model):
            st.warning(plain(warning))
