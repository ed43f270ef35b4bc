"""Progress, stopping and fair turns for long computations.

Numerical loops call `tick`, which does nothing unless someone is `watching`. A watcher's
callback may raise to stop the work. Watched work that outlasts a short allowance must hold
one of the machine's cores, and gives it to the next in line at every tick.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

import loky

CORES = loky.cpu_count()  # which heeds a container's quota
POLL_SECONDS = 0.1
QUICK_SECONDS = 0.3

Callback = Callable[[float], None]  # takes the fraction of the work that is done
Awaited = TypeVar("Awaited")


@dataclass(eq=False)
class _Job:
    callback: Callback
    queue_after: float  # this thread's CPU time, so that a busy server does not demote quick work
    fraction: float = 0.0


_job: ContextVar[_Job | None] = ContextVar("job", default=None)
_span = ContextVar("span", default=(0.0, 1.0))  # the start and length of the current `part`
_line: deque[_Job] = deque()  # the first CORES jobs run, and the rest wait
_line_moved = threading.Condition()
_is_interrupted = False


def interrupt() -> None:
    """Make watched work raise KeyboardInterrupt at its next tick. A signal handler may call it."""
    global _is_interrupted
    _is_interrupted = True


def _report(job: _Job) -> None:
    if _is_interrupted:
        raise KeyboardInterrupt
    job.callback(job.fraction)


def _leave_line(job: _Job) -> None:
    with _line_moved:
        if job in _line:
            _line.remove(job)
            _line_moved.notify_all()


def _take_turn(job: _Job) -> None:
    """Go to the back of the line, and wait for a core."""
    with _line_moved:
        _leave_line(job)
        _line.append(job)
    while True:
        with _line_moved:
            if _line_moved.wait_for(lambda: _line.index(job) < CORES, POLL_SECONDS):
                return
        _report(job)


@contextmanager
def watching(callback: Callback, allowance: float = QUICK_SECONDS) -> Iterator[None]:
    """Send this thread's ticks to `callback`; queue after `allowance` seconds of CPU time."""
    job = _Job(callback, time.thread_time() + allowance)
    token = _job.set(job)
    try:
        yield
    finally:
        _job.reset(token)
        _leave_line(job)


def tick(fraction: float) -> None:
    """Report that the current loop is `fraction` done."""
    job = _job.get()
    if job is None:
        return
    start, length = _span.get()
    job.fraction = start + length * fraction
    _report(job)
    if time.thread_time() >= job.queue_after:
        _take_turn(job)


@contextmanager
def part(done: int, count: int) -> Iterator[None]:
    """One turn of a loop whose body ticks too. Its ticks count towards the whole loop."""
    start, length = _span.get()
    token = _span.set((start + length * done / count, length / count))
    try:
        tick(0)
        yield
    finally:
        _span.reset(token)


def wait_until(poll: Callable[[float], Awaited | None]) -> Awaited:
    """Wait for another thread's work without holding a core, and let the watcher stop the wait.

    `poll` takes a timeout, and returns something true once the work is done. That is returned.
    """
    job = _job.get()
    if job:
        _leave_line(job)
    while True:
        if job:
            _report(job)
        awaited = poll(POLL_SECONDS)
        if job and _is_interrupted:  # Ctrl-C may be what ended the work, by killing its process
            raise KeyboardInterrupt
        if awaited:
            return awaited
