"""`Estimator`, which wraps any method, built in or a user's, and checks what it returns.

A_v is the soft accuracy given that the input's maximum is v, and b is the number of bins. Callers
ask an estimator what it offers, never what it is called.
"""

import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from maxk_core import limits
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.estimators.note.argument import Argument
from maxk_core.estimators.note.tracing import Trace
from maxk_core.model import phrases
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import KINDS, Distinct
from maxk_core.running import copies, own_code

# A name goes into links, legends and CSV files, so it holds nothing that they would interpret.
_NAME = re.compile(r"[^\W_]([\w .,()=+/-]*[\w.)+])?")
_ROUNDING = 1e-6  # how far outside 0 to 1 an A_v may fall
BUILT_IN = "built-in"  # the `cache_key` of our own estimators


def is_name(name: object) -> bool:
    """Whether an estimator can have this name."""
    return isinstance(name, str) and bool(_NAME.fullmatch(name))


class UnsupportedError(MaxKError):
    """The estimator is not meant for such a model."""


@dataclass(frozen=True, eq=False, repr=False)
class Estimator:
    """A name, and a function from circuits and b to A_v for each v of `circuits.maxima`."""

    name: str
    function: Callable[[Circuits, int], ArrayLike]
    about: str = "your own estimator"
    _: KW_ONLY
    # Optional abilities. An `Argument` as the function supplies `one_v`, `forecast` and a trace.
    one_v: Callable[[Circuits, int, int], float] | None = None  # A_v from circuits, b and v
    forecast: Callable[[int, int, int], float] | None = None  # seconds from n, k and b
    warnings: Callable[[Circuits, int, Floats], list[str]] | None = None  # from circuits, b and A_v
    # Its own predictions of some steps, as (points, weights), from circuits, b and v.
    distributions: Callable[[Circuits, int, int], Mapping[str, tuple[Floats, Floats]]] | None = None
    # A user's estimator gets these two from `with_revision` or `load_plugin`.
    revision: str = ""  # which version of its code it is, for saved results
    cache_key: str = ""  # results are reused only under the same key

    def __post_init__(self) -> None:
        if not is_name(self.name):
            raise MaxKError(
                f"{self.name!r:.60} cannot name an estimator. Call Estimator(name, function) with "
                "a name that starts with a letter or digit, and holds only those and _ .,()=+/-."
            )
        if not callable(self.function):
            raise MaxKError(f"The estimator {self} needs a function, not {self.function!r:.60}.")

    @property
    def _identity(self) -> tuple[object, ...]:
        """An `Argument` is compared by its choices, and any other function by identity."""
        return self.name, self.cache_key, self.argument or id(self.function)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Estimator) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Estimator({self.name!r})"

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """A worker must run a user's code as it is here, and not as it is in its file."""
        if self.cache_key in ("", BUILT_IN):
            return super().__reduce_ex__(protocol)
        return copies.reduced(self, self._packed)

    @cached_property
    def _packed(self) -> copies.Packed:
        """Made once, so that all the calls of a sweep get the same copy."""
        return copies.Packed.of({field.name: getattr(self, field.name) for field in fields(self)})

    @property
    def argument(self) -> Argument | None:
        """The note's argument behind it, which can be traced and patched."""
        return self.function if isinstance(self.function, Argument) else None

    @property
    def has_steps(self) -> bool:
        """Whether it has the note's binned steps, and so a trace, patches and the other choices."""
        return self.argument is not None

    def changed(self, **choices: Any) -> "Estimator":
        """This one with other choices in its argument. A choice of None is left as it is."""
        given = {choice: value for choice, value in choices.items() if value is not None}
        usual = self.argument or Argument()
        asked = replace(usual, **given)  # which checks them
        changes = [choice for choice in given if getattr(asked, choice) != getattr(usual, choice)]
        if not changes:
            return self
        if self.argument is None:
            raise MaxKError(f"{self} has no binned steps, so it takes no {' or '.join(changes)}.")
        labels = [_label(choice, getattr(asked, choice)) for choice in changes]
        return replace(self, name=f"{self} ({', '.join(labels)})", function=asked)

    @contextmanager
    def reporting_failures(self) -> Iterator[None]:
        """Turn whatever its code raises into an error that names it and the line."""
        try:
            with np.errstate():  # which undoes any `np.seterr` of its own
                yield
        except NotImplementedError as error:
            reason = str(error) if self.cache_key == BUILT_IN else explained(error)
            raise UnsupportedError(f"The estimator {self} does not apply: {reason}") from error
        except (Exception, SystemExit) as error:
            raise MaxKError(f"The estimator {self} failed: {explained(error)}") from error

    def accuracies(self, c: Circuits, bins: int) -> Floats:
        """A_v for each of `c.maxima`. A failure that comes only with repeats says so."""
        try:
            return self._accuracies(c, bins)
        except MaxKError as error:
            may_be_for_distinct = self.cache_key != BUILT_IN and not isinstance(c.inputs, Distinct)
            if not may_be_for_distinct or not self._works_on_distinct_tokens(c, bins):
                raise
            raise UnsupportedError(
                f"The estimator {self} works for distinct tokens, but not for inputs with repeats. "
                "Make it return an A_v for each v of circuits.maxima, which then starts at 0. Or "
                f"{phrases.how_to_switch(Distinct.name)}. {error}"
            ) from error

    def _works_on_distinct_tokens(self, c: Circuits, bins: int) -> bool:
        try:
            self._accuracies(replace(c, input_kind=Distinct.name), bins)
        except MaxKError:
            return False
        return True

    def _accuracies(self, c: Circuits, bins: int) -> Floats:
        with self.reporting_failures():
            returned = np.array(self.function(c, bins))
        maxima = c.maxima
        if returned.shape != maxima.shape or returned.dtype.kind not in "fiub":
            raise MaxKError(
                f"The estimator {self} returned {returned.dtype} values of shape {returned.shape}. "
                f"It must return {len(maxima)} numbers: A_v for v from {maxima[0]} to {maxima[-1]}."
            )
        return np.array([self._checked(A_v, v) for A_v, v in zip(returned, maxima, strict=True)])

    def warnings_on(self, c: Circuits, bins: int, accuracies: Floats) -> list[str]:
        """Its warnings about these A_v. It sees a copy of them, so it cannot change them."""
        if self.warnings is None:
            return []
        with self.reporting_failures():
            sentences = self.warnings(c, bins, accuracies.copy()) or ()
            return [str(sentence) for sentence in limits.one_or_many(sentences)]

    def given(self, c: Circuits, bins: int, v: int) -> float:
        """A_v for one maximum."""
        one_v: Callable[[Circuits, int, int], float]
        if self.argument:
            one_v = self.argument.given
        elif self.one_v and isinstance(c.inputs, Distinct):
            one_v = self.one_v
        else:  # with repeats, only the whole answer shows whether it is meant for them
            return float(self.accuracies(c, bins)[c.inputs.index(v)])
        with self.reporting_failures():
            accuracy = float(one_v(c, bins, v))
        return self._checked(accuracy, v)

    def trace(self, c: Circuits, bins: int, v: int) -> Trace:
        if self.argument is None:
            raise MaxKError(f"{self} has no binned steps. Trace paper or as-published.")
        with self.reporting_failures():
            traced = self.argument.trace(c, bins, v)
        self._checked(traced.value, v)
        return traced

    def _checked(self, accuracy: float, v: int) -> float:
        """A_v as a probability. Rounding may have put it just outside 0 to 1."""
        if not -_ROUNDING <= accuracy <= 1 + _ROUNDING:
            shown = "NaN" if np.isnan(accuracy) else f"{accuracy:g}"
            raise MaxKError(
                f"The estimator {self} returned {shown} for v={v}. Each A_v must be a probability, "
                "from 0 to 1."
            )
        return min(max(float(accuracy), 0.0), 1.0)

    def seconds(self, n: int, k: int, bins: int, kind: str = Distinct.name) -> float:
        """Without a forecast of its own, it is taken to cost what the note's argument does.

        A forecast is for distinct tokens. Another `kind` of inputs has more maxima to go through.
        """
        forecast = self.forecast or (self.argument or Argument()).forecast
        more_maxima = len(KINDS[kind](n, k).maxima) / len(Distinct(n, k).maxima)
        return more_maxima * forecast(n, k, bins)


def _label(choice: str, value: Any) -> str:
    """A changed choice as it appears in an estimator's name, such as "direct prefixes"."""
    if choice == "patch":
        return f"{'+'.join(value) or 'nothing'} patched"
    return f"{value} {choice}"


def revision_of_code(digest: str) -> str:
    """The `revision` of a user's code. Its prefix keeps a spreadsheet from reading a number."""
    return f"code-{digest[:8]}"


def explained(error: BaseException) -> str:
    """An exception from a user's code, with the last line of it that is not a library's."""
    description = f"{type(error).__name__}: {error}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if own_code.is_own_file(frame.filename):
            return f"{description} ({Path(frame.filename).name}, line {frame.lineno})"
    return description
