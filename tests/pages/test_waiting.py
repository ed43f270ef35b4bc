"""Which work a page starts unasked, and which it offers a button for."""

import pytest
from streamlit.testing.v1 import AppTest

from tests.pages.session import Session

# The default pages' heaviest charts. Each fills in as it is computed.
CHART_NAMES = ["scatter", "bins", "sigma", "bounds", "sensitivity", "series", "blame"]
VERY_HEAVY = {"model": "large", "bins": 256, "samples": 10_000_000}


def page_of_one_chart(name, settings):
    """The chart's frame, with its computation replaced by a message that it began."""
    import streamlit as st

    from maxk_core.charts.catalogue import CHARTS
    from maxk_core.ui.results import frame
    from tests.helpers import scene_from

    def begin():
        st.success("Begun")
        st.stop()

    frame.show(CHARTS[name], scene_from(**settings), table=begin, fills_in=True)


def opened(name, **settings):
    page = AppTest.from_function(page_of_one_chart, args=(name, settings), default_timeout=60).run()
    assert not page.exception
    return page


@pytest.mark.parametrize("name", CHART_NAMES)
def test_at_the_default_settings_a_chart_starts_unasked(name):
    page = opened(name)
    assert [message.value for message in page.success] == ["Begun"]
    assert not page.button


@pytest.mark.parametrize("name", ["scatter", "sigma", "blame", "ladder", "breakdown"])
def test_very_heavy_work_waits_for_its_button(name):
    page = opened(name, **VERY_HEAVY)
    assert not page.success
    assert "this takes about" in page.info[0].value
    page.button(f"go-{name}").click().run()
    assert [message.value for message in page.success] == ["Begun"]


@pytest.mark.parametrize(
    "page", ["/?", "/debugger?view=compare&pin_bins=3&", "/models?tab=change&"]
)
def test_the_switch_that_causes_a_wait_is_there_beside_the_button(page):
    one = Session(f"{page}rare=1&samples=10000000")
    assert "this takes about" in one.text
    assert "rare" not in one.set("page-rare", False).query


@pytest.mark.slow
def test_while_a_larger_proof_awaits_its_button_the_last_one_stays():
    one = Session("/proof?model=needle&cells=100000")
    assert "faults of needle with noise of σ = 0.1" in one.text
    one.press("Show it without noise")
    assert "with noise" not in one.text
    assert "is 27 and 17 is last (planted)" in str(one.figure("failure-modes")["layout"])
    bounds = one.figure("bounds")
    one.set("page-cells", 10_000_000)
    assert ("this takes about" in one.text, one.figure("bounds")) == (True, bounds)
    assert len(one.press("Row 1").query["tokens"].split()) == 10


def test_a_sliders_range_comes_back_with_its_value():
    one = Session("/logits?sigma=50&bins=1")
    assert one.set("sidebar-sigma", 20.0).control("sidebar-sigma").max == 50
    assert one.set("sidebar-sigma", 0.5).control("sidebar-sigma").max == 1


def test_a_stopped_scatter_keeps_its_summary_and_its_export():
    one = Session("/truth?draws=4&bins=2&beside=0")
    state = one.app.session_state
    job, kept = state["so-far-scatter"]
    state["stopped-scatter"] = job
    one.go_to("truth")
    error = (kept.table["estimate"] - kept.table["truth"]).abs().mean()
    assert ("The work was stopped" in one.text, len(kept.table)) == (True, 3)
    assert (
        one.app.table[0].value.loc["Mean absolute error", "paper"].startswith(f"{100 * error:.2f}")
    )
    assert len(one.app.get("popover")) == 1
