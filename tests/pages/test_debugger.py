import re

import pytest

from tests.pages.session import Session


@pytest.mark.slow
def test_the_breakdown_and_a_pinned_comparison():
    one = Session("/debugger?view=breakdown&scope=v")
    assert re.search(r"raises the estimate most \(by [\d.]+ pt\)", one.text)
    one.set("page-view", "compare").press("Pin these settings").set("sidebar-bins", 11)
    names = [trace["name"] for trace in one.figure("compare")["data"]]
    assert {"Estimate, now (b=11)", "Estimate, pinned (b=10)"} <= set(names)
    assert "attention scale 0.177, noise σ = 0.1, seed 0, b=11" in one.app.table[0].value.to_csv()
    one.set("sidebar-model", "large")
    assert one.errors == []
    assert one.figure("compare-node")["data"]


def test_a_condition_from_another_page_is_shown_and_can_be_dropped():
    one = Session("/attention?model=k2&last=51").go_to("debugger")
    assert "last" not in one.press("Only inputs that end in 51").query
