"""Training in the page. Snapshots are kept as they come, so stopping loses almost nothing."""

import threading
from dataclasses import dataclass, field, replace
from functools import partial

import streamlit as st

from maxk_core import numerals
from maxk_core.analysis.results import Growing, Result
from maxk_core.charts.models import training
from maxk_core.errors import MaxKError
from maxk_core.model.training import Recipe, Snapshot, Training
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import INPUTS, MODEL
from maxk_core.ui import controls, download, own_models, state, waiting
from maxk_core.ui.results import frame
from maxk_core.ui.text import errors_shown, plain

# A visitor's snapshots stay in the server's memory, so the page trains small models only.
_MOST = {training.N: 256, training.D: 128, training.TRAINING_STEPS: 50_000}
_TORCH_IMPORT_SECONDS = 2
_TYPED = [setting for setting in training.RECIPE if setting is not INPUTS]


@dataclass
class _Run:
    training: Training
    offered: Snapshot | None = None  # the last whose model was offered to the Model list
    problem: str = ""  # why it could not be listed
    snapshots: list[Snapshot] = field(default_factory=list)
    under_way: threading.Lock = field(default_factory=threading.Lock)

    def train(self) -> Growing:
        for snapshot in self.training.snapshots():
            self.snapshots.append(snapshot)
            done = snapshot.step / max(self.training.recipe.steps, 1)
            yield Result(training.curve_table(self.snapshots), done=done)


def list_ended_run() -> None:
    """Add a trained model to the Model list.

    Training lasts for one run of the page's script. So any later run, on any page, ends it.
    """
    run: _Run | None = st.session_state.get("run")
    if run is None:
        return
    with run.under_way:  # the superseded run may add one more snapshot before it notices
        last = run.snapshots[-1] if run.snapshots else None
    if last and last is not run.offered:
        run.problem = ""
        try:
            own_models.keep(last.model)
        except MaxKError as error:
            run.problem = str(error)
        run.offered = last  # only now, since this run too may be ended at any time


def form_scene() -> Scene:
    """A run is on the inputs of the sidebar's model, unless others were chosen for the zoo."""
    chosen = state.description(MODEL.default)["inputs"]
    return state.scene().at({INPUTS: chosen or state.scene().experiment.base.input_kind})


def _form() -> Recipe | None:
    """The recipe that has been typed, or None while one of its boxes holds an error."""
    scene = form_scene()
    *columns, inputs_column = st.columns([*[1] * len(_TYPED), 1.5])
    below = st.container()
    valid = True
    for column, setting in zip(columns, _TYPED, strict=True):
        with column:
            valid &= controls.typed(setting, errors=below)
    with inputs_column:
        controls.inputs(scene[INPUTS], of_models=[MODEL.default])
    if not valid:
        return None
    for setting, high in _MOST.items():
        if scene[setting] > high:
            raise MaxKError(
                f"The page trains with {setting.name} up to {high:,}. Use maxk train for more."
            )
    return training.recipe_of(scene)


def _scene_of(recipe: Recipe) -> Scene:
    """The charts describe a run, whatever has been typed into the form since."""
    values = recipe.k, recipe.n, recipe.d, recipe.steps, recipe.seed, recipe.inputs
    return state.scene().at(dict(zip(training.RECIPE, values, strict=True)))


def _results(run: _Run) -> None:
    last = run.snapshots[-1]
    recipe = run.training.recipe
    scene = _scene_of(replace(recipe, steps=last.step))
    frame.job_of(training.CURVE, scene).carry_on()  # Stop may have come just as the run ended
    with controls.row():
        ending = "Trained" if last.step == recipe.steps else "Stopped: kept the model as it was"
        shape = f"k={recipe.k}, n={recipe.n}, d={recipe.d}, {last.model.inputs.phrase}"
        st.markdown(f"{ending} after **{last.step:,} steps** ({shape}).")
        key = own_models.key_of(last.model)
        if key in own_models.owned():
            as_trained = {"model": key, "sigma": 0.0}
            st.button("Use it on every page", on_click=state.change, kwargs=as_trained)
        download.button("Download as .npz", download.model_file(last.model, last.model.name))
    download.finish()
    if run.problem:
        st.warning(plain(run.problem))
    curve, tracking = st.columns(2)
    with curve:
        frame.show(
            training.CURVE, scene, table=lambda: training.curve_table(run.snapshots), asked=True
        )
    seconds = training.tracking_seconds(scene)
    with tracking:
        if waiting.allowed("tracking", scene, seconds, waiting.UNASKED_IF_IT_FILLS_IN):
            rows = partial(training.tracking_table, run.snapshots, scene)
            frame.show(training.TRACKING, scene, table=rows, asked=True)


def _train_label() -> str:
    seconds = training.training_seconds(state.scene()) + _TORCH_IMPORT_SECONDS
    return f"Train (about {numerals.duration(seconds)})"


def _train(run: _Run) -> None:
    """Any click ends this run of the script, and the next one lists the model as it stands."""
    st.session_state["run"] = run
    scene = _scene_of(run.training.recipe)
    frame.job_of(training.CURVE, scene).carry_on()
    with run.under_way:
        frame.show(training.CURVE, scene, table=run.train, asked=True)
    st.rerun()


def draw() -> None:
    run: _Run | None = st.session_state.get("run")
    is_unfinished = run and run.snapshots and run.snapshots[-1].step < run.training.recipe.steps
    with errors_shown():
        recipe = _form()
        buttons = st.empty()
        with buttons.container(horizontal=True):
            starts = recipe and st.button(_train_label(), type="primary", key="train")
            carries_on = is_unfinished and st.button("Carry on")
        if starts or carries_on:
            buttons.button("Training…", disabled=True)
        if recipe and starts:
            _train(_Run(Training(recipe)))
        if run and carries_on:
            _train(run)
    if run and run.snapshots:
        _results(run)
