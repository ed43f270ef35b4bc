"""Ctrl-C ends a command promptly, and without a traceback.

Python's own handler raises KeyboardInterrupt between any two lines, even halfway through a
library's import or its start of a browser. Ours only takes note. The command then stops at its next
tick, where that is safe, and if no tick comes soon the process is ended.
"""

import multiprocessing
import os
import signal
import threading
from types import FrameType
from typing import NoReturn

EXIT_CODE = 130
GRACE_SECONDS = 1.5  # for a command to reach a tick, and to tidy up

_reporting = threading.Lock()  # never released, so that the interruption is reported once


def end_at_once() -> None:
    """Take over Ctrl-C, unless it is ignored, as it is in a shell's background job."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _end_at_once)


def end_at_next_tick() -> None:
    """Call this when the command starts work that it would have to tidy up."""
    if signal.getsignal(signal.SIGINT) is _end_at_once:
        signal.signal(signal.SIGINT, _end_at_next_tick)


def report() -> None:
    if _reporting.acquire(blocking=False):
        os.write(2, b"maxk: interrupted\n")  # print is not safe in a signal handler


def _end_at_next_tick(_signal: int, _frame: FrameType | None) -> None:
    from maxk_core.running import ticks  # loaded by now; too slow to load before the handler is set

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second press could do no better
    ticks.interrupt()
    deadline = threading.Timer(GRACE_SECONDS, _end_at_once)
    deadline.daemon = True
    deadline.start()


def _end_at_once(_signal: int = signal.SIGINT, _frame: FrameType | None = None) -> NoReturn:
    report()
    for worker in multiprocessing.active_children():
        worker.terminate()
    os._exit(EXIT_CODE)
