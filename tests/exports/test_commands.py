import os
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.view import View
from maxk_core.estimators.methods import METHODS
from maxk_core.estimators.plugins import ORIGINS, load_plugin
from maxk_core.exports.commands import Remake, program
from maxk_core.exports.files import export
from tests.exports.web.reading import views_of
from tests.helpers import random_model, scene_from

PLUGIN = """
import maxk_core as mk
third = mk.Estimator("a third", lambda c, bins: [1 / 3] * (c.n - c.k + 1))
"""
MODEL = random_model(n=9, k=4)


def view_of(name, models=None, **settings):
    return View.of(CHARTS[name], scene_from(models, bins=2, **settings))


@pytest.fixture
def remakes(maxk):
    """Runs the command and then the Python, and checks that each writes the view's table."""

    def check(view, *, local=False):
        remake = Remake(view, "csv", local=local)
        expected = export(view.table, {}, "csv", "full")
        line = remake.command()
        code, _, error = maxk(line[line.index(" figure ") :])
        assert code == 0, error
        assert Path(remake.file).read_bytes() == expected
        Path(remake.file).unlink()
        exec(remake.python(), {})
        assert Path(remake.file).read_text("utf-8") == expected.decode()
        Path(remake.file).unlink()
        return remake

    return check


@pytest.mark.slow
def test_departures_and_pins_are_remade(remakes):
    changes = dict(edit="EU:zero,EQKE:rank1", noise_on="Q,E", patch="attn_prob_max", scale=0.2)
    pins = dict(pin_edit="none", pin_prefixes="direct", pin_sigma=0.0)
    remakes(view_of("compare", model="k2", **changes, **pins))


@pytest.mark.parametrize(
    "settings",
    [
        dict(pin_model="k4-repeats", pin_inputs="distinct", samples=100),
        dict(sigma=0, noise_on="E", pin_sigma=0.2),
        dict(scale=1, sums="chain", pin_model="k2", pin_sums="doubling"),
    ],
    ids=str,
)
def test_a_pin_is_left_out_only_where_the_command_implies_it(remakes, settings):
    remakes(view_of("compare", model="k2", **settings))


def test_namesakes_get_different_paths(remakes):
    models = {"a": replace(MODEL, name="m.npz"), "b": replace(MODEL.with_noise(1), name="m.npz")}
    view = view_of("compare", models, model="a", pin_model="b")
    for path, model in zip(Remake(view).needs(), models.values(), strict=True):
        Path(path).parent.mkdir(exist_ok=True)
        mk.save_model(model, path)
    remakes(view)


def test_a_series_of_files_is_remade(remakes):
    models = {f"run, {i}.npz": replace(MODEL.with_noise(i), name=f"run, {i}.npz") for i in (1, 2)}
    for name, model in models.items():
        mk.save_model(model, name)
    assert remakes(view_of("series", models, series=tuple(models))).needs() == list(models)


def test_names_that_were_assigned_are_passed_on(remakes):
    np.savez("odd.npz", **{f"t{i}": matrix for i, matrix in enumerate(MODEL.weights.values())})
    names = {matrix: f"t{i}" for i, matrix in enumerate(MODEL.weights)}
    models = {"mine": mk.load_model("odd.npz", names=names), "other": MODEL}
    remakes(view_of("per-v", models, model="mine"))
    both = Remake(view_of("compare", models, model="mine", pin_model="other"))
    assert both.command().startswith("# These files need different --names")


def test_the_servers_paths_are_for_a_local_visitor_only(remakes, tmp_path, monkeypatch):
    folder = tmp_path / "on the server"
    folder.mkdir()
    mk.save_model(MODEL, folder / "shared.npz")
    (folder / "plugin.py").write_text(PLUGIN)
    monkeypatch.setenv("MAXK_MODELS", str(folder))
    monkeypatch.setattr(sys, "path", list(sys.path))
    try:
        load_plugin(folder / "plugin.py")
        models = {"shared.npz": mk.load_model(folder / "shared.npz")}
        view = view_of("per-v", models, model="shared.npz", method="a third")
        del METHODS["a third"]  # or the command would find the name taken
        assert remakes(view, local=True).needs() == []
        remote = Remake(view)
        assert remote.command().startswith("maxk figure per-v --model=./shared.npz ")
        assert "server" not in remote.command() + remote.python()
        assert remote.needs() == ["shared.npz", "plugin.py"]
    finally:
        METHODS.pop("a third", None)
        ORIGINS.pop("a third", None)


def test_the_command_follows_the_format():
    view = view_of("maxima", model="k2")
    assert Remake(view, "svg", "column").command().endswith("--preset=column -o maxima.svg")
    assert Remake(view, "svg", "column").python().endswith("'maxima.svg', preset='column')")
    assert Remake(view, "html").command() == "maxk figure maxima --model=k2 -o maxima.html"


def test_the_command_is_plain_only_if_the_maxk_on_the_path_is_this_one(tmp_path, monkeypatch):
    (tmp_path / "maxk").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    installed = Path(program())
    assert installed.is_file()
    assert installed.parent != tmp_path
    monkeypatch.setenv("PATH", str(installed.parent))
    assert program() == "maxk"


@pytest.mark.slow
def test_the_command_and_the_python_of_a_checkout_run_in_a_bare_shell_anywhere(tmp_path):
    remake = Remake(view_of("maxima", model="k2"), "csv", local=True)
    for line in remake.command(), shlex.join([sys.executable, "-c", remake.python()]):
        subprocess.run(line, shell=True, cwd=tmp_path, env={"PATH": os.devnull}, check=True)
        assert (tmp_path / "maxima.csv").read_text().startswith("v,probability\n1,")
        (tmp_path / "maxima.csv").unlink()


def test_the_command_writes_a_small_page_with_sliders(maxk):
    line = Remake(view_of("sandbox"), "html", live=["bins"]).command()
    code, caption, error = maxk(f"{line.removeprefix('maxk')} --cdn")
    assert (code, error, "b = 2" in caption) == (0, "", True)
    page = Path("sandbox.html").read_text("utf-8")
    assert (page.count('type="range"'), len(page) < 10**6) == (1, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("per-v maxima -o x.csv", "holds one chart"),
        ("per-v maxima --live bins -o x.html", "holds one chart"),
        ("per-v --live bins -o x.pdf", "ends in .html"),
        ("per-v --live sigma,axis -o x.html", "no slider for 'axis'"),
        ("per-v --cdn -o x.svg", "ends in .html"),
        ("scatter --data absent.csv -o x.html", "Cannot use absent.csv: No such file"),
    ],
)
def test_what_cannot_be_made_is_refused(maxk, tmp_path, line, message):
    code, _, error = maxk(f"figure {line}")
    assert (code, message in error, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize(("pins", "moved"), [("", 2), ("--pin-sigma 0", 1)])
def test_a_slider_moves_the_pinned_side_unless_its_setting_is_pinned(maxk, pins, moved):
    line = f"figure compare --model k2 --bins 2 --pin-bins 3 {pins} --live sigma --cdn -o c.html"
    assert maxk(line)[0] == 0
    assert views_of(Path("c.html").read_bytes())[-1]["texts"]["caption"].count("σ = 0.5") == moved
