"""The sidebar. It offers only the settings that can change the view; the others are kept."""

from collections.abc import Collection

import streamlit as st

from maxk_core.scene.settings import Settings
from maxk_core.tour.steps import steps
from maxk_core.ui import controls, state, what_if
from maxk_core.ui.models import training

_MODEL = ("model", "sigma", "seed")
_ESTIMATE = (*_MODEL, "bins", "method")
_ALL = (*_ESTIMATE, "samples", "v")
_OVER_DRAWS = ("model", "sigma", "bins", "method")  # such a view picks its own seeds
_WITHOUT_NOISE = ("seed", "bins", "method", "samples")  # of checkpoints that it names itself
# By page: the setting that picks its view, and the settings that each view depends on.
_VIEWS: dict[str, tuple[str, dict[str, tuple[str, ...]]]] = {
    "truth": (
        "sweep",
        {
            "scatter": (*_OVER_DRAWS, "samples"),
            "bins": ("model", "sigma", "method", "samples"),
            "sigma": (*_ESTIMATE, "samples"),
            "cost": _OVER_DRAWS,
            "scoreboard": ("bins", "method"),
        },
    ),
    "debugger": (
        "view",
        {
            "graph": _ALL,
            "blame": _ESTIMATE,
            "breakdown": _ESTIMATE,
            "ladder": (*_MODEL, "bins", "samples"),
            "compare": _ALL,
        },
    ),
    "input": (
        "part",
        {
            "chain": (*_MODEL, "bins"),
            "anomaly": (*_MODEL, "bins", "samples"),
            "trigger": ("sigma", "seed", "bins"),
            "detect": (*_MODEL, "bins"),
        },
    ),
    "proof": ("metric", {"soft": (*_ESTIMATE, "samples"), "argmax": (*_MODEL, "samples")}),
    "models": (
        "tab",
        {
            "zoo": _MODEL,  # for its downloads
            "circuits": _MODEL,
            "change": (*_ESTIMATE, "samples"),
            "upload": _MODEL,
            "train": _WITHOUT_NOISE,
            "series": _WITHOUT_NOISE,
        },
    ),
}


def offered(page: str, s: Settings) -> Collection[str]:
    if page == "tour":
        step = steps().get(s.step)
        return step.open_settings() if step else ()
    if page == "surprise":
        return (*_MODEL, "bins", "samples")
    if page not in _VIEWS:
        return _ALL
    picker, views = _VIEWS[page]
    names = views[getattr(s, picker)]
    is_for_one_v = page == "debugger" and s.view in ("blame", "breakdown") and s.scope == "v"
    return (*names, "v") if is_for_one_v else names


def _model() -> None:
    controls.model("sidebar")
    model = state.scene().loaded
    st.caption(
        f"Reads {model.k} of the tokens 0 to {model.n - 1}.",
        help=f"In the note's symbols, k = {model.k}, n = {model.n}, and the width d = {model.d}. "
        f"Its inputs are {model.inputs.about}.",
    )


def draw(page: str) -> None:
    training.list_ended_run()
    names = offered(page, state.settings())
    widgets = {
        "model": _model,
        "sigma": lambda: controls.sigma("sidebar"),
        "seed": controls.seed,
        "bins": lambda: controls.bins("sidebar"),
        "v": lambda: controls.maximum("sidebar"),
        "method": lambda: controls.method("sidebar"),
        "samples": lambda: controls.samples("sidebar"),
    }
    with st.sidebar:
        for name, widget in widgets.items():
            if name in names:
                widget()
        what_if.folded(of_model="sigma" in names, of_method="method" in names)
        about = "Large type, with this sidebar folded away."
        controls.bound(st.toggle, "present", "Present", place="sidebar", help=about)
