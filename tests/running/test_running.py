import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import maxk_core as mk
from maxk_core.running import cache, ticks
from maxk_core.running.executor import as_finished
from tests.helpers import random_model, scene_from, wait_for


class MovedOn(BaseException):
    """As Streamlit stops a script."""


def move_on(fraction):
    raise MovedOn


@pytest.mark.parametrize("job", [mk.estimate, mk.ground_truth, mk.error_breakdown])
def test_long_work_stops_when_its_watcher_does(job):
    with pytest.raises(MovedOn), ticks.watching(move_on):
        job(random_model(seed=77))


def test_heavy_jobs_take_turns(monkeypatch):
    monkeypatch.setattr(ticks, "CORES", 1)
    order = []

    def job(name):
        with ticks.watching(lambda fraction: None, allowance=0):
            for i in range(4):
                ticks.tick(0)
                wait_for(lambda i=i: i or order or len(ticks._line) == 3)
                order.append(name)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(job, "abc"))
    assert order == order[:3] * 4
    assert not ticks._line


def tick_until_stopped(path):
    if path is not None:
        path.touch()
        try:
            for _ in range(6000):
                ticks.tick(0)
                time.sleep(0.01)
        finally:
            path.unlink()


@pytest.mark.slow
def test_closing_the_results_stops_a_call_under_way_and_drops_the_rest(tmp_path):
    calls = iter([(None,), *((tmp_path / str(i),) for i in range(1000))])
    results = as_finished(tick_until_stopped, calls)
    next(results)
    wait_for(lambda: any(tmp_path.iterdir()))
    results.close()
    wait_for(lambda: not any(tmp_path.iterdir()), seconds=30)
    assert len(list(calls)) > 1000 - 4 * ticks.CORES


@pytest.mark.slow
def test_callers_share_a_workers_result():
    calls = [(8,), (9,)]
    assert sorted(as_finished(os.urandom, calls)) == sorted(as_finished(os.urandom, calls))


def test_the_count_of_cores_heeds_a_quota():
    code = "from maxk_core.running.ticks import CORES; print(CORES)"
    limited = {**os.environ, "LOKY_MAX_CPU_COUNT": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=limited) == b"1\n"


def test_simultaneous_callers_share_one_computation():
    calls, everyone = [], threading.Barrier(5)

    @cache.remembered
    def slow():
        calls.append(1)
        threading.Event().wait(0.2)
        return object()

    def ask(_):
        everyone.wait()
        return slow()

    with ThreadPoolExecutor(5) as pool:
        assert len(set(pool.map(ask, range(5)))) == len(calls) == 1


def test_an_abandoned_computation_is_not_remembered():
    recall, model = cache.remembered(mk.estimate), random_model(seed=78)
    with pytest.raises(MovedOn), ticks.watching(move_on):
        recall(model)
    assert recall(model).value == mk.estimate(model).value


def test_an_experiment_made_from_another_shares_its_model_only_if_that_is_the_same():
    first = scene_from(model="k2").experiment
    assert first.but(bins=3).but(samples=9).shown is first.shown
    for change in {"sigma": 0.2}, {"seed": 1}, {"scale": 1.0}, {"model": mk.load_model("k5")}:
        alone = scene_from(**{"model": "k2", **change}).experiment
        assert first.but(**change).shown.fingerprint == alone.shown.fingerprint
        assert alone.shown.fingerprint != first.shown.fingerprint


def test_the_cache_is_bounded_by_size_and_bulky_results_spare_the_small():
    small = cache.remembered(lambda: np.zeros(9))
    kept = small()
    block = cache.remembered(lambda i: np.empty(cache.BULKY_BYTES // 4, dtype=np.uint8), bulky=True)
    first = block(0)
    assert block(0) is first
    for i in range(1, 5):
        block(i)
    assert block(0) is not first
    assert small() is kept


def test_work_that_ctrl_c_ended_counts_as_interrupted_and_not_as_done(monkeypatch):
    def killed(_seconds):
        monkeypatch.setattr(ticks, "_is_interrupted", True)
        return True

    with ticks.watching(lambda _: None), pytest.raises(KeyboardInterrupt):
        ticks.wait_until(killed)
