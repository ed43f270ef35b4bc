"""Training, and figures out, in a real browser."""

import io
import re

import pandas as pd
import pytest

import maxk_core as mk
from tests import harness
from tests.visitor import Visitor


def test_training_finishes_or_stops_and_leaves_a_usable_model(visitor):
    one = visitor("/models?tab=train&k=3&n=8&d=16&steps=400")
    one.page.locator(".st-key-train button").click()
    assert "Trained after 400 steps" in one.wait().text
    assert one.traces("training-estimate")[1]["x"][-1] == 400
    assert float(one.click("Use it on every page").go_to("Overview").numbers[1]) > 0.8

    one.go_to("Models").type("page-steps", "50000")
    one.page.locator(".st-key-train button").click()
    one.page.wait_for_function(
        "document.querySelector('.js-plotly-plot')?.data?.[0].x.at(-1) > 400"
    )
    one.click("Stop training")
    assert 400 < int(re.search(r"Stopped.* after ([\d,]+)", one.text)[1].replace(",", "")) < 50_000

    one.page.locator(".st-key-train button").click()
    one.page.get_by_role("button", name="Stop training").wait_for()
    assert len(one.go_to("Overview").numbers) == 3


def test_exports_download_and_survive_a_change_of_settings(image_export, visitor):
    one = visitor("/?model=k5", color_scheme="dark").click("Export")
    assert (
        "maxk figure per-v --model=k5 --sigma=0.1"
        in one.page.get_by_test_id("stPopoverBody").inner_text()
    )
    saved = pd.read_csv(io.BytesIO(one.download("CSV")))
    assert saved["estimate"].tolist() == pytest.approx(one.traces("per-v")[2]["y"])
    assert one.download("PDF").startswith(b"%PDF")
    assert b"rgb(255, 255, 255)" in one.download("SVG")

    one.page.get_by_role("button", name="PNG", exact=True).click()
    one.page.keyboard.press("Escape")
    one.nudge("sidebar-bins").click("Export")
    assert pd.read_csv(io.BytesIO(one.download("CSV")))["estimate"].tolist() == pytest.approx(
        mk.estimate(mk.load_model("k5").with_noise(0.1), 11).per_v["estimate"].tolist()
    )


def test_without_a_browser_on_the_server_the_rest_still_exports(browser, tmp_path):
    with (
        harness.serve(env={"BROWSER_PATH": str(tmp_path / "absent")}) as server,
        browser.new_context() as context,
    ):
        one = Visitor(context.new_page(), server.url).open("/").click("Export")
        assert one.page.get_by_text("need Chrome or Chromium").is_visible()
        assert one.page.get_by_role("button", name="PDF").is_disabled()
        assert b"Plotly.newPlot" in one.download("HTML")
