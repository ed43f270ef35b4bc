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
from maxk_core.analysis.scoring import suite, summary
from maxk_core.analysis.scoring.truth_and_baseline import sampled_accuracies
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.view import View
from maxk_core.estimators.methods import METHODS
from maxk_core.estimators.plugins import ORIGINS
from maxk_core.estimators.refined.passes import refined_accuracies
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
    for entry in suite.entries():
        digest.update(f"{entry.family} {entry.name} {entry.model.input_kind}".encode())
        # In single precision, since another system's noise may differ in the last digit.
        for array in *entry.model.weights.values(), np.array(entry.model.attn_scale):
            digest.update(array.astype("<f4").tobytes())
    assert (suite.VERSION, len(suite.entries()), digest.hexdigest()[:16]) == (
        1,
        42,
        "644d6bd91d0f353a",
    )


def test_every_model_has_a_truth_for_each_v():
    stored = {name: rows["v"].tolist() for name, rows in suite.stored_truths().items()}
    assert stored == {entry.name: entry.model.inputs.maxima.tolist() for entry in suite.entries()}


@pytest.mark.parametrize("entry", suite.entries()[2::4], ids=lambda entry: entry.name)
def test_a_stored_truth_agrees_with_plain_sampling(entry):
    stored = suite.stored_truths()[entry.name].reset_index()
    plain = mk.ground_truth(entry.model, 30_000, seed=7).per_v
    allowed = 4.5 * np.hypot(plain["stderr"], stored["stderr"]) + 1e-9
    assert (abs(plain["truth"] - stored["truth"]) <= allowed).all()


@pytest.mark.slow
def test_the_manuals_scores_hold_and_are_over_three_times_the_truths_own_error():
    rows = []
    for entry in suite.entries():
        truth, chance = suite.stored_truths()[entry.name], entry.model.inputs.chance
        estimates = refined_accuracies(entry.model.circuits, 10)
        error = chance @ abs(estimates - truth["truth"])
        rows.append((entry.family, 100 * error, 80 * chance @ truth["stderr"]))  # E|z| is 0.8
    means = (
        pd.DataFrame(rows, columns=["family", "error", "own"]).groupby("family", sort=False).mean()
    )
    assert (means["own"] < means["error"] / 3).all()

    manual = (ROOT / "docs" / "methods" / "scoreboard.md").read_text("utf-8")
    cells = re.search(r"\| `refined` \|((?: [\d.*]+ \|){7})\n", manual)[1].replace("*", "")
    *quoted, _overall = map(float, cells.split("|")[:-1])
    assert quoted == pytest.approx(means["error"].tolist(), rel=0.03)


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


def test_sampling_gets_at_least_the_time_of_its_method_and_is_unbiased():
    def slow(c, bins):
        time.sleep(0.1)
        return np.zeros(len(c.maxima))

    scores = mk.score(mk.Estimator("slow", slow), SMALL).set_index("method")
    assert scores["seconds"]["sampling: time of slow"] >= scores["seconds"]["slow"] >= 0.1
    for model in SMALL, WITH_REPEATS:  # one round, in which the rarest v gets 18 inputs
        assert sampled_accuracies(model, 0) == pytest.approx(true_accuracies(model), abs=0.04)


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
    row = summary.overall(scores).loc["distinct only"]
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
    assert summary.overall(scores.reset_index()).loc["deadly", "Time (s)"] == "failed"
    assert len(summary.warnings_about(scores.reset_index())) == len(methods)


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
    assert all(method in printed for method in ("paper", "refined", "sampling: time of half_way"))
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


@pytest.mark.parametrize(
    ("line", "cause"),
    [("-o scores.pdf", "csv, tex"), ("--inputs repeats", "suite never changes"), ("k3", "no file")],
)
def test_the_command_refuses_before_it_starts(maxk, line, cause):
    code, _, error = maxk(f"score {line}")
    assert (code, cause in error) == (2, True)


@pytest.mark.slow
def test_the_chart_draws_the_scores_and_says_where_a_method_has_none(monkeypatch):
    few = [entry for entry in suite.entries() if entry.name.startswith(("k2", "k4-repeats,"))]
    monkeypatch.setattr(suite, "entries", lambda: few)
    half = mk.Estimator("half", lambda c, bins: [0.5] * (c.n - c.k + 1), cache_key="test")
    view = View.of(CHARTS["scoreboard"], scene_from(method=half, bins=2))
    truths = [suite.stored_truths()[entry.name]["truth"] for entry in few[:2]]
    expected = np.mean([few[0].model.inputs.chance @ abs(truth - 0.5) for truth in truths])
    marks = {trace["name"]: trace["y"] for trace in view.figure["data"]}
    assert marks["half"] == pytest.approx([100 * expected])
    assert [len(trace["y"]) for trace in view.figure["data"]] == [2, 2, 2, 2, 1, 1]
    assert [note["text"] for note in view.figure["layout"]["annotations"]] == ["half: unsupported"]
    assert "half gave no answer for 1 of 3 models" in view.warnings[0]
