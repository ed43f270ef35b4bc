"""The tour, the sandbox, one input and presenting, in a real browser."""

import re

from tests.harness import ROOT


def test_the_whole_tour_by_keyboard(visitor):
    one = visitor().click("New here? Take the ten-minute tour")
    assert "5.5 × 10¹⁷" in one.text
    for step in range(1, 9):
        assert one.query.get("step", "1") == str(step)
        assert (one.main.locator(".js-plotly-plot").count(), one.errors) == (1, [])
        assert one.main.locator(".katex").count() == 1
        assert one.main.locator(".katex-error").count() == 0
        if step == 4:
            assert "121 sums" in one.nudge("page-bins").text
        one.page.get_by_role("button", name="Next").press("Enter")
        one.wait()
    assert "The bin sandbox" in one.text
    one.click("Back").click("See it in the Debugger")
    assert (one.query["view"], one.query["bins"]) == ("breakdown", "11")
    one.page.go_back()
    assert "8 of 8" in one.wait().text


def test_the_sandbox_animates_and_takes_typed_numbers(visitor):
    one = visitor("/tour?step=sandbox&bins=2&y=10+11").choose("page-x", "typed numbers")
    one.type("typed-x", "[1; 3]")
    assert one.traces("sandbox")[-1]["x"] == [11.5, 13.5]
    one.plot("sandbox-steps").locator(".updatemenu-button").first.click()
    one.plot("sandbox-steps").get_by_text("The 2 new bin means").wait_for()
    one.plot("sandbox-steps").locator(".updatemenu-button").first.click()
    one.nudge("page-bins").page.wait_for_timeout(1500)  # when Play would show its next stage
    assert len(one.traces("sandbox-steps")[0]["x"]) == 3 * 3
    before = one.traces("sandbox")
    after = one.nudge("page-rho", "End").traces("sandbox")
    assert (after[0] != before[0], after[-1] == before[-1]) == (True, True)
    assert "'1,5' is ambiguous" in one.type("typed-x", "1,5; 2,5").errors[0]


def test_one_input(visitor):
    one = visitor("/input?model=k5").type("page-tokens", "tensor([3, 40,  7, 41, 9])")
    assert "Runner-up 40 at position 1" in one.text
    assert "k=5 tokens, not 2" in one.type("page-tokens", "1 2").errors[0]
    one.type("page-tokens", "3 3 7 41 9")
    assert "Token 3 is repeated" in one.text
    assert one.traces("input-outputs")[0]["y"][0] > 0.2
    one.click("One it gets wrong")
    assert one.traces("input-outputs")[0]["marker"]["color"][0].startswith("rgba")  # not the blue
    assert len(one.click("Anomaly scores").click("An unusual one").numbers) == 2
    assert "Holds the trigger" in one.click("A planted trigger").text
    assert "7" in one.click("Look at an input with the trigger").query["tokens"].split()


def test_presenting_enlarges_the_type_and_folds_the_sidebar(visitor):
    def state(who):
        size = who.main.locator("h1").evaluate("h => parseFloat(getComputedStyle(h).fontSize)")
        return size, who.main.bounding_box()["x"] > 100

    one = visitor("/tour")
    normal = state(one)
    large = state(one.click("Present"))
    assert (large[0] > normal[0], normal[1], large[1]) == (True, True, False)
    assert state(visitor(one.page.url)) == large


def test_every_link_of_the_lesson_plan_opens(visitor):
    plan = (ROOT / "docs" / "lesson.md").read_text(encoding="utf-8")
    links, one = re.findall(r"\(http://localhost:8501(/[^)]*)\)", plan), visitor()
    assert len(links) >= 8
    for link in links:
        one.open(link)
        assert one.main.locator(".js-plotly-plot").count() >= 1, link
        assert one.page.get_by_test_id("stAlertContentWarning").count() == 0, link
        assert one.errors == [], link
