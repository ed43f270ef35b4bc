"""The dashboard as it is hosted: behind nginx, by the manual's recipe, and inside another page."""

import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import maxk_core as mk
from maxk_core import numerals
from tests import harness
from tests.conftest import without_browser
from tests.helpers import random_model, wait_for
from tests.ui.conftest import new_tab
from tests.visitor import Visitor

NGINX = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; root .; {location} }}
}}"""
PLUGIN = """import maxk_core as mk
half = mk.Estimator("half", lambda c, bins: [0.5] * (c.n - c.k + 1))"""
BASE = "/class/maxk"  # two levels, which the routes must count right
EMBEDDING = (
    f'<iframe src="{BASE}/attention?model=k5&embed=true" width="1100" height="700"></iframe>'
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hosting")


@pytest.fixture(scope="module")
def hosted(folder):
    """The proxy's address. The server offers models and a plugin, and has no browser."""
    nginx = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if nginx is None:
        without_browser("hosting needs nginx")
    port = harness.free_port()
    (folder / "models").mkdir()
    mk.save_model(mk.load_model("k5"), folder / "models" / "ours.npz")
    (folder / "half.py").write_text(PLUGIN)
    (folder / "post.html").write_text(EMBEDDING)
    flags = ["--models", str(folder / "models"), "--plugin", str(folder / "half.py")]
    command = [sys.executable, "-m", "maxk_core", *flags, f"--server.baseUrlPath={BASE[1:]}"]
    with harness.serve(
        command, path=BASE, env={"BROWSER_PATH": str(folder / "chromium")}
    ) as server:
        manual = (harness.ROOT / "docs" / "reference" / "serving.md").read_text("utf-8")
        recipe = re.search("```nginx\n(.*?)```", manual, re.S)[1]
        location = recipe.replace("8501", str(server.port)).replace("/maxk", BASE)
        (folder / "nginx.conf").write_text(NGINX.format(port=port, location=location))
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                wait_for(lambda: harness.answers(port, BASE))
                yield f"http://127.0.0.1:{port}"
            finally:
                proxy.terminate()


@pytest.fixture(scope="module")
def tab(browser):
    """That of a visitor from another machine."""
    page = new_tab(browser, {"extra_http_headers": {"X-Forwarded-For": "192.0.2.1"}})
    yield page
    page.context.close()


@pytest.fixture
def one(tab, hosted):
    visitor = Visitor(tab, hosted + BASE)
    yield visitor
    visitor.leave()


def test_pages_previews_links_a_shared_model_and_a_plugin_work_behind_a_proxy(one):
    one.open("/truth?model=ours.npz&sigma=0.1&method=half&draws=2&axis=linear")
    half, paper = (t for t in one.traces("scatter") if t.get("customdata"))
    assert (half["y"], paper["name"][:5]) == (pytest.approx([0.5, 0.5]), "paper")
    one.click_point("scatter", paper["x"][1], paper["y"][1])
    expected = mk.estimate(mk.load_model("k5").with_noise(0.1, 1)).value
    assert one.numbers[0] == numerals.probability(expected)
    with one.page.expect_response(lambda r: r.url == f"{one.url}/preview" and r.ok):
        one.hold("sidebar-sigma", 60)
    assert (one.errors, one.outside_requests) == ([], [])


def test_a_page_works_inside_an_iframe(one, hosted):
    one.page.goto(f"{hosted}/post.html")
    inside = one.page.frame_locator("iframe")
    inside.get_by_text("Density").first.wait_for()
    inside.get_by_text("CDF", exact=True).click()
    inside.get_by_text("Cumulative share").first.wait_for()
    assert re.search("style=cdf", one.page.frames[1].url)
    assert "embed=true" in one.page.frames[1].url


def test_without_a_working_browser_the_page_says_so_and_the_rest_exports(one, folder):
    mk.save_model(random_model(), folder / "models" / "tiny.npz")
    one.open("/?model=tiny.npz").click("Export")
    assert one.page.get_by_text("need Chrome or Chromium").is_visible()
    assert one.page.get_by_role("button", name="PDF").is_disabled()
    assert b"Soft accuracy for each maximum</h1>" in one.download("HTML")
    command = one.export_text("Command")
    assert command.startswith("maxk figure per-v ")  # and no path of the server's

    (folder / "chromium").write_text("#!/bin/sh\nexit 1\n")
    (folder / "chromium").chmod(0o755)
    assert b'type="range"' in one.click("bins").download("HTML")
    assert "--live bins" in one.export_text("Command")
    one.page.get_by_role("button", name="PDF").click()
    expect(one.page.get_by_text("Check that Chrome")).to_be_visible(timeout=60_000)
