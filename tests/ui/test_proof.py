import pytest

from maxk_core.model.constructed import BACKDOOR_LAST, BACKDOOR_TOKEN

pytestmark = pytest.mark.slow


def test_the_bounds_rule_out_the_estimates_and_a_worst_input_opens(visitor):
    one = visitor("/proof?model=backdoor&sigma=0&cells=50000")
    assert "That rules out paper's" in one.text
    assert "and refined's" in one.text
    assert f"ends in token {BACKDOOR_LAST} and holds token {BACKDOOR_TOKEN}." in one.text
    worst = one.traces("worst-inputs")[0]
    one.click_point("worst-inputs", worst["x"][2], worst["y"][2])
    one.page.wait_for_url("**/input?*")
    assert one.wait().query["tokens"] == worst["customdata"][2]
    assert not one.errors
