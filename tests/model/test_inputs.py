"""The input distribution, against a list of every input."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxk_core.model.forward import Batch
from maxk_core.model.inputs import KINDS, Repeats
from tests.helpers import every_input, random_model, torch_logits


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "k"), [(2, 2), (7, 2), (6, 4), (5, 5)])
def test_chances_counts_and_laws_are_those_of_every_input(n, k, kind):
    inputs = KINDS[kind](n, k)
    every = np.array(every_input(n, k, kind))
    maxima, counts = np.unique(every.max(axis=1), return_counts=True)
    assert inputs.maxima.tolist() == maxima.tolist()
    assert inputs.index(maxima).tolist() == list(range(len(maxima)))
    assert inputs.count() == len(every)
    assert_allclose(inputs.chance, counts / len(every))
    for v in maxima.tolist():
        given = every[every.max(axis=1) == v]
        others = np.sort(given)[:, :-1].ravel()  # all but one copy of v
        assert inputs.count(v) == len(given)
        assert sorted(inputs.enumerate(v).tolist()) == given.tolist()
        assert_allclose(inputs.other_token(v), np.bincount(others, minlength=n) / len(others))
        assert_allclose(inputs.last_token(v), np.bincount(given[:, -1], minlength=n) / len(given))
        assert_allclose(inputs.last_is_v(v), np.mean(given[:, -1] == v))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("given", [{}, {"v": 3}, {"v": 3, "last": 3}, {"v": 4, "last": 1}])
def test_samples_are_uniform_on_the_inputs_that_fit(kind, given):
    every = np.array(every_input(5, 3, kind))
    if "v" in given:
        every = every[every.max(axis=1) == given["v"]]
    if "last" in given:
        every = every[every[:, -1] == given["last"]]
    size = 50_000
    drawn = KINDS[kind](5, 3).sample(np.random.default_rng(0), size, **given)
    seen, counts = np.unique(drawn, axis=0, return_counts=True)
    assert seen.tolist() == every.tolist()
    expected = size / len(every)
    assert np.abs(counts - expected).max() < 4.5 * expected**0.5


def test_repeats_at_the_lowest_maximum_and_at_the_limits_of_size():
    inputs = Repeats(1024, 64)
    assert not inputs.sample(np.random.default_rng(0), 5, v=0).any()
    assert inputs.tie_chance(0) == 1
    assert inputs.chance[0] == 1024.0**-64
    assert inputs.chance.sum() == pytest.approx(1)
    assert inputs.count(inputs.maxima[-1]) == 1024**64 - 1023**64


def test_a_stack_of_models_gives_each_ones_logits_even_where_tokens_repeat():
    models = [random_model(n=4, k=3, seed=seed) for seed in range(3)]
    tokens = np.random.default_rng(0).integers(4, size=(3, 40, 3))
    names = models[0].circuits.matrices
    stacks = {name: np.stack([m.circuits.matrices[name] for m in models]) for name in names}
    expected = [torch_logits(model, own) for model, own in zip(models, tokens, strict=True)]
    assert_allclose(Batch(tokens, 4).logits(stacks), expected, atol=1e-12)
