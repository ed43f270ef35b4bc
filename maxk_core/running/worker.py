"""What runs inside a worker process, and the messages that pass between it and `workers`."""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import psutil

from maxk_core.running import ticks

STOP = "stop"  # asks the call under way to end at its next tick

_parent: Any = None  # the connection to it


class AbandonedError(BaseException):
    """Whoever asked for this call has moved on. No handler of errors should catch that."""


class Request(NamedTuple):
    call: Callable[[], Any]
    import_path: list[str]
    folder: str  # the working one


class TimeLimit(NamedTuple):
    seconds: float  # from now


class Reply(NamedTuple):
    value: Any = None
    error: BaseException | None = None


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Have this worker killed if the block takes longer. Only a call in a worker can use it."""
    _parent.send(TimeLimit(seconds))
    try:
        yield
    finally:
        _parent.send(TimeLimit(math.inf))


def serve(parent: Any, parent_id: int) -> None:
    """Answer requests until the parent has gone."""
    global _parent
    _parent = parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    # A method may start processes here, just as it can in the caller's.
    multiprocessing.current_process().daemon = False
    multiprocessing.set_start_method(None, force=True)
    threading.Thread(target=_end_with, args=(parent_id,), daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            message = parent.recv()
            if isinstance(message, Request):  # a STOP can come just after its call has ended
                parent.send(_answer(message))


def _answer(request: Request) -> Reply:
    sys.path[:] = request.import_path
    with suppress(OSError):
        os.chdir(request.folder)
    try:
        # One method's filters for warnings must not reach the next call.
        with warnings.catch_warnings(), ticks.watching(_stop_if_asked):
            return Reply(request.call())
    except BaseException as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return Reply(error=error)


def _stop_if_asked(_fraction: float) -> None:
    if _parent.poll():
        raise AbandonedError


def _end_with(parent_id: int) -> None:
    """End this worker once its parent has gone. On Windows, `os.getppid` would never tell."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(0)
