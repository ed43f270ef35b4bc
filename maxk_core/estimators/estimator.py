"""An estimator as a value. Callers ask what it offers, never what it is called."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from maxk_core.arrays import Floats
from maxk_core.estimators.note.argument import Argument
from maxk_core.model.circuits import Circuits


@dataclass(frozen=True, repr=False)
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

    def __hash__(self) -> int:
        return hash(self.name)  # the function need not be hashable

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Estimator({self.name!r})"

    @property
    def argument(self) -> Argument | None:
        """The note's argument behind it, which can be traced."""
        return self.function if isinstance(self.function, Argument) else None

    def accuracies(self, c: Circuits, bins: int) -> Floats:
        return np.asarray(self.function(c, bins))

    def given(self, c: Circuits, bins: int, v: int) -> float:
        one_v = self.argument.given if self.argument else self.one_v
        return one_v(c, bins, v) if one_v else float(self.accuracies(c, bins)[v - c.k + 1])

    def seconds(self, n: int, k: int, bins: int) -> float:
        """Without a forecast of its own, it is taken to cost what the note's does."""
        if self.forecast:
            return self.forecast(n, k, bins)
        return (n - k + 1) * (self.argument or Argument()).seconds_given(n, k, bins)
