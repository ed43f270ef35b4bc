"""A second action, made before the page has answered the first.

The last action wins, none is lost, and the controls, the numbers and the address agree.
"""

import sys

import pytest

import maxk_core as mk
from maxk_core import numerals
from maxk_core.running.threads import ONE_THREAD_ENVIRONMENT
from tests import harness
from tests.helpers import wait_for
from tests.visitor import Visitor

START = "/?model=k5&sigma=0.1&bins=3&samples=1000&axis=linear"


def slider(one, name):
    return float(one.page.locator(f".st-key-sidebar-{name}").get_by_role("slider").input_value())


def assert_agrees_on(one, sigma=0.1, bins=3, seed=0):
    estimate = mk.estimate(mk.load_model("k5").with_noise(sigma, seed), bins).value
    assert float(one.numbers[0]) == pytest.approx(float(numerals.probability(estimate)), abs=1e-4)
    assert (slider(one, "sigma"), slider(one, "bins")) == (sigma, bins)
    assert one.page.locator(".st-key-sidebar-seed input").input_value() == str(seed)
    assert [float(one.query[name]) for name in ("sigma", "bins", "seed")] == [sigma, bins, seed]


def history_of(one):
    """The paths and σ of this visit's history, from its start."""
    return one.page.evaluate("""navigation.entries().map(entry => new URL(entry.url))
        .filter(url => url.searchParams.has('sigma'))
        .map(url => url.pathname + url.searchParams.get('sigma'))""")


@pytest.fixture
def delayed(gated_visitor):
    """Runs actions in turn. The server answers each, but no reply arrives till the end."""
    one, gate = gated_visitor

    def run(*actions):
        gate.close()
        for action in actions:
            finished = gate.finished_runs
            action()
            wait_for(lambda finished=finished: gate.has_more_runs_than(finished, one.page))
        gate.open()
        return one.wait()

    return one.open(START), run


def back(one):
    return lambda: one.page.evaluate("history.back()")


def test_back_twice_goes_two_steps_and_leaves_the_history_as_it_was(delayed):
    one, run = delayed
    for _ in range(3):
        one.nudge("sidebar-sigma")
    before = history_of(one)
    assert before[-4:] == ["/0.1", "/0.11", "/0.12", "/0.13"]
    assert_agrees_on(run(back(one), back(one)), sigma=0.11)
    assert history_of(one) == before
    one.page.go_forward()
    assert_agrees_on(one.wait(), sigma=0.12)


def test_back_wins_over_a_drag_and_a_drag_adds_to_back(delayed):
    one, run = delayed
    before = history_of(one.nudge("sidebar-sigma").nudge("sidebar-sigma"))
    run(lambda: one.nudge("sidebar-bins", wait=False), back(one))
    assert_agrees_on(one, sigma=0.11)
    assert history_of(one) == before
    run(back(one), lambda: one.nudge("sidebar-bins", wait=False))
    assert_agrees_on(one, sigma=0.1, bins=4)


def test_a_drag_of_the_slider_that_back_is_about_to_move_wins(delayed):
    one, run = delayed
    one.nudge("sidebar-sigma")
    assert_agrees_on(run(back(one), lambda: one.nudge("sidebar-sigma", wait=False)), sigma=0.12)


def test_a_value_that_back_took_away_can_be_picked_again(delayed):
    one, _ = delayed
    assert_agrees_on(one.nudge("sidebar-sigma").back().nudge("sidebar-sigma"), sigma=0.11)


def test_back_across_pages_rewrites_no_history(delayed):
    one, run = delayed
    before = history_of(one.go_to("Attention").go_to("Logits"))
    assert_agrees_on(run(back(one), back(one)))
    assert history_of(one) == before


def test_a_click_on_the_chart_outlasts_a_click_on_the_menu(delayed):
    one, run = delayed
    place = one.point("per-v", 41, one.traces("per-v")[1]["y"][41 - 4])
    run(lambda: one.page.mouse.click(*place), lambda: one.go_to("Attention", wait=False))
    assert "when the maximum is 41" in one.main.locator("h1").inner_text()
    assert (slider(one, "v"), one.query["v"]) == (41, "41")
    assert "/attention?" in one.page.url


def test_new_draws_outlast_a_drag_and_a_click_on_the_menu(delayed):
    one, run = delayed

    def new_draw():
        one.click("New draw", wait=False)

    drag, menu = (
        lambda: one.nudge("sidebar-bins", wait=False),
        lambda: one.go_to("Logits", wait=False),
    )
    run(new_draw, new_draw, drag, menu)
    assert_agrees_on(one.go_to("Overview"), bins=4, seed=2)


def test_a_drag_outlasts_a_click_on_a_link_that_was_drawn_before_it(delayed):
    one, run = delayed
    tour = "New here? Take the ten-minute tour"
    run(lambda: one.nudge("sidebar-sigma", wait=False), lambda: one.click(tour, wait=False))
    assert history_of(one)[-1] == "/tour0.11"
    assert "1 of 10" in one.text
    assert_agrees_on(one.click("See it on the Overview"), sigma=0.11)


def test_a_link_or_a_point_opens_its_page_though_a_drag_follows(delayed):
    one, run = delayed

    def drag():
        one.nudge("sidebar-sigma", wait=False)

    run(lambda: one.click("New here? Take the ten-minute tour", wait=False), drag)
    assert history_of(one)[-1] == "/tour0.11"
    one.open(START.replace("?", "truth?draws=2&beside=0&"))
    points = next(trace for trace in one.traces("scatter") if trace.get("customdata"))
    place = one.point("scatter", points["x"][1], points["y"][1])
    assert_agrees_on(run(lambda: one.page.mouse.click(*place), drag), sigma=0.11, seed=1)
    assert "/truth?" in one.go_to("Estimate vs truth").page.url


def test_a_drag_or_typing_that_is_under_way_outlasts_a_late_reply(delayed):
    one, run = delayed
    seed, held = one.page.locator(".st-key-sidebar-seed input"), []

    def new_draw_and_type():
        one.click("New draw", wait=False)
        seed.fill("77")

    run(new_draw_and_type)
    one.page.keyboard.press("Enter")
    assert_agrees_on(one.wait(), seed=77)

    place = one.point("per-v", 41, one.traces("per-v")[1]["y"][41 - 4])
    run(lambda: (one.page.mouse.click(*place), held.append(one.hold("sidebar-v", -110))))
    one.page.mouse.up()
    assert slider(one.wait(), "v") == float(one.query["v"]) == pytest.approx(held[0], abs=1)
    assert held[0] < 39


def test_a_control_keeps_the_focus_when_its_value_is_rewritten(visitor):
    one = visitor(START).type("sidebar-seed", "05")
    assert one.page.evaluate("document.activeElement.value") == "5"
    one.page.locator(".st-key-sidebar-seed input").fill("77")
    one.page.get_by_role("button", name="New draw").evaluate("one => (one.focus(), one.click())")
    assert_agrees_on(one.wait(), seed=78)


def test_a_link_that_is_only_written_out_adds_no_step_to_the_history(visitor):
    one = visitor(START)
    assert one.open("/attention?model=k2").back().query["model"] == "k5"


@pytest.mark.parametrize(("is_answered", "goes_back"), [(True, True), (False, False)])
def test_the_first_drag_after_a_restart_of_the_server_holds(gated_tab, is_answered, goes_back):
    page, gate = gated_tab
    command, port = [sys.executable, "-m", "maxk_core"], harness.free_port()
    with harness.serve(command, port=port, env=ONE_THREAD_ENVIRONMENT) as first:
        one = Visitor(page, first.url).open(START)
        one.click("New draw").nudge("sidebar-sigma").back()  # which replaces those two controls
    page.locator(".st-key-sidebar-sigma input:disabled").wait_for(state="attached")
    if goes_back:
        page.evaluate("history.back()")
    with harness.serve(command, port=port, env=ONE_THREAD_ENVIRONMENT):
        try:
            if not is_answered:
                gate.close()
            page.locator(".st-key-sidebar-sigma input:enabled").wait_for(state="attached")
            if is_answered:
                one.wait()
            one.nudge("sidebar-sigma", "ArrowLeft", wait=False)
            gate.open()
            page.wait_for_url("**sigma=0.09*", wait_until="commit")
            assert_agrees_on(one.wait(), sigma=0.09, seed=0 if goes_back else 1)
        finally:
            gate.open()
            one.leave()
