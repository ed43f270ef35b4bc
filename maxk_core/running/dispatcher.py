"""A thread that stands between a caller and an executor, so that Ctrl-C cannot jam the executor.

Python raises KeyboardInterrupt in the main thread, between any two lines. Inside `submit` that
leaves a call half queued, and inside `concurrent.futures.wait` it leaves a future locked. Either
way the pool never finishes, and the program hangs as it exits. So only this thread touches the
executor and its futures. The caller uses two `SimpleQueue`s, which are safe to interrupt.
"""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from maxk_core.running import ticks

Call = tuple[Any, ...]  # a function's arguments
# Starts a call. Its second argument says, at any time, whether the result is still wanted.
Submit = Callable[[Call, Callable[[], bool]], Future[Any]]


@dataclass(frozen=True)
class Outcome:
    call: Call
    value: Any = None
    error: BaseException | None = None

    def result(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value


class Dispatcher:
    def __init__(self, submit: Submit, *, cancels: bool) -> None:
        """If it `cancels`, closing it cancels the calls that have not started."""
        self.under_way = 0  # calls that were sent, and not yet received
        self._submit = submit
        self._cancels = cancels
        self._is_closed = False
        self._calls: SimpleQueue[Call | None] = SimpleQueue()
        self._outcomes: SimpleQueue[Outcome] = SimpleQueue()
        self._unfinished: set[Future[Any]] = set()
        threading.Thread(target=self._submit_calls, daemon=True).start()

    def send(self, calls: Iterable[Call]) -> None:
        for call in calls:
            self._calls.put(call)
            self.under_way += 1

    def receive(self) -> Outcome:
        """Wait for the next call to finish."""
        outcome = ticks.wait_until(self._next_outcome)
        self.under_way -= 1
        return outcome

    def close(self) -> None:
        self._is_closed = True
        self._calls.put(None)  # wakes the thread

    def _next_outcome(self, timeout: float) -> Outcome | None:
        with suppress(Empty):
            return self._outcomes.get(timeout=timeout)
        return None

    def _submit_calls(self) -> None:
        while True:
            call = self._calls.get()
            if call is None or self._is_closed:
                break
            try:
                future = self._submit(call, lambda: not self._is_closed)
            except BaseException as error:  # the caller would otherwise wait for ever
                self._outcomes.put(Outcome(call, error=error))
            else:
                self._unfinished.add(future)
                future.add_done_callback(partial(self._deliver, call))
        if self._cancels:
            for future in self._unfinished.copy():
                future.cancel()

    def _deliver(self, call: Call, future: Future[Any]) -> None:
        self._unfinished.discard(future)
        try:
            outcome = Outcome(call, value=future.result())
        except BaseException as error:
            outcome = Outcome(call, error=error)
        self._outcomes.put(outcome)
