"""The Export control, in a real browser."""

import io
import os
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect

import maxk_core as mk

pytestmark = pytest.mark.slow


def test_files_download_and_the_command_and_the_python_remake_them(
    image_export, visitor, tmp_path, monkeypatch
):
    one = visitor("/?model=k5", color_scheme="dark").click("Export").click("Paper column")
    assert " figure per-v --model=k5 --sigma=0.1" in one.export_text("Command")
    assert one.download("PDF").startswith(b"%PDF")
    assert b"rgb(255, 255, 255)" in one.download("SVG")
    assert one.export_text("Command").endswith("--preset=column -o per-v.svg")
    saved = pd.read_csv(io.BytesIO(one.download("CSV")))
    drawn = next(trace for trace in one.traces("per-v") if trace["name"] == "Estimate")
    assert saved["estimate"].tolist() == pytest.approx(drawn["y"])

    # The server was started as `make run` starts it, so there is no `maxk` to be found.
    bare = {"PATH": os.devnull}
    subprocess.run(one.export_text("Command"), shell=True, cwd=tmp_path, env=bare, check=True)
    path = tmp_path / "per-v.csv"
    pd.testing.assert_frame_equal(pd.read_csv(path), saved)
    path.unlink()
    monkeypatch.chdir(tmp_path)
    exec(one.export_text("Python"), {})
    pd.testing.assert_frame_equal(pd.read_csv(path), saved)

    one.page.get_by_role("button", name="PNG", exact=True).click()
    one.page.keyboard.press("Escape")
    one.nudge("sidebar-bins").click("Export")
    saved = pd.read_csv(io.BytesIO(one.download("CSV", ".csv")))
    assert saved["estimate"].tolist() == pytest.approx(
        mk.estimate(mk.load_model("k5").with_noise(0.1), 11).per_v["estimate"].tolist()
    )

    one.page.keyboard.press("Escape")
    one.go_to("Attention").click("Export")
    expect(one.page.get_by_role("radio", name="Paper column")).to_be_checked()
