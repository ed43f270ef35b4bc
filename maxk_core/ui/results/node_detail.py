"""One node of the argument, in full."""

import time

import pandas as pd
import streamlit as st

from maxk_core.charts.debugger.joint import JOINT, has_joint
from maxk_core.charts.intermediates import NODE
from maxk_core.estimators.note.nodes import NODES, SOURCES
from maxk_core.ui import controls, state
from maxk_core.ui.results import frame

# The time goes into the script, since Streamlit runs a script again only if it has changed.
_SCROLL = """<script>/* %f */ setTimeout(() => document.querySelector(".st-key-node-detail")
    ?.scrollIntoView({behavior: "smooth", block: "start"}), 100)</script>"""


def chooser() -> None:
    """A menu of the nodes, which the keyboard can reach, and the token that the node is for."""
    controls.menu("node", "Step", {name: node.label for name, node in NODES.items()}, width=230)
    per = NODES[state.settings().node].per
    if per == "last":
        controls.last_token()
    elif per == "logit":
        controls.logit()


def toggle_patch(name: str) -> None:
    """Patch a node, or undo that. A method without steps is replaced by the one on show."""
    patch = set(state.settings().patch) ^ {name}
    state.change(method=state.scene().traced_method, patch=sorted(patch), node=name)


def _inputs(name: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Made from:", width="content")
        for source in NODES[name].inputs:
            if source in NODES:
                st.button(NODES[source].label, on_click=state.change, kwargs={"node": source})
            else:
                st.markdown(f"the matrix {source} ({SOURCES[source]})", width="content")


def draw(graph: pd.DataFrame, *, scroll: bool) -> None:
    scene = state.scene()
    name = scene.settings.node
    node = NODES[name]
    rows = graph[graph["node"] == name]
    with st.container(key="node-detail", border=True):
        st.subheader(f"{node.label}, when the maximum is {scene.v}", anchor=False)
        with controls.row():
            chooser()
            st.button(
                "Undo this patch" if name in scene.settings.patch else "Patch this step",
                key="patch-step",
                on_click=toggle_patch,
                args=(name,),
                help="A patch replaces the step's bins by its true, sampled distribution.",
            )
            controls.style()
            drawn = [NODES[other] for other in (name, *node.inputs) if other in NODES]
            if any(other.kind == "probability" for other in drawn):
                controls.axis()
        words_side, formula_side = st.columns(2, vertical_alignment="center")
        words_side.markdown(
            f"{node.about} Its distance from the truth is **{rows['distance'].iloc[0]:.2f}**.",
            help="xₖ is the last token, m the maximum's position and i another position; s is an "
            f"attention score, a a share of attention and z a logit. In code: `trace['{name}']`.",
        )
        formula_side.latex(node.formula)
        _inputs(name)
        charts = [NODE, JOINT] if has_joint(scene) else [NODE]
        frame.side_by_side(*charts, in_a_row=len(charts), asked=True)
        means = rows.set_index("bin")[["estimate", "truth"]].rename(columns=str.capitalize)
        st.markdown("**Bin means**")
        st.dataframe(means.map("{:.6g}".format).T.rename(columns="Bin {}".format))
    if scroll:
        st.html(_SCROLL % time.time(), unsafe_allow_javascript=True)
