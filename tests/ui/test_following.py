"""Charts that follow a slider while it is held, in a real browser."""

from urllib.parse import parse_qsl

import pytest

import maxk_core as mk
from tests.helpers import random_model, wait_for

ESTIMATES = "document.querySelector('.js-plotly-plot').data[2].y"
RECEDED = "getComputedStyle(document.querySelector('.stMetric')).opacity < 0.4"


def estimates(model, sigma):
    return pytest.approx(mk.estimate(model.with_noise(sigma)).per_v["estimate"].tolist())


def test_an_uploaded_models_chart_follows_the_thumb_and_the_numbers_recede(visitor, tmp_path):
    model = random_model(n=12, k=3)
    mk.save_model(model, tmp_path / "own.npz")
    one = visitor("/models?tab=upload&axis=linear").upload(tmp_path / "own.npz").go_to("Overview")
    numbers, query, before = one.numbers, one.query, one.page.evaluate(ESTIMATES)

    sigma = one.hold("sidebar-sigma", 120)
    one.page.wait_for_function(f"before => String({ESTIMATES}) != String(before)", arg=before)
    held = one.page.evaluate(ESTIMATES)
    assert held == estimates(model, sigma)
    one.page.wait_for_function(RECEDED)
    assert (one.numbers, one.query) == (numbers, query)

    one.page.mouse.up()
    assert float(one.wait().query["sigma"]) == sigma
    assert (one.page.evaluate(ESTIMATES), one.numbers != numbers) == (held, True)
    one.page.go_back()
    assert (one.wait().page.evaluate(ESTIMATES), one.numbers) == (before, numbers)


def test_charts_end_on_the_pages_settings_whatever_becomes_of_previews(visitor):
    one, model, late = visitor("/?model=k5&axis=linear"), mk.load_model("k5"), []
    one.page.route("**/preview", lambda route: late.append(route))
    one.nudge("sidebar-sigma").nudge("sidebar-sigma")
    assert one.page.evaluate(ESTIMATES) == estimates(model, 0.12)
    assert late
    one.page.unroute("**/preview")  # which lets them through, out of date
    assert one.wait().page.evaluate(ESTIMATES) == estimates(model, 0.12)

    one.page.route("**/preview", lambda route: route.abort())
    assert one.nudge("sidebar-sigma", "End").page.evaluate(ESTIMATES) == estimates(model, 1)


def test_a_touch_between_steps_changes_no_chart_and_previews_go_two_steps_ahead(visitor):
    one, asked = visitor("/?model=k5&axis=linear&sigma=0.123"), set()

    def note(route):
        query = route.request.post_data_json["charts"]["per-v"]
        asked.add(float(dict(parse_qsl(query))["sigma"]))
        route.fulfill(json={"per-v": None})

    one.page.route("**/preview", note)
    one.hold("sidebar-sigma", 0)
    assert one.wait().page.evaluate(ESTIMATES) == estimates(mk.load_model("k5"), 0.123)
    one.page.mouse.up()
    one.nudge("sidebar-sigma", "End")

    def has_asked_two_steps_back():
        one.wait()  # which lets Playwright run the route
        return 0.98 in asked

    wait_for(has_asked_two_steps_back)
    one.wait()
    assert {sigma for sigma in asked if sigma > 0.5} == {0.98, 0.99, 1}
