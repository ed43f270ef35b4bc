"""Keeping BLAS to one thread.

Our matrix products are too small to gain from a second one. From about n=100 they wake it all the
same, and it spins between them: that doubles the CPU time, and on a shared core the wait.
"""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


def one_blas_thread() -> AbstractContextManager[object]:
    return _libraries().limit(limits=1, user_api="blas")
