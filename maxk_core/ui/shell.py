"""What surrounds every page: its styles, notices, sidebar, heading and tabs."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from maxk_core.charts.chart import Chart
from maxk_core.charts.debugger.sides import PINNED
from maxk_core.charts.pages import PAGES
from maxk_core.charts.uses import Uses
from maxk_core.charts.view import input_kinds
from maxk_core.checkpoints.health import inputs_warning
from maxk_core.model.inputs import KINDS, Distinct
from maxk_core.parameters import PRESENT, TABS
from maxk_core.paths import ASSETS
from maxk_core.scene import kinds
from maxk_core.scene.kinds import Setting
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL
from maxk_core.ui import controls, navigation, own_models, sidebar, state
from maxk_core.ui.models import model_files
from maxk_core.ui.text import plain, show_warnings

_CARD = "models", "upload"  # the page and the tab that always ask which inputs a model is for
# Streamlit marks the current page in the first line only, so "More" is given its name.
_IN_MORE = """<style>
[data-testid="stTopNavSection"] { background: rgba(151, 166, 195, 0.2); font-weight: 600; }
[data-testid="stTopNavSection"] p::after { content: ": %s"; }
</style>"""


@cache
def _style_sheet(name: str) -> str:
    return f"<style>{(ASSETS / name).read_text(encoding='utf-8')}</style>"


def apply_styles() -> None:
    present = state.value(PRESENT)
    folded: Any = "collapsed" if present else "auto"
    st.set_page_config(page_icon=ASSETS / "icon.svg", layout="wide", initial_sidebar_state=folded)
    styles = _style_sheet("app.css")
    if present:
        styles += _style_sheet("present.css")
    if list(PAGES).index(navigation.current()) >= navigation.IN_FIRST_LINE:
        styles += _IN_MORE % PAGES[navigation.current()].title
    st.html(styles)


def notices(problems: Iterable[str]) -> None:
    """What had to be ignored, and what is amiss with a visitor's own model."""
    with st.container(key="notices"):
        show_warnings(problems)
        own_models.guard_against_reload()
        e = state.scene().experiment
        question = inputs_warning(e.but(edit=()).clean)
        warnings = own_models.warnings_about(state.value(MODEL), e)
        show_warnings(warning for warning in warnings if warning != question)
        if question and (navigation.current(), state.value(TABS["models"])) != _CARD:
            model_files.ask_inputs("notice")


def chosen_tab(tabs: Collection[str]) -> str:
    """Which of this page's tabs is open: the first, unless another was chosen."""
    setting = TABS[navigation.current()]
    first = next(iter(tabs))
    chosen = state.value(setting) or first
    if chosen in tabs:
        return chosen
    typed = kinds.as_typed(setting.name, chosen)
    show_warnings([f"Ignored from the link: {typed}: It must be one of {', '.join(tabs)}."])
    state.drop(setting)
    return first


def tabs(labels: Mapping[str, str], label: str = "Show", **options: Any) -> None:
    """The row of buttons that chooses this page's tab."""
    first = next(iter(labels))
    controls.switch(
        TABS[navigation.current()],
        label,
        labels,
        shown=chosen_tab(labels),
        store=lambda picked: None if picked == first else picked,
        **{"label_visibility": "collapsed", **options},
    )


def begin(
    title: str,
    *charts: Chart,
    also: Uses | None = None,
    in_sidebar: Uses | None = None,
    on_page: Collection[Setting[Any]] = (),
    scene: Scene | None = None,
) -> DeltaGenerator:
    """Start a page of these charts. Returns its title's row, which has room for controls.

    The sidebar and the heading follow from what the charts use, and from what the rest of the page
    `also` does. The sidebar adds those `in_sidebar`, and leaves out those with a control `on_page`.
    `scene` is what the charts are drawn from, if not the visitor's.
    """
    scene = scene or state.scene()
    shown = [*(chart.uses for chart in charts), also or Uses()]
    offered = {s for uses in (*shown, in_sidebar or Uses()) for s in uses.offered(scene)}
    st.session_state["charts"] = {chart.name for chart in charts}
    controls.offer(offered)
    navigation.send_address()
    sidebar.draw(offered.difference(on_page))
    row = st.container(horizontal=True, vertical_alignment="center", key="title-row")
    badges = "".join(f" :orange-badge[{plain(text)}]" for text in _departures(Uses(*shown), scene))
    model = Uses(*shown).restricted(scene).experiment.clean
    how_read = None
    if model.checked is False:
        badges = f" :gray-badge[unchecked reading]{badges}"
        how_read = "\n\n".join(map(plain, model.notes))
    row.title(title + badges, anchor=False, width="stretch", help=how_read)
    return row


def _departures(uses: Uses, given: Scene) -> list[str]:
    """What has been done to the model and the method, as far as that reaches this page."""
    scene = uses.restricted(given)
    e = scene.experiment
    departures = e.departures
    if len(e.patch) > 1:  # a badge each would wrap the row, and move the graph under the pointer
        departures = [*e.but(patch=()).departures, f"{len(e.patch)} steps patched"]
    # Distinct tokens go without saying, unless the model's own inputs repeat.
    judged_on = input_kinds(uses.without(PINNED), scene)
    is_usual = {*judged_on, e.model.input_kind} == {Distinct.name}
    if is_usual or len(judged_on) != 1:
        return departures
    return [KINDS[judged_on[0]].phrase, *departures]
