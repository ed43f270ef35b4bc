"""A worker runs a user's estimator as it is in the caller's process, and not as it is on disk."""

import importlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import maxk_core as mk
from maxk_core.running.own_code import digest
from tests.helpers import random_model

pytestmark = pytest.mark.slow
MODEL = random_model()
MINE = """
import functools
import maxk_core as mk
import my_package.settings

LEVEL = 0.25
OPTIONS = {"level": 0.25, "names": {"a", "b", "c"}}

@functools.cache
def cached(depth):
    return cached(depth - 1) if depth else LEVEL

class Holder:
    def __call__(self, c, bins):
        return [self.level] * 5

    @functools.cached_property
    def unused(self):
        pass

    @property
    def level(self):
        return LEVEL

def imports_late(c, bins):
    from my_package.settings import LEVEL
    return [LEVEL] * 5

FUNCTIONS = {
    "global": lambda c, bins: [LEVEL] * 5,
    "dict": lambda c, bins: [OPTIONS["level"]] * 5,
    "cached": lambda c, bins: [cached(2)] * 5,
    "object": Holder(),
    "module": lambda c, bins: [my_package.settings.LEVEL] * 5,
    "late": imports_late,
}
ESTIMATORS = [mk.Estimator(name, function) for name, function in FUNCTIONS.items()]
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "my_module.py").write_text(MINE)
    (tmp_path / "my_package").mkdir()  # with no __init__.py
    (tmp_path / "my_package" / "settings.py").write_text("LEVEL = 0.25")
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("my_module")
    for name in "my_module", "my_package", "my_package.settings":
        del sys.modules[name]


def set_level(mine, level):
    mine.LEVEL = mine.OPTIONS["level"] = mine.my_package.settings.LEVEL = level
    mine.cached.cache_clear()


def answers(estimators):
    scores = mk.score(estimators, MODEL)
    return [
        *(mk.estimate(MODEL, method=method).value for method in estimators),
        *scores[~scores["method"].str.startswith("sampling")]["estimate"],
        *(row["estimate"] for row in mk.sweep(MODEL, methods=estimators)),
    ]


def revisions(mine, executor):
    rows = mk.sweep(MODEL, methods=mine.ESTIMATORS, executor=executor)
    return {row["method"]: row["revision"] for row in rows}


def test_what_was_set_after_the_import_holds_everywhere(mine):
    set_level(mine, 0.75)
    assert answers(mine.ESTIMATORS) == pytest.approx([0.75] * 18)


def test_an_edit_that_was_not_reloaded_holds_nowhere(mine, tmp_path):
    for file in "my_module.py", "my_package/settings.py":
        (tmp_path / file).write_text((tmp_path / file).read_text().replace("0.25", "0.625"))
    assert answers(mine.ESTIMATORS) == pytest.approx([0.25] * 18)


def test_a_revision_follows_the_code_and_its_data_and_nothing_else(mine, tmp_path):
    code = (
        "import my_module; from maxk_core.estimators.methods import with_revision; "
        "print(*(with_revision(method).revision for method in my_module.ESTIMATORS))"
    )
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    elsewhere = subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()
    with ThreadPoolExecutor(1) as pool:
        first = revisions(mine, pool)
        assert [first[name] for name in mine.FUNCTIONS] == elsewhere
        assert revisions(mine, pool) == first
        set_level(mine, 0.75)
        assert set(revisions(mine, pool).values()).isdisjoint(first.values())
    assert mine.Holder().level == 0.75  # the threads have not put a copy in its place


AWKWARD = """
import functools, pickle, threading
import maxk_core as mk

LEVEL = 0.25
LOCK = threading.Lock()

class Value:
    pass

@functools.singledispatch
def level(_):
    return globals()["LEVEL"]

@functools.cache
def loaded():
    with open("loads", "a") as file:
        file.write("x")

def function(c, bins):
    with LOCK:
        loaded()
        return [level(pickle.loads(pickle.dumps(Value())))] * 5

awkward = mk.Estimator("awkward", function)
"""


def test_what_cannot_be_copied_runs_from_its_file_only_while_that_is_the_same(
    tmp_path, monkeypatch
):
    folder = tmp_path / "maxk_core_of_my-packages"  # which is no library's
    folder.mkdir()
    (folder / "awkward.py").write_text(AWKWARD)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.chdir(folder)
    module = importlib.import_module("awkward")
    assert mk.estimate(MODEL, method=module.awkward).value == pytest.approx(0.25)
    rows = mk.sweep(MODEL, seeds=range(3), methods=module.awkward)
    assert [row["estimate"] for row in rows] == pytest.approx([0.25] * 3)
    assert (folder / "loads").read_text() in ("xx", "xxx")  # once here, and once in a worker
    module.LEVEL = 0.75
    with pytest.raises(mk.MaxKError, match=r"cannot be copied.*awkward is no longer as its file"):
        list(mk.sweep(MODEL, methods=module.awkward))


def test_equal_tensors_make_one_revision():
    import torch

    first, same, other = (torch.tensor([value], requires_grad=True) for value in (0.3, 0.3, 0.4))
    assert digest(first) == digest(same) != digest(other)
