"""Estimate against truth: over noise draws, against b, σ and computing time, and on the suite."""

from typing import Any

import streamlit as st

from maxk_core.analysis.scoring.summary import are_baselines
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.chart import Chart
from maxk_core.charts.truth import cost, scoreboard
from maxk_core.charts.truth.scatter import BESIDE, DRAW_COUNT, second_method
from maxk_core.charts.truth.scores import Scoring
from maxk_core.exports.score_summary import Summary
from maxk_core.scene.settings import CHOICES, MODEL, NOTES_SIGMA
from maxk_core.ui import controls, navigation, shell, state
from maxk_core.ui.results import frame, numbers
from maxk_core.ui.text import plain

# Each tab is the chart of its name.
TABS = dict(scatter="Many draws", bins="Bins", sigma="Noise", cost="Time", scoreboard="Scoreboard")
NO_CHOICES = {setting.name: None for setting in CHOICES}
NOTES_SETTINGS = dict(
    NO_CHOICES | dict.fromkeys(["scale", "inputs", "noise_on", "edit", "bins"]),
    model=MODEL.default,
    sigma=NOTES_SIGMA,
    method="as-published",
    samples=10_000,
    draws=100,
    beside=False,
)


@state.action
def open_draw(point: dict[str, Any]) -> None:
    clicked = point.get("customdata")
    if not isinstance(clicked, list):  # a line, not a point
        return
    seed, method = clicked
    if method == state.scene().experiment.estimator.name:
        navigation.open_page("overview", seed=seed)
    else:  # the second method, which has none of the first one's patches
        navigation.open_page("overview", seed=seed, method=method, **NO_CHOICES)


def note_button() -> None:
    st.button(
        "Use the note's settings",
        on_click=state.change,
        kwargs=NOTES_SETTINGS,
        help="overtrained, σ = 0.1, b = 10, as-published, 10,000 samples and 100 draws. The model "
        "is ours, of the same shape as the note's, so the numbers differ a little.",
    )


def show_scores(chart: Chart, scoring: Scoring) -> None:
    """The chart, and then the tables of its scores at the chosen b."""
    if frame.show(chart, table=scoring.results, fills_in=True) is None or scoring.scores is None:
        return
    scores = scoring.scores
    summary = Summary(scores[(scores["bins"] == e.bins) | are_baselines(scores)])
    for caption, cells in summary.overall_table(), summary.pairs_table(), summary.worth_table():
        if not cells.empty:
            st.table(cells.rename(index=plain))
            st.caption(plain(caption))


e = state.scene().experiment
tab = shell.chosen_tab(TABS)
chart = CHARTS[tab]
with shell.begin("Estimate vs truth", chart):
    shell.tabs(TABS)

if chart.of_draws and not e.sigma:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("With no noise, every draw is the same model.", width="content")
        label = f"Use the note's σ = {NOTES_SIGMA}"
        st.button(label, type="primary", on_click=state.change, kwargs={"sigma": NOTES_SIGMA})
if tab == "scatter":
    plot, side = st.columns([5, 3], gap="medium")
    with side:
        note_button()
        controls.option(DRAW_COUNT)
        controls.option(BESIDE, f"Show {second_method(state.scene())} beside it")
    with plot:
        table = frame.show(chart, on_click=open_draw, hint="Click one to open it.", fills_in=True)
    if so_far := frame.found_before_stop(chart, state.scene()):
        table = so_far.table
    if table is not None:
        with side:
            numbers.scatter_summary(table)
elif tab == "scoreboard":
    controls.option(scoreboard.AGAINST, label_visibility="collapsed")
    if state.value(scoreboard.AGAINST) in scoreboard.TRENDS:  # one family, so no overall table
        frame.show(chart, fills_in=True)
    else:
        show_scores(chart, scoreboard.scoring(chart.scene(state.scene())))
    st.caption(
        "The suite is fixed, so its scores can be compared with anyone's. Its families are one "
        "model under noise, that model during training, other input lengths k, attention made "
        "blunt, planted faults, and inputs with repeats. To add your own estimator, start the "
        "dashboard with `maxk --plugin FILE`."
    )
elif tab == "cost":
    show_scores(chart, cost.scoring(chart.scene(state.scene())))
    st.caption(
        "These estimators explain an accuracy. They need not be the cheapest way to measure it."
    )
else:
    frame.show(chart, fills_in=True)
with controls.row():
    controls.axis()
    if tab == "bins":
        note_button()
