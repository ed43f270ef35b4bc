"""Every intermediate of the argument, for one maximum v."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from maxk_core import limits
from maxk_core.algebra.distribution import Binning, Distribution, Exp, mixture
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import check_method, circuits_seen_by
from maxk_core.estimators.note.argument import Kept, last_token_chance, propagate
from maxk_core.estimators.note.nodes import NODES
from maxk_core.model.inputs import check_max
from maxk_core.model.weights import Model, check_model


@dataclass(frozen=True, eq=False)
class Trace(Mapping[str, Floats]):
    """Sorted bin means by name: (v + 1, b) by last token, (n, b) by logit, or (b,)."""

    v: int
    k: int
    means: dict[str, Floats]

    def __getitem__(self, name: str) -> Floats:
        return self.means[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.means)

    def __len__(self) -> int:
        return len(self.means)

    @property
    def value(self) -> float:
        """A_v."""
        return float(np.clip(self["output"].mean(), 0, 1))

    def one(self, name: str, *, last: int | None, logit: int) -> Floats:
        """(b,) means of one distribution. Without a `last` token, all of them are mixed."""
        means, per = self[name], NODES[name].per
        if per == "v":
            return means
        if per == "logit":
            return means[logit]
        if last is not None:
            return means[last]
        chance = last_token_chance(np.arange(self.v + 1), self.v, self.k)
        return mixture(Distribution(means, Binning(means.shape[-1])), chance).values


def trace(model: Model, v: int, bins: int = 10, method: str = "paper") -> Trace:
    """Run the note's argument given that the maximum is `v`, and keep every distribution."""
    check_model(model)
    v, bins = check_max(v, n=model.n, k=model.k), limits.check_bins(bins)
    if check_method(method) == "refined":
        raise MaxKError("refined has no binned intermediates. Trace paper or as-published.")
    means: dict[str, Floats] = {}

    def keep(name: str, value: Kept, /) -> Kept:
        values = (value.log() if isinstance(value, Exp) else value).values
        means[name] = values if NODES[name].per == "last" else values[0]
        return value

    next(propagate(circuits_seen_by(model, method), Binning(bins), np.array([v]), keep))
    return Trace(v, model.k, means)
