"""The controls that change the inputs, the model or the argument. They start folded away."""

from dataclasses import replace
from typing import Any

import streamlit as st

from maxk_core.estimators.note.nodes import NODES
from maxk_core.model.weights import MATRICES
from maxk_core.scene.settings import CHOICES, defaults
from maxk_core.ui import controls, own_models, state
from maxk_core.ui.text import LABELS

_ALL = ("noise_on", "edit", "scale", *CHOICES)


def noise_on(place: str) -> None:
    chosen = state.settings().noise_on
    controls.bound(
        st.multiselect,
        "noise_on",
        "Noise only on",
        place=place,
        shown=[] if chosen == MATRICES else list(chosen),
        store=lambda picked: picked or MATRICES,
        options=MATRICES,
        placeholder="All weights",
        help="E embeds a token and P a position, Q and K make the attention scores, V and O carry "
        "a value, and U turns it into logits. A matrix keeps its draw whichever others are chosen.",
    )


def _choice(name: str, names: dict[str, str], **options: Any) -> None:
    """Picking the method's own choice unsets the setting, so that nothing counts as changed."""
    s = state.settings()
    own = getattr(replace(s, **defaults(name)).argument, name)
    controls.switch(
        name,
        LABELS[name],
        names,
        shown=getattr(s.argument, name),
        store=lambda picked: None if picked == own else picked,
        **options,
    )


def _argument() -> None:
    s = state.settings()
    fixed: dict[str, Any] = {"place": "sidebar", "disabled": not s.method.has_steps}
    controls.bound(
        st.multiselect,
        "patch",
        LABELS["patch"],
        shown=list(s.patch),
        options=list(NODES),
        format_func=lambda name: NODES[name].label,
        placeholder="No step",
        help="These steps take their true, sampled distribution. See them in the Debugger.",
        **fixed,
    )
    _choice(
        "prefixes",
        {"cumulative": "Cumulative", "direct": "Direct"},
        help="The note bins the tokens below v by mixing in one at a time, which is quick but "
        "blurs an outlier. Direct bins them all at once.",
        **fixed,
    )
    _choice(
        "sums",
        {"doubling": "Doubling", "chain": "Chain"},
        help="The note adds k − 1 copies by doubling. A chain adds them one at a time.",
        **fixed,
    )


def folded(*, of_model: bool, of_method: bool) -> None:
    """The two flags say whether the view depends on the model, and on the method."""
    if not (of_model or of_method):
        return
    changed = [name for name in _ALL if name in state.settings().changed()]
    kind = state.scene().loaded.input_kind
    if kind != own_models.load(state.settings().model).input_kind:
        changed.append("inputs")
    fold = st.expander("What if…", key="what-if", on_change="rerun")
    if fold.open:
        with fold:
            if of_model:
                controls.inputs(kind, "sidebar")
                noise_on("sidebar")
                st.caption("To zero a circuit matrix or cut its rank, open Models, then Change.")
            if of_method:
                _argument()
    if changed:
        st.button(
            "Undo all changes", on_click=state.change, kwargs=defaults(*changed), width="stretch"
        )
