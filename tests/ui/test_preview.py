"""The figures that charts follow a slider with, and the routes that carry them."""

import gc
import gzip
import json
import subprocess
import sys
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlencode
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.view import View
from maxk_core.parameters import PRESENT
from maxk_core.ui.browser import preview
from maxk_core.ui.browser.routes import LIBRARY, counting_request
from tests.harness import ROOT
from tests.helpers import random_model, scene_from

FOLLOWING = [name for name, chart in CHARTS.items() if chart.follows]
fetch = build_opener(ProxyHandler({})).open


def scene_of(model, **settings):
    return scene_from(model=model, samples=500, **settings)


def ask(queries, ahead=False, **moved):
    charts = {name: urlencode({**dict(parse_qsl(q)), **moved}) for name, q in queries.items()}
    return preview.answer(json.dumps({"charts": charts, "ahead": ahead}).encode())


def queries_of(scene, names=("per-v",)):
    return {
        name: preview.query_of(CHARTS[name], CHARTS[name].scene(scene), scene[PRESENT])
        for name in names
    }


@pytest.mark.parametrize("moved", [{"sigma": 0.3}, {"bins": 3}, {"v": 5}, {"rho": -0.5}], ids=str)
@pytest.mark.parametrize("rest", [{}, {"scale": 2.0, "style": "cdf", "present": True, "logit": 2}])
@pytest.mark.slow
def test_a_preview_is_the_figure_that_the_page_will_draw(moved, rest):
    model = random_model(n=12, k=3)
    figures = ask(queries_of(scene_of(model, seed=4, **rest), FOLLOWING), **moved)
    for name in FOLLOWING:
        chart = CHARTS[name]
        scene = scene_of(model, seed=4, **rest, **moved)
        drawn = preview.for_browser(View.of(chart, scene).figure, scene[PRESENT])
        assert figures[name] == to_json_plotly(drawn), name


def test_a_last_token_above_the_new_maximum_is_dropped_as_on_the_page():
    model, names = random_model(n=12, k=3), ["score-max"]
    fixed, mixed = (queries_of(scene_of(model, last=last), names) for last in (8, None))
    assert ask(fixed) != ask(mixed)
    assert ask(fixed, v=5) == ask(mixed, v=5)


def test_what_the_page_would_refuse_or_ask_about_has_no_preview():
    scene = scene_from(op="share", x="-1 2")
    assert ask(queries_of(scene), bins=100) == {"per-v": None}
    assert ask(queries_of(scene, ["sandbox"]), rho=-1) == {"sandbox": None}
    assert preview.query_of(CHARTS["scatter"], scene, False) is None


def test_only_a_secret_opens_weights_and_it_lapses_with_them():
    model = random_model(seed=5)
    queries = queries_of(scene_of(model))
    for guess in model.name, model.fingerprint, "overtrained":
        with pytest.raises(mk.MaxKError, match="no model's secret"):
            ask(queries, model=guess)
    assert ask(queries)["per-v"]
    del model
    gc.collect()
    with pytest.raises(mk.MaxKError, match="no model's secret"):
        ask(queries)


def test_previews_are_refused_while_pages_need_the_cores():
    scene = scene_of(random_model())
    queries = queries_of(scene)
    with counting_request():
        assert ask(queries, ahead=True) is None
        assert ask(queries)
        with counting_request():
            assert ask(queries) is None
    assert ask(queries, ahead=True) == ask(queries_of(scene))


BAD_REQUESTS = [
    (b"", 400, "Expected"),
    (b"\xff\xfe\xfd", 400, "Expected"),
    (b"[" * 100_000, 400, "Expected"),
    (b'{"charts": ["per-v"]}', 400, "Expected"),
    (b'{"charts": {"per-v": 1}}', 400, "Expected"),
    (b'{"charts": {"nothing": ""}}', 400, "Expected"),
    (b'{"charts": {"scatter": ""}}', 400, "follow a slider"),
    (b'{"charts": {"per-v": "sigma=nan"}}', 400, "sigma=nan"),
    (b'{"charts": {"per-v": "\\ud800=1"}}', 400, "no such setting"),
    (b'{"charts": {"per-v": "model=assets/zoo/k2.npz"}}', 400, "no model's secret"),
    (b" " * (2**18 + 1), 413, "at most"),
]


def test_the_server_names_the_fault_in_a_bad_request(server):
    for body, status, cause in BAD_REQUESTS:
        with pytest.raises(HTTPError) as refusal:
            fetch(f"{server.url}/preview", body)
        assert (refusal.value.code, cause in refusal.value.read().decode()) == (status, True)


def test_the_library_is_plotlys_own_and_is_compressed_for_other_machines(server):
    def library(host):
        headers = {"Host": host, "Accept-Encoding": "gzip"}
        return fetch(Request(f"{server.url}/{LIBRARY}", headers=headers)).read()

    assert library("localhost") == gzip.decompress(library("classroom")) == get_plotlyjs().encode()


def test_a_preview_on_loopback_is_marked_so_that_streamlit_does_not_compress_it(server):
    for host, encoding in ("localhost", "identity"), ("classroom", None):
        headers = {"Host": host, "Accept-Encoding": "gzip"}
        request = Request(f"{server.url}/preview", b'{"charts": {}}', headers)
        assert fetch(request).headers["Content-Encoding"] == encoding


@pytest.mark.slow
def test_the_server_can_start_before_the_slow_libraries_load():
    command = [sys.executable, "-c", "import sys, dashboard; print(*sys.modules)"]
    loaded = set(subprocess.check_output(command, cwd=ROOT, text=True).split())
    assert "maxk_core.ui.browser.routes" in loaded
    assert not loaded & {"pandas", "scipy", "torch", "maxk_core.ui.browser.preview"}
