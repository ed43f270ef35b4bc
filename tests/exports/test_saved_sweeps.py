import pandas as pd
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk

# The estimate is the truth plus b/100, and the truth falls with σ and with the seed.
LINES = ["sigma,seed,bins,method,estimate,truth,stderr,low,high,samples,model,weights"] + [
    f"{sigma},{seed},{b},{method},{t + b / 100:.3f},{t:.3f},0.001,{t - 0.002:.3f},{t + 0.002:.3f},"
    f"500,mine,w{'0' * 16}"
    for sigma in (0.1, 0.2)
    for seed in (0, 1)
    for b in (2, 4)
    for method in ("paper", "refined")
    for t in [0.9 - sigma - seed / 10]
]
TEXT = "\n".join(LINES) + "\n"


@pytest.fixture
def saved(tmp_path):
    def save(text=TEXT):
        path = tmp_path / "sweep.csv"
        path.write_bytes(text.encode())
        return path

    return save


def test_one_seed_shows_its_estimates_and_truths(saved):
    figure = mk.figure("sigma", data=saved(), seed=1, axis="linear")
    lines = {trace.name: trace for trace in figure.data}
    assert_allclose([lines["Truth"].x, lines["Truth"].y], [[0.1, 0.2], [0.7, 0.6]])
    assert_allclose(lines["paper, b = 4"].y, [0.74, 0.64])
    lines = {trace.name: trace.y for trace in mk.figure("bins", data=saved(), seed=1).data}
    assert_allclose(lines["refined, σ = 0.2"], [0.62, 0.64])
    assert_allclose(lines["Truth, σ = 0.1"], [0.7, 0.7])


def test_errors_of_either_sign_do_not_cancel_over_seeds(saved):
    rows = pd.read_csv(saved()).assign(error_per_v=0.07, truth_error_per_v=0.01)
    rows["estimate"] = rows["truth"] + 0.05 * (2 * rows["seed"] - 1)
    for name in "sigma", "bins":
        figure = mk.figure(name, data=rows)
        errors = {
            (trace.yaxis, round(y, 9))
            for trace in figure.data
            if "Truth" not in trace.name
            for y in trace.y
        }
        assert errors == {("y", 5), ("y2", 7)}


def test_the_truths_own_error_is_shaded_beside_a_methods(saved):
    rows = pd.read_csv(saved())
    rows = rows.assign(error_per_v=0.007, truth_error_per_v=rows["sigma"] / 20)
    net, for_each_v = (t for t in mk.figure("sigma", data=rows).data if t.fill == "tozeroy")
    assert_allclose([net.y, for_each_v.y], [[0.0798, 0.0798], [0.5, 1]], atol=1e-4)
    shades = {t.name: t.y for t in mk.figure("bins", data=rows).data if t.fill and t.yaxis == "y2"}
    assert_allclose(shades["Truth's own error, σ = 0.2"], [1, 1])
    with pytest.warns(UserWarning, match="do not record the truth's own error"):
        mk.figure("sigma", data=rows.drop(columns="truth_error_per_v"))


def test_two_revisions_of_a_plugin_are_not_averaged(saved):
    header, *lines = LINES
    mine = [line.replace("paper", "mine") for line in lines if "paper" in line]
    marked = [f"{line}-{line.split(',')[1] * 8}" for line in mine]  # a version for each seed
    with pytest.warns(UserWarning, match="different seeds"):
        figure = mk.figure("sigma", data=saved("\n".join([header, *marked])), bins=2)
    assert [t.name for t in figure.data[1:]] == ["mine (code-00000000)", "mine (code-11111111)"]


def test_a_trend_is_the_mean_absolute_error_over_seeds(saved):
    figure = mk.figure("sigma", data=saved())
    assert_allclose({trace.name: trace.y for trace in figure.data}["paper, b = 4"], [4, 4])
    assert figure.layout.meta["caption"].endswith(
        "model mine; noise σ = 0.1 and 0.2; seeds 0 and 1; b = 2 and 4; methods paper and refined; "
        "500 samples."
    )


def test_settings_pick_out_rows(saved):
    points, _ = mk.figure("scatter", data=saved(), bins=4, method="paper", axis="linear").data
    assert_allclose(points.x, [0.8, 0.7, 0.7, 0.6])
    assert_allclose(points.y, [0.84, 0.74, 0.74, 0.64])
    with pytest.raises(mk.MaxKError, match=r"No row has bins = 3\. The sweep has 2 and 4"):
        mk.figure("scatter", data=saved(), bins=3)


def test_choices_pick_out_a_changed_methods_rows(saved, recwarn):
    path = saved(TEXT.replace("refined", "paper (output patched)"))
    rows = mk.table("scatter", data=path, patch="output")
    assert (set(rows["method"]), len(rows), len(recwarn)) == ({"paper (output patched)"}, 8, 0)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace(",", ";").replace(".", ",").replace("\n", "\r\n").rstrip(),
        TEXT.replace(",", "\t") + "\t" * 11 + "\n",
        TEXT + LINES[1][:30],
        TEXT + LINES[1] + "\n",
    ],
    ids=["semicolons", "tabs", "torn", "repeated"],
)
def test_a_file_saved_again_plots_the_same(saved, text):
    clean = mk.table("scatter", data=saved())
    pd.testing.assert_frame_equal(mk.table("scatter", data=saved(text)), clean)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no header"),
        (LINES[0] + "\n", "no rows"),
        (TEXT.replace("0.820", "nan", 1), "line 2 is damaged"),
        (TEXT.replace("w0", "w1", 1), "more than one model"),
        (TEXT + LINES[1].replace("0.820", "0.5"), "two different rows"),
    ],
    ids=["empty", "header", "nan", "mixed", "clash"],
)
def test_a_bad_file_is_refused_with_the_cause(saved, text, cause):
    with pytest.raises(mk.MaxKError, match=f"Cannot use .*sweep.csv: .*{cause}"):
        mk.figure("scatter", data=saved(text))


def test_means_over_different_seeds_are_pointed_out(saved):
    with pytest.warns(UserWarning, match="different seeds"):
        mk.figure("sigma", data=saved("\n".join(LINES[:-1])))


def test_a_methods_name_is_not_markup(saved):
    figure = mk.figure("scatter", data=saved(TEXT.replace("paper", "<b>x")), bins=2)
    assert figure.data[0].name == "&lt;b&gt;x"


def test_what_the_command_and_the_library_sweep_they_also_plot(maxk):
    assert maxk("sweep k2 --sigma 0.1 --seeds 0 1 --bins 2 -o sweep.csv")[0] == 0
    code, caption, error = maxk("figure scatter sigma --data sweep.csv --bins 2 -o both.html")
    assert (code, error) == (0, "")
    assert "Throughout: model k2; noise σ = 0.1; seeds 0 and 1; b = 2; method = paper" in caption
    rows = mk.sweep(mk.load_model("k2"), 0.1, seeds=[0, 1], bins=[2])
    tables = (mk.table("scatter", data=data) for data in (rows, "sweep.csv"))
    assert_allclose(*(table.sort_values("seed")["estimate"] for table in tables))
    assert "scatter, sigma, bins" in maxk("figure per-v --data sweep.csv -o x.html")[2]
