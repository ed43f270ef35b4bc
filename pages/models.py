"""The zoo, the circuit matrices, and a visitor's own models."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from maxk_core.analysis.truth.ground_truth import ground_truth
from maxk_core.charts.chart import Chart
from maxk_core.charts.models.circuits import HEATMAPS
from maxk_core.charts.models.training import (
    ALONG_SERIES,
    CURVE,
    SERIES,
    TRACKING,
    ZOOS_RUN,
    series_of,
)
from maxk_core.charts.uses import SHOWN, WEIGHTS, Uses
from maxk_core.checkpoints.zoo import ZOO, zoo_model
from maxk_core.running.cache import remembered
from maxk_core.scene.settings import INPUTS, RARE
from maxk_core.ui import controls, own_models, shell, state, waiting
from maxk_core.ui.models import changing, model_files, training
from maxk_core.ui.results import frame, numbers

ZOO_SAMPLES = 100_000
ZOO_TABLE = Uses(INPUTS, RARE)  # what it depends on
scene = state.scene()


def zoo_table() -> None:
    job = waiting.Job.of("zoo", scene, ZOO_TABLE)
    if waiting.stopped(job):
        return
    rows = {}
    slot = st.empty()
    with waiting.working(slot, job):
        for name, entry in ZOO.items():
            model = scene.experiment.but(model=zoo_model(name)).base
            truth = remembered(ground_truth)(model, ZOO_SAMPLES, 0, rare=scene[RARE])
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
    controls.option(RARE, help=about)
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
    kinds = {scene[INPUTS] or model.input_kind for model in series_of(scene)}
    return kinds.pop() if len(kinds) == 1 else scene[INPUTS]


def series() -> None:
    controls.bound(
        st.multiselect,
        SERIES,
        shown=list(state.values().get("series", ZOOS_RUN)),
        store=tuple,
        options=own_models.available(),
        help="Upload several files at once on the Upload tab, then choose them here. A step is "
        "read from a model's recipe, or from the one number that tells the files' names apart.",
    )
    mine = tuple(own_models.owned())
    if len(mine) >= 2:
        st.button("Use all of mine", on_click=state.change, kwargs={"series": mine})
    frame.show(ALONG_SERIES, fills_in=True)
    with controls.row():
        controls.axis()
        controls.inputs(series_inputs())


# Each tab's function, its charts, and what else `shell.begin` must know of it.
TABS: dict[str, tuple[Callable[[], None], Sequence[Chart], dict[str, Any]]] = {
    "zoo": (zoo, [], {"also": ZOO_TABLE, "in_sidebar": WEIGHTS}),  # the sidebar's is downloaded
    "circuits": (matrices, list(HEATMAPS.values()), {}),
    "change": (changing.draw, changing.charts_of(scene), {"also": numbers.ESTIMATE_AND_TRUTH}),
    "upload": (upload, [], {"also": SHOWN}),
    "train": (training.draw, [CURVE, TRACKING], {"scene": training.form_scene()}),
    "series": (series, [ALONG_SERIES], {"scene": scene.at({SERIES: series_of(scene)})}),
}
draw, charts, more = TABS[shell.chosen_tab(TABS)]
with shell.begin("Models", *charts, **more):
    shell.tabs({name: name.capitalize() for name in TABS})
draw()
