"""`surprise`, and what it returns.

A claim says that a model's soft accuracy is at least some value. Each way to read the model (a
reading) takes so many bits to support the claim, and those of the `weights` reading are the budget.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from maxk_core import limits
from maxk_core.analysis.surprise.channel import RMS_BITS
from maxk_core.analysis.surprise.check import Account, account, check_claim
from maxk_core.analysis.surprise.readings import BUDGET, NO_BUDGET, reading_of, readings_of
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

CAUTION = (
    "The definitions are ours, not the note's. Every total is an upper bound found by search, the "
    "budget included, and the prior that favours low rank is our choice."
)
_LEVEL = 0.1  # totals within this share of each other differ by no more than two searches may


def verdict(claim: float, bits: Mapping[str, float]) -> str:
    """Which readings are within budget, from each reading's total."""
    if BUDGET not in bits:
        return NO_BUDGET

    def judged(name: str) -> str:
        ratio, total = bits[name] / bits[BUDGET], f"{bits[name]:,.0f} bits"
        if abs(ratio - 1) <= _LEVEL:
            return f"is about at budget ({total}: within {_LEVEL:.0%} of it, too close to call)"
        return f"is {'over' if ratio > 1 else 'within'} budget ({total})"

    return (
        f"To claim an accuracy of {claim:.10g}, the budget is {bits[BUDGET]:,.0f} bits. Reading "
        f"entry by entry, as the note does, {judged('entries')}. Reading at low rank "
        f"{judged('low-rank')}."
    )


@dataclass(frozen=True, eq=False, repr=False)
class Surprise:
    """The bits that each reading of a model takes to support one claim."""

    model: Model
    claim: float
    accounts: Mapping[str, Account]  # by reading

    @property
    def totals(self) -> pd.DataFrame:
        """Each reading's bits, and its blurred models' accuracy on fresh draws."""
        rows = [
            (name, a.bits, a.accuracy, a.low, a.high, a.draws) for name, a in self.accounts.items()
        ]
        return pd.DataFrame(rows, columns=["reading", "bits", "accuracy", "low", "high", "draws"])

    @property
    def blocks(self) -> pd.DataFrame:
        """A row for each block of each reading.

        Its `bits` pay for so many `numbers` at `bits_each`, and 8 for each rms. Its `rank` is 0 if
        it is not read as two factors.
        """
        rows = []
        for name, reading_account in self.accounts.items():
            blocks = reading_of(self.model, name).blocks
            for block, depth in zip(blocks, reading_account.plan, strict=True):
                rank = depth.rank or 0
                numbers = block.numbers(depth)
                rows.append((name, block.name, rank, numbers, depth.bits, block.cost(depth)))
        columns = ["reading", "block", "rank", "numbers", "bits_each", "bits"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def verdict(self) -> str:
        if self.claim <= 1 / self.model.n:
            return (
                f"A claim of {self.claim:.4g} is no better than chance, so no entry need be read. "
                f"The few bits that remain give only each matrix's overall size, at {RMS_BITS} "
                "bits each."
            )
        return verdict(self.claim, {name: a.bits for name, a in self.accounts.items()})

    def blurred(self, reading: str, seed: int = 0) -> Model:
        """One draw of the model as that reading knows it. The claim is about their average."""
        return reading_of(self.model, reading).blurred(self.accounts[reading].plan, seed)

    def checked(self, reading: str) -> str:
        """The accuracy that the reading's blurred models were found to have, in words."""
        check = self.accounts[reading]
        digits = max(4, 2 - round(math.log10(1 - self.claim)))  # enough to show the allowed loss
        spread = f"{check.low:.{digits}f} to {check.high:.{digits}f}" if check.draws else "exact"
        return f"accuracy {check.accuracy:.{digits}f} ({spread})"

    def __repr__(self) -> str:
        lines = [
            f"{name:<8} {a.bits:>9,.0f} bits, {self.checked(name)}"
            for name, a in self.accounts.items()
        ]
        return "\n".join([*lines, self.verdict])


def surprise(model: Model, accuracy: float = 0.99, seed: int = 0) -> Surprise:
    """How many bits of the model must be read to show that its soft accuracy is at least this.

    The definitions are ours, not the note's, and each total is an upper bound found by search.
    """
    seed = limits.check_seed(seed)
    claim = check_claim(model, accuracy)
    names = readings_of(model)
    accounts: dict[str, Account] = {}
    for i, name in enumerate(names):
        with ticks.part(i, len(names)):
            accounts[name] = remembered(account)(model, name, claim, seed)
    return Surprise(model, claim, accounts)
