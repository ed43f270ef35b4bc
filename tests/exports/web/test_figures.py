import re
from dataclasses import replace

import numpy as np
import plotly.io
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.drawing import theme
from maxk_core.exports.web import grid, views
from maxk_core.exports.web.figures import html_page, live_page, live_seconds
from maxk_core.exports.web.grid import live_sliders
from maxk_core.running import ticks
from tests.exports.web.reading import drawn, from_disk, overflows, views_of
from tests.helpers import random_model, scene_from

ODD = """</script><img src=x onerror="document.title=1"> & <b>{{ 7 * 7 }}"""
SMALL = replace(random_model(n=6, k=3), name=ODD)
PER_V = CHARTS["per-v"]


def scene_of(model=SMALL, **changes):
    return scene_from(model=model, bins=3, samples=500, **changes)


def estimates(traces):
    return next(trace["y"] for trace in traces if trace["name"].startswith("Estimate"))


def expected(sigma, bins):
    return mk.estimate(SMALL.with_noise(sigma), bins).per_v["estimate"]


@pytest.fixture(scope="module")
def live():
    return live_page(PER_V, scene_of(sigma=0.123, axis="linear"), ["sigma", "bins"])


@pytest.mark.slow
def test_each_position_holds_its_own_estimate_and_caption(live):
    sigmas, bins = (grid.slider(name, scene_of(sigma=0.123)).stops for name in ("sigma", "bins"))
    packed_views = views_of(live)
    assert len(packed_views) == len(sigmas) * len(bins)
    for sigma, b in (0, 1), (0.123, 3), (0.5, 30):
        view = packed_views[sigmas.index(sigma) * len(bins) + bins.index(b)]
        assert_allclose(estimates(view["figure"]["data"]), expected(sigma, b), rtol=1e-5)
        assert re.search(rf"\bb = {b}\b", view["texts"]["caption"])


@pytest.mark.slow
def test_a_live_page_works_by_keyboard_on_a_dark_phone_and_in_a_frame(live, browser, tmp_path):
    (tmp_path / "live.html").write_bytes(live)
    frame = '<iframe src="live.html" sandbox="allow-scripts" width="340" height="700"></iframe>'
    (tmp_path / "post.html").write_text(frame)
    with from_disk(browser, tmp_path / "post.html", color_scheme="dark") as page:
        inner = page.frame_locator("iframe")
        assert_allclose(estimates(drawn(inner)), expected(0.123, 3), rtol=1e-5)
        inner.get_by_role("slider", name="Bins b").press("ArrowRight")
        inner.get_by_role("slider", name="Noise σ").press("Home")
        assert_allclose(estimates(drawn(inner)), expected(0, 4), rtol=1e-5)
        assert inner.locator("output").all_inner_texts() == ["0", "4"]
        caption = inner.locator("figcaption").inner_text()
        assert (ODD in caption, "b = 4" in caption, overflows(inner)) == (True, True, False)
        ink = inner.locator(".xtick text").first.evaluate("text => text.style.fill")
        assert min(map(int, re.findall(r"\d+", ink))) > 200


@pytest.mark.slow
def test_a_plain_page_keeps_text_as_text_and_follows_its_window(browser, tmp_path):
    figure = theme.figure([theme.markers("</script>", [1, 2], [3, 1 / 3], theme.TRUTH)])
    (tmp_path / "plain.html").write_bytes(html_page(figure, ODD, f"{ODD}. More {ODD}"))
    with from_disk(browser, tmp_path / "plain.html") as page:
        assert drawn(page)[0]["y"] == [3, 1 / 3]
        assert (page.title(), page.inner_text("h1")) == (ODD, ODD)
        assert (page.inner_text("figcaption"), overflows(page)) == (f"More {ODD}", False)
        page.set_viewport_size({"width": 800, "height": 600})
        page.wait_for_function("document.querySelector('.main-svg').clientWidth > 700")


def test_the_cdn_tag_is_the_one_that_plotly_writes():
    page = live_page(CHARTS["eqke"], scene_of(), ["sigma"], cdn=True).decode()
    theirs = plotly.io.to_html({"data": []}, include_plotlyjs="cdn")
    for name in "src", "integrity":
        pattern = rf'<script[^>]* {name}="([^"]*)"'
        assert re.findall(pattern, page) == re.findall(pattern, theirs)
    assert len(page) < 50_000


def test_a_position_that_the_chart_refuses_says_why():
    scene = scene_of(random_model(n=5, k=2))
    packed_views = views_of(live_page(CHARTS["detect"], scene, ["bins"]))
    assert ["problem" in view for view in packed_views] == [True] + [False] * 9  # at b = 1
    assert "One bin predicts no spread" in packed_views[0]["problem"]


@pytest.mark.parametrize(("n", "k"), [(2, 2), (6, 3), (64, 10), (1024, 2)])
def test_the_maxima_on_offer_reach_both_ends(n, k):
    stops = grid.slider("v", scene_of(random_model(n=n, k=k))).stops
    assert (stops[0], stops[-1], len(stops) <= 17) == (k - 1, n - 1, True)


def test_hopeless_requests_are_refused_before_the_work():
    assert live_sliders(CHARTS["maxima"]) == []
    with pytest.raises(mk.MaxKError, match=r"no slider for 'rho'.* sigma, bins, v, seed"):
        live_page(PER_V, scene_of(), ["rho"])
    with pytest.raises(mk.MaxKError, match=r"4,400 figures \(11 of sigma × .* at most 2,500"):
        live_seconds(PER_V, scene_of(), live_sliders(PER_V))
    with pytest.raises(mk.MaxKError, match=r"110 figures .* about \d+ MB"):
        live_page(CHARTS["eqke"], scene_of(random_model(n=256)), ["sigma", "seed"])


def test_the_work_is_forecast_and_ticks():
    scene, seen = scene_of(), []
    assert live_seconds(PER_V, scene, ["sigma", "bins"]) > 5 * live_seconds(PER_V, scene, ["bins"])
    with ticks.watching(seen.append):
        live_page(CHARTS["eqke"], scene, ["sigma"], cdn=True)
    assert (len(seen) >= 11, seen == sorted(seen)) == (True, True)


def test_shortening_keeps_what_tells_numbers_apart():
    near, tiny = 1 - np.array([1, 2, 3.3]) * 1e-9, [1e-30 / 3, None, 0.5]
    short = views._shortened([{"x": near, "y": tiny, "text": ["a"]}])[0]
    assert_allclose(1 - np.array(short["x"]), 1 - near, rtol=1e-4)
    assert (short["y"], short["text"]) == ([3.33333e-31, None, 0.5], ["a"])
