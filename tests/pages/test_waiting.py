"""Which work a page starts unasked, and which it offers a button for."""

import pytest
from streamlit.testing.v1 import AppTest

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
