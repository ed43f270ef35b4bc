"""An output that cannot be written is refused before the work, and a failed write is named."""

import errno
import os
import stat
from contextlib import contextmanager
from pathlib import Path

import plotly.graph_objects as go
import pytest

import maxk_core as mk
from maxk_core.analysis.saved.sweep_file import open_sweep
from maxk_core.analysis.sweeps.grid import evaluate, grid
from maxk_core.exports.web import site
from maxk_core.model.variant import Variant

resource = pytest.importorskip("resource", reason="needs POSIX pipes, links and limits")

COMMANDS = ["train", "figure per-v", "sweep k2"]
WORK = [
    "maxk_core.cli.train.snapshots",
    "maxk_core.cli.figure.View.of",
    "maxk_core.cli.sweep.run_cases",
    "maxk_core.cli.site.site_files",
    "maxk_core.exports.library.picture",
]


@pytest.fixture
def no_work(monkeypatch):
    for name in WORK:
        monkeypatch.setattr(name, lambda *_, **__: pytest.fail("the work was started"))


@pytest.fixture
def locked(tmp_path, monkeypatch):
    """A folder that takes no new file. Root ignores its permissions, so gets a mock refusal."""
    folder = tmp_path / "locked"
    folder.mkdir(mode=0o555)
    real_open = Path.open

    def refusing_open(path, mode="r", *args, **options):
        if path.resolve().parent == folder and "r" not in mode:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return real_open(path, mode, *args, **options)

    if os.access(folder, os.W_OK):
        monkeypatch.setattr(Path, "open", refusing_open)
    return folder


@contextmanager
def disk_full_at(size):
    """No file can grow past `size` bytes, not even root's."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("output", ["locked/out.html", "link.html"])
def test_an_unwritable_folder_is_found_before_the_work(maxk, locked, no_work, command, output):
    Path("link.html").symlink_to("locked/out.html")
    code, _, error = maxk(f"{command} -o {output}")
    assert code == 2
    assert f"Cannot write {output}: Permission denied" in error


@pytest.mark.parametrize("output", ["locked", "locked/site"])
def test_a_site_tries_its_folder_first(maxk, locked, no_work, output):
    assert f"Cannot write {output}" in maxk(f"site -o {output}")[2]


def test_a_site_tries_each_of_its_files_first(maxk, no_work):
    site.write_site(Path("old"), {"index.html": b"old"})
    os.mkfifo("old/site.css")
    assert "site.css is a pipe" in maxk("site -o old")[2]


def test_the_library_tries_the_folder_too(locked, no_work):
    with pytest.raises(mk.MaxKError, match=r"Cannot write .*a\.html: Permission denied"):
        mk.export(go.Figure(), locked / "a.html")
    with pytest.raises(mk.MaxKError, match=r"Cannot write .*a\.npz: Permission denied"):
        mk.save_model(mk.load_model("k2"), locked / "a.npz")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("target", "cause"), [("nowhere/out.html", "nowhere does not exist"), ("link.html", "links")]
)
def test_a_link_that_leads_nowhere(maxk, no_work, command, target, cause):
    Path("link.html").symlink_to(target)
    error = maxk(f"{command} -o link.html --force")[2]
    assert "Cannot write link.html" in error
    assert cause in error


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("force", ["", "--force"])
def test_a_pipe_is_never_replaced(maxk, no_work, command, force):
    os.mkfifo("pipe.html")
    assert "pipe.html is a pipe" in maxk(f"{command} -o pipe.html {force}")[2]
    assert stat.S_ISFIFO(Path("pipe.html").stat().st_mode)


def test_a_device_is_never_replaced():
    controller, terminal = os.openpty()
    with open(controller), open(terminal), pytest.raises(mk.MaxKError, match="a device"):  # noqa: PTH123
        mk.save_model(mk.load_model("k2"), os.ttyname(terminal), overwrite=True)


def test_stdout_is_refused_even_if_it_goes_to_a_file(tmp_path):
    log = tmp_path / "log"
    stdout = os.dup(1)
    with log.open("wb") as file:
        os.dup2(file.fileno(), 1)
    try:
        with pytest.raises(mk.MaxKError, match="standard stream"):
            mk.save_model(mk.load_model("k2"), log, overwrite=True)
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_read_only_file_stays(maxk, no_work, command):
    kept = Path("kept.html")
    kept.write_text("mine")
    kept.chmod(0o444)
    assert "kept.html is read-only" in maxk(f"{command} -o kept.html --force")[2]
    assert kept.read_text() == "mine"


@pytest.mark.parametrize("room", [0, 100])
def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path, room):
    model = mk.load_model("k2")
    path = tmp_path / "m.npz"
    mk.save_model(model, path)
    before = path.read_bytes()
    with pytest.raises(mk.MaxKError, match=r"Cannot write .*m\.npz"), disk_full_at(room):
        mk.save_model(model, path, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_a_row_that_does_not_fit_names_the_file_and_is_redone(maxk):
    model = mk.load_model("k2")
    cases = grid(Variant(), 0.1, 0, 1, "paper")
    row = evaluate(model, 10_000, cases[0])
    with (
        open_sweep(Path("s.csv"), model, cases, 10_000, restart=False) as file,
        pytest.raises(mk.MaxKError, match=r"Cannot write s\.csv.*resume"),
        disk_full_at(100),
    ):
        file.append(row)
    assert "1 new rows, 0 already there" in maxk("sweep k2 --bins 1 -o s.csv")[1]
