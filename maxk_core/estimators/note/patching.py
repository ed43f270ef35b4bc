"""Replacing a node's bins by the truth, and letting the rest of the argument run on."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from maxk_core.algebra.distribution import Algebra, Binning, Distribution
from maxk_core.algebra.exponentials import Exp
from maxk_core.estimators.note.forward import Forward
from maxk_core.estimators.note.nodes import NODES
from maxk_core.estimators.note.steps import Keep
from maxk_core.model.circuits import Circuits

SAMPLES = 10_000
_MOST_LOGITS = 2**18  # sorted for one node of the logits
_FEWEST = 200  # samples behind any one distribution


def sample_count(per: str, n: int, samples: int = SAMPLES) -> int:
    return max(min(samples, _MOST_LOGITS * (1 if per == "logit" else 8) // n), _FEWEST)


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
        v, inputs, rng = self.v, self.c.inputs, np.random.default_rng([self.seed, 2, self.v])
        count = sample_count(per, self.c.n, self.samples)
        count = max(count // (v + 1), _FEWEST) if per == "last" else count
        count += -count % self.algebra.size  # so that the bins share them evenly
        if per == "last":
            parts = [inputs.sample(rng, count, v=v, last=last) for last in range(v + 1)]
        else:
            parts = [inputs.sample(rng, count, v=v)]
        return Forward(self.c, np.concatenate(parts), np.arange(self.c.n))

    def of(self, name: str) -> Distribution:
        """In the batch shape that the argument gives this node."""
        node = NODES[name]
        if node.per not in self._passes:
            self._passes[node.per] = self._forward(node.per)
        samples = node.observe(self._passes[node.per])
        rows = samples.reshape(self.v + 1, -1) if node.per == "last" else samples.T[None]
        if type(self.algebra) is Binning and node.kind != "log":  # several times quicker
            runs = np.sort(np.ascontiguousarray(rows)).reshape(
                *rows.shape[:-1], self.algebra.size, -1
            )
            return Distribution(runs.mean(axis=-1), self.algebra)
        return self.algebra.of(rows, logs=node.kind == "log")

    def patching(self, names: Collection[str], keep: Keep) -> Keep:
        """`keep`, given the truth in place of the named nodes."""

        def patched(name: str, value: Any, /) -> Any:
            if name in names:
                value = Exp(self.of(name), None) if isinstance(value, Exp) else self.of(name)
            return keep(name, value)

        return patched
