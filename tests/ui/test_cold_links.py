"""Each page as the first that a server is asked for, in a real browser."""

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
    "/input": "One input",
    "/models?tab=circuits": "Models",
}
FITS_A_PHONE = """() => {
    const main = document.querySelector('[data-testid="stMain"]');
    return main.clientWidth > 350 && main.scrollWidth == main.clientWidth;
}"""


@pytest.mark.parametrize("link", PAGES)
def test_a_cold_link_to_a_fresh_server_has_its_sidebar_and_a_chart_and_fits_a_phone(browser, link):
    with harness.serve() as fresh, browser.new_context() as context:
        first = Visitor(context.new_page(), fresh.url).open(link)
        assert PAGES[link] in first.text
        assert "Noise σ" in first.sidebar.inner_text()
        assert first.main.locator(".js-plotly-plot").first.bounding_box()["y"] < 500
        assert first.errors == first.outside_requests == []
        first.page.set_viewport_size({"width": 375, "height": 700})
        first.page.wait_for_function(FITS_A_PHONE)
