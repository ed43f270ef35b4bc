"""Estimate against truth: over noise draws, against b, σ and computing time, and on the suite."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.truth.efficiency import against_sampling
from maxk_core.charts.truth.scatter import second_method
from maxk_core.drawing import numerals
from maxk_core.scene.settings import CHOICES, MODEL, NOTES_SIGMA, defaults
from maxk_core.ui import controls, shell, state
from maxk_core.ui.results import frame, numbers

NOTES_SETTINGS = dict(
    defaults("model", "scale", "sigma", "noise_on", "edit", "bins", *CHOICES),
    method="as-published",
    samples=10_000,
    draws=100,
    beside=False,
)


def open_draw(point: dict[str, Any]) -> None:
    clicked = point.get("customdata")
    if not isinstance(clicked, list):  # a line, not a point
        return
    seed, method = clicked
    if method == state.settings().estimator.name:
        shell.open_page("overview", seed=seed)
    else:  # the second method, which has none of the first one's patches
        shell.open_page("overview", seed=seed, method=method, **defaults(*CHOICES))


def note_button() -> None:
    st.button(
        "Use the note's settings",
        on_click=state.change,
        kwargs=NOTES_SETTINGS,
        help="overtrained, σ = 0.1, b = 10, as-published, 10,000 samples and 100 draws. The model "
        "is ours, of the same shape as the note's, so the numbers differ a little.",
    )


def sampling_verdict(table: pd.DataFrame) -> None:
    rows = {
        row["method"]: {
            "Error (rms)": numerals.points(row["rms_error"], signed=False),
            "Time": f"{numerals.count(1000 * row['seconds'])} ms",
            "Equivalent samples": numerals.count(row["equivalent_samples"]),
            "Those would take": f"{numerals.count(1000 * row['sampling_seconds'])} ms",
            "Faster": "sampling" if row["sampling_seconds"] < row["seconds"] else row["method"],
        }
        for row in against_sampling(table, s.bins).to_dict("records")
    }
    st.table(pd.DataFrame(rows).T)
    st.caption(
        f"At b = {s.bins}, over {table['draws'].iloc[0]} draws, so the figures are rough. "
        "Equivalent samples is the output's variance over the mean squared error. An error near "
        "the dotted line is mostly the reference's own noise. These estimators explain an "
        "accuracy; they need not be the cheapest way to measure it."
    )


s = state.settings()
# The suite has its own models, so what was done to the sidebar's is no part of that heading.
without_model = replace(s, **{**defaults(*MODEL), "sigma": 0.0})
with controls.title_row("Estimate vs truth", without_model if s.sweep == "scoreboard" else s):
    names = dict(
        scatter="Many draws", bins="Bins", sigma="Noise", cost="Time", scoreboard="Scoreboard"
    )
    sweep = controls.tabs("sweep", names)

if CHARTS[sweep].of_draws and not s.sigma:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("With no noise, every draw is the same model.", width="content")
        label = f"Use the note's σ = {NOTES_SIGMA}"
        st.button(label, type="primary", on_click=state.change, kwargs={"sigma": NOTES_SIGMA})
if sweep == "scatter":
    plot, side = st.columns([5, 3], gap="medium")
    with side:
        note_button()
        controls.typed_number("draws", "Noise draws")
        controls.bound(st.toggle, "beside", f"Show {second_method(state.scene())} beside it")
    with plot:
        table = frame.show(
            CHARTS[sweep], on_click=open_draw, hint="Click one to open it.", fills_in=True
        )
    if table is not None:
        with side:
            numbers.scatter_summary(table)
elif sweep == "scoreboard":
    against = dict(family="Family", sigma="Noise σ", step="Training step", k="Input length k")
    controls.switch("against", "Against", against, label_visibility="collapsed")
    frame.show(CHARTS[sweep], fills_in=True)
    st.caption(
        "The suite is fixed, so its scores can be compared with anyone's. Its families are one "
        "model under noise, that model during training, other input lengths k, attention made "
        "blunt, planted faults, and inputs with repeats. To add your own estimator, start the "
        "dashboard with `maxk --plugin FILE`."
    )
else:
    table = frame.show(CHARTS[sweep], fills_in=True)
    if table is not None and sweep == "cost":
        sampling_verdict(table)
if sweep not in ("cost", "scoreboard"):
    with controls.row():
        controls.axis()
        if sweep == "bins":
            note_button()
