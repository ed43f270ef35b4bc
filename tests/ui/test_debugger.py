"""The Debugger, in a real browser."""

import re

import numpy as np
import pytest
from scipy.special import softmax

import maxk_core as mk
from maxk_core import numerals

AT_THE_DETAIL = (
    "Math.abs(document.querySelector('.st-key-step-detail').getBoundingClientRect().top) < 5"
)


def click_bar(one, chart, *customdata):
    """Click the middle of the bar whose custom data starts so."""
    for trace in one.traces(chart):
        for i, data in enumerate(trace.get("customdata", ())):
            if data[: len(customdata)] == list(customdata):
                start = np.broadcast_to(trace["base"], len(trace["x"]))[i]
                return one.click_point(chart, start + trace["x"][i] / 2, trace["y"][i])
    pytest.fail(f"{chart} has no bar for {customdata}")


def test_a_click_patches_a_node_or_opens_its_detail(visitor):
    one = visitor("/debugger?method=refined&present=1")
    assert "refined has no binned steps" in one.text
    click_bar(one, "graph", "attn_prob_max", "patch")
    assert (one.query["patch"], one.query["method"]) == ("attn_prob_max", "paper")
    patched = mk.trace(mk.load_model("overtrained").with_noise(0.1), 61, patch=["attn_prob_max"])
    assert re.search(
        rf"{numerals.probability(patched.value)}\W+\([\d.]+ ± [\d.]+ pt toward", one.text
    )
    box = one.plot("graph").bounding_box()
    assert box["y"] + box["height"] + one.main.evaluate("main => main.scrollTop") <= 720
    assert "patch" not in click_bar(one, "graph", "attn_prob_max", "patch").query

    click_bar(one, "graph", "max_term", "open")
    assert one.query["node"] == "max_term" and "patch" not in one.query
    for part in "Term of the max, when", "Made from", "Bin means", "correlation", "Logit ℓ":
        assert part in one.text
    assert [len(trace["x"]) for trace in one.traces("joint")[-2:]] == [90, 10]
    one.page.get_by_role("button", name="Value of the max").press("Enter")
    assert one.wait().query["node"] == "value_max"
    one.page.get_by_role("button", name="Patch this step").press("Enter")
    assert one.wait().query["patch"] == "value_max"


def test_from_the_blame_to_the_token_and_its_figure(visitor):
    one = visitor("/debugger?view=blame&scope=v&v=61")
    assert "Against the max is the first step" in one.text
    assert one.page.locator(".st-key-title-row").bounding_box()["height"] < 60  # one line
    promised = re.search(r"toward the truth: by (.+? pt)", one.text)[1]
    query = click_bar(one, "blame", "against_max").query
    assert (query["node"], query["v"], "view" in query) == ("against_max", "61", False)
    assert f"{promised} toward the truth" in one.click("Patch this step").text
    assert "is patched" in one.choose("page-last", "30").text

    one.click("Undo this patch").page.locator(".st-key-trail button").last.press("Enter")
    query = one.wait().query
    assert (query["node"], query["last"], query["bin"]) == ("EQKE_other", "30", "-1")
    assert "Token 60 scores 32.5 and beats the maximum's 31.2" in one.text
    assert one.choose("page-bin", "Lowest bin").query["bin"] == "0"
    assert "Token 60 scores 32.5" in one.back().text


def test_a_click_opens_a_bin_and_then_one_of_its_sources(visitor):
    one = visitor("/attention")
    means = next(trace for trace in one.traces("attention-max") if trace["name"] == "Mean")
    query = one.click_point("attention-max", means["x"][0], 0).query
    assert "/debugger?" in one.page.url
    assert (query["node"], query["bin"]) == ("attn_prob_max_given_last", "0")
    one.page.wait_for_function(AT_THE_DETAIL)
    dots = next(trace for trace in one.traces("joint") if "customdata" in trace)
    assert one.click_point("joint", dots["x"][1], 1).query["last"] == str(dots["customdata"][1])


def test_a_red_bar_gives_inputs_that_are_wrong_and_lie_in_it(visitor):
    one = visitor("/attention?axis=linear")
    targets = next(trace for trace in one.traces("attention-max") if trace["type"] == "bar")
    i = next(i for i, data in enumerate(targets["customdata"]) if data[1] == "bar")
    one.click_point("attention-max", targets["x"][i], targets["y"][i] / 2)
    examples = one.page.locator(".st-key-mistakes-attention-max").get_by_text("it answers")
    assert examples.count() == 3
    examples.first.click()
    tokens = np.array(one.wait().query["tokens"].split(), dtype=int)
    assert "/input?" in one.page.url
    model = mk.load_model("overtrained").with_noise(0.1)
    assert model.logits(tokens).argmax() != tokens.max() == 61
    attention = softmax(model.circuits.scores(tokens[None])[0])[tokens.argmax()]
    assert attention == pytest.approx(targets["x"][i], abs=targets["width"][i] / 2)


def test_the_keyboard_reaches_the_mistakes_and_a_click_picks_a_last_token(visitor):
    one = visitor("/attention")
    one.page.locator(".st-key-show-score-max button").press("Enter")
    assert "it answers" in one.wait().text
    assert "it answers" not in one.click("Close").text
    assert one.click_point("last-token", 60, 0.5).query["last"] == "60"
