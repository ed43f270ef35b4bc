"""Worker processes for a sweep's short computations.

An estimate is thousands of brief NumPy calls, so threads spend a quarter of their time handing
the interpreter lock to each other. The workers take a second to start; until they have, and if
they die, a call simply runs in its own thread. Loky, unlike multiprocessing, needs no
`__main__` guard in the user's script.
"""

import atexit
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from functools import cache
from typing import Any

from maxk_core import work

_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_starting = threading.Lock()


def _serve() -> None:
    parent = os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


@cache
def _pool() -> tuple[Executor, Future[int]]:
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(work.CORES, initializer=_serve, env=_ONE_THREAD)
    atexit.register(_pool.cache_clear)  # let the pool go while loky's own modules still stand
    return pool, pool.submit(os.getpid)


def have_been_started() -> bool:
    return _pool.cache_info().currsize > 0


def in_worker(function: Callable[..., Any], /, *args: Any) -> Any:
    """`function(*args)`, which cannot tick, and so cannot be stopped, while it is in a worker."""
    with _starting:
        pool, started = _pool()
    if started.done():
        with suppress(BrokenExecutor):
            call = pool.submit(function, *args)
            work.wait_until(lambda seconds: wait([call], seconds).done)
            return call.result()
    return function(*args)
