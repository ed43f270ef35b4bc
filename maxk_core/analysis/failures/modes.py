"""Failure modes: the kinds of input that hold a model's mistakes.

docs/methods/failures.md has the method.

A mistake is an input on which the top answer is not the maximum. A mode is a set of traits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from maxk_core.analysis.failures import given
from maxk_core.analysis.failures.candidates import candidates
from maxk_core.analysis.failures.mistakes import Mistakes, is_wrong
from maxk_core.analysis.failures.traits import Traits
from maxk_core.analysis.truth.intervals import interval_of
from maxk_core.arrays import Ints
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Inputs
from maxk_core.running import ticks

TRIALS = 1000  # fresh inputs on which a candidate, or a candidate less one trait, is tried
CHECKS = 10_000  # fresh inputs that measure a chosen mode
_TYPICAL = 200  # mistakes that show what a candidate's have in common
_TRIED = 8  # candidates for each mode, at most
NEARLY_ALL = 0.9
_MOSTLY = 0.5  # an error rate
_LARGE_SHARE = 0.05  # of all mistakes


@dataclass(frozen=True)
class Mode:
    traits: Traits
    probability: float  # of an input with the traits; exact
    error_rate: float  # on fresh inputs with the traits
    low: float  # the 95% interval of that rate
    high: float
    mistakes: float  # P(the traits, a wrong answer, and no mode that was found earlier)
    example: Ints  # (k,) one of those mistakes


def _is_new(tokens: Ints, earlier: Sequence[Mode]) -> NDArray[np.bool_]:
    """(S, k) inputs -> (S,) whether each lies outside all the earlier modes."""
    is_new = np.ones(len(tokens), dtype=bool)
    for mode in earlier:
        is_new &= ~mode.traits.fits(tokens)
    return is_new


class _Judge:
    """Decides whether some traits deserve a name, given the modes so far and the mistakes left."""

    def __init__(
        self, c: Circuits, left: Mistakes, earlier: Sequence[Mode], rng: np.random.Generator
    ) -> None:
        self._c = c
        self._earlier = earlier
        self._rng = rng
        self._unexplained = left.total
        self._all_mistakes = left.total + sum(mode.mistakes for mode in earlier)
        self._rates: dict[Traits, float] = {}

    def rate(self, traits: Traits) -> float:
        """The share of fresh inputs with these traits that are wrong, and in no earlier mode."""
        if traits not in self._rates:
            tokens = given.sample(self._c.inputs, traits, TRIALS, self._rng)
            newly_wrong = is_wrong(self._c, tokens) & _is_new(tokens, self._earlier)
            self._rates[traits] = float(newly_wrong.mean())
        return self._rates[traits]

    def _exceeds_the_rest(self, probability: float, rate: float, times: float) -> bool:
        """Whether the rate is so many times that on all other inputs."""
        other_mistakes = max(self._unexplained - probability * rate, 0)
        return rate * (1 - probability) > times * other_mistakes

    def is_large(self, probability: float, rate: float) -> bool:
        holds_many = probability * rate >= _LARGE_SHARE * self._all_mistakes
        return holds_many and self._exceeds_the_rest(probability, rate, times=5)

    def mostly_fails(self, probability: float, rate: float) -> bool:
        return rate >= _MOSTLY and self._exceeds_the_rest(probability, rate, times=2)

    def accepts(self, traits: Traits) -> bool:
        probability, rate = given.probability(self._c.inputs, traits), self.rate(traits)
        if self.is_large(probability, rate):
            return True
        # Any model has slices where several mild weaknesses add up. In a mode, each trait is vital.
        is_vital = (self.rate(fewer) <= rate / 2 for fewer in traits.with_one_fewer())
        return self.mostly_fails(probability, rate) and all(is_vital)


def _completed(inputs: Inputs, traits: Traits, left: Mistakes, rng: np.random.Generator) -> Traits:
    """These traits, with any that nearly all their mistakes have too: the rest of the cause."""
    fitting = left[traits.fits(left.tokens)]
    typical = rng.choice(fitting.tokens, _TYPICAL, p=fitting.weight / fitting.total)
    shared = Traits.of(typical, NEARLY_ALL)
    completed = replace(shared, lowest=traits.lowest, highest=traits.highest)
    return completed if completed.fits(typical).mean() >= _MOSTLY else traits


def _next_traits(
    c: Circuits, left: Mistakes, earlier: Sequence[Mode], rng: np.random.Generator
) -> Traits | None:
    """The best mode for the mistakes that are `left`."""
    judge = _Judge(c, left, earlier, rng)
    promising = [
        candidate
        for candidate in candidates(c.inputs, left, [mode.traits for mode in earlier])
        if judge.is_large(candidate.probability, candidate.rate)
        or judge.mostly_fails(candidate.probability, candidate.rate)
    ]
    for candidate in promising[:_TRIED]:
        traits = _completed(c.inputs, candidate.traits, left, rng).essential(judge.rate)
        if judge.accepts(traits):
            return traits
    return None


def _measured(
    c: Circuits, traits: Traits, earlier: Sequence[Mode], rng: np.random.Generator
) -> Mode:
    """On inputs that played no part in choosing the traits, so that the rate is unbiased."""
    tokens = given.sample(c.inputs, traits, CHECKS, rng)
    wrong = is_wrong(c, tokens)
    newly_wrong = wrong & _is_new(tokens, earlier)
    probability = given.probability(c.inputs, traits)
    low, high = interval_of(wrong.astype(float))
    return Mode(
        traits,
        probability,
        error_rate=float(wrong.mean()),
        low=low,
        high=high,
        mistakes=probability * float(newly_wrong.mean()),
        example=tokens[newly_wrong.argmax()],
    )


def modes_among(
    c: Circuits, mistakes: Mistakes, count: int, rng: np.random.Generator
) -> tuple[list[Mode], Mistakes]:
    """Up to `count` modes, those with most mistakes first, and the mistakes that they leave."""
    modes: list[Mode] = []
    left = mistakes
    while len(modes) < count and 0 < left.total < NEARLY_ALL:  # or no kind could stand out
        ticks.tick(len(modes) / count)
        traits = _next_traits(c, left, modes, rng)
        if traits is None:
            break
        modes.append(_measured(c, traits, modes, rng))
        left = left[~traits.fits(left.tokens)]
    return sorted(modes, key=lambda mode: -mode.mistakes), left
