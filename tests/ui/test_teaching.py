"""The tour, the sandbox and presenting, in a real browser."""

import io
import math
import re

import pandas as pd
import pytest

from maxk_core.tour.steps import tour_steps
from tests.harness import ROOT
from tests.ui.faults import FAULTS

PLAN = (ROOT / "docs" / "guides" / "lesson.md").read_text(encoding="utf-8")
LINKS = re.findall(r"\(http://localhost:8501(/[^)]*)\)", PLAN)
assert len(LINKS) >= 8
PHONE = {"width": 390, "height": 844}
# Plotly shows an animation's next frame once enough time has passed since `_lastFrameAt`.
PAUSE_ANIMATION = """({_transitionData: animation}) => {
    animation._lastFrameAt = Infinity;
    return animation;
}"""
FINISH_ANIMATION = """async animation => {
    for (let frames = animation._frameQueue.length; frames > 0; frames--) {
        animation._lastFrameAt = -Infinity;
        await new Promise(requestAnimationFrame);
    }
}"""


@pytest.mark.parametrize("link", [*LINKS, "/tour?step=sandbox&x=1+2+3&y=4+5&present=1"])
def test_a_link_of_the_lesson_shows_its_chart_whole_on_a_projector_and_on_a_phone(visitor, link):
    one = visitor(link)
    assert one.page.get_by_test_id("stAlertContentWarning").count() == 0
    assert (one.errors, one.page.evaluate(FAULTS)) == ([], [])
    assert one.bottom_of_first_chart() <= 720
    for finding in one.main.locator(".st-key-finding").all():
        box = finding.bounding_box()
        assert box["y"] + box["height"] <= 720

    one.page.set_viewport_size(PHONE)
    one.page.wait_for_function("document.querySelector('.main-svg').clientWidth < 390")
    assert one.wait().page.evaluate(FAULTS) == []
    if "Try it." in one.text:
        chart = one.main.locator(".js-plotly-plot").bounding_box()
        control = one.main.get_by_test_id("stWidgetLabel").first.bounding_box()
        assert chart["y"] - control["y"] < 300


def test_more_bins_start_too_high_and_mostly_end_too_low(visitor):
    one = visitor("/truth?sweep=bins&present=1").click("Export")
    table = pd.read_csv(io.BytesIO(one.download("CSV")))
    fewest, most, limit = (table[table["bins"] == bins] for bins in (1, 40, math.inf))
    assert (fewest["estimate"] > fewest["high"]).tolist() == [True] * 5
    assert (most["estimate"] < most["low"]).sum() >= 3
    assert (limit["estimate"] < limit["low"]).tolist() == [True] * 5


def test_in_step_10_a_lower_claim_saves_bits_and_low_rank_stays_within_budget(visitor):
    one = visitor("/tour?step=10&accuracy=0.999999")  # a link may ask for too much
    # Each line ends in the claims 0.9 and 0.99.
    weights, entries, low_rank = (
        trace["y"][-2:] for trace in one.traces("surprise") if trace.get("showlegend")
    )
    assert f"accuracy of 0.99, the budget is {weights[1]:,.0f} bits" in one.text
    assert f"accuracy of 0.9, the budget is {weights[0]:,.0f} bits" in one.click("0.9").text
    assert re.search("entry by entry.* over budget.* low rank is within budget", one.text)
    assert weights[0] < weights[1]
    for claim in 0, 1:
        assert entries[claim] > weights[claim] > 2 * low_rank[claim]


def test_the_whole_tour_by_keyboard(visitor):
    one = visitor("/?model=untrained").click("New here? Take the ten-minute tour")
    for step in tour_steps().values():
        assert one.query.get("step", "1") == step.address
        assert (one.main.locator(".js-plotly-plot").count(), one.errors) == (1, [])
        assert one.main.locator(".katex").count() == 1
        assert one.main.locator(".katex-error").count() == 0
        if step.address == "2":
            assert "At σ = 0, going by" in one.nudge("page-sigma", "Home").text
        if step.address == "4":
            assert "121 sums" in one.nudge("page-bins").text
        if step.address == "8":
            one.click(step.link)
            assert (one.query["view"], one.query["bins"]) == ("breakdown", "10")  # not step 4's
            one.page.go_back()
            assert step.title in one.wait().text
        one.page.get_by_role("button", name="Next").press("Enter")
        one.wait()
    assert "The bin sandbox" in one.text


def test_on_a_phone_a_jump_lands_at_the_top_and_the_correlation_is_by_its_chart(visitor):
    one = visitor("/tour?step=4&stage=average&bins=3", viewport=PHONE)
    assert "The 3 bin means" in one.text
    one.main.locator("summary", has_text="Start at another stage").press("Enter")
    one.main.locator(".st-key-page-stage").get_by_text("Sort").locator(
        "xpath=ancestor::button"
    ).press("Enter")
    assert "The 9 values, sorted" in one.wait().text
    one.click("Sandbox")
    assert one.main.evaluate("main => main.scrollTop") == 0
    slider, chart = one.main.locator(".st-key-page-rho"), one.plot("sandbox")
    assert 0 < chart.bounding_box()["y"] - slider.bounding_box()["y"] < 200


def test_the_sandbox_animates_and_takes_typed_numbers(visitor):
    one = visitor("/tour?step=sandbox&bins=2&y=10+11").choose("page-x", "typed numbers")
    one.type("typed-x", "[1; 3]")
    assert one.traces("sandbox")[-1]["x"] == [11.5, 13.5]
    plot = one.plot("sandbox-steps")
    play = plot.locator(".updatemenu-button").first
    play.click()
    plot.evaluate_handle(PAUSE_ANIMATION).evaluate(FINISH_ANIMATION)
    plot.get_by_text("The 2 bin means").wait_for()
    play.click()
    animation = plot.evaluate_handle(PAUSE_ANIMATION)
    one.nudge("page-bins")
    animation.evaluate(FINISH_ANIMATION)  # which must not paint over the new figure
    one.wait()
    assert len(one.traces("sandbox-steps")[0]["x"]) == 3 * 3
    before = one.traces("sandbox")
    after = one.nudge("page-rho", "End").traces("sandbox")
    assert (after[0] != before[0], after[-1] == before[-1]) == (True, True)
    assert one.choose("page-x", "normal").choose("page-x", "typed numbers").query["x"] == "[1; 3]"
    assert "'1,5' is ambiguous" in one.type("typed-x", "1,5; 2,5").errors[0]


def test_presenting_enlarges_the_type_and_folds_the_sidebar(visitor):
    def state(who):
        size = who.main.locator("h1").evaluate("h => parseFloat(getComputedStyle(h).fontSize)")
        return size, who.main.bounding_box()["x"] > 100

    one = visitor("/tour")
    normal = state(one)
    large = state(one.click("Present"))
    assert (large[0] > normal[0], normal[1], large[1]) == (True, True, False)
    assert state(one.open(one.page.url)) == large
