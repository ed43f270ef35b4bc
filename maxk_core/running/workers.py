"""The one pool of worker processes, which all callers in this process share.

An estimate is thousands of brief NumPy calls, so threads would spend their time handing the
interpreter lock to each other. Each worker has a thread here that gives it one call at a time. So a
call that crashes or hangs is known by name, and ending it disturbs no other. In an executor's pool,
one death fails every call under way, and a call that has started cannot be ended.
"""

import atexit
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import resource_tracker
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import loky.backend
import loky.backend.resource_tracker
import psutil

from maxk_core.errors import MaxKError
from maxk_core.running import ticks, worker
from maxk_core.running.threads import ONE_THREAD_ENVIRONMENT
from maxk_core.running.worker import AbandonedError, Reply, Request, TimeLimit

_IDLE_SECONDS = 600  # after which a worker ends; the next call starts another
_GRACE_SECONDS = 1  # for a call that is no longer wanted to reach a tick, and spare its worker


class DiedError(MaxKError):
    """The worker's process ended during the call."""


class OverrunError(MaxKError):
    """The call passed its `worker.time_limit`."""


class _Task(NamedTuple):
    request: Request
    is_wanted: Callable[[], bool]
    future: Future[Any]


_tasks: SimpleQueue[_Task] = SimpleQueue()
_lock = threading.Lock()
_workers: list["_Worker"] = []
_generation = 0  # a process that started in an earlier one takes no more calls
_is_exiting = False


def submit(call: Callable[[], Any], is_wanted: Callable[[], bool]) -> Future[Any]:
    """Make the call in a worker. Once it is not wanted, it ends with `AbandonedError`."""
    with _lock:
        while len(_workers) < ticks.CORES:
            _workers.append(_Worker())
    task = _Task(Request(call, list(sys.path), _working_folder()), is_wanted, Future())
    _tasks.put(task)
    return task.future


def _working_folder() -> str:
    try:
        return str(Path.cwd())
    except OSError:  # it has been removed
        return "."


def renew() -> None:
    """Have later calls run in new processes, which have the caller's present environment."""
    global _generation
    _generation += 1


@atexit.register
def _end_all() -> None:
    global _is_exiting
    with _lock:
        _is_exiting = True
        for each in _workers:
            each.kill()


class _Worker:
    """A thread that takes tasks from the queue, and the process in which it has them run."""

    def __init__(self) -> None:
        self._process: Any = None
        self._connection: Any = None
        self._generation = _generation
        threading.Thread(target=self._take_tasks, daemon=True).start()

    def kill(self) -> None:
        """End the process, and any that a user's method has started from it."""
        process = self._process
        if process is not None and process.is_alive():
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(process.pid)
                for member in parent, *parent.children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        member.kill()

    def _take_tasks(self) -> None:
        while True:
            try:
                task = _tasks.get(timeout=_IDLE_SECONDS)
            except Empty:
                self._end()
                continue
            try:
                task.future.set_result(self._run(task))
            except BaseException as error:  # the caller would otherwise wait for ever
                task.future.set_exception(error)

    def _run(self, task: _Task) -> Any:
        try:
            reply = self._attempt(task)
        except DiedError:  # the system may have killed it, through no fault of this call
            reply = self._attempt(task)
        if reply.error is not None:
            raise reply.error
        return reply.value

    def _attempt(self, task: _Task) -> Reply:
        if not task.is_wanted():
            raise AbandonedError
        if self._process is None or self._generation != _generation:
            self._end()
            self._start()
        process = self._process
        try:
            self._connection.send(task.request)
            return self._reply(task)
        except (EOFError, OSError):
            process.join(_GRACE_SECONDS)  # so that the exit code is its own
            self._end()
            raise DiedError(
                f"Its worker process died, with the exit code {process.exitcode}. It may have "
                "crashed, or run out of memory."
            ) from None
        except BaseException:  # the call may still be running
            self._end()
            raise

    def _reply(self, task: _Task) -> Reply:
        """Wait for the call under way, while it is wanted and within its time limit."""
        limit = deadline = math.inf
        is_abandoned = False
        while time.monotonic() < deadline:
            if self._connection.poll(ticks.POLL_SECONDS):
                message = self._connection.recv()
                if isinstance(message, Reply):
                    return message
                if isinstance(message, TimeLimit) and not is_abandoned:
                    limit = message.seconds
                    deadline = time.monotonic() + limit
            elif not self._process.is_alive():  # a child of its own can hold the pipe open
                raise EOFError
            if not is_abandoned and not task.is_wanted():
                is_abandoned = True
                self._connection.send(worker.STOP)
                deadline = time.monotonic() + _GRACE_SECONDS
        if is_abandoned:
            raise AbandonedError
        raise OverrunError(f"It passed the time limit of {limit:g} s.")

    def _start(self) -> None:
        """Loky's processes, unlike those of multiprocessing, need no `__main__` guard."""
        with _lock:
            if _is_exiting:
                raise RuntimeError("The program is ending.")
            _shield_from_ctrl_c()
            self._generation = _generation
            self._connection, its_end = multiprocessing.Pipe()
            process = loky.backend.get_context("loky").Process(
                target=worker.serve,
                args=(its_end, os.getpid()),
                env=ONE_THREAD_ENVIRONMENT,
                daemon=True,
            )
            with its_end:
                process.start()
            self._process = process

    def _end(self) -> None:
        if self._process is not None:
            self.kill()
            self._process.join()
            self._connection.close()
            self._process = None


def _shield_from_ctrl_c() -> None:
    """A terminal sends Ctrl-C to the workers too, and one that is starting would print a traceback.

    A process inherits the signals that the thread which starts it has blocked.
    """
    if sys.platform != "win32":
        # Starting either of these unblocks the signal, so they go first.
        resource_tracker.ensure_running()
        loky.backend.resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
