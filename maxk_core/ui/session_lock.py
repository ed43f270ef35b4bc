"""A visitor's runs take turns on their session.

An action starts a new run at once, while the one that it replaces may still be going. Streamlit
gives each run its own lock, so one could change the session while the other loops over it. Turning
off `runner.fastReruns` would prevent that too, but a user's slow estimator would then freeze the
page.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any
from unittest.mock import patch
from weakref import WeakValueDictionary

from streamlit.runtime.scriptrunner import script_runner
from streamlit.runtime.state import SafeSessionState, SessionState

# By the session's id, since it cannot be hashed. The runs that hold a lock hold its session too.
_locks: WeakValueDictionary[int, RLock] = WeakValueDictionary()


class _TakingTurns(SafeSessionState):
    """One run's access to the session. Its `_yield_callback` ends a run that was replaced."""

    def __init__(self, state: SessionState, yield_callback: Callable[[], None]) -> None:
        super().__init__(state, yield_callback)
        # Assigning an attribute would store it in the session.
        vars(self)["_lock"] = _locks.setdefault(id(state), self._lock)

    def on_script_will_rerun(self, *args: Any, **kwargs: Any) -> None:
        """Callbacks that have begun run to their end, or a click would drop a file being read."""
        end_if_replaced = self._yield_callback
        with self._lock:
            end_if_replaced()
            vars(self)["_yield_callback"] = lambda: None
            try:
                super().on_script_will_rerun(*args, **kwargs)
            finally:
                vars(self)["_yield_callback"] = end_if_replaced


@contextmanager
def one_lock_per_session() -> Iterator[None]:
    with patch.object(script_runner, "SafeSessionState", _TakingTurns):
        yield
