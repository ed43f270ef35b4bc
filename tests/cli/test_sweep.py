import csv
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest

import maxk_core as mk
from maxk_core.analysis.saved import formats
from maxk_core.analysis.saved.sweep_file import open_sweep
from maxk_core.analysis.sweeps.grid import evaluate, grid, run_cases
from maxk_core.model.variant import Variant
from tests.harness import ROOT
from tests.helpers import random_model

SWEEP = "sweep k2 --sigma 0 0.2 --bins 1,3 --seeds 0-1 --method paper as-published -o s.csv"


def in_order(table):
    return pd.DataFrame(table).sort_values(["sigma", "seed", "bins", "method"], ignore_index=True)


def test_repeated_sweep_flags_add_up(maxk):
    assert "4 new rows" in maxk("sweep k2 --sigma 0.1 --sigma 0.2 --bins 1 --bins 2 -o s.csv")[1]


def test_a_sweep_resumes_after_a_torn_row(maxk):
    assert "16 new rows" in maxk(SWEEP)[1]
    whole, data = in_order(pd.read_csv("s.csv")), Path("s.csv").read_bytes()
    last = whole.iloc[-1]
    assert last["estimate"] == pytest.approx(
        mk.estimate(mk.load_model("k2").with_noise(0.2, 1), 3).value
    )
    lines = data.splitlines(keepends=True)
    Path("s.csv").write_bytes(b"".join(lines[:6]) + lines[6][:-9])
    assert "11 new rows, 5 already there" in maxk(SWEEP)[1]
    pd.testing.assert_frame_equal(in_order(pd.read_csv("s.csv")), whole)
    Path("s.csv").write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n").rstrip())
    assert "0 new rows, 16 already there" in maxk(SWEEP)[1]


def test_a_sweep_saved_in_format_1_still_resumes(maxk):
    Path("s.csv").write_bytes((ROOT / "tests" / "fixtures" / "sweep-format-1.csv").read_bytes())
    saved = in_order(pd.read_csv("s.csv"))
    assert "0 new rows, 2 already there" in maxk("sweep k2 --sigma 0.1 --bins 1 3 -o s.csv")[1]
    again = in_order(mk.sweep(mk.load_model("k2"), 0.1, bins=[1, 3]))
    columns = list(formats.SWEEP.required)
    pd.testing.assert_frame_equal(saved[columns], again[columns])


@pytest.mark.parametrize(
    ("spoil", "line", "cause"),
    [
        (lambda text: text, "sweep k5", "other weights"),
        (lambda text: text, "sweep k2 --samples 99", "10,000 samples"),
        (lambda text: text.replace(",", ":"), "sweep k2", "has no header"),
        (lambda text: text, "sweep k2 --noise-on Q", "other weights, noise or edits"),
        (lambda text: text.replace("distinct", "distant"), "sweep k2", "line 2 is damaged"),
        (lambda text: "my notes\nare here", "sweep k2", "has no header"),
    ],
)
def test_a_sweep_leaves_other_files_alone(maxk, spoil, line, cause):
    maxk("sweep k2 -o s.csv")
    text = spoil(Path("s.csv").read_text())
    Path("s.csv").write_text(text)
    assert cause in maxk(f"{line} --seed 1 -o s.csv")[2]
    assert Path("s.csv").read_text() == text


def test_two_sweeps_never_share_a_file(maxk):
    with open_sweep(
        Path("s.csv"), mk.load_model("k2"), grid(Variant(), 0, 0, 1, "paper"), 10_000, restart=False
    ):
        assert "Another sweep" in maxk(SWEEP)[2]


def test_a_file_name_is_not_a_formula(maxk):
    mk.save_model(random_model(), "=1+1.npz")
    maxk("sweep =1+1.npz -o s.csv")
    assert pd.read_csv("s.csv")["model"].tolist() == ["'=1+1.npz"]


def test_worker_processes_give_the_same_rows():
    model, cases = random_model(seed=3), grid(Variant(), [0.1], range(9), [3], ["paper"])
    expected = in_order([evaluate(model, 100, case) for case in cases])
    pd.testing.assert_frame_equal(in_order(run_cases(model, cases, 100)), expected)


@pytest.mark.slow
def test_any_executor_gives_the_same_rows():
    axes = {"model": random_model(), "sigmas": [0.1, 0.3], "seeds": range(3)}
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        pd.testing.assert_frame_equal(
            in_order(mk.sweep(**axes, executor=pool)), in_order(mk.sweep(**axes))
        )


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_rows(maxk):
    from distributed import LocalCluster

    maxk(SWEEP)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    # A cluster leaves a setting of malloc's behind, which would halve every later process's speed.
    with patch.dict(os.environ), LocalCluster(host="127.0.0.1", **options) as cluster:
        assert maxk(f"{SWEEP}.dask --scheduler {cluster.scheduler_address}")[0] == 0
    pd.testing.assert_frame_equal(
        *(in_order(pd.read_csv(name)) for name in ("s.csv", "s.csv.dask"))
    )


@pytest.mark.parametrize(
    "saved",
    [
        {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"sep": "\t"},
        {"decimal": ",", "quoting": csv.QUOTE_ALL},
    ],
    ids=str,
)
def test_a_sweep_that_a_spreadsheet_saved_resumes(maxk, saved):
    maxk("sweep k2 --bins 1 -o s.csv")
    first = pd.read_csv("s.csv")
    first.to_csv("s.csv", index=False, **saved)
    assert "1 new rows, 1 already there" in maxk("sweep k2 --bins 1 2 -o s.csv")[1]
    pd.testing.assert_frame_equal(pd.read_csv("s.csv")[:1], first)


def test_a_count_of_seeds_is_not_taken_for_a_range_in_silence(maxk):
    assert "--seeds 0-99" in maxk("sweep k2 --seeds 100 --bins 1 -o s.csv")[2]


def test_a_sweep_follows_edits_and_patches(maxk):
    flags = "--sigma 0.1 --edit EU:zero --noise-on Q E --prefixes direct --bins 3"
    assert maxk(f"sweep k2 {flags} -o s.csv")[0] == 0
    model = mk.load_model("k2").with_noise(0.1, only=["E", "Q"])
    expected = mk.estimate(model.with_circuits(EU=0 * model.circuits.EU), 3, prefixes="direct")
    row = pd.read_csv("s.csv").iloc[0]
    assert (row["method"], row["estimate"]) == (expected.method, pytest.approx(expected.value))
    assert "1 already there" in maxk(f"sweep k2 {flags} -o s.csv")[1]
