"""Patching: replacing a step's bins by the truth, and letting the rest of the argument run on.

A step's truth is its distribution in real forward passes, on sampled inputs with the maximum v.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from maxk_core.algebra.distribution import Algebra, Binning, Distribution
from maxk_core.algebra.exponentials import Exp
from maxk_core.estimators.note.forward import Forward
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.steps import Keep
from maxk_core.model.circuits import Circuits

SAMPLES = 10_000
# The most logits, n for each sample, that are computed for one step.
_MOST_LOGITS = 2**21
_MOST_SORTED_LOGITS = 2**18  # for a step with a distribution for each logit, which sorts them all
_FEWEST = 200  # samples behind any one distribution


def sample_count(per: str, n: int, samples: int = SAMPLES) -> int:
    """How many inputs to sample for a step whose `Step.per` is `per`."""
    most_logits = _MOST_SORTED_LOGITS if per == "logit" else _MOST_LOGITS
    return max(min(samples, most_logits // n), _FEWEST)


@dataclass(frozen=True)
class TrueBins:
    """Each step's true distribution given the maximum v, sampled and then binned."""

    c: Circuits
    algebra: Algebra
    v: int
    samples: int = SAMPLES
    seed: int = 0
    _passes: dict[str, Forward] = field(default_factory=dict)  # by `Step.per`, once sampled

    def _forward(self, per: str) -> Forward:
        v, inputs = self.v, self.c.inputs
        rng = np.random.default_rng([self.seed, 2, v])
        count = sample_count(per, self.c.n, self.samples)
        if per == "last":  # the samples are shared among the last tokens
            count = max(count // (v + 1), _FEWEST)
        count += -count % self.algebra.size  # rounded up, so that the bins share them evenly
        if per == "last":
            parts = [inputs.sample(rng, count, v=v, last=last) for last in range(v + 1)]
        else:
            parts = [inputs.sample(rng, count, v=v)]
        return Forward(self.c, np.concatenate(parts), np.arange(self.c.n))

    def of(self, name: str) -> Distribution:
        """One step's true distribution, in the batch shape that the argument gives it."""
        step = STEPS[name]
        if step.per not in self._passes:
            self._passes[step.per] = self._forward(step.per)
        samples = step.observe(self._passes[step.per])
        rows = samples.reshape(self.v + 1, -1) if step.per == "last" else samples.T[None]
        if type(self.algebra) is Binning and step.kind != "log":  # several times quicker
            ordered = np.sort(np.ascontiguousarray(rows))
            runs = ordered.reshape(*rows.shape[:-1], self.algebra.size, -1)  # one for each bin
            return Distribution(runs.mean(axis=-1), self.algebra)
        return self.algebra.of(rows, logs=step.kind == "log")

    def patching(self, names: Collection[str], keep: Keep) -> Keep:
        """Wrap `keep` so that it receives the truth in place of the named steps."""

        def patched(name: str, value: Any, /) -> Any:
            if name in names:
                value = Exp(self.of(name), None) if isinstance(value, Exp) else self.of(name)
            return keep(name, value)

        return patched
