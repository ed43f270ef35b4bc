"""A shared folder offers its own model files, and nothing else."""

import pytest

from maxk_core.checkpoints import folder
from maxk_core.checkpoints.folder import Folder
from maxk_core.checkpoints.native import to_npz
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.errors import MaxKError
from tests.helpers import random_model

MODEL, OTHER = random_model(), random_model(n=9, seed=1)


@pytest.fixture
def shared(tmp_path):
    path = tmp_path / "shared"
    (path / "sub").mkdir(parents=True)
    for name in "a.npz", ".hidden.npz", "sub/b.npz", "../outside.npz":
        (path / name).write_bytes(to_npz(MODEL))
    return path


def test_only_listed_names_open(shared):
    assert Folder(shared).survey() == (["a.npz"], [])
    for name in "k2", "best.pth.tar":
        (shared / name).write_bytes(to_npz(MODEL))
    names, [problem] = Folder(shared).survey()
    assert (names, problem.endswith("these do not: 'k2'.")) == (["a.npz", "best.pth.tar"], True)
    model = Folder(shared).load("a.npz")
    assert (model.name, model.fingerprint) == ("a.npz", MODEL.fingerprint)
    for name in "../outside.npz", str(shared / "a.npz"), "sub/b.npz", ".hidden.npz", "k2":
        assert Folder(shared).load(name) is None
    assert not any(name.endswith(folder.SUFFIXES) for name in ZOO)


def test_bad_files_and_links_that_leave_are_reported(shared):
    (shared / "bad.pt").touch()
    (shared / "dir.pt").mkdir()
    (shared / "gone.pt").symlink_to("nothing")
    (shared / "latest.npz").symlink_to("sub/b.npz")
    (shared / "out.npz").symlink_to("../outside.npz")
    names, problems = Folder(shared).survey()
    assert names == ["a.npz", "latest.npz"]
    for problem, words in zip(problems, ["empty", "a folder", "No such", "outside"], strict=True):
        assert words in problem
        assert "shared" not in problem
    assert Folder(shared).load("latest.npz").name == "latest.npz"
    with pytest.raises(MaxKError, match="outside the folder"):
        Folder(shared).load("out.npz")
    assert "cannot be listed" in Folder(shared / "absent").survey()[1][0]


def test_changes_are_noticed(shared):
    offered = Folder(shared)
    assert offered.load("a.npz") is offered.load("a.npz")
    (shared / "new.npz").touch()
    assert offered.survey()[0] == ["a.npz"]
    for name in "a.npz", "new.npz":
        (shared / name).write_bytes(to_npz(OTHER))
        assert offered.load(name).fingerprint == OTHER.fingerprint
    (shared / "a.npz").unlink()
    assert offered.survey() == (["new.npz"], [])
    assert offered.load("a.npz") is None


def test_memory_and_files_are_bounded(shared, monkeypatch):
    monkeypatch.setattr(folder, "MOST_BYTES", 4000)  # room for one
    monkeypatch.setattr(folder, "MOST_FILES", 2)
    for name in "b.npz", "c.npz":
        (shared / name).write_bytes(to_npz(MODEL))
    offered = Folder(shared)
    assert offered.survey() == (
        ["a.npz", "b.npz"],
        ["Only the first 2 of its 3 files are offered."],
    )
    assert offered.last_read("a.npz") is None
    assert offered.load("a.npz").fingerprint == MODEL.fingerprint
