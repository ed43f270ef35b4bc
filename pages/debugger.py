"""Where the estimate goes wrong: the argument's graph, the breakdown, and a pinned comparison."""

from typing import Any

import pandas as pd
import streamlit as st

from maxk_core.analysis.breakdown import largest_causes
from maxk_core.charts.debugger.breakdown import BREAKDOWN
from maxk_core.charts.debugger.graph import GRAPH
from maxk_core.charts.debugger.pinned import COMPARE, COMPARE_NODE
from maxk_core.drawing import numerals
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import PINS
from maxk_core.ui import controls, frame, node_detail, numbers, state
from maxk_core.ui.text import plain

scene = state.scene()


def open_node(point: dict[str, Any]) -> None:
    if "customdata" in point:
        state.change(node=point["customdata"][0])
        st.session_state["scroll_to_detail"] = True


def graph() -> None:
    frame.say_what_refined_shows()
    table = frame.show(GRAPH, on_click=open_node)
    if table is not None:
        node_detail.draw(table, scroll=st.session_state.pop("scroll_to_detail", False))


def breakdown() -> None:
    with controls.row():
        scopes = {"overall": "All inputs", "v": f"Only v = {scene.v}"}
        controls.switch("scope", "Inputs", scopes, label_visibility="collapsed")
        sentence = st.empty()
    if (table := frame.show(BREAKDOWN)) is not None:
        sentence.markdown(largest_causes(table))
    if not (method := scene.settings.method).argument:
        st.info(
            f"**{method}** makes none of these steps. They explain **paper**, and the last row "
            f"marks where **{method}** lands."
        )
    st.caption(
        "pt is percentage points. The truth here has its own samples, shared with "
        "the rows below it."
    )


def side_by_side(scenes: dict[str, Scene]) -> None:
    rows = {}
    for label, scene in scenes.items():
        s, truth = scene.settings, scene.truth
        rows[label] = {
            "Settings": plain(
                f"{scene.clean.name}, σ = {s.sigma:g}, seed {s.seed}, b = {s.bins}, {s.method}"
            ),
            "Estimate": numerals.probability(scene.estimate.value),
            "Truth (95%)": numbers.truth_with_interval(truth),
            "Difference": numerals.points(scene.estimate.value - truth.value),
        }
    st.table(pd.DataFrame(rows).T)


def compare() -> None:
    pins = {pin: getattr(scene.settings, name) for pin, name in PINS.items()}
    is_pinned = scene.settings.pinned() is not None
    with controls.row():
        st.button("Pin these settings", type="primary", on_click=state.change, kwargs=pins)
        st.button(
            "Unpin", disabled=not is_pinned, on_click=state.change, kwargs=dict.fromkeys(PINS)
        )
        st.markdown("Pin, then change the model, σ, b or method in the sidebar.")
    if not is_pinned or frame.show(COMPARE) is None:
        return
    side_by_side({"Now": scene, "Pinned": scene.pinned})
    with controls.row():
        node_detail.chooser()
    frame.show(COMPARE_NODE)
    if not (scene.settings.method.argument and scene.pinned.settings.method.argument):
        st.info("Where a method has no binned intermediates, this chart shows **paper** instead.")


with controls.title_row("Debugger"):
    names = {"graph": "Graph of the argument", "breakdown": "Error breakdown", "compare": "Compare"}
    view = controls.tabs("view", names)
{"graph": graph, "breakdown": breakdown, "compare": compare}[view]()
