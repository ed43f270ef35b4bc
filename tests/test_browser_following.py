"""Charts that follow a slider while it is held, in a real browser."""

import pytest

import maxk_core as mk
from benchmarks import harness
from tests.helpers import random_model
from tests.visitor import Visitor

ESTIMATES = "document.querySelector('.js-plotly-plot').data[2].y"
RECEDED = "getComputedStyle(document.querySelector('.stMetric')).opacity < 0.4"


def estimates(model, sigma):
    return pytest.approx(mk.estimate(model.with_noise(sigma)).per_v["estimate"].tolist())


def test_an_uploaded_models_chart_follows_the_thumb_and_the_numbers_recede(visitor, tmp_path):
    mk.save_model(model := random_model(n=12, k=3), tmp_path / "own.npz")
    one = visitor("/models?tab=upload&axis=linear").upload(tmp_path / "own.npz").go_to("Overview")
    numbers, before = one.numbers, one.page.evaluate(ESTIMATES)

    sigma = one.hold("sidebar-sigma", 120)
    one.page.wait_for_function(f"before => String({ESTIMATES}) != String(before)", arg=before)
    held = one.page.evaluate(ESTIMATES)
    assert held == estimates(model, sigma)
    one.page.wait_for_function(RECEDED)
    assert (one.numbers, one.query["sigma"]) == (numbers, "0.1")

    one.page.mouse.up()
    assert float(one.wait().query["sigma"]) == sigma
    assert (one.page.evaluate(ESTIMATES), one.numbers != numbers) == (held, True)
    one.page.go_back()
    assert (one.wait().page.evaluate(ESTIMATES), one.numbers) == (before, numbers)


def test_charts_end_on_the_pages_settings_whatever_becomes_of_previews(visitor):
    one, model, late = visitor("/models"), mk.load_model("k5"), []
    one.page.route("**/preview", lambda route: late.append(route))
    one.open("/?model=k5&axis=linear")
    one.nudge("sidebar-sigma").nudge("sidebar-sigma")
    assert one.page.evaluate(ESTIMATES) == estimates(model, 0.12)
    assert late
    one.page.unroute("**/preview")  # which lets them through, out of date
    assert one.wait().page.evaluate(ESTIMATES) == estimates(model, 0.12)

    one.page.route("**/preview", lambda route: route.abort())
    assert one.nudge("sidebar-sigma", "End").page.evaluate(ESTIMATES) == estimates(model, 1)


def test_touching_a_slider_between_its_steps_changes_no_chart(visitor):
    one = visitor("/?model=k5&axis=linear&sigma=0.123")
    one.hold("sidebar-sigma", 0)
    assert one.wait().page.evaluate(ESTIMATES) == estimates(mk.load_model("k5"), 0.123)


def test_resetting_the_axes_goes_back_to_those_of_the_figure_on_show(visitor):
    def height():
        return one.wait().plot("score-max").evaluate("plot => plot._fullLayout.yaxis.range[1]")

    def zoom():
        one.plot("score-max").evaluate("plot => { Plotly.relayout(plot, {'yaxis.range': [0, 9]}) }")

    one = visitor("/attention?sigma=1")
    first = height()
    one.nudge("sidebar-sigma", "Home")
    assert (own := height()) > 2 * first
    zoom()
    one.plot("score-max").dblclick()
    assert height() == own
    zoom()
    one.plot("score-max").get_by_label("Reset axes").click()
    assert height() == own


def test_a_library_that_cannot_be_downloaded_is_reported_in_words(browser, server):
    with browser.new_context() as context:
        page = context.new_page()
        page.route("**/plotly-*.js", lambda route: route.abort())
        page.goto(server.url)
        page.get_by_text("This chart could not be downloaded").wait_for()
        assert "Error" not in page.inner_text("body")


def test_a_chart_fits_its_place_and_the_full_screen_under_a_base_path(browser):
    def wait_for_width(test):
        one.page.wait_for_function(f"document.querySelector('.main-svg').clientWidth {test}")

    command = [*harness.DASHBOARD, "--server.baseUrlPath=class/room"]
    with harness.serve(command, path="/class/room") as server, browser.new_context() as context:
        one = Visitor(context.new_page(), server.url)
        with one.page.expect_response(lambda r: r.url == f"{server.url}/preview" and r.ok):
            one.open("/attention")
        one.plot("score-max").hover()
        one.plot("score-max").get_by_label("Full screen").click()
        wait_for_width("> 1000")
        one.plot("score-max").get_by_label("Full screen").click()
        wait_for_width("< 500")
        one.page.set_viewport_size({"width": 1700, "height": 720})
        wait_for_width("> 600")
        assert "Score of the maximum" in one.main.get_by_role("figure").first.aria_snapshot()
