"""The note's argument as a value: the choices that it makes, and ways to run it.

The *argument* leads from the circuit matrices to A_v, the soft accuracy given the maximum v. Each
distribution that it names on the way is a *step*.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from maxk_core import limits
from maxk_core.algebra.distribution import Algebra, Binning, Chain, Copies, Distribution
from maxk_core.algebra.exponentials import Exp
from maxk_core.arrays import Floats, Ints
from maxk_core.errors import MaxKError
from maxk_core.estimators.note import steps
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.patching import TrueBins, sample_count
from maxk_core.estimators.note.steps import Keep, Kept, keep_nothing
from maxk_core.estimators.note.tracing import Trace
from maxk_core.model.circuits import Circuits
from maxk_core.model.forward import sampling_seconds
from maxk_core.model.inputs import Distinct
from maxk_core.running import ticks

PREFIXES = ("cumulative", "direct")
SUMS = {"doubling": Copies, "chain": Chain}

_HELD_LOGITS = 2**19  # bin means that wait for the final softmax, which is slow on few rows
_PAIR_SECONDS = 6e-8  # for one operation on a pair of distributions
_POINT_SECONDS = 1e-9  # for each comparison in sorting that operation's b² points
_OTHER_ALGEBRA_SLOWDOWN = 8  # only `Binning` has quick kernels


@dataclass(frozen=True)
class Argument:
    """Call it with circuits and b to get A_v for each possible maximum."""

    algebra: Callable[[int], Algebra] = Binning
    prefixes: str = "cumulative"  # or bin the tokens below each v directly
    sums: str = "doubling"  # or add the copies of a distribution in a chain
    scaled: bool = True  # whether it applies the attention scale
    patch: tuple[str, ...] = ()  # steps that take their true, sampled distribution

    def __post_init__(self) -> None:
        if not callable(self.algebra):
            raise MaxKError("Give Argument the algebra's class, which it will call with b.")
        limits.one_of("prefixes", self.prefixes, PREFIXES)
        limits.one_of("sums", self.sums, SUMS)
        object.__setattr__(self, "patch", limits.some_of("A patched step", self.patch, STEPS))

    def __call__(self, c: Circuits, bins: int) -> Floats:
        maxima = c.maxima
        accuracies: list[float] = []
        if self.patch:  # the truth is sampled for one maximum at a time
            for v in maxima.tolist():
                accuracies.append(self.given(c, bins, v))
                ticks.tick(len(accuracies) / len(maxima))
            return np.array(accuracies)
        held: list[Floats] = []  # chunks of logits that wait to share one final softmax
        done = 0  # maxima whose logits are known
        for logits in self._logits(c, bins, maxima, keep_nothing):
            held.append(logits.values)
            done += len(logits.values)
            if done == len(maxima) or sum(chunk.size for chunk in held) >= _HELD_LOGITS:
                held_logits = Distribution(np.concatenate(held), logits.algebra)
                held_maxima = maxima[len(accuracies) : done]
                held.clear()
                accuracies.extend(steps.output(held_logits, held_maxima).mean())
            ticks.tick(done / len(maxima))
        return np.clip(accuracies, 0, 1)

    def given(self, c: Circuits, bins: int, v: int, keep: Keep = keep_nothing) -> float:
        """A_v for one maximum."""
        maxima = np.array([v])
        keep_patched = TrueBins(c, self.algebra(bins), v).patching(self.patch, keep)
        logits = next(self._logits(c, bins, maxima, keep_patched))
        output = steps.output(logits, maxima, keep_patched)
        return float(np.clip(output.mean()[0], 0, 1))

    def trace(self, c: Circuits, bins: int, v: int) -> Trace:
        means: dict[str, Floats] = {}

        def record(name: str, value: Kept, /) -> Kept:
            binned = value.log() if isinstance(value, Exp) else value
            # Other steps than those by last token have a leading axis for the one maximum.
            means[name] = binned.values if STEPS[name].per == "last" else binned.values[0]
            return value

        accuracy = self.given(c, bins, v, record)
        masses = np.asarray(self.algebra(bins).masses, dtype=float)
        choices = self.prefixes, SUMS[self.sums], self.patch
        return Trace(v, accuracy, means, masses, self._as_read(c), *choices)

    def forecast(self, n: int, k: int, bins: int) -> float:
        """Roughly how many seconds an estimate takes on one core, for distinct tokens."""
        additions = math.log2(k) if self.sums == "doubling" else k  # to sum k - 1 copies
        operations = n * (7 + 2 * additions)  # on pairs of distributions, for one maximum
        per_operation = _PAIR_SECONDS + _POINT_SECONDS * bins**2 * math.log2(bins**2 + 1)
        if self.algebra is not Binning:
            per_operation *= _OTHER_ALGEBRA_SLOWDOWN
        patching = len(self.patch) * sampling_seconds(n, sample_count("logit", n))
        return len(Distinct(n, k).maxima) * (operations * per_operation + patching)

    def _algebra(self, bins: int) -> Algebra:
        """A user's class is tried first, or a wrong kind of result would fail far from its cause.

        A function is not, since it may hand out one instance whose state a trial would change.
        """
        if isinstance(self.algebra, type) and self.algebra is not Binning:
            tried = self.algebra(bins).of(np.arange(1.0, 7.0).reshape(2, 3), np.ones(3))
            if not isinstance(tried, Distribution):
                raise TypeError("`of` must return `super().of(values, self.masses, logs)`.")
        return self.algebra(bins)

    def _as_read(self, c: Circuits) -> Circuits:
        return c if self.scaled else c.with_scale(1)

    def _logits(self, c: Circuits, bins: int, maxima: Ints, keep: Keep) -> Iterator[Distribution]:
        """Sections 3.3 and 3.4 up to the logits, for a chunk of `maxima` at a time."""
        c = self._as_read(c)
        cumulative = self.prefixes == "cumulative"
        copies = SUMS[self.sums]
        for leaves in steps.read_leaves(c, self._algebra(bins), maxima, cumulative):
            on_max, on_other = steps.attention(c, leaves, keep, copies)
            yield steps.logits(c, leaves, on_max, on_other, keep, copies)
