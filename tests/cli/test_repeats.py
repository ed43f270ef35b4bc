"""Inputs with repeats, through the commands, sweeps and captions."""

import json
from pathlib import Path

import pandas as pd
import pytest

import maxk_core as mk
from tests.helpers import brute_force, random_model

REPEATS = "tokens may repeat"
DISTINCT = "no repeated token"
SMALL = random_model(n=5, k=3)
SWEEP = "sweep small.npz --sigma 0 --bins 1 -o s.csv"


@pytest.fixture(autouse=True)
def files(maxk):
    mk.save_model(SMALL, "small.npz")
    mk.save_model(SMALL.with_inputs("repeats"), "repeats.npz")


def caption(*arguments, **settings):
    return mk.figure(*arguments, **settings).layout.meta["caption"]


@pytest.mark.parametrize(
    "line",
    [
        "estimate small.npz",
        "prove small.npz --cells 100",
        "surprise small.npz --accuracy 0.01",
        SWEEP,
        "train --k 2 --n 4 --d 2 --steps 0 -o m.npz",
        "figure per-v --model small.npz -o a.csv",
        "figure maxima --model small.npz -o a.csv",
        "figure series --series small.npz repeats.npz -o a.csv",
        "figure training --k 2 --n 4 --d 2 --steps 0 -o a.csv",
    ],
)
def test_a_command_takes_repeats_and_says_so(maxk, line):
    code, out, err = maxk(f"{line} --inputs repeats")
    assert code == 0
    assert REPEATS in out
    assert DISTINCT not in out
    assert "does not use" not in err


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ("small.npz", "distinct"),
        ("small.npz --inputs repeats", "repeats"),
        ("repeats.npz", "repeats"),
        ("repeats.npz --inputs distinct", "distinct"),
    ],
)
def test_a_saved_model_keeps_its_inputs_unless_others_are_asked_for(maxk, arguments, kind):
    report = json.loads(maxk(f"estimate {arguments} --json")[1])
    assert report["inputs"] == kind
    assert report["truth"] == pytest.approx(brute_force(SMALL.with_inputs(kind))[1].mean())


def test_a_low_maximum_needs_repeats_and_a_wrong_kind_is_named(maxk):
    assert "v = 0 does not fit" in maxk("figure per-v --model small.npz --v 0 -o a.csv")[2]
    assert maxk("figure per-v --model small.npz --v 0 --inputs repeats -o a.csv")[0] == 0
    assert pd.read_csv("a.csv")["v"].tolist() == [0, 1, 2, 3, 4]
    assert "one of distinct, repeats, not 'repeat'" in maxk("estimate k2 --inputs repeat")[2]


@pytest.mark.parametrize(("first", "then"), [("distinct", "repeats"), ("repeats", "distinct")])
def test_a_sweeps_file_never_mixes_the_two(maxk, first, then):
    maxk(f"{SWEEP} --inputs {first}")
    before = Path("s.csv").read_bytes()
    code, _, err = maxk(f"{SWEEP} --seeds 0-1 --inputs {then}")
    assert code == 2
    assert f"Pass --inputs {first}" in err
    assert Path("s.csv").read_bytes() == before
    assert "1 new rows, 1 already there" in maxk(f"{SWEEP} --seeds 0-1 --inputs {first}")[1]
    assert (REPEATS in caption("scatter", data="s.csv")) == (first == "repeats")
    renamed = pd.read_csv("s.csv").assign(model="mine")
    assert (REPEATS in caption("scatter", data=renamed)) == (first == "repeats")


def test_rows_in_memory_tell_their_inputs_and_are_not_plotted_together():
    distinct = list(mk.sweep(SMALL, bins=[1]))
    repeats = list(mk.sweep(SMALL.with_inputs("repeats"), bins=[2]))
    assert REPEATS in caption("scatter", data=repeats)
    with pytest.raises(mk.MaxKError, match="some of its rows are about inputs with repeats"):
        mk.figure("scatter", data=distinct + repeats)


def test_a_caption_tells_apart_panels_and_sides_on_different_inputs():
    panels = caption(["maxima", ("maxima", {"inputs": "repeats"})], "k2")
    assert panels.index(DISTINCT) < panels.index("(b)") < panels.index(REPEATS)
    sides = caption("compare", SMALL, pin_inputs="repeats")
    assert sides.index(DISTINCT) < sides.index("on the pinned side") < sides.index(REPEATS)


def test_a_series_is_judged_on_one_kind_of_inputs(maxk):
    code, _, err = maxk("figure series --series small.npz repeats.npz -o a.csv")
    assert code == 2
    assert "Set the inputs" in err


def test_training_with_repeats_draws_them_and_marks_the_model(maxk):
    shape = dict(k=4, n=4, d=8, steps=300)  # the maximum of distinct tokens would always be 3
    with_repeats = mk.train(**shape, inputs="repeats")
    without = mk.train(**shape).with_inputs("repeats")
    assert with_repeats.input_kind == "repeats"
    assert brute_force(with_repeats)[1].mean() > 0.85 > 0.7 > brute_force(without)[1].mean()
    maxk("train --k 2 --n 4 --d 2 --steps 0 --inputs repeats -o m.npz")
    assert mk.load_model("m.npz").input_kind == "repeats"
