"""Moving controls and following links, in a real browser."""

import loky
import pytest
from playwright.sync_api import expect

import maxk_core as mk
from maxk_core import numerals
from tests.helpers import wait_for
from tests.ui.faults import FAULTS, assert_opens_on


def expected(sigma, bins, samples=10_000):
    model = mk.load_model("overtrained").with_noise(sigma)
    return [
        numerals.probability(found.value)
        for found in (mk.estimate(model, bins), mk.ground_truth(model, samples))
    ]


def test_sliders_change_the_numbers_and_the_url_restores_the_view(visitor):
    one = visitor()
    assert_opens_on(one, "per-v")
    assert one.numbers[:2] == expected(0.1, 10)
    assert one.nudge("sidebar-sigma").numbers[:2] == expected(0.11, 10)
    assert one.nudge("sidebar-bins").numbers[:2] == expected(0.11, 11)
    assert one.click_point("per-v", 52, one.traces("per-v")[1]["y"][52 - 9]).query["v"] == "52"

    assert one.go_to("Attention").selected == ["Histogram", "Auto"]
    assert "noise σ = 0.11" in one.main.locator("h1").inner_text()
    one.click("CDF").choose("page-last", "51")
    assert "when the maximum is 52" in one.text
    two = visitor(one.page.url)
    assert two.query == one.query
    assert two.traces("attention-max") == one.traces("attention-max")
    assert two.go_to("Overview").numbers[:2] == expected(0.11, 11)
    assert two.selected == ["Auto"]


def test_the_logits_open_on_their_main_chart(visitor):
    assert_opens_on(visitor("/logits?method=refined"), "logit")


def test_bad_url_values_are_reported_and_good_ones_kept(visitor):
    one = visitor("/?sigma=nan&bins=0&seed=3&v=2&model=![x](a)<b>:smile:www.example.test")
    for cause in (
        "sigma=nan",
        "bins=0",
        "“Maximum v” = 2 does not fit",
        "![x](a)<b>:smile:www.example.test",
    ):
        assert cause in one.text
    assert one.page.locator(".st-key-notices :is(a, img, b)").count() == 0
    assert (one.query["sigma"], one.query["seed"], len(one.numbers)) == ("0.1", "3", 3)


def test_controls_keep_their_value_when_their_range_changes_or_typing_fails(visitor):
    one = visitor("/input?sigma=5").click("Random").choose("sidebar-model", "k2")
    assert one.errors == []
    assert one.go_to("Overview").nudge("sidebar-v").query["v"] == "62"
    assert one.nudge("sidebar-sigma", "ArrowLeft").nudge("sidebar-sigma").query["sigma"] == "5.0"
    assert one.type("sidebar-seed", "1e3").query["seed"] == "1000"
    assert "'0,5' is ambiguous" in one.type("sidebar-seed", "0,5").errors[0]
    assert one.query["seed"] == "1000"


def test_the_scatter_fills_in_without_a_blink_and_takes_the_notes_settings(visitor):
    one = visitor("/truth?draws=2&sigma=0.2&beside=0")
    first = one.plot("scatter").element_handle()
    assert len(one.type("page-draws", "20").traces("scatter")[-2]["x"]) == 20
    assert first.evaluate("plot => plot.isConnected")

    one.click("Use the note's settings", wait=False).page.wait_for_url("**method=as-published*")
    assert (one.query["sigma"], "draws" in one.query) == ("0.1", False)
    assert "the draws do not differ" in one.open("/truth?sigma=0&draws=3").text


def test_the_scatter_opens_a_draw_and_back_returns_each_view_as_it_was_left(visitor):
    one, left = visitor("/truth?draws=3&model=k5&axis=linear"), []
    refined = next(trace for trace in one.traces("scatter") if trace["name"].startswith("refined"))
    for move in (
        lambda: one.click_point("scatter", refined["x"][2], refined["y"][2]),
        lambda: one.nudge("sidebar-bins"),
        lambda: one.click("New here? Take the ten-minute tour").click("Next").back(),
        lambda: one.go_to("Attention"),
    ):
        left.append((one.page.url, one.main.locator("h1").inner_text(), one.numbers))
        move()
    assert (one.query["seed"], one.query["method"], one.query["bins"]) == ("2", "refined", "11")
    _, _, opened_numbers = left[1]
    assert opened_numbers[:2] == [numerals.probability(refined[axis][2]) for axis in "yx"]
    for view in reversed(left):
        url, heading, numbers = view
        expect(one.back().main.locator("h1")).to_have_text(
            heading, use_inner_text=True, timeout=60_000
        )
        assert (one.wait().page.url, one.numbers) == (url, numbers)


def test_a_menu_click_is_one_step_of_the_history_on_a_slow_connection(gated_visitor):
    one, gate = gated_visitor
    left = one.open("/tour?model=k2").page.url
    gate.close()
    one.go_to("Overview", wait=False)

    def has_arrived_after_one_more_message():
        gate.pass_one()
        one.page.evaluate("scheduler.postTask(() => {}, {priority: 'background'})")  # it is handled
        return one.page.url == left.replace("/tour", "/")

    wait_for(has_arrived_after_one_more_message)
    gate.open()
    assert one.wait().back().page.url == left


def test_long_work_waits_to_be_asked_and_can_be_left(visitor):
    samples = 20_000 * loky.cpu_count()  # so that it is long work on any number of cores
    one = visitor(f"/truth?draws=1000&samples={samples}")
    assert "this takes about" in one.text
    for leave in (lambda: one.nudge("sidebar-sigma")), (lambda: one.open(one.page.url)):
        one.click("Compute it", wait=False).plot("scatter").wait_for()
        leave()
        assert one.plot("scatter").count() == 0
    one.click("Compute it", wait=False).plot("scatter").wait_for()
    assert one.go_to("Overview").numbers[:2] == expected(0.11, 10, samples)


@pytest.mark.parametrize(
    ("link", "width"),
    [
        ("/attention", 900),
        ("/tour?step=5", 900),
        ("/input", 900),
        ("/surprise?model=k2&accuracy=0", 900),
        ("/debugger?view=compare&pin_model=k5", 390),
    ],
)
def test_nothing_is_cut_in_a_small_window(visitor, link, width):
    one = visitor(link, viewport={"width": width, "height": 800})
    assert one.page.evaluate(FAULTS) == []
    for table in one.main.locator("table").all():
        box = table.bounding_box()
        assert box["x"] + box["width"] <= width
