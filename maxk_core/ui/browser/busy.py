"""How many requests the server is answering, so that previews can stand back when it is busy."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_requests = 0


@contextmanager
def counting_request() -> Iterator[int]:
    """Count a page's run or a preview while it is being answered. Yields the number of others."""
    global _requests
    with _lock:
        others = _requests
        _requests += 1
    try:
        yield others
    finally:
        with _lock:
            _requests -= 1
