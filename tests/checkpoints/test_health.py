"""A model that misses the maximum is warned about, with the cause where one can be found."""

import dataclasses
import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk
from maxk_core.checkpoints import health
from maxk_core.checkpoints.health import inputs_warning, model_warnings, task_warning
from maxk_core.checkpoints.zoo import ZOO, zoo_model
from maxk_core.cli import main
from maxk_core.model.weights import Model
from tests.helpers import every_input, torch_logits


@pytest.mark.parametrize("name", ZOO)
def test_only_the_untrained_zoo_model_is_warned_about(name):
    warnings = model_warnings(zoo_model(name))
    assert len(warnings) == (name == "untrained")
    assert all("maximum" in warning and "little trained" in warning for warning in warnings)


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


def test_the_recipe_reverses_the_bias_of_u_too():
    model = replace(zoo_model("k5"), biases={"Q": np.ones(32) / 99, "U": np.arange(64) / 99})
    flipped = {"Q": model.biases["Q"], "U": model.biases["U"][::-1]}
    minimum = replace(model, E=model.E[::-1], U=model.U[:, ::-1], biases=flipped)
    recipe = re.search(r"dataclasses\.replace\(.*?\)", task_warning(minimum))[0]
    mended = eval(recipe, {"dataclasses": dataclasses, "model": minimum})
    assert mended.fingerprint == model.fingerprint


def test_causes_are_found_with_repeats_and_biases():
    model = replace(zoo_model("k4-repeats"), biases={"V": np.ones(32) / 99})
    assert model_warnings(model) == []
    [transposed] = model_warnings(replace(model, O=model.O.T))
    assert "With O transposed" in transposed
    [minimum] = model_warnings(replace(model, E=model.E[::-1], U=model.U[:, ::-1]))
    assert "picks the minimum" in minimum


def voting_model(n, k, slope):
    """Attention rises gently with the token, so two copies of a token can outvote the maximum."""
    zeros = np.zeros
    blank = Model(zeros((n, 1)), zeros((k, 1)), *zeros((4, 1, 1)), zeros((1, n)))
    return blank.with_circuits(EQKE=slope * np.tile(np.arange(n), (n, 1)), EVOU=300 * np.eye(n))


def stated_accuracies(warning):
    return [float(number) for number in re.findall(r"\d\.\d{4}", warning)]


def soft_accuracy(model, kind):
    tokens = np.array(every_input(model.n, model.k, kind))
    return model.circuits.correct_probability(tokens).mean()


@pytest.mark.parametrize(("n", "k", "error"), [(16, 3, 5e-5), (4, 4, 5e-5), (40, 3, 0.002)])
def test_doing_worse_with_repeats_is_said_with_both_accuracies(n, k, error):
    """The first two are enumerated. In the last, 0.002 is about five standard errors."""
    model = voting_model(n, k, slope=0.3)
    [warning] = model_warnings(model)
    truths = [soft_accuracy(model, "distinct"), soft_accuracy(model, "repeats")]
    assert stated_accuracies(warning) == pytest.approx(truths, abs=error)
    for way in 'model.with_inputs("repeats")', "set the inputs to repeats":
        assert way in warning
    assert task_warning(model) is None
    assert inputs_warning(model.with_inputs("repeats")) is None
    assert model_warnings(model.with_inputs("distinct")) == []


def test_loading_a_file_says_that_it_does_worse_with_repeats(tmp_path, capsys):
    path = str(tmp_path / "voting.npz")
    mk.save_model(voting_model(16, 3, slope=0.3), path)
    with pytest.warns(UserWarning, match="when tokens may repeat"):
        mk.load_model(path)
    main(["estimate", path])
    assert capsys.readouterr().err.count("when tokens may repeat") == 1
    main(["estimate", path, "--inputs", "repeats"])
    assert "when tokens" not in capsys.readouterr().err


def test_a_gap_that_is_real_but_slight_is_not_said():
    model = voting_model(80, 3, slope=0.5)
    assert 0.0003 < soft_accuracy(model, "distinct") - soft_accuracy(model, "repeats") < 0.001
    assert inputs_warning(model) is None


def test_sampling_noise_is_not_taken_for_a_gap(monkeypatch):
    """Each model's truths are within a point, and 100 samples often put them 3 points apart."""
    monkeypatch.setattr(health, "_MOST_SAMPLES", 100)
    rng = np.random.default_rng(0)
    for _ in range(20):
        half_right = np.diag(rng.choice([300, -300], size=60))
        assert inputs_warning(voting_model(60, 2, slope=5).with_circuits(EVOU=half_right)) is None


def test_the_second_largest_is_named():
    """Attention is even, and a token scores for being present and near the others."""
    n, k = 12, 3
    zeros = np.zeros
    model = Model(zeros((n, 1)), zeros((k, 1)), *zeros((4, 1, 1)), zeros((1, n)))
    size = np.arange(n)
    # Of three tokens, the middle one is the nearest to the other two.
    votes = 100 * np.eye(n) - abs(size[:, None] - size)
    warning = task_warning(model.with_circuits(EVOU=votes))
    assert "picks the second largest token on 100%" in warning
