"""One cache of results for the whole process, bounded by size.

A model is keyed by a hash of its weights, so a result can only reach someone who holds those
weights. Callers that ask at once, as a class following one link does, share one computation.
"""

import dataclasses
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from maxk_core.running import ticks

BULKY_BYTES = 192 * 2**20
SMALL_BYTES = 64 * 2**20

Function = TypeVar("Function", bound=Callable[..., Any])


def size_of(value: object) -> int:
    """Bytes held, generously."""
    if isinstance(value, np.ndarray):
        return 200 + (value.base if isinstance(value.base, np.ndarray) else value).nbytes
    if isinstance(value, pd.DataFrame):
        return 8000 + 16 * value.size
    if dataclasses.is_dataclass(value):
        return size_of(vars(value))
    if isinstance(value, dict | list | tuple):
        return 200 + sum(map(size_of, value.values() if isinstance(value, dict) else value))
    return 100


class _StoppableCondition(threading.Condition):
    """Waiting for another caller's result holds no core, and can be stopped like any work."""

    def wait_for(self, predicate: Callable[[], Any], timeout: float | None = None) -> Any:
        if not predicate():
            ticks.wait_until(partial(super().wait_for, predicate))
        return True


_bulky: LRUCache[Hashable, Any] = LRUCache(BULKY_BYTES, getsizeof=size_of)
_small: LRUCache[Hashable, Any] = LRUCache(SMALL_BYTES, getsizeof=size_of)
_computing = _StoppableCondition()
_wrappers: dict[Callable[..., Any], Any] = {}  # one for each function, so that callers can share
worker_calls: LRUCache[Hashable, Future[Any]] = LRUCache(8192)  # finished or under way


def key(function: Callable[..., Any], /, *args: Any, **named: Any) -> Hashable:
    values = (*args, *sorted(named.items()))
    return function, *(getattr(value, "fingerprint", value) for value in values)


def remembered(function: Function, *, bulky: bool = False) -> Function:
    """Cache a pure function. Samples are `bulky`, and cannot push out other results.

    Callers must not change what they get.
    """
    if function not in _wrappers:
        wrap = cached(_bulky if bulky else _small, partial(key, function), condition=_computing)
        _wrappers.setdefault(function, wrap(function))  # another thread may have been quicker
    return cast(Function, _wrappers[function])


def forget_all() -> None:
    with _computing:
        for results in _small, _bulky, worker_calls:
            results.clear()
