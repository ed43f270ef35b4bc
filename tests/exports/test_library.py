import base64
import gzip
import json
import re

import numpy as np
import plotly.graph_objects as go
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk
from maxk_core.drawing import theme
from tests.harness import ROOT


@pytest.fixture(scope="module")
def model():
    return mk.load_model("k2")


def test_a_figure_is_plotlys_own_and_has_no_noise_unless_asked(model):
    figure = mk.figure("per-v", model, bins=3, axis="linear")
    assert isinstance(figure, go.Figure)
    assert figure.layout.paper_bgcolor == "white"  # a notebook may be dark
    estimate = next(trace.y for trace in figure.data if trace.name == "Estimate")
    assert_allclose(estimate, mk.estimate(model, 3).per_v["estimate"])
    noised = mk.table("per-v", model, sigma=0.05, bins=3)
    assert_allclose(noised["estimate"], mk.estimate(model.with_noise(0.05), 3).per_v["estimate"])


def test_editing_a_table_spoils_no_later_one(model):
    table = mk.table("per-v", model)
    table.loc[:, "truth"] = 0.0
    assert mk.table("per-v", model)["truth"].min() > 0


def test_methods_and_models_may_be_objects(model):
    half = mk.Estimator("half", lambda c, bins: np.full(c.n - c.k + 1, 0.5))
    other = model.with_noise(0.3)
    table = mk.table("compare", model, method=half, pin_model=other, pin_method="paper")
    now, pinned = (table[table["side"] == side] for side in ("now", "pinned"))
    assert set(now["estimate"]) == {0.5}
    assert_allclose(pinned["truth"], mk.ground_truth(other).per_v["truth"])
    truths = [mk.ground_truth(one).value for one in (model, other)]
    assert_allclose(mk.table("series", series=[model, other], bins=2)["truth"], truths)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: mk.figure("per_v", m), "one of .*per-v"),
        (lambda m: mk.figure(m, "per-v"), "per-v"),
        (lambda m: mk.figure([], m), "from 1 to 12 charts"),
        (lambda m: mk.table(["per-v", "eqke"], m), "The chart must be one of"),
        (lambda m: mk.figure("per-v", m, b=3), "no setting 'b'. per-v has .*bins"),
        (lambda m: mk.figure("per-v", m, method="best"), "paper, as-published, refined"),
        (lambda m: mk.figure("per-v", m, v=64), "1 to 63"),
        (lambda m: mk.figure("per-v", 3), "A model is"),
        (lambda m: mk.export("x.pdf", mk.figure("maxima", m)), "figure and then a path"),
        (lambda m: mk.export(mk.figure("maxima", m), "x.jpg"), "svg, pdf, png, html"),
        (lambda m: mk.export(mk.figure("maxima", m), "x.pdf", "a4"), "column, full, slide"),
    ],
)
def test_a_wrong_argument_is_told_the_right_ones(model, call, message):
    with pytest.raises(mk.MaxKError, match=message):
        call(model)


def test_a_setting_that_no_chart_uses_is_pointed_out(model, recwarn):
    mk.figure(["eqke", "per-v"], model, bins=3)
    assert not recwarn
    with pytest.warns(UserWarning, match="eqke does not use bins"):
        mk.figure("eqke", model, bins=3)


def test_export_replaces_a_file_only_when_told(model, tmp_path):
    path = tmp_path / "x.html"
    path.write_text("mine")
    with pytest.raises(mk.MaxKError, match="overwrite=True"):
        mk.export(mk.figure("maxima", model), path)
    assert path.read_text() == "mine"
    mk.export(mk.figure("maxima", model), path, overwrite=True)
    assert "How often each token is the maximum" in path.read_text("utf-8")


def test_a_page_stands_alone_with_its_animation_and_in_the_readers_colours(tmp_path):
    path = tmp_path / "x.html"
    mk.export(mk.figure("sandbox-steps", bins=2), path)
    page = path.read_text("utf-8")
    assert not re.search(r"<script[^>]*\bsrc=", page[:20_000] + page[-200_000:])
    packed = re.search(r'id="views"[^>]*>([^<]+)', page)[1]
    (view,) = json.loads(gzip.decompress(base64.b64decode(packed)))
    assert len(view["figure"]["frames"]) == 4
    assert view["figure"]["layout"]["paper_bgcolor"] == theme.CLEAR


def test_panels_have_letters_their_legends_and_one_caption(model):
    items = ["per-v", ("per-v", {"sigma": 0.2}), "maxima"]
    figure = mk.figure(items, model, bins=3, axis="linear")
    assert [note.text for note in figure.layout.annotations] == [f"<b>({x})</b>" for x in "abc"]
    legend = [trace.name for trace in figure.data if trace.showlegend]
    assert legend == 2 * ["Truth", "Estimate", "Share of the inputs", "Share of the error"]
    estimates = [trace for trace in figure.data if trace.name == "Estimate"]
    assert [trace.xaxis for trace in estimates] == ["x", "x2"]
    assert_allclose(estimates[1].y, mk.table("per-v", model, sigma=0.2, bins=3)["estimate"])
    a, b = figure.layout.meta["caption"].split("(c)")[0].split("(b)")
    assert ("no noise" in a, "σ = 0.2" in b) == (True, True)


def test_results_display_in_a_few_lines(model):
    results = model, mk.estimate(model), mk.ground_truth(model), mk.prove(model, cells=100)
    for text in map(repr, results):
        assert (text.count("\n"), "object at" in text) == (0, False), text
    assert len(repr(mk.trace(model, 61)).splitlines()) < 25


@pytest.mark.slow
def test_the_example_notebook_runs(image_export, tmp_path, monkeypatch):
    """Its kernel has a running event loop, inside which it exports."""
    import nbclient
    import nbformat

    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # the other cores are testing
    notebook = nbformat.read(ROOT / "docs" / "guides" / "example.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=120)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [kind for output in outputs for kind in output.get("data", ())]
    assert shown.count("application/vnd.plotly.v1+json") == 3
    assert (tmp_path / "attention.pdf").read_bytes().startswith(b"%PDF")
