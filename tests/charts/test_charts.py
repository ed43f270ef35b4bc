import io
import re
from dataclasses import replace

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.debugger.joint import has_joint
from maxk_core.drawing import theme
from maxk_core.estimators.note.nodes import NODES
from maxk_core.exports.captions import caption, command
from maxk_core.exports.files import export
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import Settings
from tests.helpers import random_model

MODELS = {
    "small": random_model(n=9, k=4),
    "pair": random_model(n=2, k=2),
    "zeros": random_model(std=0),
    "=odd <b>name</b>.npz": replace(random_model(n=9, k=4), name="=odd <b>name</b>.npz"),
}
QUICK = Settings(model="small", bins=3, samples=500, draws=4, pin_bins=2, k=3, n=8, d=4, steps=20)


def scene_of(**changes):
    return Scene(replace(QUICK, **changes), lambda name: MODELS.get(name) or mk.load_model(name))


def drawn(name, **changes):
    chart = CHARTS[name]
    scene = chart.scene(scene_of(**changes))
    table = chart.whole_table(scene)
    return table, chart.figure(table, scene)


def named(figure, name):
    return next(trace for trace in figure["data"] if trace["name"].startswith(name))


@pytest.mark.parametrize("node", NODES)
@pytest.mark.parametrize("changes", [{"last": 1, "logit": 0}, {"bins": 1}, {"model": "pair"}])
def test_every_node_has_its_detail(node, changes):
    table, _ = drawn("node", node=node, **changes)
    assert (table["series"] == "mean").sum() == changes.get("bins", 3)
    if has_joint(scene_of(node=node, **changes)):
        joint, _ = drawn("joint", node=node, **changes)
        assert (joint["series"] == "grid").sum() == changes.get("bins", 3) ** 2


def test_changing_b_keeps_the_truth_and_changing_v_keeps_the_estimate():
    first = scene_of()
    assert first.but(bins=5).truth is first.truth
    assert first.but(bins=5).samples("output") is first.samples("output")
    assert first.but(v=4).estimate is first.estimate
    assert first.but(sigma=0.2).estimate.value != first.estimate.value


@pytest.mark.parametrize(
    ("name", "trace", "columns"),
    [
        ("per-v", "Estimate", ("v", "estimate")),
        ("per-v", "Truth", ("v", "truth")),
        ("per-v", "Share", ("v", "error_share")),
        ("sigma", "Truth", ("sigma", "truth")),
        ("scatter", "paper", ("truth", "estimate")),
        ("input-logit-bins", "This input", ("logit", "this_input")),
    ],
)
def test_the_csv_holds_the_plotted_numbers(name, trace, columns):
    table, figure = drawn(name, beside=False, axis="linear")
    saved = pd.read_csv(io.BytesIO(export(table, figure, "csv", "full")))
    assert_allclose(
        saved[list(columns)].T, [named(figure, trace)[axis] for axis in "xy"], rtol=1e-12
    )


def test_a_histograms_csv_holds_its_bars():
    table, figure = drawn("score-other")
    saved = pd.read_csv(io.BytesIO(export(table, figure, "csv", "full")))
    for series, name in ("bar", "Estimate"), ("truth", "Truth"):
        rows, path = saved[saved["series"] == series], named(figure, name)
        assert_allclose(rows["x"] - rows["width"] / 2, path["x"][1::4])  # each bar's top corners
        assert_allclose(rows["x"] + rows["width"] / 2, path["x"][2::4])
        assert_allclose(rows["y"], [y or 0 for y in path["y"][1::4]])


@pytest.mark.parametrize("name", ["per-v", "scatter", "bins", "output"])
def test_an_svg_has_the_palette_the_axis_titles_and_a_white_ground(image_export, name):
    import streamlit  # noqa: F401 (it swaps Plotly's default template for placeholder colours)

    table, figure = drawn(name, axis="linear")
    svg = export(table, figure, "svg", "full").decode()
    for colour in theme.ESTIMATE, theme.TRUTH, "#FFFFFF":
        assert "rgb({}, {}, {})".format(*bytes.fromhex(colour[1:])) in svg
    for axis in "xaxis", "yaxis":
        assert figure["layout"][axis]["title"]["text"].split("<")[0] in svg


@pytest.mark.parametrize(("preset", "inches"), [("column", 3.4), ("full", 7), ("slide", 13.33)])
def test_presets_set_the_printed_width(image_export, preset, inches):
    table, figure = drawn("per-v")
    image = Image.open(io.BytesIO(export(table, figure, "png", preset)))
    assert image.info["dpi"][0] == pytest.approx(300, abs=0.01)
    assert image.width / 300 == pytest.approx(inches, abs=0.01)
    assert image.convert("RGBA").getpixel((1, 1)) == (255, 255, 255, 255)
    box = re.search(rb"/MediaBox \[0 0 ([\d.]+)", export(table, figure, "pdf", preset))
    assert float(box[1]) / 72 == pytest.approx(inches, abs=0.04)


def test_a_paper_columns_legend_takes_two_rows(image_export):
    svg = export(*drawn("per-v", model="k5"), "svg", "column").decode()
    rows = re.findall(r'class="traces" transform="translate\([\d.]+,([\d.]+)\)', svg)
    assert (len(rows), len(set(rows))) == (4, 2)


def test_html_stands_alone():
    page = export(*drawn("sandbox-steps"), "html", "slide").decode()
    assert "Plotly.addFrames" in page
    assert not re.search(r"<script[^>]*\bsrc=", page[:2000] + page[-200_000:])
    assert len(page) > 1e6


def test_a_stopped_training_run_is_a_shorter_one():
    longer, _ = drawn("training", steps=60)
    shorter, _ = drawn("training", steps=int(longer["step"][5]))
    pd.testing.assert_frame_equal(shorter, longer[:6])


def test_a_caption_states_the_settings():
    text = caption(CHARTS["per-v"], scene_of(model="k2", sigma=0.25, seed=3))
    for fact in "model k2", "σ = 0.25", "seed = 3", "b = 3", "method = paper", "500 samples":
        assert fact in text
    for chart in CHARTS["logit"], CHARTS["compare-node"]:
        assert "refined" not in caption(
            chart, chart.scene(scene_of(method="refined", pin_method="refined"))
        )


@pytest.mark.parametrize("name", [name for name in CHARTS if name != "cost"])  # cost holds timings
def test_the_command_remakes_the_table(maxk, tmp_path, name):
    odd = "=odd <b>name<b> $(x) 'q'.npz"
    MODELS[odd] = replace(MODELS["small"], name=odd)
    mk.save_model(MODELS[odd], tmp_path / odd)
    changes = dict(
        model=odd,
        sigma=0.3,
        seed=2,
        v=7,
        last=2,
        logit=1,
        scale=0.5,
        style="cdf",
        rho=-0.5,
        x="-1 2",
        scope="v",
        node="max_term",
    )
    line = command(CHARTS[name], CHARTS[name].scene(scene_of(**changes)), "full", "csv")
    code, _, error = maxk(line.removeprefix("maxk"))
    assert (code, [line for line in error.splitlines() if "--" in line]) == (0, [])
    assert (tmp_path / f"{name}.csv").read_bytes() == export(*drawn(name, **changes), "csv", "full")


def test_a_models_name_is_not_markup_in_a_legend():
    _, figure = drawn("compare", pin_model="=odd <b>name</b>.npz")
    assert "&lt;b&gt;name" in named(figure, "Estimate, pinned")["name"]
