"""Traits: what the inputs of one kind have in common, as a test and in words."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from maxk_core.arrays import Ints
from maxk_core.model.inputs import Inputs

KEPT = 0.85  # a trait is incidental if this much of the failure stays without it


def _place(position: int, inputs: Inputs) -> str:
    return {0: "first", inputs.k - 1: "last"}.get(position, f"at position {position}")


def with_position_key(sentence: str, descriptions: Iterable[str]) -> str:
    """The sentence, and how to read any position that these descriptions number."""
    is_numbered = any("position" in description for description in descriptions)
    return f"{sentence} Positions count from 0." if is_numbered else sentence


@dataclass(frozen=True)
class Traits:
    """An input must have all of these. None asks for nothing."""

    lowest: int | None = None  # the maximum is at least this
    highest: int | None = None  # and at most this
    last: int | None = None  # the last token
    position: int | None = None  # the token here equals the maximum
    held: tuple[int, ...] = ()  # rising; a token listed twice appears twice or more
    placed: tuple[int, int] | None = None  # a token, and its position, which is not the last

    @staticmethod
    def of(tokens: Ints, share: float = 1.0) -> "Traits":
        """The range of these (S, k) inputs' maxima, and each trait that this share of them have."""
        least = share * len(tokens)
        maxima = tokens.max(axis=1)
        by_last = np.bincount(tokens[:, -1])
        by_position = (tokens == maxima[:, None]).sum(axis=0)
        # The maximum at some position is the trait `position`.
        rows, positions = np.nonzero(tokens[:, :-1] < maxima[:, None])
        pairs = Counter(zip(tokens[rows, positions].tolist(), positions.tolist(), strict=True))
        placed = next((pair for pair, count in pairs.most_common(1) if count >= least), None)
        held = []
        for token in np.unique(tokens).tolist():
            copies = (tokens == token).sum(axis=1)
            held += [token for asked in (1, 2) if (copies >= asked).sum() >= least]
        traits = Traits(
            lowest=int(maxima.min()),
            highest=int(maxima.max()),
            last=int(by_last.argmax()) if by_last.max() >= least else None,
            position=int(by_position.argmax()) if by_position.max() >= least else None,
            held=tuple(held),
        )
        return traits.placing(*placed) if placed else traits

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
        if self.placed is not None:
            sorts.append("placed")
        return tuple(sorts)

    def holding(self, token: int, copies: int) -> "Traits":
        """These traits, asking for so many copies of the token."""
        others = [other for other in self.held if other != token]
        held = tuple(sorted(others + [token] * copies))
        return Traits(self.lowest, self.highest, self.last, self.position, held, self.placed)

    def placing(self, token: int, position: int) -> "Traits":
        """These traits with the token at that position, which says already that it appears."""
        rest = self.holding(token, 0) if self.held.count(token) == 1 else self
        return replace(rest, placed=(token, position))

    def between(self, lowest: int, highest: int, inputs: Inputs) -> "Traits":
        """These traits with a range of the maximum. An end that leaves nothing out is no trait."""
        is_one_value = lowest == highest
        return Traits(
            lowest=lowest if is_one_value or lowest > inputs.lowest_max else None,
            highest=highest if is_one_value or highest < inputs.n - 1 else None,
            last=self.last,
            position=self.position,
            held=self.held,
            placed=self.placed,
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
        if self.placed is not None:
            token, position = self.placed
            fitting &= tokens[:, position] == token
        for token, copies in Counter(self.held).items():
            fitting &= (tokens == token).sum(axis=1) >= copies
        return fitting

    def with_one_fewer(self) -> Iterator["Traits"]:
        """These traits without each in turn, but for the range of the maximum."""
        for token, copies in Counter(self.held).items():
            yield self.holding(token, copies - 1)
        if self.placed is not None:  # the token may still matter, wherever it stands
            token, _ = self.placed
            yield replace(self, placed=None).holding(token, max(self.held.count(token), 1))
        if self.position is not None:
            yield replace(self, position=None)
        if self.last is not None:
            yield replace(self, last=None)

    def _simpler(self) -> Iterator["Traits"]:
        yield from self.with_one_fewer()
        if self.lowest is not None:
            yield replace(self, lowest=None)
        if self.highest is not None:
            yield replace(self, highest=None)

    def essential(self, failure: Callable[["Traits"], float]) -> "Traits":
        """These traits, less those that do not matter.

        `failure` measures how badly the model does on random inputs with some traits.
        """
        least = KEPT * failure(self)
        kept = self
        while True:
            as_bad = next((other for other in kept._simpler() if failure(other) >= least), None)
            if as_bad is None:
                return kept
            kept = as_bad

    def in_words(self, inputs: Inputs) -> str:
        """As in "the maximum is 30 and 12 is last". Empty if there are no traits."""
        phrases = []
        if "maximum" in self.sorts:
            phrases.append(f"the maximum is {self._range_in_words(inputs)}")
        if self.position is not None:
            subject = "it" if phrases else "the maximum"
            phrases.append(f"{subject} is {_place(self.position, inputs)}")
        if self.placed is not None:
            token, position = self.placed
            phrases.append(f"{token} is {_place(position, inputs)}")
        if self.last is not None:
            phrases.append(f"{self.last} is last")
        for token, copies in Counter(self.held).items():
            phrases.append(f"{token} appears" if copies == 1 else f"{token} is repeated")
        if len(phrases) <= 1:
            return "".join(phrases)
        return f"{', '.join(phrases[:-1])} and {phrases[-1]}"

    def _range_in_words(self, inputs: Inputs) -> str:
        allowed = [v for v in inputs.maxima.tolist() if self.allows_max(v)]
        if len(allowed) == 1:
            return str(allowed[0])
        if self.lowest is None:
            return f"at most {self.highest}"
        if self.highest is None:
            return f"at least {self.lowest}"
        return f"from {self.lowest} to {self.highest}"
