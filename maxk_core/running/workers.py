"""Worker processes for a sweep's short computations.

An estimate is thousands of brief NumPy calls, so threads spend a quarter of their time handing
the interpreter lock to each other. The workers take a second to start; until they have, and if
they die, a call simply runs in its own thread. Loky, unlike multiprocessing, needs no
`__main__` guard in the user's script.
"""

import atexit
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import suppress
from typing import Any

from maxk_core.running import ticks

_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_starting = threading.Lock()
_pool: tuple[Executor, Future[int]] | None = None  # and a first call, which shows that it is up


def _serve() -> None:
    parent = os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _forget() -> None:
    global _pool
    _pool = None


def _start(*, fork: bool = False) -> tuple[Executor, Future[int]]:
    global _pool
    with _starting:
        if _pool is None:
            pool: Executor
            if fork:
                pool = ProcessPoolExecutor(ticks.CORES, multiprocessing.get_context("fork"), _serve)
            else:
                import loky

                pool = loky.ProcessPoolExecutor(ticks.CORES, initializer=_serve, env=_ONE_THREAD)
            atexit.register(_forget)  # let the pool go while its own modules still stand
            _pool = pool, pool.submit(os.getpid)
        return _pool


def fork_if_safe() -> None:
    """Start the workers as copies of this process, which saves them a second of imports.

    They keep its open files and its BLAS thread limit. A copy could deadlock on a lock that
    another thread held, or in macOS's system libraries, so those cases are left to Loky.
    """
    if sys.platform == "linux" and threading.active_count() == 1:
        _start(fork=True)


def have_been_started() -> bool:
    return _pool is not None


def in_worker(function: Callable[..., Any], /, *args: Any) -> Any:
    """`function(*args)`, which cannot tick, and so cannot be stopped, while it is in a worker."""
    pool, started = _start()
    if started.done():
        with suppress(BrokenExecutor):
            call = pool.submit(function, *args)
            ticks.wait_until(lambda seconds: wait([call], seconds).done)
            return call.result()
    return function(*args)
