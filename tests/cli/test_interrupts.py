"""Commands as processes of their own, which are interrupted or killed."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress

import pandas as pd
import psutil
import pytest

import maxk_core as mk
from tests.harness import ROOT
from tests.helpers import wait_for

pytestmark = pytest.mark.slow

# This plugin never ticks, and the tests end long before it does.
STUCK = """
import pathlib, time
import maxk_core as mk

def wait(c, bins):
    pathlib.Path("started").touch()
    time.sleep(200)

stuck = mk.Estimator("stuck", wait)
"""


@contextmanager
def command(line, folder, workers=1, program="-m maxk_core"):
    """`maxk` in a process group of its own, as in a terminal. A worker takes a second to start."""
    # Not in `folder`, whose path is too long for the socket that Chromium keeps there.
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    process = psutil.Popen(
        [sys.executable, *program.split(), *line.split()],
        cwd=folder,
        env={**os.environ, "TMPDIR": scratch.name, "LOKY_MAX_CPU_COUNT": str(workers)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background jobs ignore Ctrl-C, and the tests may be one.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        scratch.cleanup()


def children_named(process, name):
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if name in str(child.cmdline()):
                found.append(child)
    return found


def has_rows(path):
    return path.exists() and path.stat().st_size > 1000


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def press_ctrl_c(process):
    """Checks that the command ends quietly and leaves no process. Returns its output."""
    children = process.children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    output, error = process.communicate(timeout=60)
    assert process.returncode == 130, error
    assert error.count("maxk: interrupted\n") == 1
    assert "Traceback" not in error, error
    wait_for(lambda: all(map(is_gone, children)))
    return output


def test_an_interrupted_sweep_keeps_its_rows(tmp_path):
    with command("sweep k2 --sigma 0.1 --seeds 0-9999 -o s.csv", tmp_path, workers=2) as process:
        wait_for(lambda: has_rows(tmp_path / "s.csv"))
        press_ctrl_c(process)
    table = pd.read_csv(tmp_path / "s.csv").drop(columns="warnings")
    assert 3 < len(table) < 10_000
    assert table.notna().all(axis=None)


def test_ctrl_c_during_the_imports(tmp_path):
    code = "import sys, maxk_core.cli; print(*sys.modules)"
    assert b"numpy" not in subprocess.check_output([sys.executable, "-c", code], cwd=ROOT)
    (tmp_path / "slow.py").write_text(STUCK + "wait(None, 0)")
    with command("estimate k2 --plugin slow.py", tmp_path) as process:
        wait_for((tmp_path / "started").exists)
        press_ctrl_c(process)


def test_ctrl_c_while_a_worker_starts(tmp_path):
    with command("sweep k2 --sigma 0.1 --seeds 0-9999 -o s.csv", tmp_path) as process:
        wait_for(lambda: children_named(process, "LokyProcess"))
        press_ctrl_c(process)


@pytest.mark.parametrize("line", ["estimate k2", "sweep k2 -o s.csv"])
def test_ctrl_c_in_a_plugin_that_never_ticks(tmp_path, line):
    (tmp_path / "stuck.py").write_text(STUCK)
    with command(f"{line} --plugin stuck.py --method stuck", tmp_path) as process:
        wait_for((tmp_path / "started").exists)
        press_ctrl_c(process)


SCRIPT = """
try:
    mk.score(stuck, "k2")
except KeyboardInterrupt:
    print(mk.score("paper", "k2")["status"].unique().tolist())
rows = mk.sweep(mk.load_model("k2"), methods=["paper", stuck])
next(rows)  # and the script ends with the other call under way
"""


def test_after_ctrl_c_the_library_works_and_the_script_exits(tmp_path):
    (tmp_path / "script.py").write_text(STUCK + SCRIPT)
    with command("", tmp_path, program="script.py") as process:
        wait_for((tmp_path / "started").exists)
        (stuck_worker,) = children_named(process, "LokyProcess")
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60) == ("['ok']\n", "")
        assert (process.returncode, is_gone(stuck_worker)) == (0, True)


def test_ctrl_c_while_the_browser_starts(tmp_path, image_export):
    with command("figure maxima --model k2 -o figure.pdf", tmp_path) as process:
        wait_for(lambda: children_named(process, "--type=zygote") or process.poll() is not None)
        assert process.poll() is None, process.communicate()
        press_ctrl_c(process)
    assert not (tmp_path / "figure.pdf").exists()


@pytest.mark.parametrize(("victim", "workers"), [("command", 1), ("worker", 2)])
def test_a_killed_process_costs_no_row_and_leaves_no_worker(maxk, tmp_path, victim, workers):
    line = "sweep k2 --sigma 0.1 --seeds 0-39 --bins 3 -o s.csv"
    with command(line, tmp_path, workers) as process:
        wait_for(lambda: has_rows(tmp_path / "s.csv"))
        children = process.children()
        if victim == "command":
            process.kill()
            wait_for(lambda: all(map(is_gone, children)))  # though nobody has reaped it yet
            assert maxk(line)[0] == 0
        else:
            children_named(process, "LokyProcess")[0].kill()
            assert process.wait(60) == 0
            wait_for(lambda: all(map(is_gone, children)))
    expected = pd.DataFrame(mk.sweep(mk.load_model("k2"), 0.1, seeds=range(40), bins=3))
    saved = pd.read_csv(tmp_path / "s.csv", keep_default_na=False)[expected.columns]
    pd.testing.assert_frame_equal(
        *(table.sort_values("seed", ignore_index=True) for table in (saved, expected))
    )
