"""The dashboard as it is hosted: behind nginx, by the manual's recipe, and inside another page."""

import re
import shutil
import subprocess
import sys

import pytest

import maxk_core as mk
from maxk_core.drawing import numerals
from tests import harness
from tests.conftest import without_browser
from tests.helpers import wait_for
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
EMBEDDING = '<iframe src="/maxk/attention?model=k5&embed=true" width="1100" height="700"></iframe>'


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    """The proxy's address. The server behind it offers a folder of models and a plugin."""
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        without_browser("hosting needs nginx")
    folder, port = tmp_path_factory.mktemp("hosting"), harness.free_port()
    (folder / "models").mkdir()
    mk.save_model(mk.load_model("k5"), folder / "models" / "ours.npz")
    (folder / "half.py").write_text(PLUGIN)
    (folder / "post.html").write_text(EMBEDDING)
    flags = ["--models", str(folder / "models"), "--plugin", str(folder / "half.py")]
    command = [sys.executable, "-m", "maxk_core", *flags, "--server.baseUrlPath=maxk"]
    with harness.serve(command, path="/maxk") as server:
        manual = (harness.ROOT / "docs" / "serving.md").read_text("utf-8")
        location = re.search("```nginx\n(.*?)```", manual, re.S)[1].replace(
            "8501", str(server.port)
        )
        (folder / "nginx.conf").write_text(NGINX.format(port=port, location=location))
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                wait_for(lambda: harness.answers(port, "/maxk"))
                yield f"http://127.0.0.1:{port}"
            finally:
                proxy.terminate()


def test_pages_previews_links_a_shared_model_and_a_plugin_work_behind_a_proxy(browser, hosted):
    with browser.new_context() as context:
        one = Visitor(context.new_page(), f"{hosted}/maxk")
        one.open("/truth?model=ours.npz&method=half&draws=2&axis=linear")
        half, paper = (t for t in one.traces("scatter") if t.get("customdata"))
        assert (half["y"], paper["name"][:5]) == (pytest.approx([0.5, 0.5]), "paper")
        one.click_point("scatter", paper["x"][1], paper["y"][1])
        expected = mk.estimate(mk.load_model("k5").with_noise(0.1, 1)).value
        assert one.numbers[0] == numerals.probability(expected)
        with one.page.expect_response(lambda r: r.url == f"{hosted}/maxk/preview" and r.ok):
            one.hold("sidebar-sigma", 60)
        assert (one.errors, one.outside_requests) == ([], [])


def test_a_page_works_inside_an_iframe(browser, hosted):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{hosted}/post.html")
        inside = page.frame_locator("iframe")
        inside.get_by_text("Density").first.wait_for()
        inside.get_by_text("CDF", exact=True).click()
        inside.get_by_text("Cumulative share").first.wait_for()
        assert re.search("style=cdf", page.frames[1].url)
        assert "embed=true" in page.frames[1].url
