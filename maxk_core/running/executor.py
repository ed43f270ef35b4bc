"""Running many tasks on every core, or on any executor, and yielding results as they finish."""

import math
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from itertools import islice
from typing import TypeVar

from threadpoolctl import threadpool_limits

from maxk_core.running import ticks

Task = TypeVar("Task")
Result = TypeVar("Result")

_REMOTE_IN_FLIGHT = 2048  # enough to fill a cluster, without holding a whole study in memory


def as_finished(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    executor: Executor | None = None,
    *,
    spare_threads: bool = False,
) -> Generator[Result, None, None]:
    """Closing the iterator drops the tasks that are left."""
    if executor is not None:
        yield from _drain(function, iter(tasks), executor, _REMOTE_IN_FLIGHT)
        return
    abandoned = threading.Event()

    def check(_fraction: float) -> None:
        if abandoned.is_set():
            raise CancelledError

    def in_turn(task: Task) -> Result:
        with ticks.watching(check, allowance=0):
            ticks.tick(0)
            return function(task)

    # `work` lets CORES of them compute. The spare ones keep worker processes from standing idle.
    threads = ticks.CORES + math.ceil(ticks.CORES / 2) * spare_threads
    pool = ThreadPoolExecutor(threads, thread_name_prefix="maxk")
    try:
        with threadpool_limits(1, user_api="blas"):
            yield from _drain(in_turn, iter(tasks), pool, 2 * ticks.CORES)
    finally:
        abandoned.set()
        pool.shutdown(wait=False)


def _drain(
    function: Callable[[Task], Result], tasks: Iterator[Task], executor: Executor, in_flight: int
) -> Iterator[Result]:
    pending: list[Future[Result]] = []

    def one_finished(seconds: float) -> bool:
        return bool(wait(pending, seconds, FIRST_COMPLETED).done)

    try:
        while True:
            pending += [
                executor.submit(function, t) for t in islice(tasks, in_flight - len(pending))
            ]
            if not pending:
                return
            ticks.wait_until(one_finished)
            for future in [future for future in pending if future.done()]:
                pending.remove(future)
                yield future.result()
    finally:
        for future in pending:
            future.cancel()
