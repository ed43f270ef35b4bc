import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from maxk_core.running import ticks, workers
from maxk_core.running.executor import as_finished, outcomes

pytestmark = pytest.mark.slow
_numbers = count()


def process_id(_number):
    return os.getpid()


def new_calls(how_many):
    """Calls that no one has made before, so that none comes from the cache."""
    return [(next(_numbers),) for _ in range(how_many)]


def test_callers_in_any_thread_share_one_pool():
    everyone = threading.Barrier(6)

    def visit(_):
        everyone.wait()
        return set(as_finished(process_id, new_calls(3)))

    with ThreadPoolExecutor(6) as visitors:
        used = set().union(*visitors.map(visit, range(6)))
    used |= set(as_finished(process_id, new_calls(3)))
    assert len(used) <= ticks.CORES


def test_renewed_workers_are_new_processes():
    before = set(as_finished(process_id, new_calls(2)))
    workers.renew()
    assert before.isdisjoint(as_finished(process_id, new_calls(2)))


@pytest.mark.parametrize("own_executor", [False, True])
def test_the_caller_never_runs_an_executors_code_where_ctrl_c_could_jam_it(own_executor):
    modules = set()

    def note_module(frame, event, argument):
        modules.add(frame.f_globals.get("__name__", ""))

    with ThreadPoolExecutor(1) as executor:
        sys.setprofile(note_module)
        try:
            results = list(as_finished(abs, new_calls(5), executor if own_executor else None))
        finally:
            sys.setprofile(None)
    assert len(results) == 5
    assert "maxk_core.running.dispatcher" in modules
    assert [name for name in modules if name.startswith(("loky", "concurrent"))] == []


def die_on_odd(number):
    return os._exit(1) if number % 2 else number


def test_a_death_fails_only_the_call_that_caused_it():
    finished = {outcome.call: outcome for outcome in outcomes(die_on_odd, [(1,), (2,), (4,)])}
    assert isinstance(finished[1,].error, workers.DiedError)
    assert [finished[2,].result(), finished[4,].result()] == [2, 4]


def in_a_child(_number):
    child = multiprocessing.Process()
    child.start()
    child.join()
    return child.exitcode


def test_a_call_may_start_processes_of_its_own():
    assert list(as_finished(in_a_child, new_calls(1))) == [0]


def wander(_number):
    here = os.getcwd()  # noqa: PTH109
    os.chdir(os.sep)
    return here


def test_each_call_starts_in_the_callers_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert set(as_finished(wander, new_calls(3))) == {str(tmp_path)}
