"""The Export control, in a real browser."""

import io
import os
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect

import maxk_core as mk
from tests import harness
from tests.visitor import Visitor

pytestmark = pytest.mark.slow


def shown(one, tab):
    body = one.page.get_by_test_id("stPopoverBody")
    body.get_by_role("tab", name=tab).click()
    return body.locator("code").filter(visible=True).inner_text()


def download(one, label):
    data = one.download(label)
    one.wait()
    return data


def test_files_download_and_the_command_and_the_python_remake_them(
    image_export, visitor, tmp_path, monkeypatch
):
    one = visitor("/?model=k5", color_scheme="dark").click("Export").click("Paper column")
    assert " figure per-v --model=k5 --sigma=0.1" in shown(one, "Command")
    assert download(one, "PDF").startswith(b"%PDF")
    assert b"rgb(255, 255, 255)" in download(one, "SVG")
    assert shown(one, "Command").endswith("--preset=column -o per-v.svg")
    saved = pd.read_csv(io.BytesIO(download(one, "CSV")))
    drawn = next(trace for trace in one.traces("per-v") if trace["name"] == "Estimate")
    assert saved["estimate"].tolist() == pytest.approx(drawn["y"])

    # The server was started as `make run` starts it, so there is no `maxk` to be found.
    bare = {"PATH": os.devnull}
    subprocess.run(shown(one, "Command"), shell=True, cwd=tmp_path, env=bare, check=True)
    pd.testing.assert_frame_equal(pd.read_csv(path := tmp_path / "per-v.csv"), saved)
    path.unlink()
    monkeypatch.chdir(tmp_path)
    exec(shown(one, "Python"), {})
    pd.testing.assert_frame_equal(pd.read_csv(path), saved)

    one.page.get_by_role("button", name="PNG", exact=True).click()
    one.page.keyboard.press("Escape")
    one.nudge("sidebar-bins").click("Export")
    assert pd.read_csv(io.BytesIO(download(one, "CSV")))["estimate"].tolist() == pytest.approx(
        mk.estimate(mk.load_model("k5").with_noise(0.1), 11).per_v["estimate"].tolist()
    )

    one.page.keyboard.press("Escape")
    one.go_to("Attention").click("Export")
    expect(one.page.get_by_role("radio", name="Paper column")).to_be_checked()


@pytest.mark.thorough
def test_without_a_working_browser_the_page_says_so_and_the_rest_exports(browser, tmp_path):
    path, by_proxy = tmp_path / "chromium", {"X-Forwarded-For": "192.0.2.1"}
    with (
        harness.serve(env={"BROWSER_PATH": str(path)}) as server,
        browser.new_context(extra_http_headers=by_proxy) as context,
    ):
        one = Visitor(context.new_page(), server.url).open("/?model=k2").click("Export")
        assert one.page.get_by_text("need Chrome or Chromium").is_visible()
        assert one.page.get_by_role("button", name="PDF").is_disabled()
        assert b"Soft accuracy for each maximum</h1>" in download(one, "HTML")
        assert shown(one, "Command").startswith("maxk figure per-v ")  # and no path of the server's

        path.write_text("#!/bin/sh\nexit 1\n")
        path.chmod(0o755)
        assert b'type="range"' in download(one.click("bins"), "HTML")
        assert "--live bins" in shown(one, "Command")
        one.page.get_by_role("button", name="PDF").click()
        expect(one.page.get_by_text("Check that Chrome")).to_be_visible(timeout=60_000)
