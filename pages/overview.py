"""Estimate beside truth, overall and for each maximum."""

import streamlit as st

from maxk_core import numerals
from maxk_core.charts.overview import PER_V
from maxk_core.model.inputs import Distinct, Repeats
from maxk_core.ui import controls, navigation, shell, state
from maxk_core.ui.results import frame, numbers

NUMBERS = {Distinct.name: "different numbers", Repeats.name: "numbers, which may repeat"}

scene = state.scene()
with shell.begin("Predicting accuracy from weights", PER_V):
    navigation.link("tour", "New here? Take the ten-minute tour", step=None)
introduction = (
    f"This small transformer should name the largest of {scene.experiment.base.k} "
    f"{NUMBERS[scene.experiment.base.input_kind]}. Its *soft accuracy* is the average probability "
    "that it gives to the right answer. Gabriel Wu's note estimates that without running it."
)
if scene.experiment.sigma:
    introduction += " Noise on its weights gives it mistakes to predict."
st.markdown(introduction)

results, rare = st.container(gap="xsmall"), numbers.rare_row(scene)
with results:
    is_computed = numbers.computed("overview", [scene])
if is_computed:
    hint = "Click a maximum to select it."
    if not scene.experiment.truth.exact:
        hint += " Hollow bars may be only sampling noise."
    with results:
        numbers.headline(scene)
        table = frame.show(
            PER_V, on_click=lambda point: state.change(v=int(point["x"])), hint=hint, asked=True
        )
    numbers.offer_rare(rare, scene)
    if table is not None:
        row = table[table["v"] == scene.v].iloc[0]
        truth = numerals.between(row["low"], row["high"], numerals.digits(row["low"]))
        if row["stderr"] == 0:
            truth = f"exactly {numerals.probability(row['truth'])}"
        st.markdown(
            f"**v = {scene.v}** is the maximum of {numerals.one_in(row['probability'])}. Its "
            f"estimate is {numerals.probability(row['estimate'])}, and its truth is {truth}."
        )
    with controls.row():
        controls.axis()
        question = f"Where does the error at v = {scene.v} come in?"
        navigation.link("debugger", question, view="blame", scope="v")
