"""Reaching each page, in a real browser."""

import pytest

from tests import harness
from tests.visitor import Visitor

PAGES = {
    "Overview": "Predicting accuracy",
    "Tour": "Too many inputs",
    "Attention": "Attention, when",
    "Logits": "Logits, when",
    "Estimate vs truth": "Estimate vs truth",
    "Debugger": "Debugger",
    "One input": "One input",
    "Proof": "Proof",
    "Models": "Models",
}
FITS_A_PHONE = """() => {
    const main = document.querySelector('[data-testid="stMain"]');
    return main.clientWidth > 350 && main.scrollWidth == main.clientWidth;
}"""


def test_the_first_link_that_a_server_gets_may_be_any_page(browser):
    """Left to itself, Streamlit would run that page's file alone, with no sidebar."""
    with harness.serve() as fresh, browser.new_context() as context:
        first = Visitor(context.new_page(), fresh.url).open("/attention")
        assert "Attention, when" in first.text
        assert "Noise σ" in first.sidebar.inner_text()


@pytest.mark.thorough
def test_every_page_has_its_sidebar_and_opens_on_a_chart_and_fits_a_phone(visitor):
    one = visitor("/?draws=3&cells=20000&tab=change")
    for title, heading in PAGES.items():
        assert heading in one.go_to(title).text
        assert "Noise σ" in one.sidebar.inner_text()
        assert one.main.locator(".js-plotly-plot").first.bounding_box()["y"] < 500, title
        assert one.errors == []
        one.page.set_viewport_size({"width": 375, "height": 700})
        one.page.wait_for_function(FITS_A_PHONE)
        one.page.set_viewport_size({"width": 1280, "height": 720})
        one.page.get_by_test_id("stTopNavSection").filter(visible=True).wait_for()
