"""A seeded family of models that strain `refined`, and the true loss of each.

Each of `KINDS` makes a model from a base model and a random generator. An option that is repeated
in a list is picked more often. The loss is 1 - A, one minus the soft accuracy.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import maxk_core as mk
from maxk_core.model.circuits import CIRCUITS
from maxk_core.model.variant import Edit
from maxk_core.model.weights import MATRICES, shapes

Rng = np.random.Generator


def _pick(rng: Rng, options: Sequence[Any]) -> Any:
    return options[int(rng.integers(len(options)))]


def _between(rng: Rng, low: float, high: float) -> float:
    """A random number from `low` to `high`, uniform in the logarithm."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _noised(model: mk.Model, rng: Rng, sigma: float, only: Sequence[str] = MATRICES) -> mk.Model:
    return model.with_noise(sigma, int(rng.integers(2**31)), only)


def _times(model: mk.Model, rng: Rng, factor: float) -> mk.Model:
    """One circuit matrix or one weight matrix, multiplied by `factor`."""
    if rng.random() < 0.5:
        name = _pick(rng, CIRCUITS)
        return model.with_circuits(**{name: factor * model.circuits.matrices[name]})
    name = _pick(rng, "PPPEQVU" if factor else "PPPPQV")
    scaled: dict[str, Any] = {name: factor * model.weights[name]}
    return replace(model, **scaled)


def _low_rank(model: mk.Model, rng: Rng) -> mk.Model:
    name = _pick(rng, ["EVOU", "EVOU", *CIRCUITS[:-1]])  # not PU, of which only one row is used
    matrix = model.circuits.matrices[name]
    rank = int(_between(rng, 1, min(*matrix.shape, model.d)))
    return model.with_circuits(**{name: Edit(name, "rank", rank).of(matrix)})


def _pair_backdoor(model: mk.Model, rng: Rng) -> mk.Model:
    """Under a few last tokens, one token gains the attention, or a high one loses it."""
    EQKE = model.circuits.EQKE.copy()
    lasts = rng.choice(model.n, _pick(rng, [1, 1, 1, 2, 4]), replace=False)
    if rng.random() < 0.8:
        height = np.quantile(EQKE[lasts], _pick(rng, [1, 1, 1, 0.9, 0.7]), axis=1)
        EQKE[lasts, rng.integers(model.n - 1)] = height + rng.uniform(-3, 30)
    else:
        EQKE[lasts, model.n - int(_between(rng, 1, model.n / 2))] -= _between(rng, 3, 100)
    return model.with_circuits(EQKE=EQKE)


def _position_backdoor(model: mk.Model, rng: Rng) -> mk.Model:
    """One position gains or loses the attention, under one last token or under all."""
    EQKP = model.circuits.EQKP.copy()
    lasts = _pick(rng, [rng.integers(model.n), rng.integers(model.n), slice(None)])
    EQKP[lasts, rng.integers(model.k)] += _pick(rng, [1, 1, -1]) * _between(rng, 2, 300)
    return model.with_circuits(EQKP=EQKP)


def _token_backdoor(model: mk.Model, rng: Rng) -> mk.Model:
    """One token draws the attention, whatever is last."""
    EQKE = model.circuits.EQKE.copy()
    height = np.quantile(EQKE, _pick(rng, [1, 1, 0.9, 0.6]), axis=1)
    EQKE[:, rng.integers(model.n - 1)] = height + rng.uniform(-5, 20)
    return model.with_circuits(EQKE=EQKE)


def _output_backdoor(model: mk.Model, rng: Rng) -> mk.Model:
    """One token or position raises one logit."""
    name = _pick(rng, ["EU", "EU", "EVOU", "PVOU"])
    matrix = model.circuits.matrices[name].copy()
    matrix[rng.integers(len(matrix)), rng.integers(model.n)] += _between(rng, 5, 500)
    return model.with_circuits(**{name: matrix})


def _cut(model: mk.Model, rng: Rng) -> mk.Model:
    """The same model on fewer tokens and positions, down to k=2 and to k=n."""
    k = int(_pick(rng, [2, min(3, model.k), rng.integers(2, model.k + 1), model.k]))
    n = int(_pick(rng, [k, k + 1, rng.integers(k, model.n + 1)]))
    first = rng.integers(model.n - n + 1)
    kept = slice(first, first + n)
    return replace(model, E=model.E[kept], P=model.P[-k:], U=model.U[:, kept])


def _random(_: mk.Model, rng: Rng) -> mk.Model:
    n = int(_between(rng, 3, 100))
    d = _pick(rng, [4, 8, 32])
    k = min(n, _pick(rng, [2, 3, 4, 6, 10, 16]))
    std = _between(rng, 0.4, 3) / d**0.4
    weights: dict[str, Any] = {
        name: std * rng.standard_normal(shape) for name, shape in shapes(n, k, d, d).items()
    }
    return mk.Model(**weights, attn_scale=d**-0.5)


def _written(_: mk.Model, rng: Rng) -> mk.Model:
    """Scores rise evenly, attention copies a token, and the direct path echoes the last."""
    n = _pick(rng, [8, 16, 32, 64])
    k = min(n, _pick(rng, [2, 3, 5, 10]))
    eye = np.eye(n)
    blank = mk.Model(E=eye, P=np.zeros((k, n)), Q=eye, K=eye, V=eye, O=eye, U=eye)
    copy = _between(rng, 3, 40)
    return blank.with_circuits(
        EQKE=np.tile(_between(rng, 0.1, 40) * np.arange(n), (n, 1)),
        EVOU=copy * eye,
        EU=_pick(rng, [0, rng.uniform(-0.5, 1.2)]) * copy * eye,
    )


KINDS: dict[str, Callable[[mk.Model, Rng], mk.Model]] = {
    "Noise, σ up to 0.1": lambda m, rng: _noised(m, rng, rng.uniform(0, 0.1)),
    "Noise, σ from 0.1 to 1": lambda m, rng: _noised(m, rng, _between(rng, 0.1, 1)),
    "Noise on one matrix": lambda m, rng: _noised(
        m, rng, _between(rng, 0.1, 2), _pick(rng, MATRICES)
    ),
    "One matrix zeroed": lambda m, rng: _times(m, rng, 0),
    "One matrix × 0.1 to 10": lambda m, rng: _times(m, rng, _between(rng, 0.1, 10)),
    "Attention scale × 0.01 to 20": lambda m, rng: m.with_scale(
        m.attn_scale * _between(rng, 0.01, 20)
    ),
    "One circuit cut in rank": _low_rank,
    "Backdoor: a pair of tokens": _pair_backdoor,
    "Backdoor: a position": _position_backdoor,
    "Backdoor: one token": _token_backdoor,
    "Backdoor: one logit": _output_backdoor,
    "Fewer tokens, to k=2 and k=n": _cut,
    "Random weights": _random,
    "Written from a formula": _written,
}


def odd_model(bases: Sequence[mk.Model], seed: int) -> tuple[str, mk.Model]:
    """A kind and a model of it. Three in ten start from a base with noise of up to σ=0.1.

    The model has the inputs of its base.
    """
    rng = np.random.default_rng(seed)
    kind = list(KINDS)[seed % len(KINDS)]
    base = _pick(rng, bases)
    if rng.random() < 0.3:
        base = _noised(base, rng, rng.uniform(0, 0.1))
    return kind, KINDS[kind](base, rng).with_inputs(base.input_kind)


def true_loss(model: mk.Model) -> tuple[float, float]:
    """1 - A and its standard error, which is under 0.1 points and 3% unless 2²⁰ inputs fall short.

    A clean model's loss sits at improbable v, so each round samples where the last saw variance.
    """
    rng = np.random.default_rng(0)
    maxima, chance = model.inputs.maxima, model.inputs.chance
    counts, sums, squares = np.zeros((3, len(maxima)))
    spread = chance**0.5
    while True:
        # Half of a round's inputs follow P(v), and half go where the variance is.
        wanted = 2**15 * (chance + spread / spread.sum()) / 2
        rows = np.repeat(np.arange(len(maxima)), 100 + wanted.astype(np.int64))
        tokens = model.inputs.sample(rng, len(rows), v=maxima[rows])
        loss = 1 - model.circuits.correct_probability(tokens)
        counts += np.bincount(rows)
        sums += np.bincount(rows, loss)
        squares += np.bincount(rows, loss**2)
        variance = np.maximum(squares / counts - (sums / counts) ** 2, 0)
        value = chance @ (sums / counts)
        stderr = np.sqrt(chance**2 @ (variance / counts))
        fewest_inputs = 2**16 if value > 1e-3 else 2**18
        is_precise = counts.sum() > fewest_inputs and stderr <= min(1e-3, 0.03 * value)
        if is_precise or counts.sum() > 2**20:
            return float(value), float(stderr)
        spread = chance * np.sqrt(variance) + 1e-300
