"""Running many calls in the worker processes, or on any executor, and yielding their results."""

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import cloudpickle

from maxk_core.errors import MaxKError
from maxk_core.running import cache, ticks, workers
from maxk_core.running.dispatcher import Call, Dispatcher, Outcome
from maxk_core.running.worker import AbandonedError

Result = TypeVar("Result")

_REMOTE_UNDER_WAY = 2048  # enough to fill a cluster, without holding a whole study in memory
_sharing = threading.Lock()


def as_finished(
    function: Callable[..., Result], calls: Iterable[Call], executor: Executor | None = None
) -> Generator[Result, None, None]:
    """`function(*call)` for each call, as it finishes. Closing the iterator stops what is left."""
    with closing(outcomes(function, calls, executor)) as finished:
        for outcome in finished:
            yield outcome.result()


def outcomes(
    function: Callable[..., Any],
    calls: Iterable[Call],
    executor: Executor | None = None,
    *,
    shared: bool = True,
) -> Generator[Outcome, None, None]:
    """Like `as_finished`, but a call that fails does not end the others.

    A call that is not `shared` is run even if the same has been run before.
    """
    if executor is None:
        # Each caller has only a few calls under way, so that callers take turns in the pool.
        most_under_way = 2 * ticks.CORES
        submit = _submit_shared if shared else _submit
        dispatcher = Dispatcher(partial(submit, function), cancels=False)
    else:
        most_under_way = _REMOTE_UNDER_WAY
        dispatcher = Dispatcher(
            lambda call, _: executor.submit(_packed(function, call)), cancels=True
        )
    unsent = iter(calls)
    with closing(dispatcher):
        dispatcher.send(islice(unsent, most_under_way))
        while dispatcher.under_way:
            outcome = dispatcher.receive()
            if isinstance(outcome.error, AbandonedError):  # by a caller that it was shared with
                dispatcher.send([outcome.call])
            else:
                dispatcher.send(islice(unsent, 1))
                yield outcome


def _submit(function: Callable[..., Any], call: Call, is_wanted: Callable[[], bool]) -> Future[Any]:
    return workers.submit(_packed(function, call), is_wanted)


def _submit_shared(
    function: Callable[..., Any], call: Call, is_wanted: Callable[[], bool]
) -> Future[Any]:
    """A call is shared with everyone who asks for the same, whether finished or under way."""
    key = cache.key(function, *call)
    with _sharing:
        future = cache.worker_calls.get(key)
        if future is None or (future.done() and future.exception()):
            future = _submit(function, call, is_wanted)
            cache.worker_calls[key] = future
        return future


def _packed(function: Callable[..., Any], call: Call) -> Callable[[], Any]:
    """The call in a form that plain pickle can send, though it may hold a lambda."""
    try:
        return partial(_unpack_and_call, cloudpickle.dumps(partial(function, *call)))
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
        f"Your estimator cannot be copied to a worker process ({error}). Make what cannot be "
        "pickled, such as a lock or an open file, inside a function that it calls."
    )
