"""Changing the model from the page: editing a circuit matrix, and noise on chosen weights."""

import streamlit as st

from maxk_core import numerals
from maxk_core.charts.chart import Chart
from maxk_core.charts.models.changes import SENSITIVITY, SINGULAR, edit_of
from maxk_core.charts.models.circuits import HEATMAPS, MATRIX
from maxk_core.model.variant import Edit
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import EDIT, NOISE_ON
from maxk_core.ui import controls, state, what_if
from maxk_core.ui.models import model_files
from maxk_core.ui.results import frame, numbers
from maxk_core.ui.text import show_warnings

_CHANGES = {"zero": "Zero", "mean": "Mean row", "rank": "Cut its rank"}


def _edit_controls(scene: Scene) -> None:
    matrix = scene[MATRIX]
    edit = edit_of(scene)
    others = [other for other in scene.experiment.edit if other != edit]
    about = "The weights multiply out to these six tables. The Circuits tab shows them all."
    controls.option(MATRIX, help=about)

    def edits_with(change: str) -> list[Edit]:
        if change == "none":
            return others
        return [*others, Edit(matrix, change, rank=1 if change == "rank" else 0)]

    unchanged = "As edited in its file" if matrix in scene.experiment.base.edited else "As it is"
    controls.switch(
        EDIT,
        names={"none": unchanged, **_CHANGES},
        shown=edit.change if edit else "none",
        store=edits_with,
        help="Mean row puts the mean of the rows in every row, so that it no longer matters which "
        "row is looked up. Edits are made after the noise, and hold on every page.",
    )
    if edit and edit.change == "rank":
        controls.slider(
            EDIT,
            1,
            max(edit.rank, min(scene.experiment.base.circuits.matrices[matrix].shape)),
            label="Rank r",
            place="rank",
            shown=edit.rank,
            store=lambda rank: [*others, Edit(matrix, "rank", rank)],
            width=150,
        )


def _effect(scene: Scene) -> None:
    """The truth and the estimate, before and after the edits."""
    stages = [scene.at({EDIT: ()}), scene] if scene.experiment.edit else [scene]
    results, rare = st.container(), numbers.rare_row(scene)
    with results:
        if not numbers.computed("edit", stages):
            return
    truth = " → ".join(numbers.truth_with_interval(stage.experiment.truth) for stage in stages)
    estimate = " → ".join(numerals.probability(stage.experiment.estimate.value) for stage in stages)
    results.markdown(f"Soft accuracy: **{truth}**. Estimate: **{estimate}**.")
    numbers.offer_rare(rare, scene)
    show_warnings(scene.experiment.estimate.warnings)


def charts_of(scene: Scene) -> list[Chart]:
    return [SINGULAR, HEATMAPS[scene[MATRIX]], SENSITIVITY]


def draw() -> None:
    scene = state.scene()
    with controls.row():
        _edit_controls(scene)
    _effect(scene)
    frame.side_by_side(SINGULAR, HEATMAPS[scene[MATRIX]])
    frame.show(SENSITIVITY, fills_in=True)
    with controls.row():
        if controls.is_offered(NOISE_ON):
            what_if.noise_on("page")
        controls.axis()
    model_files.downloads()
