import json
import re
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk
from maxk_core.analysis.proof import timeline
from maxk_core.analysis.proof.history import history
from maxk_core.analysis.proof.timeline import ruled_out
from maxk_core.analysis.proof.verdict import verdict
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.view import View
from maxk_core.proof import BranchAndBound, prove
from maxk_core.running import ticks
from tests.helpers import random_model, scene_from
from tests.proof.test_proof import accuracy_by_v, every_input

SMALL = random_model(n=9, k=4)


def drawn(name, **changes):
    scene = scene_from(model=SMALL, sigma=0, **changes)
    table = CHARTS[name].whole_table(scene)
    return table, {trace["name"]: trace for trace in CHARTS[name].figure(table, scene)["data"]}


@pytest.mark.parametrize(
    ("estimates", "ending"),
    [
        ({}, "9 cells prove that soft accuracy is between 0.9123 and 0.9568."),
        ({"a": 0.99, "b": 0.5}, "That rules out a's 0.9900 and b's 0.5000."),
        ({"a": 0.99, "b": 0.95}, "That rules out a's 0.9900, but not b's 0.9500."),
        ({"a": 0.92, "b": 0.95}, "That does not rule out a's 0.9200 or b's 0.9500."),
        ({"a": 0.912338}, "between 0.912345 and 0.956786. That rules out a's 0.912338."),
    ],
)
def test_the_verdict_shows_why_an_estimate_is_ruled_out(estimates, ending):
    assert verdict(0.9123456, 0.9567851, 9, "soft", estimates).endswith(ending)


def test_an_estimate_that_misses_only_by_its_rounding_gets_fewer_digits():
    estimates = {"paper": 0.9550763489, "refined": 0.9510209884}
    assert verdict(0.95102098761, 0.95102098769, 9, "soft", estimates) == (
        "9 cells prove that soft accuracy is between 0.951020987 and 0.951020988. "
        "That rules out paper's 0.955076349, but not refined's 0.951020988."
    )


@pytest.mark.parametrize(
    ("estimate", "ending"),
    [
        (1 - 2e-8, "is exactly 1. That does not rule out a's 1.0000000."),
        (1 - 2e-5, "is exactly 1. That rules out a's 0.9999800000."),
    ],
)
def test_an_exact_proof_is_held_to_its_digits_too(estimate, ending):
    assert verdict(1.0, 1.0, 9, "argmax", {"a": estimate}).endswith(ending)


def read_verdict(sentence):
    """The printed bounds, the estimates said to be ruled out, and those said not to be."""
    parts = re.fullmatch(
        r".* is (?:exactly (?P<exact>\S+)|between (?P<low>\S+) and (?P<high>\S+))\. That "
        r"(?:rules out (?P<wrong>[^,]+))?(?:(?:, but not|does not rule out) (?P<possible>.+))?\.",
        sentence,
    )

    def estimates_in(phrase):
        quoted = re.findall(r"(\w+)'s (\S+)", phrase or "")
        return {name: Decimal(digits) for name, digits in quoted}

    low = Decimal(parts["exact"] or parts["low"])
    high = Decimal(parts["exact"] or parts["high"])
    return low, high, estimates_in(parts["wrong"]), estimates_in(parts["possible"])


def test_a_verdict_always_agrees_with_the_digits_that_it_prints():
    rng = np.random.default_rng(0)

    def small():
        return 10 ** rng.uniform(-13, -1)

    for _ in range(1000):
        high = rng.choice([rng.random(), round(rng.random(), 3), 1 - small(), 1, 0.25, 0])
        low = max(high - rng.choice([0, small(), small()]), 0.0)
        estimates = {
            name: np.clip(rng.choice([low, high]) + rng.choice([-1, 0, 1]) * small(), 0, 1)
            for name in "abc"[: rng.integers(1, 4)]
        }
        sentence = verdict(low, high, 9, "soft", estimates)
        printed_low, printed_high, wrong, possible = read_verdict(sentence)

        assert printed_low <= Decimal(low) <= Decimal(high) <= printed_high
        assert sorted([*wrong, *possible]) == list(estimates)
        for name, printed in (wrong | possible).items():
            assert printed == round(Decimal(estimates[name]), -printed.as_tuple().exponent)
            assert (name in possible) == (printed_low <= printed <= printed_high)
            miss = max(low - estimates[name], estimates[name] - high)
            if miss < 1e-6:
                assert name in possible
            if miss > 2e-5:
                assert name in wrong


def test_the_bounds_chart_draws_the_proof_and_the_estimates_as_losses():
    table, traces = drawn("bounds", cells=900)
    proof = prove(SMALL, 900)
    assert traces["Proved bounds"]["y"][-1] == pytest.approx(1 - proof.low)
    for method in "paper", "refined":
        assert traces[method]["y"] == pytest.approx([1 - mk.estimate(SMALL, method=method).value])
    assert ruled_out(table, "soft").startswith(f"{proof.cells} cells prove")
    table, traces = drawn("bounds", cells=900, metric="argmax")
    assert "paper" not in traces
    assert "paper" not in ruled_out(table, "argmax")


def test_the_bounds_fill_in_and_end_on_the_proof(monkeypatch):
    monkeypatch.setattr(timeline, "_FIRST_LOOK", 100)
    model = SMALL.with_noise(0.01)  # of which nothing has been proved yet
    looks = list(timeline.timeline(model, 2500, "soft", [], 10, 0))
    assert [look.done for look in looks] == [0.04, 0.2, 1]
    further = timeline.timeline(model, 5000, "soft", [], 10, 0)
    assert [look.done for look in further] == [0.5, 1]  # it starts from what is proved
    assert looks[-1].table.query("kind == 'proof'")["low"].iloc[-1] == prove(model, 2500).low


@pytest.mark.parametrize("metric", ["soft", "argmax"])
def test_shares_of_the_loss_are_those_of_brute_force(metric):
    tokens, loss = every_input(SMALL)
    shares = np.bincount(tokens.max(axis=1), loss[metric])[3:] / loss[metric].sum()
    assert_allclose(drawn("loss-share", metric=metric)[1]["Share of the loss"]["y"], shares)
    table, _ = drawn("bounds-per-v", metric=metric)
    assert_allclose(table["low"], accuracy_by_v(tokens, loss[metric]), atol=1e-9)


def test_the_command_prints_the_librarys_bounds(maxk):
    proof = prove(mk.load_model("k2"), 3000, "argmax")
    printed = json.loads(maxk("prove k2 --cells 3000 --metric argmax --per-v --worst 2 --json")[1])
    assert [printed[name] for name in ("low", "high", "cells")] == [
        proof.low,
        proof.high,
        proof.cells,
    ]
    assert (len(printed["per_v"]), len(printed["worst"])) == (63, 2)
    lines = dict(line.split(maxsplit=1) for line in maxk("prove k2")[1].splitlines())
    truth = mk.ground_truth(mk.load_model("k2")).value
    assert truth - 1e-9 < float(lines["low"]) < truth < float(lines["high"]) < truth + 1e-9


def test_an_interrupted_command_prints_the_bounds_so_far(maxk, monkeypatch):
    def choose(search, usual=BranchAndBound._choose):
        if search.spent:
            raise KeyboardInterrupt
        return usual(search)

    monkeypatch.setattr(BranchAndBound, "_choose", choose)
    code, out, _ = maxk("prove k5 --json")
    assert code == 130
    assert 0 < json.loads(out)["low"] < 0.9999 < json.loads(out)["high"]


@pytest.mark.parametrize(("flags", "cause"), [("--worst 0", "--worst"), ("--cells 9e6", "k=20")])
def test_the_command_refuses_before_it_works(maxk, flags, cause):
    code, out, err = maxk(f"prove large {flags}")
    assert (code, out) == (2, "")
    assert cause in err


def test_the_estimate_command_gives_arg_max_accuracy_and_the_rare_loss(maxk, monkeypatch):
    monkeypatch.setattr("maxk_core.analysis.truth.rare.CELLS", 20_000)
    plain, rare = (json.loads(maxk(f"estimate k5 --seed 77 --json {x}")[1]) for x in ("", "--rare"))
    assert plain["low"] < rare["low"] < rare["high"] < plain["high"]
    assert plain["argmax_low"] < rare["argmax_low"] <= rare["argmax"] <= rare["argmax_high"]


class Stop(Exception):
    pass


@pytest.mark.parametrize("kind", ["distinct", "repeats"])
def test_a_proof_goes_on_from_a_stop_or_a_smaller_budget_and_ends_as_if_it_had_not(
    kind, monkeypatch
):
    model = random_model(n=24, k=5, seed=11).with_inputs(kind)
    whole = {cells: prove(model, cells) for cells in (3000, 20_000, 60_000)}
    bounded, bound = [], BranchAndBound.bound

    def counted(self, cells, dtype):
        bounded.append(len(cells))
        return bound(self, cells, dtype)

    def stop_late(done):
        if done > 0.8:
            raise Stop

    monkeypatch.setattr(BranchAndBound, "bound", counted)
    history(model, 20_000, "soft")
    with pytest.raises(Stop), ticks.watching(stop_late):
        history(model, 60_000, "soft")
    rounds = history(model, 60_000, "soft")
    assert sum(bounded) < 1.3 * 60_000  # from nothing each time, it would be over twice as many
    assert (np.diff([(r.proof.cells, r.seconds) for r in rounds], axis=0) > 0).all()
    for cells, expected in whole.items():
        proof = history(model, cells, "soft")[-1].proof
        assert (proof.cells, proof.low, proof.high) == (expected.cells, expected.low, expected.high)


def test_the_sentence_on_the_loss_names_the_highest_circle():
    view = View.of(CHARTS["loss-share"], scene_from(model="k2", sigma=0.1))
    top = view.table.loc[view.table["loss_share"].idxmax()]
    assert (
        f"v = {top['v']:.0f}, which has {100 * top['loss_share']:.2g}% of the loss" in view.reading
    )
