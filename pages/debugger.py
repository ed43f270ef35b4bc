"""Where the estimate goes wrong: patch a step, rank them, break the error down, or compare."""

from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core.analysis.debugging.breakdown import largest_causes
from maxk_core.charts.debugger import sides
from maxk_core.charts.debugger.blame import BLAME, verdict
from maxk_core.charts.debugger.breakdown import BREAKDOWN
from maxk_core.charts.debugger.graph import GRAPH
from maxk_core.charts.debugger.graph_boxes import PATCH
from maxk_core.charts.debugger.ladder import LADDER, best_rung
from maxk_core.charts.debugger.pinned import COMPARE, COMPARE_NODE
from maxk_core.drawing import numerals
from maxk_core.scene.settings import PINS
from maxk_core.ui import controls, state
from maxk_core.ui.results import frame, node_detail, numbers, stand_in
from maxk_core.ui.text import plain

WHOSE_STEPS = (
    "{method} has no binned intermediates, so these steps are those of **paper**. A patch switches "
    "to it."
)

scene = state.scene()


def patch_or_open(point: dict[str, Any]) -> None:
    node, action = point["customdata"]
    if action == PATCH:
        node_detail.toggle_patch(node)
    else:
        state.change(node=node)
        st.session_state["scroll_to_detail"] = True


def graph() -> None:
    stand_in.note(WHOSE_STEPS)
    # In present mode the graph fills the screen, so the hint goes below it.
    hint = st if scene.settings.present else st.container()
    table = frame.show(GRAPH, on_click=patch_or_open)
    hint.markdown(
        "**Click a name** to patch that step with the truth, or to undo. **Click its curves** for "
        "the detail. A patch can make Aᵥ worse: errors can cancel."
    )
    if table is not None:
        node_detail.draw(table, scroll=st.session_state.pop("scroll_to_detail", False))


def scope_row() -> DeltaGenerator:
    """The choice of inputs, and a place beside it for what the chart finds."""
    choice, finding = st.columns([2, 7], vertical_alignment="center")
    with choice:
        scopes = {"overall": "All inputs", "v": f"Only v = {scene.v}"}
        controls.switch("scope", "Scope", scopes, label_visibility="collapsed")
    return finding.empty()


def try_patch(point: dict[str, Any]) -> None:
    node, v = point["customdata"]
    state.change(view="graph", method=scene.traced_method, patch=[node], node=node, v=v)


def blame() -> None:
    stand_in.note(WHOSE_STEPS)
    sentence = scope_row()
    table = frame.show(
        BLAME, on_click=try_patch, hint="Click a bar to try its patch.", fills_in=True
    )
    if table is not None:
        sentence.markdown(verdict(table))
        if scene.settings.scope != "v":
            st.caption("A click opens the graph at the v where that patch helps most.")
    if scene.settings.patch:
        st.caption("Each bar starts from the estimate without your patches.")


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
        difference, span = numbers.difference_with_interval(shown.estimate.value, shown.truth)
        rows[side.capitalize()] = {
            "Settings": plain(", ".join(phrases[side])),
            "Estimate": numerals.probability(shown.estimate.value),
            "Truth (95%)": numbers.truth_with_interval(shown.truth),
            "Difference, in pt (95%)": f"{difference} ({span})",
        }
    st.table(pd.DataFrame(rows).T)


def compare() -> None:
    pins = {pin: getattr(scene.settings, name) for pin, name in PINS.items()}
    # An unset pin would follow a later change.
    pins["pin_inputs"] = scene.loaded.input_kind
    pins["pin_prefixes"] = scene.settings.argument.prefixes
    pins["pin_sums"] = scene.settings.argument.sums
    is_pinned = scene.settings.pinned() is not None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Pin these settings", type="primary", on_click=state.change, kwargs=pins)
        st.button(
            "Unpin", disabled=not is_pinned, on_click=state.change, kwargs=dict.fromkeys(PINS)
        )
        st.markdown("Pin, then change the model, the noise, b, the method or a patch.")
    if not is_pinned or frame.show(COMPARE) is None:
        return
    both_sides_table()
    numbers.offer_rare(scene)
    with controls.row():
        node_detail.chooser()
    frame.show(COMPARE_NODE)
    if not (scene.settings.method.has_steps and scene.pinned.settings.method.has_steps):
        st.info("Where a method has no binned intermediates, this chart shows **paper** instead.")


VIEWS = {view.__name__: view for view in (graph, blame, breakdown, ladder, compare)}
with controls.title_row("Debugger"):
    chosen = controls.tabs("view", {name: name.capitalize() for name in VIEWS})
VIEWS[chosen]()
