"""Changing the model from the page: editing a circuit matrix, and noise on chosen weights."""

import streamlit as st

from maxk_core.charts.models.changes import SENSITIVITY, SINGULAR, edit_of
from maxk_core.charts.models.circuits import HEATMAPS
from maxk_core.drawing import numerals
from maxk_core.model.circuits import CIRCUITS
from maxk_core.model.variant import Edit
from maxk_core.scene.scene import Scene
from maxk_core.ui import controls, state, what_if
from maxk_core.ui.models import model_files
from maxk_core.ui.results import frame, numbers

_CHANGES = {"zero": "Zero", "mean": "Mean row", "rank": "Cut its rank"}


def _edit_controls(scene: Scene) -> None:
    matrix = scene.settings.matrix
    edit = edit_of(scene)
    others = [other for other in scene.settings.edit if other != edit]
    about = "The weights multiply out to these six tables. The Circuits tab shows them all."
    controls.switch("matrix", "Circuit matrix", {name: name for name in CIRCUITS}, help=about)

    def edits_with(change: str) -> list[Edit]:
        if change == "none":
            return others
        return [*others, Edit(matrix, change, rank=1 if change == "rank" else 0)]

    unchanged = "As edited in its file" if matrix in scene.loaded.edited else "As it is"
    controls.switch(
        "edit",
        "Change",
        {"none": unchanged, **_CHANGES},
        shown=edit.change if edit else "none",
        store=edits_with,
        help="Mean row puts the mean of the rows in every row, so that it no longer matters which "
        "row is looked up. Edits are made after the noise, and hold on every page.",
    )
    if edit and edit.change == "rank":
        controls.slider(
            "edit",
            "Rank r",
            1,
            max(edit.rank, min(scene.loaded.circuits.matrices[matrix].shape)),
            place="rank",
            shown=edit.rank,
            store=lambda rank: [*others, Edit(matrix, "rank", rank)],
            width=150,
        )


def _effect(scene: Scene) -> None:
    """The truth and the estimate, before and after the edits."""
    stages = [scene.but(edit=()), scene] if scene.settings.edit else [scene]
    if not numbers.computed("edit", stages):
        return
    truth = " → ".join(numbers.truth_with_interval(stage.truth) for stage in stages)
    estimate = " → ".join(numerals.probability(stage.estimate.value) for stage in stages)
    st.markdown(f"Soft accuracy: **{truth}**. Estimate: **{estimate}**.")
    numbers.offer_rare(scene)
    frame.warn(scene.estimate.warnings)


def draw() -> None:
    scene = state.scene()
    with controls.row():
        _edit_controls(scene)
    _effect(scene)
    frame.side_by_side(SINGULAR, HEATMAPS[scene.settings.matrix])
    frame.show(SENSITIVITY, fills_in=True)
    with controls.row():
        what_if.noise_on("page")
        controls.axis()
    model_files.downloads()
