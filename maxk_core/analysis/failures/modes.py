"""Failure modes: the kinds of input that hold a model's mistakes. docs/failures.md has the method.

A mistake is an input on which the top answer is not the maximum. A mode is a set of traits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from maxk_core.analysis.failures import given
from maxk_core.analysis.failures.candidates import Candidate, candidates
from maxk_core.analysis.failures.mistakes import Mistakes, is_wrong
from maxk_core.analysis.failures.traits import Traits
from maxk_core.analysis.truth.intervals import interval_of
from maxk_core.arrays import Ints
from maxk_core.model.circuits import Circuits
from maxk_core.running import ticks

TRIALS = 1000  # fresh inputs on which a candidate, or a candidate less one trait, is tried
CHECKS = 10_000  # fresh inputs that measure a chosen mode
_TRIED = 5  # candidates for each mode
NEARLY_ALL = 0.9  # a model that is wrong this often has no modes
_MOSTLY = 0.5
_LARGE_SHARE = 0.05


@dataclass(frozen=True)
class Mode:
    traits: Traits
    probability: float  # of an input with the traits; exact
    error_rate: float  # on fresh inputs with the traits
    low: float  # the 95% interval of that rate
    high: float
    mistakes: float  # P(the traits, a wrong answer, and no mode that was found earlier)
    example: Ints  # (k,) one of those mistakes


def _is_new(tokens: Ints, earlier: Sequence[Mode]) -> np.ndarray:
    """(S, k) inputs -> (S,) whether each lies outside all the earlier modes."""
    is_new = np.ones(len(tokens), dtype=bool)
    for mode in earlier:
        is_new &= ~mode.traits.fits(tokens)
    return is_new


def _stands_out(candidate: Candidate, unexplained: float, all_mistakes: float) -> bool:
    """Whether it deserves a name: it fails much more than other inputs, and mostly or at scale."""
    if candidate.probability >= 1:
        return False
    elsewhere = max(unexplained - candidate.mistakes, 0) / (1 - candidate.probability)
    if candidate.rate >= _MOSTLY:
        return candidate.rate >= 2 * elsewhere
    return candidate.mistakes >= _LARGE_SHARE * all_mistakes and candidate.rate >= 5 * elsewhere


def _next_traits(
    c: Circuits, left: Mistakes, earlier: Sequence[Mode], rng: np.random.Generator
) -> Traits | None:
    """The best mode for the mistakes that are `left`, judged on fresh inputs."""
    all_mistakes = left.total + sum(mode.mistakes for mode in earlier)

    named = [mode.traits for mode in earlier]

    @cache
    def rate(traits: Traits) -> float:
        tokens = given.sample(c.inputs, traits, TRIALS, rng)
        return float(np.mean(is_wrong(c, tokens) & _is_new(tokens, earlier)))

    def stands_out(candidate: Candidate) -> bool:
        return _stands_out(candidate, left.total, all_mistakes)

    promising = list(filter(stands_out, candidates(c.inputs, left, named)))[:_TRIED]
    tried = [replace(candidate, rate=rate(candidate.traits)) for candidate in promising]
    best = max(filter(stands_out, tried), key=lambda candidate: candidate.score(named), default=None)
    return None if best is None else best.traits.essential(rate)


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
    while len(modes) < count and 0 < left.total < NEARLY_ALL:
        ticks.tick(len(modes) / count)
        traits = _next_traits(c, left, modes, rng)
        if traits is None:
            break
        modes.append(_measured(c, traits, modes, rng))
        left = left[~traits.fits(left.tokens)]
    return sorted(modes, key=lambda mode: -mode.mistakes), left
