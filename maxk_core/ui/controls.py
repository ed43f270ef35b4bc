"""Widgets bound to the settings. A setting may have several, as in the sidebar and the tour."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import METHODS
from maxk_core.model import phrases
from maxk_core.model.inputs import KINDS
from maxk_core.model.zoo import ZOO
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import FIELDS, Settings
from maxk_core.ui import own_models, state
from maxk_core.ui.text import LABELS, plain

SLIDER_BINS = 100
SAMPLE_COUNTS = (1000, 10_000, 100_000, 1_000_000)
_UNSET = object()
# Telling these their value at every run would disturb a drag, or typing.
_HELD_BY_THE_BROWSER = (st.slider, st.text_input, st.text_area)
_WHOSE = {"paper": "Wu's method", "as-published": "Wu's figures", "refined": "ours"}


class _Refusal(NamedTuple):
    setting: str  # the setting's value at the time, as text
    visit: int
    typed: str
    message: str


def bound(
    widget: Callable[..., Any],
    name: str,
    label: str,
    *,
    place: str = "page",
    shown: Any = _UNSET,
    store: Callable[[Any], Any] = lambda value: value,
    **options: Any,
) -> None:
    """Draw `widget` for the setting `name`, and change the setting to what the visitor picks.

    `place` tells it from other widgets of that setting. Where the widget's value is not the
    setting's own, `shown` is what it displays, and `store` turns a pick into the setting's value.
    """
    key = f"{place}-{name}"
    value = getattr(state.settings(), name) if shown is _UNSET else shown
    if widget in _HELD_BY_THE_BROWSER:
        # When the browser draws one anew, it starts from the default and reports that as a pick.
        options["value"] = value
    if widget not in _HELD_BY_THE_BROWSER or st.session_state.get(key, _UNSET) != value:
        st.session_state[key] = value

    def picked() -> None:
        state.change(**{name: store(st.session_state[key])})

    widget(label, key=key, on_change=picked, **options)


def _upper_end(name: str, usual: float) -> Any:
    """A slider's upper end: past the usual one once a link has gone there."""
    key = f"reach-{name}"
    st.session_state[key] = max(st.session_state.get(key, 0), getattr(state.settings(), name))
    return max(usual, st.session_state[key])


def typed_number(
    name: str, label: str, *, place: str = "page", errors: Any = st, **options: Any
) -> bool:
    """A text box, since Streamlit's number box reads "0,5" as 5. Says whether its text is valid.

    Text that is not stays in the box, with its error, until it is mended, the setting changes,
    or the visitor goes elsewhere.
    """
    key = f"{place}-{name}-refused"
    current = state.settings().as_text([name]).get(name, "")

    def read(text: str) -> Any:
        st.session_state.pop(key, None)
        try:
            return FIELDS[name].metadata["parse"](text) if text.strip() else FIELDS[name].default
        except MaxKError as error:
            st.session_state[key] = _Refusal(
                current, state.visit(), text, f"{label} was not changed. {error}"
            )
            return getattr(state.settings(), name)

    refusal: _Refusal | None = st.session_state.get(key)
    if refusal and (refusal.setting, refusal.visit) != (current, state.visit()):
        del st.session_state[key]
        refusal = None
    shown = refusal.typed if refusal else current
    bound(st.text_input, name, label, place=place, shown=shown, store=read, **options)
    if refusal:
        errors.error(plain(refusal.message))
    return refusal is None


def slider(name: str, label: str, low: float, high: float, **options: Any) -> None:
    bound(st.slider, name, label, min_value=low, max_value=high, **options)


def menu(name: str, label: str, names: Mapping[Any, str], **options: Any) -> None:
    bound(st.selectbox, name, label, options=list(names), format_func=names.get, **options)


def switch(name: str, label: str, names: Mapping[Any, str], **options: Any) -> str:
    """A row of buttons for a setting with fixed options. Returns the chosen one."""
    buttons = partial(st.segmented_control, options=list(names), format_func=names.get)
    bound(buttons, name, label, required=True, **options)
    return getattr(state.settings(), name)


def tabs(name: str, names: Mapping[str, str]) -> str:
    return switch(name, "Show", names, label_visibility="collapsed")


def model(place: str = "page") -> None:
    about = "\n".join(f"- **{name}**: {entry.about}" for name, entry in ZOO.items())
    options = own_models.available()
    bound(st.selectbox, "model", "Model", place=place, options=options, help=about)


def sigma(place: str = "page") -> None:
    about = (
        "Every weight gets Gaussian noise with this standard deviation. 0 leaves the model as it "
        "is. Moving σ scales one fixed draw of the noise."
    )
    most = _upper_end("sigma", 1.0)
    slider(
        "sigma",
        "Noise σ on the weights",
        0.0,
        most,
        place=place,
        step=0.01,
        format="%g",
        help=about,
    )


def seed() -> None:
    outer = st.container()
    with outer.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        about = "Which draw of the noise, and of the inputs sampled for the truth."
        typed_number("seed", "Seed", place="sidebar", errors=outer, help=about)
        following = (state.settings().seed + 1) % (limits.MAX_SEED + 1)
        st.button("New draw", on_click=state.change, kwargs={"seed": following})


def bins(place: str = "page", most: int = SLIDER_BINS) -> None:
    about = (
        "The estimator keeps each distribution as the means of b equally probable bins. For "
        "refined, b sets the number of quadrature points."
    )
    label = "Bins b: the estimate's detail" if place == "sidebar" else "Bins b"
    slider("bins", label, 1, _upper_end("bins", most), place=place, help=about)


def method(place: str = "page") -> None:
    about = "\n".join(f"- **{name}**: {plain(method.about)}" for name, method in METHODS.items())
    options: dict[str, Any] = {"shown": state.settings().method.name, "options": list(METHODS)}
    options["format_func"] = lambda name: f"{name} ({_WHOSE[name]})" if name in _WHOSE else name
    bound(st.selectbox, "method", "Method", place=place, help=about, **options)


def samples(place: str = "page") -> None:
    about = "How many random inputs the model is really run on. The estimate uses none."
    counts = {count: f"{count:,}" for count in sorted({*SAMPLE_COUNTS, state.settings().samples})}
    menu("samples", "Samples for the truth", counts, place=place, help=about)


def inputs(shown: str | None, place: str = "page") -> None:
    """`shown` is the kind in force, since the setting may leave that to the model."""
    about = (
        "The note draws k distinct tokens. Most other work draws each token independently, as "
        "torch.randint does, so that tokens may repeat. Every accuracy is about the inputs chosen."
    )
    names = {kind: kind.capitalize() for kind in KINDS}
    switch("inputs", "Inputs", names, place=place, shown=shown, help=about)


def maximum(place: str = "page", of: Scene | None = None) -> None:
    scene = of or state.scene()
    low = scene.loaded.inputs.lowest_max
    high = scene.loaded.n - 1
    if low == high:
        st.caption(f"With k = n, the maximum v is always {high}.")
        return
    about = "The largest token of the input. The estimator reasons about one v at a time."
    slider("v", LABELS["v"], low, high, place=place, shown=scene.v, help=about)


def _token_menu(name: str, label: str, default: str, tokens: Sequence[int], about: str) -> None:
    """For a setting that is a token or None. `default` is the label of None."""
    value = getattr(state.settings(), name)
    bound(
        st.selectbox,
        name,
        label,
        shown=default if value is None else value,
        store=lambda picked: None if picked == default else picked,
        options=[default, *tokens],
        help=about,
        width=190,
    )


def last_token() -> None:
    about = "The last token, xₖ, asks the attention's question. Fix it, or mix over all of them."
    _token_menu("last", LABELS["last"], "Mixed over all", range(state.scene().v, -1, -1), about)


def logit() -> None:
    about = "The model has one logit for each possible answer ℓ. The correct one is ℓ = v."
    _token_menu(
        "logit", LABELS["logit"], "The correct one", range(state.scene().loaded.n)[::-1], about
    )


def axis() -> None:
    names = {"auto": "Auto", "linear": "Linear", "log-odds": "Log-odds"}
    about = "Log-odds spreads out probabilities near 0 and 1. Auto uses it where they crowd there."
    switch("axis", "Probability axis", names, help=about)


def style() -> None:
    about = "The CDF is the share of inputs at or below each value."
    switch("style", "Draw as", {"histogram": "Histogram", "cdf": "CDF"}, help=about)


def row() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="bottom")


def title_row(title: str, shown: Settings | None = None) -> DeltaGenerator:
    """The page's title, what has been done to the model, and room for controls on the right."""
    container = st.container(horizontal=True, vertical_alignment="center", key="title-row")
    s = shown or state.settings()
    if len(s.patch) > 1:  # a badge each would wrap the row, and move the graph under the pointer
        departures = [*replace(s, patch=()).departures(), f"{len(s.patch)} steps patched"]
    else:
        departures = s.departures()
    as_loaded = own_models.load(s.model)
    history = map(plain, phrases.history(as_loaded))  # from a file, so it is escaped
    texts = [*phrases.unusual_inputs(as_loaded, s.input_kind(as_loaded)), *history, *departures]
    badges = "".join(f" :orange-badge[{text}]" for text in texts)
    container.title(title + badges, anchor=False, width="stretch")
    return container
