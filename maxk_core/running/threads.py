"""Holding numerical libraries to one thread while we compute, and then putting them back.

Our matrix products are too small to gain from a second thread. From about 100 tokens they wake it
all the same, and it spins between them: that doubles the CPU time, and on a shared core the wait.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy  # noqa: F401 (loads the BLAS library that `_libraries` must find)
from threadpoolctl import ThreadpoolController

# A worker process starts with these, so that BLAS never creates its idle threads there.
ONE_THREAD_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}

_libraries = cache(ThreadpoolController)  # finding them takes milliseconds
_blas_owner = threading.Lock()
_torch_lock = threading.Lock()
_torch_users: dict[object, int] = {}  # each with the count of threads that it will restore


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS has one limit for the whole process, so only one caller at a time sets and restores it.

    A caller that overlaps with that one leaves the limit alone. It would otherwise mistake the
    temporary limit for the usual one, and restore that. If it outlasts the first caller, it
    finishes without a limit, which only costs time.
    """
    if not _blas_owner.acquire(blocking=False):
        yield
        return
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_owner.release()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Torch has a count for each thread, so each caller restores its own.

    A thread that starts while another is in here inherits the temporary count of 1. So all callers
    that overlap restore the count that the first of them found.
    """
    import torch

    user = object()
    with _torch_lock:
        usual = next(iter(_torch_users.values()), torch.get_num_threads())
        _torch_users[user] = usual
    try:
        torch.set_num_threads(1)
        yield
    finally:
        with _torch_lock:
            torch.set_num_threads(usual)
            del _torch_users[user]
