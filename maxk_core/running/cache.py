"""One cache of results for the whole process, bounded by size.

A model is keyed by a hash of its weights, so a result can only reach someone who holds those
weights. Callers that ask at once, as a class following one link does, share one computation.
"""

import dataclasses
import functools
import operator
import threading
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from cachetools import LRUCache

from maxk_core.running import ticks

# Bulky results, mostly samples, are kept apart so that they cannot push out a whole sweep's rows.
BULKY_FROM = 2**17
BULKY_BYTES, SMALL_BYTES = 192 * 2**20, 64 * 2**20

Caller = Callable[..., Any]
Args = ParamSpec("Args")
Result = TypeVar("Result")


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


_bulky: LRUCache[Hashable, Any] = LRUCache(BULKY_BYTES, getsizeof=size_of)
_small: LRUCache[Hashable, Any] = LRUCache(SMALL_BYTES, getsizeof=size_of)
_running: dict[Hashable, threading.Event] = {}
_lock = threading.Lock()


def _key(function: Callable[..., Any], args: tuple[Any, ...], named: dict[str, Any]) -> Hashable:
    values = (*args, *sorted(named.items()))
    return function, *(getattr(arg, "fingerprint", arg) for arg in values)


def remembered(
    function: Callable[Args, Result], via: Caller = operator.call
) -> Callable[Args, Result]:
    """Cache a pure function, called `via` a worker if need be. Callers must not change results."""

    @functools.wraps(function)
    def recall(*args: Args.args, **named: Args.kwargs) -> Result:
        key = _key(function, args, named)
        while True:
            with _lock:
                for results in _small, _bulky:
                    if key in results:
                        return results[key]
                if (elsewhere := _running.get(key)) is None:
                    _running[key] = threading.Event()
                    break
            ticks.wait_until(elsewhere.wait)  # if that caller gives up, this one takes over
        try:
            result = via(function, *args, **named)
            if (size := size_of(result)) <= BULKY_BYTES:
                with _lock:
                    (_small if size < BULKY_FROM else _bulky)[key] = result
            return result
        finally:
            with _lock:
                _running.pop(key).set()

    return recall


def forget_all() -> None:
    with _lock:
        _small.clear()
        _bulky.clear()
