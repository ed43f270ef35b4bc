"""Widgets bound to the settings. A setting may have several, as in the sidebar and the tour."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core import limits
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import METHODS
from maxk_core.parameters import PARAMETERS
from maxk_core.scene.kinds import Setting, spelled
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import (
    AXIS,
    BINS,
    INPUTS,
    LAST,
    LOGIT,
    METHOD,
    MODEL,
    SAMPLES,
    SEED,
    SIGMA,
    STYLE,
    V,
)
from maxk_core.ui import own_models, state, widgets
from maxk_core.ui.text import plain

SLIDER_BINS = 100
SAMPLE_COUNTS = (1000, 10_000, 100_000, 1_000_000)
_UNSET = object()
_WHOSE = {"paper": "Wu's method", "as-published": "Wu's figures", "refined": "ours"}


class _Refusal(NamedTuple):
    setting: str  # the setting's value at the time, as text
    visit: int
    typed: str
    message: str


def bound(
    kind: Callable[..., Any],
    setting: Setting[Any],
    label: str = "",
    *,
    place: str = "page",
    shown: Any = _UNSET,
    store: Callable[[Any], Any] = lambda value: value,
    of_models: Collection[str] = (),
    **options: Any,
) -> None:
    """Draw a widget of this `kind` for the setting, and change that to what the visitor picks.

    `place` tells it from other widgets of that setting. Where the widget's value is not the
    setting's own, `shown` is what it displays, and `store` turns a pick into the setting's value.
    With `of_models`, a pick describes the models of those keys, and not the one on show.
    """
    change = partial(state.describe, of_models) if of_models else state.apply
    widgets.draw(
        kind,
        f"{place}-{setting.name}",
        label or setting.label or setting.name.capitalize(),
        state.value(setting) if shown is _UNSET else shown,
        lambda picked: change(**{setting.name: store(picked)}),
        **options,
    )


def option(setting: Setting[Any], label: str = "", **options: Any) -> None:
    """The usual control for a choice, a flag or a typed value, if it can change this page."""
    if setting.name not in PARAMETERS:
        raise ValueError(f"Name the setting {setting.name} in its chart's `Uses`.")
    if not is_offered(setting):
        return
    if setting.options:
        switch(setting, label, **options)
    elif isinstance(setting.default, bool):
        bound(st.toggle, setting, label, **options)
    else:
        typed(setting, label, **options)


def offer(settings: Collection[Setting[Any]]) -> None:
    """Note which settings can change the page that is being drawn."""
    st.session_state["offered"] = settings


def is_offered(setting: Setting[Any]) -> bool:
    return setting in st.session_state["offered"]


def _upper_end(setting: Setting[Any], usual: float) -> Any:
    """A slider's upper end: as far as a link has gone, until the value is a usual one again."""
    key, value = f"reach-{setting.name}", state.value(setting)
    st.session_state[key] = max(st.session_state.get(key, 0), value) if value > usual else 0
    return max(usual, st.session_state[key])


def typed(
    setting: Setting[Any], label: str = "", *, place: str = "page", errors: Any = st, **options: Any
) -> bool:
    """A text box, since Streamlit's number box reads "0,5" as 5. Says whether its text is valid.

    Text that is not stays in the box, with its error, until it is mended, the setting changes,
    or the visitor goes elsewhere.
    """
    key = f"{place}-{setting.name}-refused"

    value = options.pop("shown", state.value(setting))
    as_text = "" if value is None else spelled(value)

    def read(text: str) -> Any:
        st.session_state.pop(key, None)
        try:
            return setting.parse(text) if text.strip() else None
        except MaxKError as error:
            message = f"{label or setting.label} was not changed. {error}"
            st.session_state[key] = _Refusal(as_text, state.visit(), text, message)
            return value

    refusal: _Refusal | None = st.session_state.get(key)
    if refusal and (refusal.setting, refusal.visit) != (as_text, state.visit()):
        del st.session_state[key]
        refusal = None
    shown = refusal.typed if refusal else as_text
    bound(st.text_input, setting, label, place=place, shown=shown, store=read, **options)
    if refusal:
        errors.error(plain(refusal.message))
    return refusal is None


def slider(setting: Setting[Any], low: float, high: float, **options: Any) -> None:
    bound(st.slider, setting, min_value=low, max_value=high, **options)


def menu(setting: Setting[Any], names: Mapping[Any, str] | None = None, **options: Any) -> None:
    """`names` are its options with their labels, by default the setting's own."""
    names = names or setting.options
    bound(st.selectbox, setting, options=list(names), format_func=names.get, **options)


def switch(
    setting: Setting[Any], label: str = "", names: Mapping[Any, str] | None = None, **options: Any
) -> None:
    """A row of buttons, for the same."""
    names = names or setting.options
    buttons = partial(st.segmented_control, required=True)
    bound(buttons, setting, label, options=list(names), format_func=names.get, **options)


def model(place: str = "page") -> None:
    about = "\n".join(f"- **{name}**: {entry.about}" for name, entry in ZOO.items())
    menu(MODEL, own_models.labels(), place=place, help=about)


def sigma(place: str = "page") -> None:
    about = (
        "Every weight gets Gaussian noise with this standard deviation. 0 leaves the model as it "
        "is. Moving σ scales one fixed draw of the noise."
    )
    most = _upper_end(SIGMA, 1.0)
    slider(SIGMA, 0.0, most, place=place, step=0.01, format="%g", help=about)


def seed() -> None:
    outer = st.container()
    with outer.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        about = "Which draw of the noise, and of the inputs sampled for the truth."
        typed(SEED, place="sidebar", errors=outer, help=about)
        st.button("New draw", on_click=_next_seed)


@state.action
def _next_seed() -> None:
    state.change(seed=(state.value(SEED) + 1) % (limits.MAX_SEED + 1))


def bins(place: str = "page", most: int = SLIDER_BINS) -> None:
    about = (
        "The estimator keeps each distribution as the means of b equally probable bins. For "
        "refined, b sets the number of quadrature points."
    )
    label = "Bins b: the estimate's detail" if place == "sidebar" else ""
    slider(BINS, 1, _upper_end(BINS, most), label=label, place=place, help=about)


def method(place: str = "page") -> None:
    about = "\n".join(f"- **{name}**: {plain(method.about)}" for name, method in METHODS.items())
    names = {name: f"{name} ({_WHOSE[name]})" if name in _WHOSE else name for name in METHODS}
    menu(METHOD, names, place=place, shown=state.value(METHOD).name, help=about)


def samples(place: str = "page") -> None:
    about = "How many random inputs the model is really run on. The estimate uses none."
    counts = {count: f"{count:,}" for count in sorted({*SAMPLE_COUNTS, state.value(SAMPLES)})}
    menu(SAMPLES, counts, place=place, help=about)


def inputs(shown: str | None, place: str = "page", **options: Any) -> None:
    """`shown` is the kind in force, since the setting may leave that to the model."""
    about = (
        "The note draws k distinct tokens. Most other work draws each token independently, as "
        "torch.randint does, so that tokens may repeat. Every accuracy is about the inputs chosen."
    )
    switch(INPUTS, place=place, shown=shown, help=about, **options)


def maximum(place: str = "page", of: Scene | None = None) -> None:
    scene = of or state.scene()
    low = scene.experiment.base.inputs.lowest_max
    high = scene.experiment.base.n - 1
    if low == high:
        st.caption(f"With k = n, the maximum v is always {high}.")
        return
    about = "The largest token of the input. The estimator reasons about one v at a time."
    slider(V, low, high, place=place, shown=scene.v, help=about)


def _token_menu(setting: Setting[Any], default: str, tokens: Sequence[int], about: str) -> None:
    """For a setting that is a token or None. `default` is the label of None."""
    value = state.value(setting)
    bound(
        st.selectbox,
        setting,
        shown=default if value is None else value,
        store=lambda picked: None if picked == default else picked,
        options=[default, *tokens],
        help=about,
        width=190,
    )


def last_token() -> None:
    about = "The last token, xₖ, asks the attention's question. Fix it, or mix over all of them."
    _token_menu(LAST, "Mixed over all", range(state.scene().v, -1, -1), about)


def logit() -> None:
    about = "The model has one logit for each possible answer ℓ. The correct one is ℓ = v."
    _token_menu(LOGIT, "The correct one", range(state.scene().experiment.model.n)[::-1], about)


def axis() -> None:
    about = "Log-odds spreads out probabilities near 0 and 1. Auto uses it where they crowd there."
    option(AXIS, help=about)


def style() -> None:
    option(STYLE, help="The CDF is the share of inputs at or below each value.")


def row() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="bottom")
