import importlib
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import maxk_core as mk
from maxk_core.estimators.methods import METHODS
from maxk_core.estimators.plugins import ORIGINS
from tests.helpers import random_model

PLUGIN = """
import numpy as np
import maxk_core as mk

flat = mk.Estimator("flat", lambda c, bins: np.full(c.n - c.k + 1, {value}))
"""


@pytest.fixture
def plugin(maxk):
    """Runs a command with a plugin of this text, as a process of its own would."""

    def run(text, line):
        Path("mine.py").write_text(text)
        with patch.dict(METHODS), patch.dict(ORIGINS):
            return maxk(f"{line} --plugin mine.py")

    return run


@pytest.mark.slow
def test_a_lambda_works_wherever_a_name_does():
    model = random_model()
    mine = mk.Estimator("mine", lambda c, bins: [1 / bins] * 5)
    assert mk.estimate(model, 4, mine).value == pytest.approx(0.25)
    last = mk.error_breakdown(model, 4, mine, v=5, samples=500).iloc[-1]
    assert (last["step"], last["value"]) == ("Mine", 0.25)
    with ThreadPoolExecutor(1) as pool:
        for executor in None, pool:
            rows = mk.sweep(model, bins=4, methods=[mine, "paper"], executor=executor)
            assert {row["method"]: row["estimate"] for row in rows} == pytest.approx(
                {"mine": 0.25, "paper": mk.estimate(model, 4).value}
            )


@pytest.mark.slow
def test_an_estimator_that_was_edited_is_run_anew(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    mine = mk.Estimator("mine", lambda c, b: [importlib.import_module("edited").LEVEL] * 5)
    for value in "0.25", "0.750":
        (tmp_path / "edited.py").write_text(f"LEVEL = {value}")
        importlib.reload(importlib.import_module("edited"))
        (row,) = mk.sweep(random_model(), methods=mine)
        per_v = mk.table("per-v", random_model(), method=mine)["estimate"]
        assert [row["estimate"], per_v[0]] == pytest.approx([float(value)] * 2)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda c, b: 1 / 0, r"ZeroDivisionError.*test_own_estimators.py, line \d+"),
        (lambda c, b: np.ones(c.n), r"shape \(7,\).*5 numbers"),
        (lambda c, b: None, "object values"),
        (lambda c, b: [1, 1, np.nan, 1, 1], "NaN for v=4"),
        (lambda c, b: [90] * 5, "90 for v=2"),
        (lambda c, b: c.EU.fill(0), "read-only"),
    ],
)
def test_a_faulty_estimator_is_named(function, cause):
    faulty = mk.Estimator("faulty", function)
    with pytest.raises(mk.MaxKError, match=f"The estimator faulty .*{cause}"):
        mk.estimate(random_model(), method=faulty)
    with ThreadPoolExecutor(1) as pool, pytest.raises(mk.MaxKError, match="The estimator faulty"):
        list(mk.sweep(random_model(), methods=faulty, executor=pool))


def test_one_that_follows_the_maxima_works_with_repeats():
    model = random_model().with_inputs("repeats")
    mine = mk.Estimator("mine", lambda c, b: c.maxima / 10, one_v=lambda c, b, v: v / 10)
    assert mk.estimate(model, method=mine).per_v["estimate"].tolist() == [v / 10 for v in range(7)]
    assert mk.error_breakdown(model, 2, mine, v=1, samples=500)["value"].iloc[-1] == 0.1


@pytest.mark.parametrize(
    "function",
    [
        lambda c, b: np.full(c.n - c.k + 1, 0.5),
        lambda c, b: [1 / v for v in c.maxima.tolist()],
        lambda c, b: np.where(c.maxima < c.k - 1, np.nan, 0.5),
    ],
)
def test_one_for_distinct_tokens_is_refused_with_repeats_by_every_way_in(function):
    model = random_model().with_inputs("repeats")
    old = mk.Estimator(
        "old",
        function,
        one_v=lambda c, b, v: 0.5,
        distributions=lambda c, b, v: {"output": ([0.5], [1])},
    )
    with ThreadPoolExecutor(1) as pool:
        for way_in in (
            lambda: mk.estimate(model, method=old),
            lambda: mk.error_breakdown(model, 2, old, v=5, samples=500),
            lambda: mk.table("output", model, method=old),
            lambda: list(mk.sweep(model, methods=old, executor=pool)),
        ):
            with pytest.raises(mk.MaxKError, match=r"old works for distinct.*circuits.maxima"):
                way_in()


def test_one_that_always_fails_is_not_said_to_be_for_distinct_tokens():
    faulty = mk.Estimator("faulty", lambda c, b: 1 / 0)
    with pytest.raises(mk.MaxKError, match=r"^The estimator faulty failed: ZeroDivisionError"):
        mk.estimate(random_model().with_inputs("repeats"), method=faulty)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda m: mk.Estimator(len, "swapped"), "cannot name"),
        (lambda m: mk.Estimator("=1+1", len), "cannot name"),
        (lambda m: mk.Estimator("a<b>", len), "cannot name"),
        (lambda m: mk.Estimator("a", 3), "needs a function"),
        (lambda m: mk.sweep(m, methods=["paper", mk.Estimator("paper", len)]), "one name"),
        (lambda m: mk.table("scatter", m, method=mk.Estimator("paper", len)), "one name"),
        (lambda m: mk.sweep(m, executor=4), "Executor, not 4"),
        (lambda m: mk.estimate(m, method="refined", patch=["output"]), "takes no patch"),
        (lambda m: mk.estimate(m, prefixes="both"), "cumulative, direct"),
    ],
)
def test_misuse_is_named(fault, cause):
    with pytest.raises(mk.MaxKError, match=cause):
        fault(random_model())


def test_another_algebra_is_a_class_and_no_edit():
    model = random_model(n=8, k=4).with_noise(0.3)
    same = mk.Estimator("same", mk.Argument(type("Equal", (mk.Algebra,), {})))
    assert mk.estimate(model, 5, same).value == pytest.approx(mk.estimate(model, 5).value)
    assert mk.trace(model, 6, 5, same)["logits"] == pytest.approx(mk.trace(model, 6, 5)["logits"])


class Widened(mk.Algebra):
    def of(self, points, weights=1.0, logs=False):
        values = super().of(points, weights, logs).values
        return super().of(2 * values - values.mean(axis=-1, keepdims=True), self.masses, logs)


class Unwrapped(mk.Algebra):
    def of(self, points, weights=1.0, logs=False):
        return super().of(points, weights, logs).values


@pytest.mark.parametrize(
    ("algebra", "advice"), [(Widened, "within the range of its points"), (Unwrapped, "must return")]
)
def test_an_algebra_that_breaks_the_contract_is_told_how(algebra, advice):
    method = mk.Estimator("mine", mk.Argument(algebra))
    with pytest.raises(mk.MaxKError, match=f"mine failed.*{advice}"):
        mk.estimate(random_model(), 5, method)
    with pytest.raises(mk.MaxKError, match=advice):
        mk.trace(random_model(), 6, 5, method)


def test_a_choice_keeps_the_rest_of_a_users_estimator():
    wary = mk.Estimator("wary", mk.Argument(), warnings=lambda c, b, accuracies: ["Beware."])
    assert mk.estimate(random_model(), method=wary, sums="chain").warnings == ["Beware."]


def test_a_choice_that_is_given_wins_over_the_estimators_own(plugin):
    model = mk.load_model("k2").with_noise(0.1)
    direct = mk.Estimator("direct", mk.Argument(prefixes="direct"))
    usual, its_own = (mk.estimate(model, 3, prefixes=p).value for p in ("cumulative", "direct"))
    assert abs(usual - its_own) > 1e-3
    assert mk.estimate(model, 3, direct).value == its_own
    assert mk.estimate(model, 3, direct, prefixes="cumulative").value == usual
    table = mk.table("per-v", model, bins=3, method=direct, prefixes="cumulative")
    assert table["probability"] @ table["estimate"] == pytest.approx(usual)
    text = 'import maxk_core as mk\nd = mk.Estimator("direct", mk.Argument(prefixes="direct"))'
    plugin(text, "sweep k2 --sigma 0.1 --bins 3 --method direct --prefixes cumulative -o s.csv")
    assert pd.read_csv("s.csv")["estimate"][0] == pytest.approx(usual)


def test_an_estimators_code_changes_neither_its_estimate_nor_numpy():
    def half(c, bins):
        np.seterr(all="raise")
        return [0.5] * 5

    before = np.geterr()
    meddling = mk.Estimator("meddling", half, warnings=lambda c, b, A_v: A_v.fill(0))
    assert mk.estimate(random_model(), method=meddling).value == pytest.approx(0.5)
    assert np.geterr() == before


def test_a_chain_of_sums_differs_from_doubling_only_from_four_copies():
    for k, same in (4, True), (5, False):
        chain, doubling = (mk.estimate(random_model(k=k), 3, sums=s) for s in ("chain", "doubling"))
        assert (chain.value == pytest.approx(doubling.value, abs=1e-12)) == same


@pytest.mark.slow
def test_a_plugin_offers_its_estimators_to_every_command(plugin):
    text = PLUGIN.format(value=0.5)
    _, printed, _ = plugin(text, "estimate k2 --method flat --json")
    assert json.loads(printed)["estimate"] == pytest.approx(0.5)
    for chart, column in ("scatter --draws 2", "method"), ("compare --pin-method paper", "side"):
        assert plugin(text, f"figure {chart} --model k2 --method flat -o a.csv --force")[0] == 0
        means = pd.read_csv("a.csv").groupby(column)["estimate"].mean()
        assert (len(means), means.iloc[0]) == (2, pytest.approx(0.5))


def test_a_sweep_file_never_mixes_two_estimators_of_one_name(plugin, maxk):
    line = "sweep k2 --method flat -o s.csv --seeds"
    assert plugin(PLUGIN.format(value=0.5), f"{line} 0")[0] == 0
    assert "1 new rows, 1 already" in plugin(PLUGIN.format(value=0.5), f"{line} 0-1")[1]
    assert "3 new rows, 0 already" in plugin(PLUGIN.format(value=0.6), f"{line} 0-2")[1]
    assert "1 new rows" in maxk("sweep k2 --bins 1 -o s.csv")[1]
    by_revision = pd.read_csv("s.csv").groupby(["method", "revision"], sort=False)["estimate"]
    assert by_revision.size().tolist() == [2, 3, 1]
    assert by_revision.mean().tolist()[:2] == pytest.approx([0.5, 0.6])


@pytest.mark.parametrize(
    ("imports", "level"),
    [
        ("from neighbour import LEVEL", "LEVEL"),
        ("def level():\n import neighbour\n return neighbour.LEVEL", "level()"),
    ],
)
def test_a_plugins_revision_covers_the_modules_that_it_uses(plugin, monkeypatch, imports, level):
    monkeypatch.setattr(sys, "path", list(sys.path))
    text = imports + PLUGIN.format(value=level)
    for value in "0.5", "0.75":
        Path("neighbour.py").write_text(f"LEVEL = {value}")
        assert "1 new rows" in plugin(text, "sweep k2 --method flat -o s.csv")[1]
        del sys.modules["neighbour"]
    assert pd.read_csv("s.csv")["estimate"].tolist() == pytest.approx([0.5, 0.75])


@pytest.mark.slow
def test_a_sweep_names_the_case_that_killed_its_worker():
    deadly = mk.Estimator("deadly", lambda c, bins: os._exit(3))
    with pytest.raises(mk.MaxKError, match=r"deadly did not finish at σ = 0, seed 4.*exit code 3"):
        list(mk.sweep(random_model(), seeds=4, methods=deadly))


def test_a_plugins_error_in_a_worker_cites_its_file(plugin):
    _, _, said = plugin(PLUGIN.format(value="1 / 0"), "score k2 --method flat")
    assert "division by zero (mine.py, line 5)" in said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1", "has no estimator"),
        ("x = (", "SyntaxError"),
        ("\nimport absent", "No module named 'absent' (mine.py, line 2)"),
        (PLUGIN.replace('"flat"', '"paper"').format(value=1), "paper, which is taken"),
    ],
)
def test_a_faulty_plugin_is_named(plugin, text, cause):
    code, _, error = plugin(text, "estimate k2")
    assert (code, "mine.py" in error, cause in error) == (2, True, True)
