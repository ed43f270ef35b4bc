"""The zoo, the circuit matrices, and a visitor's own models."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from maxk_core.analysis.truth.ground_truth import ground_truth
from maxk_core.charts.models.circuits import HEATMAPS
from maxk_core.charts.models.training import SERIES
from maxk_core.model.zoo import ZOO
from maxk_core.running.cache import remembered
from maxk_core.scene.settings import MODEL, Settings, defaults
from maxk_core.ui import controls, own_models, state, waiting
from maxk_core.ui.models import changing, model_files, training
from maxk_core.ui.results import frame, numbers

ZOO_SAMPLES = 100_000


def zoo_table() -> None:
    job = waiting.Job.of("zoo", state.scene(), ("inputs", "rare"))
    if waiting.stopped(job):
        return
    rows = {}
    slot = st.empty()
    with waiting.working(slot, job):
        for name, entry in ZOO.items():
            model = state.scene().but(model=name).loaded
            truth = remembered(ground_truth)(model, ZOO_SAMPLES, 0, rare=state.settings().rare)
            rows[f"**{name}**"] = {
                "About": f"{entry.about} ({entry.recipe})",
                "k, n, d": f"{model.k}, {model.n}, {model.d}",
                "Inputs": model.input_kind,
                "Soft accuracy (95%)": numbers.truth_with_interval(truth),
                "Arg-max accuracy": numbers.truth_with_interval(truth.argmax),
            }
    slot.table(pd.DataFrame(rows).T.astype(str))


def zoo() -> None:
    zoo_table()
    st.caption(
        f"Accuracy is without noise, from {ZOO_SAMPLES:,} samples. "
        "`maxk train --zoo NAME -o FILE` remakes a model."
    )
    about = "Importance sampling narrows a nearly perfect model's interval. It takes about 20 s."
    controls.bound(st.toggle, "rare", "Seek out rare failures", help=about)
    model_files.downloads()


def matrices() -> None:
    st.markdown(
        "The weights, with the current noise, multiply out to these six tables. Each row is "
        "shown minus its mean, since a softmax ignores a shift.",
        help="A name spells the product: E embeds a token and P a position, Q and K make the "
        "attention scores, V and O carry a value, and U turns it into logits.",
    )
    frame.side_by_side(*HEATMAPS.values())


def upload() -> None:
    model_files.upload()
    model_files.describe()


def series_inputs() -> str | None:
    """The kind of inputs that the series is judged on, or None if its checkpoints disagree."""
    s = state.settings()
    available = own_models.available()
    kinds = {s.input_kind(own_models.load(name)) for name in s.series if name in available}
    return kinds.pop() if len(kinds) == 1 else s.inputs


def heading_settings() -> Settings:
    """Three tabs are not about the sidebar's model, so its changes are no part of their heading."""
    s = state.settings()
    unchanged = replace(s, **{**defaults(*MODEL), "sigma": 0.0})
    if s.tab == "zoo":
        return replace(unchanged, inputs=s.inputs)
    if s.tab == "train":
        return replace(unchanged, inputs=state.scene().loaded.input_kind)
    if s.tab == "series":
        return replace(unchanged, inputs=series_inputs())
    return s


def series() -> None:
    controls.bound(
        st.multiselect,
        "series",
        "Checkpoints of one run",
        shown=[name for name in state.settings().series if name in own_models.available()],
        options=own_models.available(),
        help="Upload several files at once on the Upload tab, then choose them here. A step is "
        "read from a model's recipe, or from the one number that tells the files' names apart.",
    )
    mine = tuple(own_models.owned())
    if len(mine) >= 2:
        st.button("Use all of mine", on_click=state.change, kwargs={"series": mine})
    frame.show(SERIES, fills_in=True)
    with controls.row():
        controls.axis()
        controls.inputs(series_inputs())


VIEWS = dict(
    zoo=zoo,
    circuits=matrices,
    change=changing.draw,
    upload=upload,
    train=training.draw,
    series=series,
)
with controls.title_row("Models", heading_settings()):
    tab = controls.tabs("tab", {name: name.capitalize() for name in VIEWS})
VIEWS[tab]()
