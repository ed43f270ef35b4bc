"""Where the estimate goes wrong: patch a step, rank them, break the error down, or compare."""

from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core import numerals, parameters
from maxk_core.analysis.debugging.breakdown import largest_causes
from maxk_core.charts.debugger import sides
from maxk_core.charts.debugger.blame import BLAME, SCOPE, verdict
from maxk_core.charts.debugger.breakdown import BREAKDOWN
from maxk_core.charts.debugger.graph import GRAPH
from maxk_core.charts.debugger.graph_boxes import PATCH
from maxk_core.charts.debugger.ladder import LADDER, best_rung
from maxk_core.charts.debugger.pinned import COMPARE, COMPARE_STEP
from maxk_core.charts.debugger.sides import PINNED
from maxk_core.scene.settings import MODEL
from maxk_core.ui import controls, shell, state
from maxk_core.ui.results import frame, histogram, numbers, stand_in, step_detail
from maxk_core.ui.text import plain

WHOSE_STEPS = (
    "{method} has no binned steps, so these steps are those of **paper**. A patch switches to it."
)

scene = state.scene()


def patch_or_open(point: dict[str, Any]) -> None:
    step, action = point["customdata"]
    if action == PATCH:
        step_detail.toggle_patch(step)
    else:
        histogram.open_step(step)


def graph() -> None:
    stand_in.note(WHOSE_STEPS)
    # In present mode the graph fills the screen, so the hint goes below it.
    hint = st if state.value(parameters.PRESENT) else st.container()
    table = frame.show(GRAPH, on_click=patch_or_open)
    hint.markdown(
        "**Click a name** to patch that step with the truth, or to undo. **Click its curves** for "
        "the detail. A patch can make Aᵥ worse: errors can cancel."
    )
    if table is not None:
        step_detail.draw(table)


def scope_row() -> DeltaGenerator:
    """The choice of inputs, and a place beside it for what the chart finds."""
    choice, finding = st.columns([2, 7], vertical_alignment="center")
    with choice:
        scopes = {"overall": "All inputs", "v": f"Only v = {scene.v}"}
        controls.switch(SCOPE, names=scopes, label_visibility="collapsed")
    return finding.empty()


def open_blamed(point: dict[str, Any]) -> None:
    step, v = point["customdata"]
    histogram.open_step(step, v=v)


def blame() -> None:
    stand_in.note(WHOSE_STEPS)
    finding = scope_row()
    table = frame.show(BLAME, on_click=open_blamed, hint="Click a row to open it.", fills_in=True)
    if table is not None:
        with finding.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(verdict(table), width="stretch")
            for step, v in table.loc[table["role"] == "cause", ["node", "best_v"]].to_numpy():
                st.button("Open it", on_click=histogram.open_step, args=(step,), kwargs={"v": v})
        if scene[SCOPE] != "v":
            st.caption("A step opens at the v where its patch does the most.")
    if scene.experiment.patch:
        st.caption("Each row starts from the estimate without your patches.")


def breakdown() -> None:
    sentence = scope_row()
    table = frame.show(BREAKDOWN)
    if table is not None:
        sentence.markdown(largest_causes(table))
    stand_in.note(
        "{method} makes none of these steps. They explain **paper**, and the last row marks where "
        "{method} lands."
    )
    st.caption(
        "pt is percentage points. The truth here has its own samples, shared with "
        "the rows below it."
    )


def ladder() -> None:
    sentence = st.empty()
    table = frame.show(LADDER)
    if table is not None:
        sentence.markdown(best_rung(table))
    st.caption(
        "The note conditions its attention on v and the last token, and refined conditions on v, "
        "the rival and the position of v. Both keep more than a mean of the rest, so neither "
        "lies on a rung. pt is percentage points."
    )


def both_sides_table() -> None:
    phrases = sides.described(scene)
    rows = {}
    for side, shown in sides.sides(scene).items():
        difference, span = numbers.difference_with_interval(
            shown.experiment.estimate.value, shown.experiment.truth
        )
        rows[side.capitalize()] = {
            "Settings": plain(", ".join(phrases[side])),
            "Estimate": numerals.probability(shown.experiment.estimate.value),
            "Truth (95%)": numbers.truth_with_interval(shown.experiment.truth),
            "Difference, in pt (95%)": f"{difference} ({span})",
        }
    st.table(pd.DataFrame(rows))  # a column for each side, which fits a phone


@state.action
def pin() -> None:
    pins = parameters.pins_of(state.scene().experiment)
    state.change(**pins | {"pin_model": state.value(MODEL)})


def compare() -> None:
    is_pinned = scene[PINNED] is not None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Pin these settings", type="primary", on_click=pin)
        unpinned = {pin.name: None for pin in parameters.PINS.values()}
        st.button("Unpin", disabled=not is_pinned, on_click=state.change, kwargs=unpinned)
        st.markdown("Pin, then change the model, the noise, b, the method or a patch.")
    if not is_pinned:
        return
    results, rare = st.container(gap="xsmall"), numbers.rare_row(scene)
    with results:
        if frame.show(COMPARE) is None:
            return
        both_sides_table()
    numbers.offer_rare(rare, scene)
    with controls.row():
        step_detail.chooser()
    frame.show(COMPARE_STEP)
    if not all(side.experiment.method.has_steps for side in sides.sides(scene).values()):
        st.info("Where a method has no binned steps, this chart shows **paper** instead.")


# Each tab's function, and its charts.
TABS = {
    "graph": (graph, [GRAPH, *step_detail.CHARTS]),
    "blame": (blame, [BLAME]),
    "breakdown": (breakdown, [BREAKDOWN]),
    "ladder": (ladder, [LADDER]),
    "compare": (compare, [COMPARE, COMPARE_STEP]),
}
draw, charts = TABS[shell.chosen_tab(TABS)]
with shell.begin("Debugger", *charts):
    shell.tabs({name: name.capitalize() for name in TABS})
draw()
