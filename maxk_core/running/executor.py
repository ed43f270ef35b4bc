"""Running many calls in the worker processes, or on any executor, and yielding their results."""

import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from maxk_core.errors import MaxKError
from maxk_core.running import cache, ticks, workers
from maxk_core.running.courier import Call, Courier

Result = TypeVar("Result")

_REMOTE_UNDER_WAY = 2048  # enough to fill a cluster, without holding a whole study in memory
_MOST_DEATHS = 3  # of the pool, during one caller's calls
_sharing = threading.Lock()


class _AbandonedError(BaseException):
    """Whoever asked for this call has moved on. No handler of errors should catch that."""


def as_finished(
    function: Callable[..., Result], calls: Iterable[Call], executor: Executor | None = None
) -> Generator[Result, None, None]:
    """`function(*call)` for each call, as it finishes. Closing the iterator stops what is left."""
    if executor is None:
        return _in_workers(function, calls)
    return _on_executor(executor, function, calls)


def _on_executor(
    executor: Executor, function: Callable[..., Result], calls: Iterable[Call]
) -> Generator[Result, None, None]:
    def submit(call: Call) -> Future[Result]:
        return executor.submit(_unpack_and_call, _packed(function, call))

    unsent = iter(calls)
    with closing(Courier(submit, cancels=True)) as courier:
        courier.send(islice(unsent, _REMOTE_UNDER_WAY))
        while courier.under_way:
            yield courier.receive().result()
            courier.send(islice(unsent, 1))


def _in_workers(
    function: Callable[..., Result], calls: Iterable[Call]
) -> Generator[Result, None, None]:
    """Each caller has only a few calls under way, so that callers take turns in the pool."""
    unsent = iter(calls)
    most_under_way = 2 * ticks.CORES
    calls_lost = 0
    with (
        tempfile.TemporaryDirectory(prefix="maxk-") as lease,
        closing(Courier(partial(_submit_shared, lease, function), cancels=False)) as courier,
    ):
        courier.send(islice(unsent, most_under_way))
        while courier.under_way:
            outcome = courier.receive()
            if isinstance(outcome.error, BrokenExecutor):
                calls_lost += 1
                if calls_lost > _MOST_DEATHS * most_under_way:
                    raise MaxKError("The worker processes keep dying, perhaps out of memory.")
                courier.send([outcome.call])
            elif isinstance(outcome.error, _AbandonedError):  # by a caller that it was shared with
                courier.send([outcome.call])
            else:
                result = outcome.result()
                courier.send(islice(unsent, 1))
                yield result


def _submit_shared(lease: str, function: Callable[..., Any], call: Call) -> Future[Any]:
    """A call is shared with everyone who asks for the same, whether finished or under way."""
    key = cache.key(function, *call)
    with _sharing:
        future = cache.worker_calls.get(key)
        if future is None or (future.done() and future.exception()):
            future = workers.submit(_call_while_wanted, lease, sys.path, _packed(function, call))
            cache.worker_calls[key] = future
        return future


def _call_while_wanted(lease: str, import_path: list[str], packed: bytes) -> Any:
    """Make the call in a worker. The caller stops it by removing the folder `lease`."""

    def check(_fraction: float) -> None:
        if not Path(lease).exists():
            raise _AbandonedError

    sys.path[:] = import_path
    with ticks.watching(check):
        ticks.tick(0)
        return _unpack_and_call(packed)


def _packed(function: Callable[..., Any], call: Call) -> bytes:
    try:
        return cloudpickle.dumps(partial(function, *call))  # which, unlike pickle, takes a lambda
    except Exception as error:
        raise _unsendable(error) from error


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
