"""Each page, opened by its link, in a real browser."""

import pytest

from tests import harness
from tests.visitor import Visitor

PAGES = {
    "/": "Predicting accuracy",
    "/attention": "Attention, when",
    "/logits": "Logits, when",
    "/truth?draws=5": "Estimate vs truth",
    "/debugger": "Debugger",
    "/tour": "Too many inputs",
    "/proof?cells=20000": "Proof",
    "/input": "One input",
    "/models?tab=circuits": "Models",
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


@pytest.mark.parametrize("link", PAGES)
def test_a_link_opens_on_its_sidebar_and_a_chart_and_fits_a_phone(visitor, link):
    first = visitor(link)
    assert PAGES[link] in first.text
    assert "Noise σ" in first.sidebar.inner_text()
    assert first.main.locator(".js-plotly-plot").first.bounding_box()["y"] < 500
    assert first.errors == []
    first.page.set_viewport_size({"width": 375, "height": 700})
    first.page.wait_for_function(FITS_A_PHONE)
