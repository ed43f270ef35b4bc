"""Replacing a node's bins by the truth, and letting the rest of the argument run on."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from maxk_core.algebra.distribution import Algebra, Distribution
from maxk_core.algebra.exponentials import Exp
from maxk_core.estimators.note.forward import Forward
from maxk_core.estimators.note.nodes import NODES
from maxk_core.estimators.note.steps import Keep
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import sample_given_last, sample_given_max

SAMPLES = 10_000
_MOST_LOGITS = 2**18  # sorted for one node of the logits
_FEWEST = 200  # samples behind any one distribution
_SAMPLE_SECONDS = {"last": 1e-8, "logit": 3e-8, "v": 2e-8}  # for each logit of each sample


def _count(per: str, n: int, samples: int) -> int:
    return max(min(samples, _MOST_LOGITS * (1 if per == "logit" else 8) // n), _FEWEST)


def patch_seconds(names: Collection[str], n: int) -> float:
    """A rough forecast for one maximum."""
    pers = [NODES[name].per for name in names]
    return sum(5 * _SAMPLE_SECONDS[per] * _count(per, n, SAMPLES) * n for per in pers)


@dataclass(frozen=True)
class TrueBins:
    """Each node's true distribution given the maximum v, sampled and then binned."""

    c: Circuits
    algebra: Algebra
    v: int
    samples: int = SAMPLES
    seed: int = 0
    _passes: dict[str, Forward] = field(default_factory=dict)

    def _forward(self, per: str) -> Forward:
        v, k, rng = self.v, self.c.k, np.random.default_rng([self.seed, 2, self.v])
        count = _count(per, self.c.n, self.samples)
        if per == "last":
            each = max(count // (v + 1), _FEWEST)
            parts = [sample_given_last(rng, each, v=v, last=last, k=k) for last in range(v + 1)]
        else:
            parts = [sample_given_max(rng, np.full(count, v), k)]
        return Forward(self.c, np.concatenate(parts), np.arange(self.c.n))

    def of(self, name: str) -> Distribution:
        """In the batch shape that the argument gives this node."""
        node = NODES[name]
        if node.per not in self._passes:
            self._passes[node.per] = self._forward(node.per)
        samples = node.observe(self._passes[node.per])
        rows = samples.reshape(self.v + 1, -1) if node.per == "last" else samples.T[None]
        return self.algebra.of(rows, logs=node.kind == "log")

    def patching(self, names: Collection[str], keep: Keep) -> Keep:
        """`keep`, given the truth in place of the named nodes."""

        def patched(name: str, value: Any, /) -> Any:
            if name in names:
                value = Exp(self.of(name), None) if isinstance(value, Exp) else self.of(name)
            return keep(name, value)

        return patched
