"""The controls that change the inputs, the model or the argument. They start folded away."""

from collections.abc import Collection
from typing import Any

import streamlit as st

from maxk_core.checkpoints.zoo import ZOO
from maxk_core.estimators.note.graph import STEPS
from maxk_core.model.weights import MATRICES
from maxk_core.scene.kinds import Setting
from maxk_core.scene.settings import (
    CHOICES,
    EDIT,
    INPUTS,
    MODEL,
    NOISE_ON,
    PATCH,
    PREFIXES,
    SCALE,
    SUMS,
)
from maxk_core.ui import controls, state

_FOLDED = (INPUTS, NOISE_ON, *CHOICES)
_UNDONE = (*_FOLDED, EDIT, SCALE)  # the last two have their controls on the Models page


def noise_on(place: str) -> None:
    chosen = state.value(NOISE_ON)
    controls.bound(
        st.multiselect,
        NOISE_ON,
        place=place,
        shown=[] if chosen == MATRICES else list(chosen),
        store=lambda picked: picked or MATRICES,
        options=MATRICES,
        placeholder="All weights",
        help="E embeds a token and P a position, Q and K make the attention scores, V and O carry "
        "a value, and U turns it into logits. A matrix keeps its draw whichever others are chosen.",
    )


def _patch() -> None:
    controls.bound(
        st.multiselect,
        PATCH,
        place="sidebar",
        shown=list(state.value(PATCH)),
        options=list(STEPS),
        format_func=lambda name: STEPS[name].label,
        placeholder="No step",
        help="These steps take their true, sampled distribution. See them in the Debugger.",
    )


def _choice(setting: Setting[Any], about: str) -> None:
    """Picking the method's own choice unsets the setting, so that nothing counts as changed."""
    e = state.scene().experiment
    own = getattr(e.method.argument, setting.name)
    controls.switch(
        setting,
        place="sidebar",
        shown=getattr(e.argument, setting.name),
        store=lambda picked: None if picked == own else picked,
        help=about,
    )


def _inputs() -> None:
    """Picking a zoo model's own kind unsets the setting, so that the next keeps its own too."""
    e = state.scene().experiment
    usual = e.model.input_kind if state.value(MODEL) in ZOO else None
    controls.inputs(
        e.base.input_kind, "sidebar", store=lambda kind: None if kind == usual else kind
    )


def _controls(offered: Collection[Setting[Any]]) -> None:
    if INPUTS in offered:
        _inputs()
    if NOISE_ON in offered:
        noise_on("sidebar")
    if EDIT in offered:
        st.caption("To zero a circuit matrix or cut its rank, open Models, then Change.")
    if PATCH in offered:
        _patch()
    if PREFIXES in offered:
        _choice(
            PREFIXES,
            "The note bins the tokens below v by mixing in one at a time, which is quick but blurs "
            "an outlier. Direct bins them all at once.",
        )
    if SUMS in offered:
        _choice(SUMS, "The note adds k − 1 copies by doubling. A chain adds them one at a time.")


def _is_a_change(setting: Setting[Any]) -> bool:
    """The scale and the inputs of a user's own model are facts about it, and no change."""
    if setting in (SCALE, INPUTS) and state.value(MODEL) not in ZOO:
        return False
    if setting is INPUTS:
        e = state.scene().experiment
        return e.base.input_kind != e.model.input_kind
    return setting.name in state.values()


def folded(offered: Collection[Setting[Any]]) -> None:
    if any(setting in offered for setting in _FOLDED):
        fold = st.expander("What if…", key="what-if", on_change="rerun")
        if fold.open:
            with fold:
                _controls(offered)
    if undone := {s.name: None for s in _UNDONE if s in offered and _is_a_change(s)}:
        st.button("Undo all changes", on_click=state.change, kwargs=undone, width="stretch")
