"""Running many calls in worker processes, or on any executor, and yielding them as they finish.

An estimate is thousands of brief NumPy calls, so threads would spend their time handing the
interpreter lock to each other. Loky, unlike multiprocessing, needs no `__main__` guard.
"""

import os
import signal
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import loky

from maxk_core.errors import MaxKError
from maxk_core.running import cache, ticks

Result = TypeVar("Result")

_environment = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_REMOTE_IN_FLIGHT = 2048  # enough to fill a cluster, without holding a whole study in memory
_MOST_DEATHS = 3
_lock = threading.Lock()


class _AbandonedError(BaseException):
    """Whoever asked for this call has moved on. No handler of errors should catch that."""


def as_finished(
    function: Callable[..., Result],
    calls: Iterable[tuple[Any, ...]],
    executor: Executor | None = None,
) -> Generator[Result, None, None]:
    """`function(*call)` for each call. Closing the iterator stops what is left."""
    left, pending, deaths = iter(calls), list[tuple[Future[Result], tuple[Any, ...]]](), 0
    in_flight = _REMOTE_IN_FLIGHT if executor else 2 * ticks.CORES
    with tempfile.TemporaryDirectory(prefix="maxk-") as lease:
        submit = partial(_elsewhere, executor) if executor else partial(_in_worker, lease)
        try:
            while True:
                pending += [
                    (submit(function, c), c) for c in islice(left, in_flight - len(pending))
                ]
                if not pending:
                    return
                futures = [future for future, _ in pending]
                ticks.wait_until(partial(_any_done, futures))
                for i in reversed([i for i, future in enumerate(futures) if future.done()]):
                    future, call = pending.pop(i)
                    if executor or not isinstance(
                        future.exception(), _AbandonedError | BrokenExecutor
                    ):
                        yield future.result()
                        continue
                    deaths += isinstance(future.exception(), BrokenExecutor)
                    if deaths > _MOST_DEATHS * in_flight:
                        raise MaxKError("The worker processes keep dying, perhaps out of memory.")
                    pending.append((submit(function, call), call))
        finally:
            for future, _ in pending if executor else ():
                future.cancel()


def renew_workers() -> None:
    """Have the next call start new workers, which loky does when their environment differs."""
    _environment["MAXK_WORKERS"] = uuid.uuid4().hex


def _any_done(futures: list[Future[Any]], seconds: float) -> bool:
    return bool(wait(futures, seconds, FIRST_COMPLETED).done)


def _packed(function: Callable[..., Any], call: tuple[Any, ...]) -> bytes:
    try:
        return cloudpickle.dumps(partial(function, *call))  # which, unlike pickle, takes a lambda
    except Exception as error:
        raise _unsendable(error) from error


def _elsewhere(
    executor: Executor, function: Callable[..., Any], call: tuple[Any, ...]
) -> Future[Any]:
    return executor.submit(_unpack_and_call, _packed(function, call))


def _unpack_and_call(packed: bytes) -> Any:
    try:
        call = cloudpickle.loads(packed)
    except Exception as error:
        raise _unsendable(error) from error
    return call()


def _unsendable(error: Exception) -> MaxKError:
    return MaxKError(
        f"Your estimator cannot be sent to a worker process ({error}). Move what it uses that "
        "cannot be pickled, such as a function under functools.cache, to a module that it imports."
    )


def _in_worker(lease: str, function: Callable[..., Any], call: tuple[Any, ...]) -> Future[Any]:
    """Calls are shared with everyone who asks for the same, whether finished or under way."""
    key = cache.key(function, *call)
    with _lock:
        future = cache.worker_calls.get(key)
        if future is None or (future.done() and future.exception()):
            pool = loky.get_reusable_executor(
                ticks.CORES, timeout=600, initializer=_start_worker, env=dict(_environment)
            )
            future = pool.submit(_while_wanted, lease, sys.path, _packed(function, call))
            cache.worker_calls[key] = future
        return future


def _while_wanted(lease: str, import_path: list[str], packed: bytes) -> Any:
    """Make the call, unless the folder `lease` goes, which is how the asker stops it."""

    def check(_fraction: float) -> None:
        if not Path(lease).exists():
            raise _AbandonedError

    sys.path[:] = import_path
    with ticks.watching(check):
        ticks.tick(0)
        return _unpack_and_call(packed)


def _start_worker() -> None:
    parent = os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
