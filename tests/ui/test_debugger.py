"""The Debugger, in a real browser."""

import re

import pytest

import maxk_core as mk
from maxk_core import numerals


def click_bar(one, chart, *customdata):
    """Click the middle of the bar whose custom data starts so."""
    for trace in one.traces(chart):
        for i, data in enumerate(trace.get("customdata", ())):
            if data[: len(customdata)] == list(customdata):
                start = trace["base"][i] if "base" in trace else 0
                return one.click_point(chart, start + trace["x"][i] / 2, trace["y"][i])
    pytest.fail(f"{chart} has no bar for {customdata}")


def test_a_click_patches_a_node_or_opens_its_detail(visitor):
    one = visitor("/debugger?method=refined&present=1")
    assert "refined has no binned steps" in one.text
    click_bar(one, "graph", "attn_prob_max", "patch")
    assert (one.query["patch"], one.query["method"]) == ("attn_prob_max", "paper")
    patched = mk.trace(mk.load_model("overtrained").with_noise(0.1), 61, patch=["attn_prob_max"])
    assert re.search(
        rf"{numerals.probability(patched.value)}\W+\([\d.]+ ± [\d.]+ pt closer", one.text
    )
    box = one.plot("graph").bounding_box()
    assert box["y"] + box["height"] + one.main.evaluate("main => main.scrollTop") <= 720
    assert "patch" not in click_bar(one, "graph", "attn_prob_max", "patch").query

    click_bar(one, "graph", "max_term", "open")
    assert one.query["node"] == "max_term" and "patch" not in one.query
    for part in "Term of the max, when", "Made from", "Bin means", "correlation", "Logit ℓ":
        assert part in one.text
    assert len(one.traces("joint")[1]["x"]) == 100
    one.page.get_by_role("button", name="Value of the max").press("Enter")
    assert one.wait().query["node"] == "value_max"
    one.page.get_by_role("button", name="Patch this step").press("Enter")
    assert one.wait().query["patch"] == "value_max"


def test_from_the_blame_to_a_patch(visitor):
    one = visitor("/debugger?view=blame&scope=v&v=61")
    assert "Against the max is the earliest step" in one.text
    assert one.page.locator(".st-key-title-row").bounding_box()["height"] < 60  # one line
    promised = re.search(r"much of that: (.+? pt)", one.text)[1]
    query = click_bar(one, "blame", "against_max").query
    assert (query["patch"], query["v"], "view" in query) == ("against_max", "61", False)
    assert f"{promised} closer" in one.text
