"""A beam search for the traits that best single out a sample of mistakes.

It adds one trait at a time, and gives each set of traits its best range of maxima. Shapes use V for
maxima, U for the values of a trait, and R for ranges of maxima.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxk_core.analysis.failures import given
from maxk_core.analysis.failures.mistakes import Mistakes
from maxk_core.analysis.failures.traits import Traits
from maxk_core.arrays import Floats, Ints
from maxk_core.model.inputs import Inputs

MOST_TRAITS = 3  # besides the range of the maximum
BEAM = 10
_MOST_OF_A_FORM = 3  # in the beam
_PER_TRAIT = 0.5  # on the score, so that a further trait must earn its place
_PER_LIKE_MODE = 0.1  # on the score, so that one cause does not fill the list
_CLOSE = 3  # a token at most this far below the maximum makes a close call
_MOST_VALUES = 128  # of each sort of trait, that are scored
_WIDEST_RANGE = 8  # of maxima, unless it reaches the lowest or the highest

_Form = tuple[str, ...]


@dataclass(frozen=True)
class Candidate:
    traits: Traits
    probability: float  # that an input has the traits
    rate: float  # how often the model is wrong on such inputs
    usual_rate: float  # and on all inputs with the same maxima; overall, for a range alone

    @cached_property
    def form(self) -> _Form:
        return _form(self.traits)

    def score(self, earlier: Counter[_Form]) -> float:
        return _score(self.probability, self.rate, self.usual_rate) * self._discount(earlier)

    def promise(self, earlier: Counter[_Form]) -> float:
        """Its mistakes beyond the usual, which a further trait might single out."""
        return self.probability * (self.rate - self.usual_rate) * self._discount(earlier)

    def _discount(self, earlier: Counter[_Form]) -> float:
        return _PER_TRAIT ** len(self.traits.sorts) * _PER_LIKE_MODE ** earlier[self.form]


def _form(traits: Traits) -> _Form:
    """Modes of one form tend to have one cause. A noised model has dozens of close calls."""
    if traits.highest is not None and any(0 < traits.highest - u <= _CLOSE for u in _named(traits)):
        return ("close call",)
    return traits.sorts


def _score(probability: Any, rate: Any, usual_rate: Any) -> Any:
    """The cube prefers a rare kind that always fails to a slice of a broad, mild weakness."""
    excess = rate - usual_rate
    return probability * excess * excess * excess  # far quicker than a power


@dataclass(frozen=True)
class _Sort:
    """One sort of trait, such as "u is last", at each of its values u."""

    added: Callable[[int], Traits]  # the traits so far, with this one at a value
    chance: Floats  # (U, V) the probability of those traits and each maximum
    rows: Ints  # a mistake that has the trait,
    values: Ints  # and at which value


def candidates(inputs: Inputs, mistakes: Mistakes, modes: Sequence[Traits]) -> list[Candidate]:
    """The best first, given the `modes` found so far."""
    earlier = Counter(map(_form, modes))
    V = len(inputs.maxima)
    overall_rate = np.full(V, mistakes.total)
    found = [*_best(inputs, mistakes, _no_further_trait(inputs, mistakes), overall_rate).values()]

    by_max = np.bincount(inputs.index(mistakes.maxima), mistakes.weight, V)
    rate_by_max = np.minimum(by_max / inputs.chance, 1)
    beam = [Traits()]
    for _ in range(MOST_TRAITS):
        children: dict[Traits, Candidate] = {}  # by their traits without the range
        for traits in beam:
            fitting = mistakes[traits.fits(mistakes.tokens)]
            for sort in _sorts(inputs, traits, fitting):
                children |= _best(inputs, fitting, sort, rate_by_max)
        found += children.values()
        beam = _most_promising(children, earlier)
    return sorted(found, key=lambda candidate: -candidate.score(earlier))


def _most_promising(children: dict[Traits, Candidate], earlier: Counter[_Form]) -> list[Traits]:
    """The next beam, with only a few of any one form."""
    beam = []
    taken: Counter[_Form] = Counter()
    for traits in sorted(children, key=lambda traits: -children[traits].promise(earlier)):
        form = children[traits].form
        taken[form] += 1
        if taken[form] <= _MOST_OF_A_FORM:
            beam.append(traits)
    return beam[:BEAM]


def _no_further_trait(inputs: Inputs, mistakes: Mistakes) -> _Sort:
    rows = np.arange(len(mistakes.tokens))
    return _Sort(lambda _: Traits(), inputs.chance[None], rows, np.zeros_like(rows))


def _sorts(inputs: Inputs, traits: Traits, fitting: Mistakes) -> Iterator[_Sort]:
    """The traits that can be added to these, given the mistakes that fit so far."""
    tokens = fitting.tokens
    if traits.placed is None and (placed := _placed(inputs, traits, fitting)):
        yield placed

    if traits.last is None:
        with_last = partial(_with_last, traits)
        chance = _chance_by_token(inputs, traits, with_last)
        yield _Sort(with_last, chance, np.arange(len(tokens)), tokens[:, -1])

    if traits.position is None:
        at = partial(_with_position, traits)
        chance = np.array([given.chance_by_max(inputs, at(p)) for p in _stand_ins(inputs, traits)])
        rows, positions = np.nonzero(tokens == tokens.max(axis=1, keepdims=True))
        yield _Sort(at, chance, rows, positions)

    ranked = np.sort(tokens, axis=1)
    is_first_copy = np.diff(ranked, axis=1, prepend=-1) > 0
    is_second_copy = ~is_first_copy & np.roll(is_first_copy, 1, axis=1)
    for copies, is_copy in (1, is_first_copy), (2, is_second_copy):
        is_new = is_copy & ~_is_asked_for(traits, ranked, copies)
        if is_new.any():
            holding = partial(traits.holding, copies=copies)
            chance = _chance_by_token(inputs, traits, holding)
            yield _Sort(holding, chance, np.nonzero(is_new)[0], ranked[is_new])


def _stand_ins(inputs: Inputs, traits: Traits) -> list[int]:
    """For each position, the first that is like it. Only the last and those named are apart."""
    apart = {inputs.k - 1, traits.position, traits.placed and traits.placed[1]}
    usual = min(set(range(inputs.k + 1)) - apart)
    return [position if position in apart else usual for position in range(inputs.k)]


def _placed(inputs: Inputs, traits: Traits, fitting: Mistakes) -> _Sort | None:
    """The sort "t is at position p". Its values number only the pairs with most mistakes."""
    front = fitting.tokens[:, :-1]
    rows, positions = np.nonzero(front < fitting.maxima[:, None])
    pairs = positions * inputs.n + front[rows, positions]
    weight = np.bincount(pairs, fitting.weight[rows])
    chosen = np.argsort(-weight, kind="stable")[: min(np.count_nonzero(weight), _MOST_VALUES)]
    if not len(chosen):
        return None
    position_of, token_of = (part.tolist() for part in np.divmod(chosen, inputs.n))
    stand_in = _stand_ins(inputs, traits)
    by_token = {
        p: _chance_by_token(inputs, traits, partial(traits.placing, position=p))
        for p in {stand_in[position] for position in position_of}
    }
    chance = np.array(
        [by_token[stand_in[p]][t] for p, t in zip(position_of, token_of, strict=True)]
    )
    value_of = np.full(len(weight), -1)
    value_of[chosen] = range(len(chosen))
    values = value_of[pairs]
    return _Sort(
        lambda u: traits.placing(token_of[u], position_of[u]),
        chance,
        rows[values >= 0],
        values[values >= 0],
    )


def _with_last(traits: Traits, token: int) -> Traits:
    return replace(traits, last=token)


def _with_position(traits: Traits, position: int) -> Traits:
    return replace(traits, position=position)


def _named(traits: Traits) -> list[int]:
    """The tokens that these traits ask for, a repeated one twice."""
    fixed = [traits.last, traits.placed and traits.placed[0]]
    return [*traits.held, *(t for t in fixed if t is not None and t not in traits.held)]


def _is_asked_for(traits: Traits, tokens: Ints, copies: int) -> NDArray[np.bool_]:
    named = _named(traits)
    return np.isin(tokens, [token for token in named if named.count(token) >= copies])


def _chance_by_token(inputs: Inputs, traits: Traits, added: Callable[[int], Traits]) -> Floats:
    """(n, V) the probability of `added(u)` and each maximum v, for every token u.

    The tokens below v that the traits do not name are all alike, so the lowest stands for them.
    """
    named = _named(traits)
    stand_in = min(set(range(inputs.n + 1)) - set(named))
    below_v = given.chance_by_max(inputs, added(stand_in))
    total = inputs.count()
    at_v = np.array([given.count(inputs, added(v), v) / total for v in inputs.maxima.tolist()])
    u = np.arange(inputs.n)[:, None]
    chance = np.select([u < inputs.maxima, u == inputs.maxima], [below_v, at_v])
    for token in named:
        chance[token] = given.chance_by_max(inputs, added(token))
    return chance


@cache
def _ranges(V: int) -> tuple[Ints, Ints]:
    """(R,) the index of the first and of the last maximum in each range. Narrow ones come first."""
    first, last = np.triu_indices(V)
    is_tried = (last - first < _WIDEST_RANGE) | (first == 0) | (last == V - 1)
    order = np.argsort((last - first)[is_tried], kind="stable")
    return first[is_tried][order], last[is_tried][order]


def _summed_in_ranges(by_max: Floats) -> Floats:
    """(U, V) -> (U, R)."""
    first, last = _ranges(by_max.shape[1])
    cumulative = np.pad(by_max.cumsum(axis=1), [(0, 0), (1, 0)])
    return cumulative[:, last + 1] - cumulative[:, first]


def _best(
    inputs: Inputs, mistakes: Mistakes, sort: _Sort, usual: Floats
) -> dict[Traits, Candidate]:
    """Each value of one sort of trait that raises the error rate, with its best range of maxima.

    `usual` is the (V,) error rate to compare with, for each maximum. Keys leave out the range.
    """
    U, V = sort.chance.shape
    places = sort.values * V + inputs.index(mistakes.maxima)[sort.rows]

    def summed(of_each_mistake: Floats) -> Floats:
        return np.bincount(places, of_each_mistake[sort.rows], U * V).reshape(U, V).astype(float)

    weight, variance = summed(mistakes.weight), summed(mistakes.variance)
    by_value = weight.sum(axis=1)
    values = np.argsort(-by_value, kind="stable")[: min(np.count_nonzero(by_value), _MOST_VALUES)]

    # Taking off a standard error keeps one or two heavy draws from passing for a mode.
    cautious = _summed_in_ranges(weight[values]) - np.sqrt(_summed_in_ranges(variance[values]))
    chance = _summed_in_ranges(sort.chance[values])
    divisor = np.where(chance > 0, chance, np.inf)
    rate = np.clip(cautious / divisor, 0, 1)
    usual_rate = _summed_in_ranges(sort.chance[values] * usual) / divisor
    first, last = _ranges(V)
    is_a_trait = last - first < V - 1  # the whole range is none
    scores = _score(chance, rate, usual_rate) * np.where(is_a_trait, _PER_TRAIT, 1)

    maxima = inputs.maxima.tolist()
    best = {}
    for row, column in enumerate(scores.argmax(axis=1)):
        at = row, column
        if scores[at] > 0:
            traits = sort.added(int(values[row]))
            ranged = traits.between(maxima[first[column]], maxima[last[column]], inputs)
            best[traits] = Candidate(ranged, chance[at], rate[at], usual_rate[at])
    return best
