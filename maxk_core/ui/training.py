"""Training in the page. Snapshots are kept as they come, so stopping loses almost nothing."""

from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from maxk_core.analysis import cost
from maxk_core.charts.chart import Growing
from maxk_core.charts.models import training
from maxk_core.drawing import numerals
from maxk_core.errors import MaxKError
from maxk_core.model.training import Recipe, Snapshot, train
from maxk_core.ui import controls, frame, own_models, state, waiting
from maxk_core.ui.text import errors_shown

# A visitor's snapshots stay in the server's memory, so the page trains small models only.
_MOST = {"n": 256, "d": 128, "steps": 50_000}
_LABELS = {
    "k": "Input length k",
    "n": "Tokens n",
    "d": "Width d",
    "steps": "Steps",
    "train_seed": "Seed",
}


@dataclass
class _Run:
    recipe: Recipe
    started: bool = False
    listed: bool = False
    snapshots: list[Snapshot] = field(default_factory=list)

    def go(self) -> Growing:
        for snapshot in train(self.recipe):
            self.snapshots.append(snapshot)
            yield snapshot.step / max(self.recipe.steps, 1), training.curve_table(self.snapshots)


def _form() -> Recipe:
    s = state.settings()
    for column, (name, label) in zip(st.columns(5), _LABELS.items(), strict=True):
        with column:
            controls.typed_number(name, label)
    for name, high in _MOST.items():
        if getattr(s, name) > high:
            raise MaxKError(f"The page trains with {name} up to {high:,}. Use maxk train for more.")
    return training.recipe_of(s)


def _results(run: _Run) -> None:
    last, recipe = run.snapshots[-1], run.recipe
    # The charts describe the run, whatever has been typed into the form since.
    trained: dict[str, Any] = {
        "k": recipe.k,
        "n": recipe.n,
        "d": recipe.d,
        "train_seed": recipe.seed,
    }
    scene = state.scene().but(**trained, steps=last.step)
    with controls.row(), errors_shown():
        ending = "Trained" if last.step == recipe.steps else "Stopped: kept the model as it was"
        st.markdown(
            f"{ending} after **{last.step:,} steps** (k={recipe.k}, n={recipe.n}, d={recipe.d})."
        )
        if not run.listed:
            own_models.keep(last.model)
            run.listed = True
            st.rerun()  # the sidebar's list was drawn before the model existed
        if (key := own_models.key_of(last.model)) in own_models.owned():
            st.button(
                "Use it on every page", on_click=state.change, kwargs={"model": key, "sigma": 0.0}
            )
    curve, tracking = st.columns(2)
    with curve:
        frame.show(training.CURVE, scene, table=lambda: training.curve_table(run.snapshots))
    s = scene.settings
    each = cost.row_seconds(last.model, s.bins, s.method, s.samples)
    with tracking:
        if waiting.allowed(
            "tracking", scene, each * len(run.snapshots), waiting.UNASKED_IF_IT_FILLS_IN
        ):
            frame.show(
                training.TRACKING,
                scene,
                table=lambda: training.tracking_table(run.snapshots, scene),
                fills_in=True,
            )


def draw() -> None:
    session = st.session_state
    with errors_shown():
        recipe = _form()
        seconds = numerals.duration(
            cost.training_seconds(recipe.k, recipe.n, recipe.d, recipe.steps) + 2
        )
        if st.button(f"Train (about {seconds})", type="primary", key="train"):
            session["run"] = _Run(recipe)
    run: _Run | None = session.get("run")
    if run and not run.started:
        # Any click interrupts this script, and the next one finds the run started: that is Stop.
        run.started = True
        st.button("Stop training")
        frame.show(training.CURVE, table=run.go, fills_in=True)
        st.rerun()
    if run and run.snapshots:
        _results(run)
