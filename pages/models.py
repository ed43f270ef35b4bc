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
from maxk_core.charts.uses import SHOWN, Uses
from maxk_core.checkpoints.zoo import ZOO, zoo_model
from maxk_core.running.cache import remembered
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import INPUTS, MODEL, RARE, SCALE
from maxk_core.ui import controls, own_models, shell, state, waiting
from maxk_core.ui.models import changing, model_files, training
from maxk_core.ui.results import frame, numbers

ZOO_SAMPLES = 100_000
ZOO_TABLE = Uses(INPUTS, RARE)  # what it depends on
scene = state.scene()
zoo_scene = scene.at({INPUTS: state.description(MODEL.default)["inputs"]})


def zoo_table() -> None:
    job = waiting.Job.of("zoo", zoo_scene, ZOO_TABLE)
    if waiting.stopped(job):
        return
    rows = {}
    slot = st.empty()
    with waiting.working(slot, job):
        for name, entry in ZOO.items():
            model = zoo_scene.experiment.but(model=zoo_model(name)).base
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


def series_keys() -> list[str]:
    return list(state.values().get("series", ZOOS_RUN))


def chosen_for_series(setting: Setting[Any]) -> list[Any]:
    """Each value that was chosen for one of its checkpoints."""
    chosen = (state.description(key)[setting.name] for key in series_keys())
    return [value for value in dict.fromkeys(chosen) if value is not None]


def series_scene() -> Scene:
    """The checkpoints of one run have one scale and one kind of inputs."""
    for_zoo = scene[INPUTS] if state.value(MODEL) in ZOO else None  # which is how a link gives it
    scale = next(iter(chosen_for_series(SCALE)), None)
    inputs = next(iter(chosen_for_series(INPUTS)), for_zoo)
    return scene.at({SERIES: series_of(scene), SCALE: scale, INPUTS: inputs})


def series() -> None:
    controls.bound(
        st.multiselect,
        SERIES,
        shown=series_keys(),
        format_func=own_models.labels().get,
        store=tuple,
        options=own_models.available(),
        help="Upload several files at once on the Upload tab, then choose them here. A step is "
        "read from a model's recipe, or from the one number that tells the files' names apart.",
    )
    mine = tuple(own_models.owned())
    if len(mine) >= 2:
        st.button("Use all of mine", on_click=state.change, kwargs={"series": mine})
    run = series_scene()
    differing = [setting for setting in (SCALE, INPUTS) if len(chosen_for_series(setting)) > 1]
    for setting in differing:
        st.error(
            f"You gave these checkpoints different values of “{setting.label}”. Set one below, "
            "for all."
        )
    if not differing:
        frame.show(ALONG_SERIES, run, fills_in=True)
    kinds = {run[INPUTS] or model.input_kind for model in run[SERIES]}
    with controls.row():
        controls.axis()
        if keys := series_keys():
            kind = kinds.pop() if len(kinds) == 1 and INPUTS not in differing else None
            controls.inputs(kind, of_models=keys)
        if own := [key for key in keys if key not in ZOO]:
            scale = None if SCALE in differing else run[SCALE]
            usual = "As each file says"
            controls.typed(SCALE, shown=scale, of_models=own, placeholder=usual, width=260)


# Each tab's function, its charts, and what else `shell.begin` must know of it.
TABS: dict[str, tuple[Callable[[], None], Sequence[Chart], dict[str, Any]]] = {
    "zoo": (zoo, [], {"also": ZOO_TABLE, "in_sidebar": SHOWN, "scene": zoo_scene}),
    "circuits": (matrices, list(HEATMAPS.values()), {}),
    "change": (changing.draw, changing.charts_of(scene), {"also": numbers.ESTIMATE_AND_TRUTH}),
    "upload": (upload, [], {"also": SHOWN}),
    "train": (
        training.draw,
        [CURVE, TRACKING],
        {"scene": training.form_scene(), "on_page": [INPUTS]},
    ),
    "series": (series, [ALONG_SERIES], {"scene": series_scene(), "on_page": [INPUTS, SCALE]}),
}
draw, charts, more = TABS[shell.chosen_tab(TABS)]
with shell.begin("Models", *charts, **more):
    shell.tabs({name: name.capitalize() for name in TABS})
draw()
