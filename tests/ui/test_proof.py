import math

import pytest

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
