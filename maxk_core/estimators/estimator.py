"""An estimator as a value. Callers ask what it offers, never what it is called."""

import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.estimators.note.argument import Argument
from maxk_core.estimators.note.tracing import Trace
from maxk_core.model.circuits import Circuits

# A name goes into links, legends and CSV files, so it holds nothing that they would interpret.
_NAME = re.compile(r"[^\W_]([\w .,()=+/-]*[\w.)+])?")
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Estimator:
    """A name, and a function from circuits and b to A_v for each v from k - 1 up."""

    name: str
    function: Callable[[Circuits, int], ArrayLike]
    about: str = "your own estimator"
    _: KW_ONLY
    # What else it may offer. An `Argument` as the function brings the first two, and a trace.
    one_v: Callable[[Circuits, int, int], float] | None = None  # A_v from circuits, b and v
    forecast: Callable[[int, int, int], float] | None = None  # seconds from n, k and b
    warnings: Callable[[Circuits, int, Floats], list[str]] | None = None  # from circuits, b and A_v
    # Its own predictions of some nodes, as (points, weights), from circuits, b and v.
    distributions: Callable[[Circuits, int, int], Mapping[str, tuple[Floats, Floats]]] | None = None
    source: str = ""  # tells it from another estimator of the same name, in a sweep's file

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not _NAME.fullmatch(self.name):
            raise MaxKError(
                f"{self.name!r:.60} cannot name an estimator. Call Estimator(name, function) with "
                "a name that starts with a letter or digit, and holds only those and _ .,()=+/-."
            )
        if not callable(self.function):
            raise MaxKError(f"The estimator {self} needs a function, not {self.function!r:.60}.")

    @property
    def _identity(self) -> tuple[object, ...]:
        return self.name, self.source, self.argument or id(self.function)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Estimator) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Estimator({self.name!r})"

    @property
    def argument(self) -> Argument | None:
        """The note's argument behind it, which can be traced and patched."""
        return self.function if isinstance(self.function, Argument) else None

    def changed(self, **choices: Any) -> "Estimator":
        """This one with other choices in its argument. A choice at its default changes nothing."""
        asked, usual = Argument(**choices), Argument()
        new = {
            key: getattr(asked, key)
            for key in choices
            if getattr(asked, key) != getattr(usual, key)
        }
        if not new:
            return self
        if self.argument is None:
            raise MaxKError(f"{self} has no binned steps, so it takes no {' or '.join(new)}.")
        said = [
            f"{'+'.join(x)} patched" if key == "patch" else f"{x} {key}" for key, x in new.items()
        ]
        name, function = f"{self} ({', '.join(said)})", replace(self.argument, **new)
        return Estimator(name, function, self.about, source=self.source or "built_in")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn whatever its code raises into an error that names it and the line."""
        try:
            yield
        except (Exception, SystemExit) as error:
            raise MaxKError(f"The estimator {self} failed: {explained(error)}") from error

    def accuracies(self, c: Circuits, bins: int) -> Floats:
        with self.blamed():
            found = np.array(self.function(c, bins))
        count = c.n - c.k + 1
        if found.shape != (count,) or found.dtype.kind not in "fiub":
            raise MaxKError(
                f"The estimator {self} returned {found.dtype} values of shape {found.shape}. "
                f"It must return {count} numbers: A_v for v from {c.k - 1} to {c.n - 1}."
            )
        return self._probabilities(found, c.k - 1)

    def given(self, c: Circuits, bins: int, v: int) -> float:
        if not (one_v := self.argument.given if self.argument else self.one_v):
            return float(self.accuracies(c, bins)[v - c.k + 1])
        with self.blamed():
            found = float(one_v(c, bins, v))
        return float(self._probabilities(np.array([found]), v)[0])

    def trace(self, c: Circuits, bins: int, v: int) -> Trace:
        if self.argument is None:
            raise MaxKError(f"{self} has no binned intermediates. Trace paper or as-published.")
        with self.blamed():
            traced = self.argument.trace(c, bins, v)
        self._probabilities(np.array([traced.value]), v)
        return traced

    def _probabilities(self, found: np.ndarray, first_v: int) -> Floats:
        if (wrong := np.flatnonzero(~(np.abs(found - 0.5) <= 0.5 + _ROUNDING))).size:
            value = "NaN" if np.isnan(found[wrong[0]]) else f"{found[wrong[0]]:g}"
            raise MaxKError(
                f"The estimator {self} returned {value} for v={first_v + wrong[0]}. Each A_v must "
                "be a probability, from 0 to 1."
            )
        return np.clip(found.astype(float), 0, 1)

    def seconds(self, n: int, k: int, bins: int) -> float:
        """Without a forecast of its own, it is taken to cost what the note's does."""
        if self.forecast:
            return self.forecast(n, k, bins)
        return (n - k + 1) * (self.argument or Argument()).seconds_given(n, k, bins)


def explained(error: BaseException) -> str:
    """An exception from a user's code, with the last line of it that is not a library's."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not re.search(r"maxk_core|-packages|<frozen", f.filename)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"
