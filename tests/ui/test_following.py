"""Charts that follow a slider while it is held, in a real browser."""

import pytest

import maxk_core as mk
from tests.helpers import random_model

ESTIMATES = "document.querySelector('.js-plotly-plot').data[2].y"
RECEDED = "getComputedStyle(document.querySelector('.stMetric')).opacity < 0.4"
# Nothing is fetched ahead, and Streamlit's messages wait for a preview however long it takes.
NO_DEADLINE = """Object.defineProperty(navigator.connection, 'saveData', {value: true});
    const later = setTimeout;
    setTimeout = (task, ...rest) => task.name == 'sendOutbox' || later(task, ...rest);"""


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


def test_the_page_runs_once_a_preview_has_arrived_or_been_refused(visitor):
    one, late = visitor("/models"), []
    one.page.add_init_script(NO_DEADLINE)
    one.page.route("**/preview", lambda route: late.append(route))
    one.open("/?model=k5&axis=linear")
    assert one.nudge("sidebar-sigma").query["sigma"] == "0.1"
    late.pop().fulfill(status=204)
    assert one.wait().query["sigma"] == "0.11"
    assert one.nudge("sidebar-sigma").query["sigma"] == "0.12"  # a busy server is not waited for
    assert one.page.evaluate(ESTIMATES) == estimates(mk.load_model("k5"), 0.12)


def test_touching_a_slider_between_its_steps_changes_no_chart(visitor):
    one = visitor("/?model=k5&axis=linear&sigma=0.123")
    one.hold("sidebar-sigma", 0)
    assert one.wait().page.evaluate(ESTIMATES) == estimates(mk.load_model("k5"), 0.123)
