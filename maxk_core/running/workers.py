"""The one pool of worker processes, which all callers in this process share.

An estimate is thousands of brief NumPy calls, so threads would spend their time handing the
interpreter lock to each other. Loky, unlike multiprocessing, needs no `__main__` guard. Its own
reusable pool will not do: some versions keep one for each thread, and so for each visitor.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from multiprocessing import resource_tracker
from typing import Any

import loky
import psutil

from maxk_core.running import ticks
from maxk_core.running.threads import ONE_THREAD_ENVIRONMENT

_IDLE_SECONDS = 600  # after which a worker ends; the next call starts another

_lock = threading.Lock()
_pool: Any = None
_is_outdated = False


def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Start a call in a worker. Only `executor`'s threads may call this: it blocks Ctrl-C."""
    with _lock:
        if _pool is None or _is_outdated:
            _replace_pool()
        try:
            return _submit_shielded(function, *arguments)
        except BrokenExecutor:  # a worker has died, which ends its whole pool
            _replace_pool()
            return _submit_shielded(function, *arguments)


def renew() -> None:
    """Have later calls run in new workers, which import the user's modules afresh."""
    global _is_outdated
    _is_outdated = True


def _replace_pool() -> None:
    global _pool, _is_outdated
    if _pool is not None:
        _pool.shutdown(wait=False)  # it still finishes the calls that it has
    _is_outdated = False
    _pool = loky.ProcessPoolExecutor(
        ticks.CORES,
        timeout=_IDLE_SECONDS,
        initializer=_start_worker,
        initargs=(os.getpid(),),
        env=ONE_THREAD_ENVIRONMENT,
    )


def _submit_shielded(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """A terminal sends Ctrl-C to the workers too, and one that is starting would print a traceback.

    Workers are started by a submission, and inherit the signals that its thread has blocked.
    """
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # or loky starts it, which unblocks the signal again
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    return _pool.submit(function, *arguments)


def _start_worker(parent_id: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with, args=(parent_id,), daemon=True).start()


def _end_with(parent_id: int) -> None:
    """End this worker once its parent has gone. On Windows, `os.getppid` would never tell."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(0)
