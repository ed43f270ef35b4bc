"""The scoreboard, and the suite that it runs on."""

import hashlib
import itertools
import os
import re
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import maxk_core as mk
from maxk_core.analysis.saved.spreadsheet import as_csv
from maxk_core.analysis.scoring import fresh, suite
from maxk_core.analysis.scoring.baselines import BASELINES
from maxk_core.analysis.scoring.parents import parents
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.view import View
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.estimators.methods import METHODS
from maxk_core.estimators.plugins import ORIGINS
from maxk_core.exports.score_summary import Summary
from maxk_core.model.training import Training
from tests.harness import ROOT
from tests.helpers import brute_force, random_model, scene_from

SMALL = replace(random_model(n=7, k=3), name="small")
WITH_REPEATS = SMALL.with_inputs("repeats")
PLUGIN = """import maxk_core as mk
half = mk.Estimator("half_way", lambda c, bins: [0.5] * (c.n - c.k + 1))"""


def true_accuracies(model):
    tokens, correct = brute_force(model)
    return np.array([correct[tokens.max(axis=1) == v].mean() for v in model.inputs.maxima])


def test_the_suites_models_never_change():
    digest = hashlib.sha256()
    for entry in suite.standard().entries:
        digest.update(f"{entry.family} {entry.name} {entry.model.input_kind}".encode())
        # In single precision, since another system's noise may differ in the last digit.
        for array in *entry.model.weights.values(), np.array(entry.model.attn_scale):
            digest.update(array.astype("<f4").tobytes())
    assert (suite.VERSION, len(suite.standard().entries), digest.hexdigest()[:16]) == (
        "1",
        42,
        "644d6bd91d0f353a",
    )


def test_every_model_has_a_truth_for_each_v():
    stored = {name: rows["v"].tolist() for name, rows in suite.standard().truths.items()}
    assert stored == {
        entry.name: entry.model.inputs.maxima.tolist() for entry in suite.standard().entries
    }


@pytest.mark.parametrize("entry", suite.standard().entries[2::4], ids=lambda entry: entry.name)
def test_a_stored_truth_agrees_with_plain_sampling(entry):
    stored = suite.standard().truths[entry.name].reset_index()
    plain = mk.ground_truth(entry.model, 30_000, seed=7).per_v
    allowed = 4.5 * np.hypot(plain["stderr"], stored["stderr"]) + 1e-9
    assert (abs(plain["truth"] - stored["truth"]) <= allowed).all()


@pytest.mark.slow
def test_the_manuals_scores_hold_and_are_over_three_times_the_truths_own_error():
    summary = mk.summarise(mk.score())
    families = summary.families
    refined = families[families["method"] == "refined"]
    assert (refined["truth_error_per_v"] < refined["error_per_v"] / 3).all()

    manual = (ROOT / "docs" / "methods" / "scoreboard.md").read_text("utf-8").replace("*", "")
    labels = {"`paper`": "paper", "`refined`": "refined"}
    labels |= {name.removeprefix("sampling: "): name for name in BASELINES}
    for label, method in labels.items():
        cells = re.search(rf"^\| {label} \|((?: [\d.]+ \|){{6}} [\d.]+) ", manual, re.MULTILINE)[1]
        errors = families.loc[families["method"] == method, "error_per_v"].tolist()
        errors.append(summary.overall.loc[method, "error_per_v"])
        quoted = [float(cell) / 100 for cell in cells.split("|")]
        assert quoted == pytest.approx(errors, rel=0.03)


def test_errors_that_cancel_across_v_do_not_win():
    truth = true_accuracies(SMALL)
    chance = SMALL.inputs.chance
    # Its errors at the two likeliest maxima cancel exactly.
    swing = np.r_[0, 0, 0, 0.01 / chance[-2], -0.01 / chance[-1]]
    cancelling = mk.Estimator("cancelling", lambda c, bins: truth + swing)
    steady = mk.Estimator("steady", lambda c, bins: truth - 0.005)
    scores = mk.score([cancelling, steady], [SMALL]).set_index("method")

    ours = scores.loc[["cancelling", "steady"]]
    assert ours["error"].tolist() == pytest.approx([0, 0.005], abs=1e-12)
    assert ours["error_per_v"].tolist() == pytest.approx([0.02, 0.005])
    loss = 1 - chance @ truth
    assert ours["loss_ratio"].tolist() == pytest.approx([1, (loss + 0.005) / loss])
    assert scores.index.get_loc("steady") < scores.index.get_loc("cancelling")


def test_a_second_call_times_everything_again_and_finds_the_same_errors():
    first, second = mk.score("paper", SMALL), mk.score("paper", SMALL)
    assert set(first["method"]) == {"paper", *BASELINES}
    assert (first["seconds"] != second["seconds"]).all()
    pd.testing.assert_frame_equal(first.drop(columns="seconds"), second.drop(columns="seconds"))


def test_own_families_and_several_b_reach_the_summary_the_latex_and_the_charts(tmp_path):
    other = replace(random_model(n=8, k=3), name="other")
    families = {"a & <b>": [SMALL, SMALL.with_noise(0.05)], "=one": other}
    scores = mk.score("paper", families, bins=[4, 1])
    (tmp_path / "s.csv").write_bytes(as_csv(scores))
    summary = mk.summarise(tmp_path / "s.csv")
    expected = [
        model.inputs.chance @ abs(mk.estimate(model, 4).per_v["estimate"] - true_accuracies(model))
        for model in (*families["a & <b>"], other)
    ]
    means = [np.mean(expected), np.mean(expected[:2]), expected[2]]
    rows = summary.families[summary.families["method"] == "paper (b = 4)"]
    assert rows[["family", "parents"]].to_numpy().tolist() == [["a & <b>", 1], ["=one", 1]]
    assert rows["error_per_v"].tolist() == pytest.approx(means[1:])
    assert r"a \& \textless{}b\textgreater{} &" in summary.to_latex()

    figure = mk.figure("scoreboard", data=scores)
    assert figure.layout.yaxis.ticktext == ("All", "a &amp; &lt;b&gt;", "=one")
    assert figure.data[1].x == pytest.approx(100 * np.array(means))
    assert figure.layout.meta["caption"].startswith("Error on your own models.")
    curves = mk.figure("scoreboard", data=scores, against="time").data
    assert {curve.name: len(curve.x) for curve in curves} == {
        "paper": 2,
        "Random inputs": 3,
        "Spread inputs": 3,
    }
    with pytest.raises(mk.MaxKError, match="standard suite can be set against sigma"):
        mk.figure("scoreboard", data=scores, against="sigma")


def test_a_state_dict_is_one_model_and_not_families():
    with pytest.warns(UserWarning):
        scores = mk.score("paper", SMALL.weights, bins=1)
    assert (scores["model"].nunique(), set(scores["family"])) == (1, {"own"})


@pytest.mark.slow
def test_fresh_models_follow_the_suites_recipes_and_share_nothing_with_it(monkeypatch):
    monkeypatch.setattr(fresh, "as_finished", lambda f, calls: (f(*call) for call in calls))
    monkeypatch.setattr(Training, "_advance", lambda self, step: None)  # the seeds are the point
    made, again, other = (fresh.fresh_suite(seed) for seed in (0, 0, 1))
    prints = [[entry.model.fingerprint for entry in one.entries] for one in (made, again, other)]
    assert (prints[0] == prints[1], set(prints[0]) & set(prints[2])) == (True, set())
    standard = [entry for entry in suite.standard().entries if "large" not in entry.name]
    for entry, usual in zip(made.entries, standard, strict=True):
        assert (entry.family, entry.model.inputs) == (usual.family, usual.model.inputs)
        assert entry.model.attn_scale == pytest.approx(usual.model.attn_scale)
    assert len({entry.name for entry in made.entries}) == len(standard)
    found = parents([entry.model for entry in (*made.entries, *standard)])
    new = pd.DataFrame({"family": [entry.family for entry in made.entries], "parent": found[:40]})
    assert (new["parent"].nunique(), set(found[:40]) & set(found[40:])) == (6, set())
    assert new.groupby("family")["parent"].nunique().min() >= 3


def test_a_fresh_run_has_the_models_that_training_to_those_steps_gives():
    _, run = fresh._trained(replace(ZOO["k2"].recipe, steps=150, seed=3))
    assert list(run) == [0, 100, 150]
    assert run[100].fingerprint == mk.train(k=2, steps=100, seed=3).fingerprint


def test_a_method_that_gives_no_answer_keeps_its_rows_and_comes_last():
    def refusing(c, bins):
        raise NotImplementedError

    truth = true_accuracies(SMALL)
    methods = [
        mk.Estimator("distinct only", lambda c, bins: truth),
        mk.Estimator("broken", lambda c, bins: 1 / 0),
        mk.Estimator("refusing", refusing),
        mk.Estimator("wary", lambda c, b: 0 * c.maxima, warnings=lambda *_: ["Too\nsmall."]),
    ]
    scores = mk.score(methods, [SMALL, WITH_REPEATS])
    by_method = scores.groupby("method", sort=False)
    statuses = by_method["status"].agg(list)
    assert statuses[-3:].to_dict() == {
        "distinct only": ["ok", "unsupported"],
        "broken": ["failed", "failed"],
        "refusing": ["unsupported", "unsupported"],
    }
    assert "ZeroDivisionError" in by_method.get_group("broken")["message"].iloc[0]
    assert scores.loc[scores["warned"], "message"].tolist() == ["Too small."] * 2
    row = Summary(scores).overall_table().cells.loc["distinct only"]
    assert (row["Error for each v"], row["Answered"]) == ("unsupported", "1 of 2")


@pytest.mark.slow
def test_a_method_that_wrecks_its_worker_costs_no_other_row(monkeypatch):
    def strict(c, bins):
        np.seterr(all="raise")
        return np.exp(np.full(5, -1e4))

    def interrupting(c, bins):
        raise KeyboardInterrupt

    methods = {
        "deadly": lambda c, bins: os._exit(7),
        "strict": strict,
        "interrupting": interrupting,
        "stuck": lambda c, bins: time.sleep(200),
    }
    estimators = [mk.Estimator(name, function) for name, function in methods.items()]
    scores = mk.score([*estimators, "paper"], SMALL, time_limit=2).set_index("method")
    assert scores.loc["paper", "estimate"] == pytest.approx(mk.estimate(SMALL).value)
    causes = "exit code 7", "underflow", "KeyboardInterrupt", "time limit of 2 s"
    for name, cause in zip(methods, causes, strict=True):
        assert scores.loc[name, "status"] == "failed"
        assert re.search(f"estimator {name} .*{cause}", scores.loc[name, "message"])
    with pytest.warns(UserWarning, match="gave no answer") as warned:
        summary = mk.summarise(scores.reset_index())
    assert (len(warned), "nan" in str(summary).lower()) == (len(methods), False)


@pytest.mark.slow
def test_a_method_that_always_hangs_is_not_tried_on_every_model():
    stuck = mk.Estimator("stuck", lambda c, bins: time.sleep(200))
    scores = mk.score(stuck, [SMALL] * 12, time_limit=0.01)
    messages = scores[scores["method"] == "stuck"]["message"]
    assert (len(messages), "not tried" in messages.iloc[-1]) == (12, True)


def test_models_of_one_name_are_told_apart():
    models = [SMALL, SMALL.with_noise(0.1, 3), SMALL.with_scale(2)]
    assert mk.score("paper", models)["model"].unique().tolist() == [
        "small (model 1)",
        "small, holding noise σ = 0.1 of seed 3",
        "small (model 3)",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (dict(methods=[]), "at least one method"),
        (dict(methods="best"), "must be one of"),
        (dict(methods=[lambda c, bins: 1]), "must be one of"),
        (dict(models=[]), "from 1 to 1,000 models"),
        (dict(models=itertools.repeat(SMALL)), "from 1 to 1,000 models"),
        (dict(methods=itertools.repeat("paper")), "at most 1,000 methods"),
        (dict(time_limit=0), "time limit"),
        (dict(models=[3]), "zoo name, a path"),
        (dict(bins=0), "number of bins"),
        (dict(bins=itertools.repeat(1)), "1 to 256 numbers of bins"),
        (dict(models={"a": ["k2"], "b": []}), "family 'b' has no models"),
        (dict(models={"All": ["k2"]}), "cannot be named 'All'"),
        (dict(models={}), "from 1 to 1,000 models"),
        (dict(models=["k2"], fresh=1), "not both"),
        (dict(fresh=True), "seed of fresh models"),
    ],
)
def test_a_mistake_is_refused_by_name(arguments, cause):
    with pytest.raises(mk.MaxKError, match=cause):
        mk.score(**arguments)


def test_the_command_scores_a_plugin_and_names_stay_text(maxk, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine.py").write_text(PLUGIN)
    name = "=a_b&c%<d>.npz"
    mk.save_model(SMALL, name)
    try:
        code, printed, _ = maxk(f"score '{name}' --plugin mine.py -o scores.tex -o scores.csv")
        assert code == 0
    finally:
        del METHODS["half_way"], ORIGINS["half_way"]
    assert all(method in printed for method in ("paper", "refined", "sampling: 1,000 spread"))
    latex = (tmp_path / "scores.tex").read_text("utf-8")
    assert r"=a\_b\&c\%\textless{}d\textgreater{}.npz &" in latex
    assert "\n" + r"half\_way &" in latex
    citation = f"Scored with maxk {mk.__version__} on your own models, at b = 10.\n"
    assert (printed.startswith(citation), rf"\caption{{{citation}" in latex) == (True, True)
    saved = pd.read_csv("scores.csv").set_index("method").loc["half_way"]
    assert (saved["model"], saved["package"]) == (f"'{name}", f"maxk {mk.__version__}")
    assert saved["error_per_v"] == pytest.approx(
        SMALL.inputs.chance @ abs(0.5 - true_accuracies(SMALL))
    )


def test_the_command_takes_families_and_several_b(maxk):
    assert maxk("score k2 --family two k2 k2 --method paper --bins 1-2 -o s.csv")[0] == 0
    saved = pd.read_csv("s.csv").query("method == 'paper'")
    assert saved.groupby(["family", "bins"]).size().tolist() == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-o scores.pdf", "csv, tex"),
        ("--inputs repeats", "suite never changes"),
        ("k3", "no file"),
        ("--family k2", "has no models"),
        ("--fresh x", "x"),
    ],
)
def test_the_command_refuses_before_it_starts(maxk, line, cause):
    code, _, error = maxk(f"score {line}")
    assert (code, cause in error) == (2, True)


@pytest.mark.slow
def test_the_chart_draws_the_scores_and_says_where_a_method_has_none(monkeypatch):
    whole = suite.standard()
    few = [entry for entry in whole.entries if entry.name.startswith(("k2", "k4-repeats,"))]
    monkeypatch.setattr(suite, "standard", lambda: replace(whole, entries=tuple(few)))
    half = mk.Estimator("half", lambda c, bins: [0.5] * (c.n - c.k + 1), cache_key="test")
    view = View.of(CHARTS["scoreboard"], scene_from(method=half, bins=2))
    truths = [whole.truths[entry.name]["truth"] for entry in few[:2]]
    expected = np.mean([few[0].model.inputs.chance @ abs(truth - 0.5) for truth in truths])
    marks = {trace["name"]: trace["x"] for trace in view.figure["data"]}
    assert marks["half"] == pytest.approx([100 * expected])
    assert [len(marks[name]) for name in ("paper", "refined")] == [3, 3]  # all, k and repeats
    notes = [note["text"] for note in view.figure["layout"]["annotations"]]
    assert notes == ["half: unsupported"] * 2
    assert "half gave no answer for 1 of 3 models" in view.warnings[0]
