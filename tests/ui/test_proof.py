import math

import pytest
from playwright.sync_api import expect

from maxk_core.model.constructed import BACKDOOR_LAST, BACKDOOR_TOKEN

pytestmark = pytest.mark.slow


def test_the_bounds_rule_out_an_estimate_and_a_modes_example_opens(visitor):
    one = visitor("/proof?model=backdoor&sigma=0&cells=50000")
    assert "That rules out paper's" in one.text
    assert "but not refined's" in one.text
    assert f"{BACKDOOR_LAST} is last and {BACKDOOR_TOKEN} appears" in one.text
    marks = one.traces("failure-modes")[-1]
    one.click_point("failure-modes", math.log10(marks["x"][0]), marks["y"][0])
    one.page.wait_for_url("**/input?*")
    assert one.wait().query["tokens"] == marks["customdata"][0]
    assert f"Last token is {BACKDOOR_LAST}" in one.text
    assert not one.errors


def test_the_bounds_stay_in_view_through_a_larger_budget_a_stop_and_carrying_on(visitor):
    one = visitor("/proof?model=large&sigma=0.013&cells=100000")
    page, shown = one.page, one.main.locator(".st-key-chart-bounds")
    one.choose("page-cells", "4,000,000 cells").click("Compute it", wait=False)
    for _ in range(2):
        stop = page.locator(".st-key-stop-bounds button")
        expect(stop).to_be_visible(timeout=60_000)
        expect(shown).to_have_attribute("data-stale", "false")
        expect(page.locator(".st-key-export-failure-modes .stPopover")).to_have_css("opacity", "0")
        stop.click()
        assert "cells prove that" in one.wait().text
        expect(page.locator(".st-key-export-bounds")).to_be_visible()
        one.click("Carry on", wait=False)
    stop.click()
    one.wait()
