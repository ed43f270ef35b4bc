"""A model that misses the maximum is warned about, with the cause where one can be found."""

import dataclasses
import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxk_core.model.health import model_warnings
from maxk_core.model.weights import Model
from maxk_core.model.zoo import ZOO, zoo_model
from tests.helpers import torch_logits


@pytest.mark.parametrize("name", ZOO)
def test_only_the_untrained_zoo_model_is_warned_about(name):
    warnings = model_warnings(zoo_model(name))
    assert len(warnings) == (name == "untrained")
    assert all("maximum" in warning and "untrained" in warning for warning in warnings)


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_model_that_mostly_picks_the_maximum_is_not(seed):
    assert model_warnings(zoo_model("overtrained").with_noise(0.1, seed)) == []


@pytest.mark.parametrize("letters", ["Q", "O", "VO", "QKVO"])
def test_a_transposition_is_named(letters):
    model = zoo_model("k5")
    [warning] = model_warnings(replace(model, **{x: model.weights[x].T for x in letters}))
    assert "maximum" in warning
    assert f"With {', '.join(letters)} transposed" in warning


def test_the_minimum_is_named_with_a_recipe_that_is_exact():
    model = zoo_model("k5")
    minimum = replace(model, E=model.E[::-1], U=model.U[:, ::-1])
    [warning] = model_warnings(minimum)
    assert "picks the minimum" in warning
    recipe = re.search(r"dataclasses\.replace\(.*?\)", warning)[0]
    mended = eval(recipe, {"dataclasses": dataclasses, "model": minimum})
    assert model_warnings(mended) == []
    tokens = model.inputs.sample(np.random.default_rng(0), 50)
    assert_allclose(mended.logits(63 - tokens)[:, ::-1], torch_logits(minimum, tokens), atol=1e-9)


def test_the_second_largest_is_named():
    """Attention is even, and a token scores for being present and near the others."""
    n, k = 12, 3
    zeros = np.zeros
    model = Model(zeros((n, 1)), zeros((k, 1)), *zeros((4, 1, 1)), zeros((1, n)))
    size = np.arange(n)
    # Of three tokens, the middle one is the nearest to the other two.
    votes = 100 * np.eye(n) - abs(size[:, None] - size)
    [warning] = model_warnings(model.with_circuits(EVOU=votes))
    assert "picks the second largest token on 100%" in warning
