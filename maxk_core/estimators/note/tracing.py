"""Every step of the argument, for one maximum v."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from maxk_core.algebra.distribution import Binning, Distribution, mixture
from maxk_core.arrays import Floats
from maxk_core.estimators.note.graph import STEPS
from maxk_core.model.inputs import Inputs


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Mapping[str, Floats]):
    """Sorted bin means by name: (v + 1, b) by last token, (n, b) by logit, or (b,)."""

    v: int
    inputs: Inputs
    value: float  # A_v
    means: dict[str, Floats]

    @property
    def k(self) -> int:
        return self.inputs.k

    def __getitem__(self, name: str) -> Floats:
        return self.means[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.means)

    def __len__(self) -> int:
        return len(self.means)

    def __repr__(self) -> str:
        rows = [
            f"  {name:<27}{means.shape!s:<11}{means.min():.4g} to {means.max():.4g}"
            for name, means in self.items()
        ]
        return "\n".join([f"Trace for v={self.v}, with A_v={self.value:.6g}", *rows])

    def one(self, name: str, *, last: int | None, logit: int) -> Floats:
        """(b,) means of one distribution. Without a `last` token, all of them are mixed."""
        means = self[name]
        per = STEPS[name].per
        if per == "v":
            return means
        if per == "logit":
            return means[logit]
        if last is not None:
            return means[last]
        chance = self.inputs.last_token(self.v)[: self.v + 1]
        return mixture(Distribution(means, Binning(means.shape[-1])), chance).values
