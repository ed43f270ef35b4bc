import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.cli import options
from maxk_core.running import cache, ticks
from tests.harness import ROOT

MAXK = [sys.executable, "-m", "maxk_core"]


def test_estimate_prints_what_the_library_gives(maxk):
    model = mk.load_model("k5").with_noise(0.1, 2)
    code, out, _ = maxk("estimate k5 --sigma 0.1 --seed 2 --bins 4 --method as-published --json")
    printed, truth = json.loads(out), mk.ground_truth(model, seed=2)
    assert (code, printed["truth"], printed["stderr"]) == (0, truth.value, truth.stderr)
    assert printed["estimate"] == mk.estimate(model, 4, "as-published").value
    assert f"estimate  {mk.estimate(mk.load_model('k5')).value:.7f}" in maxk("estimate k5")[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("estimate nowhere.pth", "no file or zoo model"),
        ("estimate k2 --bins 0", "bins b"),
        ("estimate k2 --sigma nan", "not a finite number"),
        ("estimate k2 --sigma 0,1", "ambiguous"),
        ("estimate k2 --edit EU:half", "EQKE:rank1"),
        ("estimate k2 --edit EU:zero EU:mean", "only one edit"),
        ("estimate k2 --patch attention", "attn_prob_max"),
        ("estimate k2 --method refined --patch output", "does not apply to refined"),
        ("estimate k2 --names E", "pairs such as"),
        ("estimate k2 --port 1", "for the dashboard"),
        ("--models nowhere", "takes a folder"),
        ("--plugin nowhere.py", "not a file"),
        ("figure per-v", "-o FILE"),
        ("figure pie -o a.csv", "cost, scoreboard"),
        ("figure per-v -o a.docx", "svg, pdf, png"),
        ("figure per-v -o missing/a.csv", "does not exist"),
        ("figure logits --v 64 -o a.csv", "9 to 63"),
        ("figure compare -o a.csv", "Nothing is pinned"),
        ("figure joint --bin 10 -o a.csv", "not one of the 10 bins"),
        ("train --k 9 --n 4 -o a.npz", "k=9 is larger than n=4"),
        ("train --zoo k2 --steps 5 -o a.npz", "whole recipe"),
        ("sweep k2 --seeds 9-1 -o a.csv", "upwards"),
        ("sweep k2 --seeds 1,000 -o a.csv", "thousands"),
        ("sweep k2 --method best -o a.csv", "method"),
    ],
)
def test_a_fault_is_one_message_and_leaves_no_file(maxk, tmp_path, line, cause):
    code, out, error = maxk(line)
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert cause in error
    assert list(tmp_path.iterdir()) == []


def test_figure_says_which_flags_it_cannot_follow(maxk):
    code, out, error = maxk("figure breakdown --model k2 --v 20 --samples 50 --draws 3 -o a.csv")
    assert (code, "v = 20" in out) == (0, True)
    assert "--samples 60000 instead" in error
    assert "does not use --draws" in error


def test_figure_lists_every_chart_under_its_page(maxk):
    listed = maxk("figure --list")[1]
    assert [line.split()[0] for line in listed.splitlines() if line[0] == " "] == list(CHARTS)
    assert "\nAttention\n  score-max " in listed


def test_without_a_browser_only_images_are_refused(maxk, monkeypatch, tmp_path):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "absent"))
    code, _, error = maxk("figure scatter -o a.pdf")
    assert code == 2
    assert "need Chrome or Chromium" in error
    assert [maxk(f"figure maxima -o a.{suffix}")[0] for suffix in ("html", "csv")] == [0, 0]


def test_train_writes_a_model_and_never_overwrites_unasked(maxk):
    line = "train --k 3 --n 8 --d 16 --steps 400 -o m.npz"
    assert maxk(line)[0] == 0
    first = mk.load_model("m.npz")
    assert mk.ground_truth(first).value > 0.8
    assert "already exists" in maxk(f"{line} --seed 1")[2]
    assert mk.load_model("m.npz").fingerprint == first.fingerprint
    assert maxk("train --zoo hand-built -o m.npz --force")[0] == 0
    assert mk.load_model("m.npz").fingerprint == mk.load_model("hand-built").fingerprint


def test_the_version_is_the_librarys(maxk, capsys):
    with pytest.raises(SystemExit):
        maxk("--version")
    assert capsys.readouterr().out == f"maxk {mk.__version__}\n"


def test_the_port_goes_to_the_dashboard(maxk, monkeypatch):
    monkeypatch.setattr("streamlit.web.cli.main", lambda words, prog_name: words)
    assert maxk("--port 8600 --server.headless true")[0][2:4] == [
        "--server.port=8600",
        "--server.headless",
    ]


@pytest.mark.slow
def test_an_encoding_without_sigma_is_no_fault(tmp_path):
    line = "figure per-v --model k2 --sigma 0.1 -o a.csv"
    env = {**os.environ, "PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output([*MAXK, *line.split()], cwd=tmp_path, env=env)
    assert rb"\u03c3" in printed


@pytest.mark.slow
def test_a_closed_pipe_ends_it_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*MAXK, "figure", "--list"], cwd=ROOT, **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_progress_is_drawn_only_on_a_terminal(maxk, monkeypatch):
    monkeypatch.setattr("maxk_core.cli.options._QUIET_SECONDS", 0)
    lines = "estimate k2 --bins 1", "sweep k2 --bins 1 -o s.csv --force"
    assert [maxk(line)[2] for line in lines] == ["", ""]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    cache.forget_all()
    assert all("%|" in maxk(line)[2] for line in lines)


def test_the_bar_never_goes_back(capsys, monkeypatch):
    monkeypatch.setattr(options, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(options, "_BAR", {"mininterval": 0, "miniters": 0})
    with options.running():
        for fraction in 0.5, 0.2, 0.6:
            ticks.tick(fraction)
    assert re.findall(r"(\d+)%\|", capsys.readouterr().err) == ["0", "50", "50", "60"]


def test_what_is_wrong_with_a_file_or_an_estimate_goes_to_stderr(maxk):
    model = mk.load_model("k5")
    np.savez("bare.npz", **{**model.weights, "V": model.V.T})
    code, out, error = maxk("estimate bare.npz --json")
    assert (code, "maximum" in error, "unchecked" in error) == (0, True, True)
    assert json.loads(out)["truth"] < 0.5
    assert maxk("estimate k5")[2] == ""


def test_names_and_a_shared_folder_find_a_model(maxk, tmp_path, monkeypatch):
    monkeypatch.setenv("MAXK_MODELS", "")  # so that it is put back
    model = mk.load_model("k2")
    (tmp_path / "class").mkdir()
    np.savez("class/own.npz", **{f"m{i}": w.T for i, w in enumerate(model.weights.values())})
    names = " ".join(f"{name}=m{i}.T" for i, name in enumerate(model.weights))
    line = f"--models class estimate own.npz --scale {model.attn_scale} --json --names {names}"
    assert json.loads(maxk(line)[1])["estimate"] == pytest.approx(mk.estimate(model).value)


def test_the_figure_commands_help_has_the_common_flags_or_a_charts_own(maxk):
    common, own = maxk("figure --help")[1], maxk("figure sandbox --help")[1]
    assert len(common.splitlines()) < 45
    assert ("--sigma" in common, "--rho" in common, "--pin" in common) == (True, False, False)
    assert ("--sigma" in own, "--rho" in own) == (False, True)
