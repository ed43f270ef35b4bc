"""One step of the argument in full, with one of its bins opened."""

import time
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from maxk_core import numerals
from maxk_core.charts.debugger import trail
from maxk_core.charts.debugger.joint import JOINT, finding
from maxk_core.charts.steps import STEP, STEP_CHART, bin_name, opened_bin, step_title
from maxk_core.estimators.note.graph import SOURCES, STEPS
from maxk_core.estimators.note.sources import Bin, Items, NoSourcesError
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import BIN, PATCH
from maxk_core.ui import controls, state
from maxk_core.ui.results import frame, histogram
from maxk_core.ui.text import plain

CHARTS = STEP_CHART, JOINT
_IN_DETAIL: dict[str, Any] = {"asked": True, "under_menus": True}
# The time goes into the script, since Streamlit runs a script again only if it has changed.
# It waits for the charts, whose heights move the detail. A smooth scroll would miss if they resize.
_SCROLL = """<script>/* %f */ setTimeout(function scroll(tries = 100) {
    const detail = document.querySelector(".st-key-step-detail");
    const isDrawn = detail?.querySelector(".js-plotly-plot") && !document.querySelector(
        '.plot[aria-busy="true"]');
    if (isDrawn) detail.scrollIntoView();
    else if (tries) setTimeout(scroll, 100, tries - 1);
}, 100)</script>"""


def chooser() -> None:
    """A menu of the steps, which the keyboard can reach, and the token that the step is for."""
    controls.menu(STEP, width=230)
    per = STEPS[state.value(STEP)].per
    if per == "last":
        controls.last_token()
    elif per == "logit":
        controls.logit()


@state.action
def toggle_patch(name: str) -> None:
    """Patch a step, or undo that. A method without steps is replaced by the one on show."""
    patch = set(state.value(PATCH)) ^ {name}
    state.change(method=state.scene().experiment.traced.method, patch=sorted(patch), node=name)


def _open(at: Bin) -> None:
    tokens = {"last": {"last": at.last}, "logit": {"logit": at.logit}}
    histogram.open_step(at.step, at.number, **tokens.get(STEPS[at.step].per, {}))


def _open_source(items: Items, point: dict[str, Any]) -> None:
    if at := items.upstream.get(point.get("customdata", -1)):
        _open(at)


def _button(scene: Scene, at: Bin, key: str, **options: Any) -> None:
    label = f"{step_title(at.step, trail.at_bin(scene, at))}: {bin_name(at.number, scene)}"
    st.button(label, key=f"{key}-{at}", on_click=_open, args=(at,), **options)


def _way_back(scene: Scene, at: Bin) -> None:
    """Buttons for the bins that this one is made from, and for the end of their trail."""
    with st.container(horizontal=True, vertical_alignment="center", key="made-from"):
        st.markdown("Made from:", width="content")
        for number, source in enumerate(trail.upstream(scene, at)):
            _button(scene, source, "source", icon=None if number else ":material/star:")
        for matrix in filter(SOURCES.__contains__, STEPS[at.step].inputs):
            st.markdown(f"the matrix {matrix} ({SOURCES[matrix]})", width="content")
    ends = list(trail.trail(scene, at))[1:]
    if not ends:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="trail"):
        st.markdown(
            "Ends at:",
            width="content",
            help="The star marks the source that matters most, judged by the truth. Following "
            f"the stars ends here, {len(ends) + 1} bins upstream.",
        )
        _button(scene, ends[-1], "end", type="primary")
        try:
            st.markdown("There: " + plain(finding(scene, ends[-1])), width="stretch")
        except NoSourcesError as reason:
            st.markdown(plain(str(reason)), width="stretch")


def _opened(scene: Scene, at: Bin) -> bool:
    """Draw the bin's sources. Says whether it has any."""
    try:
        made_of = trail.sources(scene, at)
    except NoSourcesError as reason:
        st.info(plain(str(reason)))
        return False
    on_click = None
    if isinstance(made_of, Items) and made_of.upstream:
        on_click = partial(_open_source, made_of)
    frame.show(JOINT, on_click=on_click, hint="Click a row." if on_click else "", **_IN_DETAIL)
    return True


def _is_to_scroll(scene: Scene) -> bool:
    """After a click that opens it, or on arriving by a link that names a bin."""
    is_new_visit = st.session_state.get("detail-visit") != state.visit()
    st.session_state["detail-visit"] = state.visit()
    is_asked = st.session_state.pop("scroll-to-detail", False)
    return is_asked or (is_new_visit and scene[BIN] is not None)


def draw(graph: pd.DataFrame) -> None:
    scene = STEP_CHART.scene(state.scene())
    at = opened_bin(scene)
    name, step = at.step, STEPS[at.step]
    rows = graph[graph["node"] == name]
    names = {number: bin_name(number, scene).capitalize() for number in range(len(rows))}
    with st.container(key="step-detail", border=True):
        st.subheader(f"{step.label}, when the maximum is {scene.v}", anchor=False)
        with controls.row():
            chooser()
            controls.menu(BIN, names, shown=at.number, width=150)
            st.button(
                "Undo this patch" if name in scene.experiment.patch else "Patch this step",
                key="patch-step",
                on_click=toggle_patch,
                args=(name,),
                help="A patch replaces the step's bins by its true, sampled distribution.",
            )
        way_back = st.container(gap="xsmall")
        left, right = st.columns(2)
        with left:
            histogram.show(STEP_CHART, hint="Click a bin or a red bar.", **_IN_DETAIL)
        with right:
            has_sources = _opened(scene, at)
        if has_sources:
            with way_back:
                _way_back(scene, at)
        with controls.row():
            controls.style()
            controls.axis()
        words_side, formula_side = st.columns(2, vertical_alignment="center")
        words_side.markdown(
            f"{step.about} Its distance from the truth is **{rows['distance'].iloc[0]:.2f}**.",
            help="xₖ is the last token, m the maximum's position and i another position; s is an "
            f"attention score, a a share of attention and z a logit. In code: `trace['{name}']`.",
        )
        formula_side.latex(step.formula)
        means = rows.set_index("bin")[["estimate", "truth", "mass"]].rename(columns=str.capitalize)
        st.markdown("**Bin means**")
        st.dataframe(means.map("{:.6g}".format).T.rename(columns=numerals.ordinal))
    if _is_to_scroll(scene):
        st.html(_SCROLL % time.time(), unsafe_allow_javascript=True)
