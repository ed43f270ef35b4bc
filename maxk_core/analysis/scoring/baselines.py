"""What a method must beat: running the model on a fixed number of inputs, random or spread evenly.

A baseline knows what an estimator knows: the circuit matrices and P(v). Shapes use V for the number
of possible maxima, and S for a number of inputs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.running import ticks

PREFIX = "sampling: "  # no estimator's name can hold a colon
RANDOM, SPREAD = "random", "spread"
COUNTS = (1000, 10_000, 100_000)
REVISION = "v1"  # raise it whenever a baseline gives another number
_BLOCK = 8192  # inputs made at a time

Sampler = Callable[[Ints], Ints]  # (S,) maxima -> (S, k) inputs, each uniform given its maximum


def _random(c: Circuits, rng: np.random.Generator) -> Sampler:
    return lambda maxima: c.inputs.sample(rng, len(maxima), v=maxima)


def _tokens_by_score(c: Circuits) -> Ints:
    """(n, n): row v has the tokens below v by their mean score, rising, and then v."""
    rising = np.argsort(c.EQKE.mean(axis=0), kind="stable")
    place = np.maximum(rising - np.arange(c.n)[:, None] + 1, 0)  # 0 below v, and 1 for v
    return rising[np.argsort(place, axis=1, kind="stable")]


def _places(points: Floats) -> Ints:
    """(k - 1, S) points -> (k, S) permutations. Each point picks one of the places left."""
    k = len(points) + 1
    places = np.zeros((k, points.shape[1]), np.int8)
    places[:-1] = points * np.arange(k, 1, -1)[:, None]
    for i in reversed(range(k - 1)):  # later picks step over this one
        places[i + 1 :] += places[i + 1 :] >= places[i]
    return places.astype(np.int64)


def _spread(c: Circuits, rng: np.random.Generator) -> Sampler:
    """Scrambled Sobol points, whose first coordinates are the most even, decide what matters most.

    In order: the maximum's strongest rival, the maximum's position, the rival's position, the next
    strongest token, its position, and so on.
    """
    from scipy.stats.qmc import Sobol  # which takes half a second to import

    tokens_by_score = _tokens_by_score(c)
    positions_by_score = np.argsort(c.EQKP.mean(axis=0), kind="stable")
    for_tokens = np.r_[0, 3 : 2 * c.k - 2 : 2]
    for_positions = np.r_[1, 2 : 2 * c.k - 2 : 2]
    sobol = Sobol(2 * c.k - 2, rng=rng)

    def sample(maxima: Ints) -> Ints:
        points = sobol.random(_BLOCK)[: len(maxima)].T  # Sobol asks for a power of 2
        ranks = c.inputs.others_at(maxima, points[for_tokens])
        tokens = np.vstack([maxima, tokens_by_score[maxima, ranks]])
        inputs = np.empty_like(tokens)
        np.put_along_axis(inputs, positions_by_score[_places(points[for_positions])], tokens, 0)
        return inputs.T

    return sample


SAMPLERS = {RANDOM: _random, SPREAD: _spread}


def _shared_out(count: int, chance: Floats) -> Ints:
    """(V,) one input for each v, and the rest by P(v)^(2/3): best if every v is equally noisy."""
    shares = np.cumsum(chance ** (2 / 3))
    ends = np.rint(max(count - len(chance), 0) * shares / shares[-1])
    return 1 + np.diff(ends, prepend=0).astype(np.int64)


class Baseline(NamedTuple):
    kind: str  # one of `SAMPLERS`
    size: int  # the number of inputs

    @property
    def name(self) -> str:
        return f"{PREFIX}{self.size:,} {self.kind}"

    def accuracies(self, c: Circuits, rng: np.random.Generator) -> Floats:
        """(V,) A_v, without bias."""
        counts = _shared_out(self.size, c.inputs.chance)
        maxima = np.repeat(c.maxima, counts)
        sample = SAMPLERS[self.kind](c, rng)
        outputs = []
        for start in range(0, len(maxima), _BLOCK):
            outputs.append(c.correct_probability(sample(maxima[start : start + _BLOCK])))
            ticks.tick(start / len(maxima))
        return np.bincount(c.inputs.index(maxima), np.concatenate(outputs)) / counts


BASELINES = {
    baseline.name: baseline
    for baseline in (Baseline(kind, count) for kind in SAMPLERS for count in COUNTS)
}
