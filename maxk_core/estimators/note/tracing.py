"""Every step of the argument, for one maximum v."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from maxk_core import limits
from maxk_core.algebra.distribution import Copies
from maxk_core.algebra.kernels import bin_weighted
from maxk_core.arrays import Floats
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.sources import Bin, sources_of
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Inputs


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Mapping[str, Floats]):
    """Sorted bin means by name: (v + 1, b) by last token, (n, b) by logit, or (b,)."""

    v: int
    value: float  # A_v
    means: dict[str, Floats]
    masses: Floats  # (b,) the probability of each bin, at every step
    # What the argument read, and the choices that it made.
    circuits: Circuits
    prefixes: str
    copies: type[Copies]
    patched: tuple[str, ...]

    @property
    def inputs(self) -> Inputs:
        return self.circuits.inputs

    @property
    def k(self) -> int:
        return self.circuits.k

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

    def one(self, name: str, *, last: int | None, logit: int | None) -> Floats:
        """(b,) means of one distribution. Without a `last` token, all of them are mixed."""
        means = self[name]
        per = STEPS[name].per
        if per == "v":
            return means
        if per == "logit":
            return means[self.v if logit is None else logit]
        if last is not None:
            return means[last]
        weights = np.outer(self.inputs.last_token(self.v)[: self.v + 1], self.masses)
        return bin_weighted(means.ravel(), weights.ravel(), self.masses, STEPS[name].kind == "log")

    def bin_of(self, name: str, number: int, last: int | None, logit: int | None) -> Bin:
        """That bin, checked, and with only the token that its step has a use for."""
        per = STEPS[limits.one_of("The step", name, STEPS)].per
        b = len(self.masses)
        number = limits.whole("The bin", number, -b, b - 1) % b
        if last is not None:
            last = limits.whole("The last token", last, 0, self.v)
        highest = self.circuits.n - 1
        logit = self.v if logit is None else limits.whole("The logit", logit, 0, highest)
        return Bin(name, number, last if per == "last" else None, logit if per == "logit" else None)

    def made_of(
        self, name: str, bin: int, last: int | None = None, logit: int | None = None
    ) -> pd.DataFrame:
        """A row for each source of one bin, the highest first: `source`, `value` and `share`.

        `bin` counts from 0, the lowest, or from -1, the highest. Its mean is Σ share × value, after
        exp for a step that is given as a log. But `against_correct` is a sum of answers, and not
        an average: it is log Σ exp(value), and `share` is each answer's part of that.
        """
        table = sources_of(self, self.bin_of(name, bin, last, logit)).table()
        return table.sort_values("value", ascending=False, kind="stable", ignore_index=True)
