"""Models in and figures out, in a real browser."""

import io
import re
from dataclasses import replace

import pandas as pd
import pytest

import maxk_core as mk
from maxk_core.drawing import numerals
from maxk_core.model.files import read_model
from tests import harness
from tests.helpers import random_model
from tests.visitor import Visitor


def test_the_authors_checkpoints_upload(reference, visitor):
    one = visitor("/models?tab=upload&sigma=0&method=as-published")
    for path in sorted((reference / "checkpoints").iterdir(), reverse=True):
        one.upload(path)
        assert one.query["model"].startswith(path.name)
        assert "Attention scale: 0.17678" in one.text
    assert one.go_to("Overview").numbers[0] == "0.99992"


def test_an_upload_works_on_every_page_for_its_visitor_alone(visitor, tmp_path):
    model = replace(random_model(n=12, k=4, d_head=3), metadata={"by": "<i>me</i> **too**"})
    path = tmp_path / "**bold** <u>:smile:.bin"
    mk.save_model(model, path)
    one = visitor("/models?tab=upload&draws=3&pin_bins=2&view=compare").upload(path)
    assert path.name in one.text
    assert "<i>me</i> **too**" in one.text

    assert "Attention scale: 2 (set by you)" in one.type("page-scale", "2").text
    noised = model.with_scale(2).with_noise(0.1)
    assert read_model(one.download("Download with noise"), "m").fingerprint == noised.fingerprint
    assert one.go_to("Overview").numbers[0] == numerals.probability(mk.estimate(noised).value)
    for title in "Tour", "Attention", "Logits", "Estimate vs truth", "One input", "Debugger":
        assert one.go_to(title).main.locator(".js-plotly-plot").count() >= 1
        assert one.errors == []
    assert path.name in one.text

    two = visitor(one.page.url)
    assert "which you do not have" in two.text
    assert (two.query["model"], "scale" in two.query) == ("overtrained", False)

    (tmp_path / "empty.pth").touch()
    one.go_to("Models").upload(tmp_path / "empty.pth")
    assert "empty" in one.errors[0]
    assert one.query["model"].startswith(path.name)
    assert one.click("Remove this model").query["model"] == "overtrained"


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
