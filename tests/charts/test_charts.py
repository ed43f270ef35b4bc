import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk
from maxk_core.analysis.scoring import suite
from maxk_core.analysis.sweeps.grid import Case
from maxk_core.analysis.sweeps.trends import sweep_to_the_limit
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.colours import method_colours
from maxk_core.charts.view import View
from maxk_core.drawing import narrow, theme
from maxk_core.estimators.methods import PAPER
from maxk_core.estimators.note.graph import STEPS
from maxk_core.exports.captions import caption
from maxk_core.exports.commands import Remake
from maxk_core.exports.files import export
from maxk_core.exports.panels import joined
from maxk_core.model.variant import Variant
from maxk_core.scene.settings import BINS, V
from tests.helpers import random_model, scene_from

MODELS = {
    "small": random_model(n=9, k=4),
    "pair": random_model(n=2, k=2),
    "zeros": random_model(std=0),
    "=odd <b>name</b>.npz": replace(random_model(n=9, k=4), name="=odd <b>name</b>.npz"),
}
QUICK = dict(
    model="small", bins=3, samples=500, draws=4, pin_bins=2, k=3, n=8, d=4, steps=20, against="step"
)


def scene_of(**changes):
    return scene_from(MODELS, **QUICK | changes)


def drawn(name, **changes):
    chart = CHARTS[name]
    scene = chart.scene(scene_of(**changes))
    table = chart.whole_table(scene)
    return table, chart.figure(table, scene)


def named(figure, name):
    return next(trace for trace in figure["data"] if trace["name"].startswith(name))


@pytest.mark.parametrize("node", STEPS)
@pytest.mark.parametrize("changes", [{"last": 1, "logit": 0}, {"bins": 1}, {"model": "pair"}])
def test_every_node_has_its_detail(node, changes):
    table, _ = drawn("node", node=node, **changes)
    assert (table["series"] == "mean").sum() == changes.get("bins", 3)
    joint, _ = drawn("joint", node=node, **changes)
    assert joint["share"].sum() == pytest.approx(1)
    if "series" in joint:
        assert joint["series"].isin(["grid", "bin"]).sum() == changes.get("bins", 3) ** 2


def test_changing_b_keeps_the_truth_and_changing_v_keeps_the_estimate():
    first = scene_of()
    e = first.experiment
    assert e.but(bins=5).truth is e.truth
    assert first.at({BINS: 5}).samples("output") is first.samples("output")
    assert first.at({V: 4}).experiment.estimate is e.estimate
    assert e.but(sigma=0.2).estimate.value != e.estimate.value


@pytest.mark.parametrize(
    ("name", "trace", "columns"),
    [
        ("per-v", "Estimate", ("v", "estimate")),
        ("per-v", "Truth", ("v", "truth")),
        ("per-v", "Share of the error", ("v", "error_share")),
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
    table, figure = drawn("score-other", model="k5")
    saved = pd.read_csv(io.BytesIO(export(table, figure, "csv", "full")))
    for series, name in ("bar", "Estimate"), ("truth", "Truth"):
        rows = saved[saved["series"] == series]
        path = named(figure, name)
        assert_allclose(rows["x"] - rows["width"] / 2, path["x"][1::4])  # each bar's top corners
        assert_allclose(rows["x"] + rows["width"] / 2, path["x"][2::4])
        assert_allclose(rows["y"], [y or 0 for y in path["y"][1::4]])


def test_a_stopped_training_run_is_a_shorter_one():
    longer, _ = drawn("training", steps=60)
    shorter, _ = drawn("training", steps=int(longer["step"][5]))
    pd.testing.assert_frame_equal(shorter, longer[:6])


def assert_a_panel_stays_clear(first, second):
    for width in 800, 400:
        figure = narrow.fitted(joined([first, second]), width)
        layout = figure["layout"]
        for trace in figure["data"][len(first["data"]) :]:
            # A trace on "x2" is laid out by "xaxis2".
            x = layout[trace["xaxis"].replace("x", "xaxis")]["domain"]
            y = layout[trace["yaxis"].replace("y", "yaxis")]["domain"]
            assert 0 <= min(*x, *y) < max(*x, *y) <= 1
            assert x[0] > layout["xaxis"]["domain"][1] or y[1] < layout["yaxis"]["domain"][0]


ODD_NAME = "=odd <b>name<b> $(x) 'q'.npz"
ODD = dict(
    model=ODD_NAME,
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
    series=(ODD_NAME, "k2"),
)
TIMED = ("cost", "scoreboard")
MODELS[ODD_NAME] = replace(MODELS["small"], name=ODD_NAME)


@pytest.mark.parametrize("name", [name for name in CHARTS if name not in TIMED])
@pytest.mark.slow
def test_a_chart_is_remade_by_its_command_and_can_be_a_panel(maxk, tmp_path, name):
    mk.save_model(MODELS[ODD_NAME], tmp_path / ODD_NAME)
    view = View.of(CHARTS[name], scene_of(**ODD))
    code, printed, error = maxk(Remake(view, "csv").command().removeprefix("maxk"))
    assert (code, [line for line in error.splitlines() if "--" in line]) == (0, [])
    assert (tmp_path / f"{name}.csv").read_bytes() == export(view.table, {}, "csv", "full")
    assert printed == caption(view) + "\n"
    settings = printed.rpartition("Settings: ")[2]
    assert not re.search(r"[?!]\.", printed)
    assert not re.search(r"[a-z]_[a-z]|None|True|False", settings), "give the setting its words"
    assert_a_panel_stays_clear(drawn("maxima")[1], view.figure)


def test_a_models_name_is_not_markup_in_a_legend():
    _, figure = drawn("compare", pin_model="=odd <b>name</b>.npz")
    assert "&lt;b&gt;name" in named(figure, "Estimate, pinned")["name"]


def test_a_patched_estimate_is_not_given_the_plain_arguments_limit():
    cases = [Case(Variant(), 2, PAPER.changed(patch=["output"]))]
    *_, result = sweep_to_the_limit(random_model(), cases, 100)
    assert result.table["bins"].tolist() == [2]


def test_the_table_for_each_v_has_the_plain_difference_and_the_weighted_one():
    table, _ = drawn("per-v")
    assert_allclose(table["difference"], table["estimate"] - table["truth"])
    assert_allclose(table["error"], table["probability"] * table["difference"])


def colours_in(figure):
    """Every colour of the palette that its traces have, whatever the opacity."""
    text = str(figure["data"])
    palette = {
        theme.PAPER_COLOUR,
        theme.AS_PUBLISHED_COLOUR,
        theme.REFINED_COLOUR,
        *theme.OTHER_METHODS,
    }
    return {c for c in palette if c in text or theme.faded(c, 1).removesuffix("1)") in text}


@pytest.mark.parametrize("name", ["per-v", "sigma", "sensitivity", "output", "bounds-per-v"])
def test_a_method_has_its_own_colour_where_it_stands_alone(name):
    assert colours_in(drawn(name, method="refined", cells=500)[1]) == {theme.REFINED_COLOUR}


@pytest.mark.parametrize(
    "name", ["per-v", "logits", "logit-terms", "graph", "joint", "compare", "last-token"]
)
def test_the_notes_steps_have_the_colour_of_their_method(name):
    assert colours_in(drawn(name, method="as-published")[1]) == {theme.AS_PUBLISHED_COLOUR}


@pytest.mark.parametrize("name", ["detect", "surprise", "surprise-blocks", "worst-inputs"])
def test_no_other_meaning_takes_a_methods_colour(name):
    assert colours_in(drawn(name, scope="v")[1]) == set()


def test_your_own_method_keeps_its_colour_in_any_company(monkeypatch):
    # Earlier tests' methods may have used up the spare colours.
    built_in = method_colours(["paper", "as-published", "refined"])
    monkeypatch.setattr("maxk_core.charts.colours._colours", built_in)
    alone = method_colours(["mine"])["mine"]
    together = method_colours(["yours", "paper (output patched)", "paper", "mine"])
    assert (together["mine"], together["paper"]) == (alone, theme.PAPER_COLOUR)
    assert len(set(together.values())) == 4


@pytest.mark.parametrize("name", ["scatter", "bins"])
def test_the_truths_line_is_drawn_last(name):
    assert drawn(name)[1]["data"][-1]["line"]["color"] == theme.TRUTH


def test_a_blurred_pu_is_only_the_row_that_is_paid_for():
    assert drawn("blur", matrix="PU")[0]["row"].tolist() == [3]


def test_refineds_tiny_outputs_do_not_stretch_the_axis():
    changes = dict(model="overtrained", method="refined", v=52, bins=10, samples=10_000)
    table, figure = drawn("output", **changes)
    truth = table[(table["series"] == "truth") & (table["mass"] > 0)]
    assert np.ptp(truth["x"]) > 0.9 * np.ptp(table["x"])
    assert "0.5" in figure["layout"]["xaxis"]["ticktext"]


def test_the_truths_own_noise_is_not_drawn_as_a_methods_error():
    model = mk.load_model("overtrained").with_noise(0.1, 1003)
    real = suite.standard().truths["overtrained, sigma 0.1, seed 1003"]["truth"].to_numpy()
    perfect = mk.Estimator("perfect", lambda c, bins: real)
    figure = mk.figure("per-v", model, method=perfect)
    solid, hollow = (np.abs(trace.y).sum() for trace in figure.data if trace.type == "bar")
    assert (solid < 0.05, hollow) == (True, pytest.approx(1))
    truths = [mk.ground_truth(model, seed=seed) for seed in range(10)]
    shown = np.mean([model.inputs.chance @ abs(truth.per_v["truth"] - real) for truth in truths])
    assert truths[0].error_per_v == pytest.approx(shown, rel=0.2)
    assert f"would show about {100 * truths[0].error_per_v:.2f} pt" in figure.layout.meta["caption"]
