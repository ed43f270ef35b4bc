import gc
import os
import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import Error as PlaywrightError
from threadpoolctl import threadpool_limits

from maxk_core.cli import main
from maxk_core.exports.renderer import find_browser
from maxk_core.running import ticks
from maxk_core.running.threads import ONE_THREAD_ENVIRONMENT
from tests import harness

threadpool_limits(1)  # the test workers already fill the cores
ticks.CORES = 2  # on any machine, so that the rows of sweeps and scores finish out of order
_SCRIPT_FLAGS = (
    # A test's page is gone before optimising its scripts could pay.
    "--no-opt",
    "--no-maglev",
    # The next page needs the same scripts, so they stay compiled.
    "--no-flush-bytecode",
    "--no-flush-baseline-code",
    # Garbage is collected seldom, and all at once. The sizes are in MB.
    "--min-semi-space-size=32",
    "--initial-old-space-size=512",
    "--no-incremental-marking",
)
_BROWSER_FLAGS = (
    f"--js-flags={' '.join(_SCRIPT_FLAGS)}",
    # No chart uses WebGL, so no graphics card need be imitated.
    "--disable-gpu",
    "--disable-software-rasterizer",
)


def group(item):
    """The folder or file, directly under tests/, that holds a test."""
    return item.path.relative_to(Path(__file__).parent).parts[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes each group whole, so that its tests share their fixtures and results.

    tests/ui is much the longest group, and goes first so that the workers end together.
    """
    for item in items:
        if {"browser", "server", "image_export", "reference"} & set(item.fixturenames):
            item.add_marker("slow")
        item.add_marker(pytest.mark.xdist_group(group(item)))
    items.sort(key=lambda item: group(item) != "ui")
    gc.freeze()  # or every full collection walks through torch
    gc.set_threshold(20_000)  # figures and tables are many small objects, and few are garbage


@pytest.fixture(scope="session")
def reference():
    """Gabriel Wu's checkpoints and the values expected of them, which we may not redistribute."""
    beside = harness.ROOT.parent / "shared" / "reference"
    folder = Path(os.environ.get("MAXK_REFERENCE_DIR", beside))
    if not (folder / "expected.csv").is_file():
        pytest.skip("no reference data: set MAXK_REFERENCE_DIR to the folder that holds it")
    return folder


def without_browser(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"NO BROWSER, NOT TESTED: {reason}")


@pytest.fixture
def image_export(monkeypatch):
    """The headless shell exports in half the time. `server` keeps the browser that users have."""
    if find_browser() is None:
        without_browser("image export needs Chrome or Chromium")
    if shell := shutil.which("chromium-headless-shell"):
        monkeypatch.setenv("BROWSER_PATH", shell)


def launched_browser():
    with ExitStack() as stack:
        try:
            launched = stack.enter_context(harness.chromium(*_BROWSER_FLAGS))
        except PlaywrightError as error:
            without_browser(error.message.splitlines()[0])
        yield launched


@pytest.fixture(scope="module")
def browser():
    yield from launched_browser()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The dashboard, which must log no traceback."""
    path = tmp_path_factory.mktemp("server") / "log"
    with path.open("wb") as log, harness.serve(env=ONE_THREAD_ENVIRONMENT, log=log) as running:
        yield running
    assert "Traceback" not in path.read_text(), path.read_text()


@pytest.fixture
def maxk(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder: (exit code, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        code = main(shlex.split(line))
        return code, *capsys.readouterr()

    return run
