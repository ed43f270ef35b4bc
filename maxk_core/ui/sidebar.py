"""The sidebar. It offers only the settings that can change the page; the others are kept."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import streamlit as st

from maxk_core.parameters import PRESENT
from maxk_core.scene.kinds import Setting
from maxk_core.scene.settings import BINS, METHOD, MODEL, SAMPLES, SEED, SIGMA, V
from maxk_core.ui import controls, state, what_if, widgets


def _model() -> None:
    controls.model("sidebar")
    model = state.scene().experiment.base
    st.caption(
        f"Reads {model.k} of the tokens 0 to {model.n - 1}.",
        help=f"In the note's symbols, k = {model.k}, n = {model.n}, and the width d = {model.d}. "
        f"Its inputs are {model.inputs.about}.",
    )


_CONTROLS: dict[Setting[Any], Callable[[], None]] = {
    MODEL: _model,
    SIGMA: partial(controls.sigma, "sidebar"),
    SEED: controls.seed,
    BINS: partial(controls.bins, "sidebar"),
    V: partial(controls.maximum, "sidebar"),
    METHOD: partial(controls.method, "sidebar"),
    SAMPLES: partial(controls.samples, "sidebar"),
}


def draw(offered: Collection[Setting[Any]]) -> None:
    with widgets.on_every_page(), st.sidebar:
        for setting, control in _CONTROLS.items():
            if setting in offered:
                control()
        what_if.folded(offered)
        about = "Large type, with this sidebar folded away."
        controls.bound(st.toggle, PRESENT, place="sidebar", help=about)
