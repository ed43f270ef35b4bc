"""Traits: what the inputs of one kind have in common, as a test and in words."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from maxk_core.model.inputs import Inputs
from maxk_core.arrays import Ints

KEPT = 0.85  # a trait is incidental if this much of the failure stays without it


@dataclass(frozen=True)
class Traits:
    """An input must have all of these. None asks for nothing."""

    lowest: int | None = None  # the maximum is at least this
    highest: int | None = None  # and at most this
    last: int | None = None  # the last token
    position: int | None = None  # the token here equals the maximum
    held: tuple[int, ...] = ()  # rising; a token listed twice appears twice or more

    @staticmethod
    def of(tokens: Ints) -> "Traits":
        """What all of these (S, k) inputs have in common."""
        maxima = tokens.max(axis=1)
        last_tokens = set(tokens[:, -1].tolist())
        positions = np.flatnonzero((tokens == maxima[:, None]).all(axis=0)).tolist()
        in_every_input = Counter(tokens[0].tolist() )
        for row in tokens.tolist():
            in_every_input &= Counter(row)
        held = [token for token, count in in_every_input.items() for _ in range(min(count, 2))]
        return Traits(
            lowest=int(maxima.min()),
            highest=int(maxima.max()),
            last=last_tokens.pop() if len(last_tokens) == 1 else None,
            position=positions[0] if positions else None,
            held=tuple(sorted(held)),
        )

    @property
    def sorts(self) -> tuple[str, ...]:
        """The sort of each trait. The range of the maximum counts as one."""
        sorts = ["held"] * len(set(self.held))
        if self.lowest is not None or self.highest is not None:
            sorts.append("maximum")
        if self.last is not None:
            sorts.append("last")
        if self.position is not None:
            sorts.append("position")
        return tuple(sorts)

    def holding(self, token: int, copies: int) -> "Traits":
        """These traits, asking for so many copies of the token."""
        others = [other for other in self.held if other != token]
        return replace(self, held=tuple(sorted(others + [token] * copies)))

    def between(self, lowest: int, highest: int, inputs: Inputs) -> "Traits":
        """These traits with a range of the maximum. An end that leaves nothing out is no trait."""
        if lowest == highest:
            return replace(self, lowest=lowest, highest=highest)
        return replace(
            self,
            lowest=lowest if lowest > inputs.lowest_max else None,
            highest=highest if highest < inputs.n - 1 else None,
        )

    def allows_max(self, v: int) -> bool:
        is_too_low = self.lowest is not None and v < self.lowest
        is_too_high = self.highest is not None and v > self.highest
        return not (is_too_low or is_too_high)

    def fits(self, tokens: Ints) -> NDArray[np.bool_]:
        """(S, k) inputs -> (S,) whether each has these traits."""
        fitting = np.ones(len(tokens), dtype=bool)
        if self.lowest is not None:
            fitting &= tokens.max(axis=1) >= self.lowest
        if self.highest is not None:
            fitting &= tokens.max(axis=1) <= self.highest
        if self.last is not None:
            fitting &= tokens[:, -1] == self.last
        if self.position is not None:
            fitting &= tokens[:, self.position] == tokens.max(axis=1)
        for token, copies in Counter(self.held).items():
            fitting &= (tokens == token).sum(axis=1) >= copies
        return fitting

    def _with_one_fewer(self) -> Iterator["Traits"]:
        for token, copies in Counter(self.held).items():
            yield self.holding(token, copies - 1)
        for name in "position", "last", "lowest", "highest":
            if getattr(self, name) is not None:
                yield replace(self, **{name: None})

    def essential(self, failure: Callable[["Traits"], float]) -> "Traits":
        """These traits, less those that do not matter.

        `failure` measures how badly the model does on random inputs with some traits.
        """
        least = KEPT * failure(self)
        kept = self
        while True:
            simpler = (fewer for fewer in kept._with_one_fewer() if failure(fewer) >= least)
            fewer = next(simpler, None)
            if fewer is None:
                return kept
            kept = fewer

    def in_words(self, k: int) -> str:
        """As in "the maximum is 30 and 12 is last". Empty if there are no traits."""
        phrases = []
        if self.lowest is not None or self.highest is not None:
            phrases.append(f"the maximum is {self._range_in_words()}")
        if self.position is not None:
            subject = "it" if phrases else "the maximum"
            places = {0: "first", k - 1: "last"}
            phrases.append(f"{subject} is {places.get(self.position, f'at position {self.position}')}")
        if self.last is not None:
            phrases.append(f"{self.last} is last")
        for token, copies in Counter(self.held).items():
            phrases.append(f"{token} appears" if copies == 1 else f"{token} is repeated")
        if len(phrases) <= 1:
            return "".join(phrases)
        return f"{', '.join(phrases[:-1])} and {phrases[-1]}"

    def _range_in_words(self) -> str:
        if self.lowest is None:
            return f"at most {self.highest}"
        if self.highest is None:
            return f"at least {self.lowest}"
        if self.lowest == self.highest:
            return str(self.lowest)
        return f"from {self.lowest} to {self.highest}"
