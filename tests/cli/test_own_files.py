"""What the commands say about the inputs, and about what is done to a user's own file."""

import json
from pathlib import Path

import pandas as pd
import pytest

import maxk_core as mk
from tests.helpers import random_model

NO_REPEATS = "no repeated token"


@pytest.fixture
def mine(maxk):
    model = mk.load_model("k2")
    mk.save_model(model, "mine.npz")
    return model


@pytest.mark.parametrize(
    "line",
    [
        "estimate k2",
        "prove k2 --cells 100",
        "surprise k2 --accuracy 0.01",
        "sweep k2 --bins 1 -o s.csv",
        "train --k 2 --n 4 --d 2 --steps 0 -o m.npz",
        "figure per-v --model k2 -o a.csv",
        "figure series --series k2 k2 -o a.csv",
    ],
)
def test_a_command_says_which_inputs_it_is_about(maxk, line):
    assert NO_REPEATS in maxk(line)[1]
    if "-o" not in line.split():
        assert json.loads(maxk(f"{line} --json")[1])["inputs"] == "distinct"


def test_a_caption_says_so_unless_its_chart_has_no_model():
    rows = mk.sweep(random_model(), bins=[1], samples=10)
    assert NO_REPEATS in mk.figure("scatter", data=rows).layout.meta["caption"]
    assert NO_REPEATS not in mk.figure("sandbox").layout.meta["caption"]


def test_an_edited_file_is_named_so_and_explains_its_noise(maxk, mine):
    mk.save_model(mine.with_circuits(EU=0 * mine.circuits.EU), "edited.npz")
    for command in "estimate", "prove --cells 100":
        _, output, error = maxk(f"{command} edited.npz --sigma 0.1")
        assert "its own EU" in output
        assert "Noise does not reach this model's own EU" in error
    assert "Noise" not in maxk("estimate edited.npz")[2]


@pytest.mark.parametrize(
    "series",
    ["'lr=0.1,wd=0.01.npz' mine.npz", """'"lr=0.1,wd=0.01.npz",mine.npz'""", "mine.npz,k2"],
)
def test_a_comma_in_a_series_separates_unless_it_is_in_a_files_name(maxk, mine, series):
    Path("lr=0.1,wd=0.01.npz").write_bytes(Path("mine.npz").read_bytes())
    assert maxk(f"figure series --series {series} --bins 1 -o out.csv")[0] == 0
    assert len(pd.read_csv("out.csv")) == 2


def test_a_missing_file_of_a_series_is_named_in_full(maxk):
    assert "'lr=0.1,wd=0.2.npz'" in maxk("figure series --series k2 lr=0.1,wd=0.2.npz -o a.csv")[2]
