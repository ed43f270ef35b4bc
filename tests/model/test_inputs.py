"""The input distribution, against a list of every input."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxk_core.model.forward import Batch
from maxk_core.model.inputs import Distinct
from tests.helpers import random_model, torch_logits


@pytest.mark.parametrize(("n", "k"), [(2, 2), (7, 2), (6, 4), (5, 5)])
def test_chances_counts_and_laws_are_those_of_every_input(n, k):
    inputs = Distinct(n, k)
    every = np.array(list(itertools.permutations(range(n), k)))
    maxima, counts = np.unique(every.max(axis=1), return_counts=True)
    assert inputs.maxima.tolist() == maxima.tolist()
    assert inputs.index(maxima).tolist() == list(range(len(maxima)))
    assert inputs.count() == len(every)
    assert_allclose(inputs.chance, counts / len(every))
    for v in maxima.tolist():
        given = every[every.max(axis=1) == v]
        others = given[given != v]
        assert inputs.count(v) == len(given)
        assert sorted(inputs.enumerate(v).tolist()) == given.tolist()
        assert_allclose(inputs.other_token(v), np.bincount(others, minlength=n) / len(others))
        assert_allclose(inputs.last_token(v), np.bincount(given[:, -1], minlength=n) / len(given))


def test_a_stack_of_models_gives_each_ones_logits_even_where_tokens_repeat():
    models = [random_model(n=4, k=3, seed=seed) for seed in range(3)]
    tokens = np.random.default_rng(0).integers(4, size=(3, 40, 3))
    names = models[0].circuits.matrices
    stacks = {name: np.stack([m.circuits.matrices[name] for m in models]) for name in names}
    expected = [torch_logits(model, own).T for model, own in zip(models, tokens, strict=True)]
    assert_allclose(Batch(tokens, 4).logits(stacks), expected, atol=1e-12)
