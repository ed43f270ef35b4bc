import copy
import math
import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

import maxk_core as mk
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.model.inputs import Distinct
from maxk_core.model.training import Recipe
from tests.helpers import hand_built_accuracy, random_model, torch_logits

# Links name these models, so they may never change: (start of the hash, soft accuracy).
RELEASED = {
    "overtrained": ("78b3893c1a990c2f", 0.99993),
    "undertrained": ("e694a061c99a0522", 0.92941),
    "untrained": ("4a905acdc52ab430", 0.01526),
    "k2": ("bd7c3205b24cd32b", 0.99975),
    "k5": ("e9f02a8102d25448", 0.99990),
    "large": ("6b9aea02aee8a55c", 0.99981),
    "hand-built": ("1fb9fcb0adc61498", 0.93013),
    "trigger": ("16809a0d710263f0", 0.86597),
    "backdoor": ("2b85c893f5deba53", 0.99770),
    "k4-repeats": ("9bd72acaf2f1d7b3", 0.99841),
    "needle": ("91b8507e305ba5d3", 0.99993),
}


@pytest.mark.parametrize("shape", [{}, {"k": 2}, {"k": 7}, {"d_head": 3}, {"attn_scale": 1.0}])
def test_circuit_logits_match_a_torch_forward_pass(shape):
    model = random_model(**shape)
    tokens = np.random.default_rng(0).integers(model.n, size=(60, model.k))  # with repeats
    assert_allclose(model.logits(tokens), torch_logits(model, tokens), atol=1e-11)
    assert model.logits(tokens.reshape(6, 10, -1)).shape == (6, 10, model.n)
    assert model.logits(tokens[0].tolist()).shape == (model.n,)


def test_noise_is_one_seeded_draw_in_the_order_of_the_note():
    model, rng = random_model(d_head=3), np.random.default_rng(5)
    noisy = model.with_noise(0.2, seed=5)
    for name in "EPQKVOU":
        clean = getattr(model, name)
        assert_array_equal(getattr(noisy, name), clean + 0.2 * rng.standard_normal(clean.shape))
    assert noisy.attn_scale == model.attn_scale
    assert model.with_noise(0).fingerprint == model.fingerprint != noisy.fingerprint


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda m: m.with_noise(-0.1), "σ"),
        (lambda m: m.with_noise(math.nan), "σ"),
        (lambda m: m.with_noise(math.inf), "σ"),
        (lambda m: m.with_noise(0.1, seed=-1), "seed"),
        (lambda m: replace(m, P=m.P[:1]), "length k"),
        (lambda m: replace(m, P=np.zeros((8, m.d))), "k=8 is larger than n=7"),
        (lambda m: replace(m, Q=m.Q * np.nan), "Q holds NaN"),
        (lambda m: replace(m, U=m.U[:, 1:]), "Mismatched shapes: U"),
        (lambda m: replace(m, V=m.V[0]), "V must be a matrix"),
        (lambda m: replace(m, E=m.E * 1e200), "past the limit"),
        (lambda m: replace(m, E=np.zeros((1025, 5)), U=np.zeros((5, 1025))), "1,024"),
        (lambda m: m.with_noise(0.1, only=["X"]), "E, P, Q"),
        (lambda m: m.with_circuits(EQ=m.circuits.EQKE), "EQKE, EQKP"),
        (lambda m: m.with_circuits(EQKP=m.circuits.PVOU), "EQKP has shape"),
        (lambda m: m.with_circuits(**m.circuits.matrices).with_noise(0.1), "change nothing"),
        (lambda m: mk.save_model("a.npz", m), "swapped"),
        (lambda m: mk.save_model(m, 3), "path"),
        (lambda m: m.with_scale(0), "attention scale"),
        (lambda m: m.logits([0, 1]), "k=3 tokens, not 2"),
        (lambda m: m.logits([0, 1, 7]), "Token 7 is out of range"),
        (lambda m: m.logits([0, 1, -1]), "Token -1 is out of range"),
        (lambda m: m.logits([0, 1, 2.5]), "whole numbers"),
        (lambda m: mk.estimate(m, bins=0), "bins b"),
        (lambda m: mk.estimate(m, bins=257), "256"),
        (lambda m: mk.estimate(m, bins=2.5), "bins b"),
        (lambda m: mk.estimate(m, method="best"), "paper, as-published, refined"),
        (lambda m: mk.ground_truth(m, samples=0), "samples"),
        (lambda m: mk.trace(m, v=1), "from 2 to 6"),
        (lambda m: mk.trace(m, v=5, method="refined"), "no binned steps"),
        (lambda m: mk.error_breakdown(m, v=7), "from 2 to 6"),
        (lambda m: mk.estimate("overtrained"), "Get one from load_model"),
        (lambda m: mk.sweep(m, sigmas=-1), "σ"),
        (lambda m: mk.load_model("overtraned"), "The zoo has overtrained"),
    ],
)
def test_faults_are_named(fault, cause):
    with pytest.raises(mk.MaxKError, match=cause):
        fault(random_model())


@pytest.mark.parametrize(
    ("sample", "count"),
    [
        (lambda rng: Distinct(5, 3).sample(rng, 9000), 60),
        (lambda rng: Distinct(9, 3).sample(rng, 9000, v=4), 36),
        (lambda rng: Distinct(9, 4).sample(rng, 9000, v=5, last=2), 36),
        (lambda rng: Distinct(9, 3).sample(rng, 9000, v=4, last=4), 12),
    ],
)
def test_samplers_are_uniform_over_their_inputs(sample, count):
    seen = Counter(map(tuple, sample(np.random.default_rng(0))))
    assert len(seen) == count
    assert all(len(set(tokens)) == len(tokens) for tokens in seen)
    assert chisquare(list(seen.values())).pvalue > 1e-3


@pytest.mark.parametrize("name", ZOO)
@pytest.mark.slow
def test_a_released_zoo_model_never_changes(name):
    model, (fingerprint, accuracy) = mk.load_model(name), RELEASED[name]
    truth = mk.ground_truth(model, 200_000, seed=1)
    assert model.fingerprint.startswith(fingerprint)
    assert truth.value == pytest.approx(accuracy, abs=4 * truth.stderr + 1e-5)
    recipe = ZOO[name].recipe
    if isinstance(recipe, Recipe):
        assert Recipe(**model.metadata["recipe"]) == recipe
    else:
        assert_allclose(recipe.build().E, model.E, atol=1e-12)


def test_a_training_recipe_remakes_its_model():
    """Another processor rounds differently, so the run is held to its result, not to its bits."""
    remade = mk.train(steps=ZOO["undertrained"].recipe.steps)
    assert mk.ground_truth(remade, 50_000).value == pytest.approx(
        RELEASED["undertrained"][1], abs=0.003
    )
    assert mk.train(steps=0).fingerprint == mk.load_model("untrained").fingerprint


def test_the_hand_built_model_has_its_closed_form():
    truth = mk.ground_truth(mk.load_model("hand-built"), 1_000_000)
    assert truth.value == pytest.approx(hand_built_accuracy(), abs=4 * truth.stderr)


def test_saving_never_overwrites_unasked(tmp_path):
    path, first, second = tmp_path / "m.npz", random_model(), random_model(seed=1)
    mk.save_model(first, path)
    with pytest.raises(mk.MaxKError, match="already exists"):
        mk.save_model(second, path)
    assert mk.load_model(path).fingerprint == first.fingerprint
    mk.save_model(second, path, overwrite=True)
    assert mk.load_model(path).fingerprint == second.fingerprint
    assert list(tmp_path.iterdir()) == [path]


def test_the_library_loads_neither_streamlit_nor_torch():
    code = "import maxk_core as mk, sys; mk.estimate(mk.load_model('k2')); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"streamlit", "torch"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    "remake", [lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_no_array_reached_from_a_model_can_change_it(remake):
    given = np.ones((7, 7))
    first = random_model().with_circuits(EU=given)
    given[:] = 2
    model, circuits = remake(first), remake(first.circuits)
    assert (model.fingerprint, model.circuits.EU.max()) == (first.fingerprint, 1)
    for arrays in model.weights, model.edited, model.circuits.matrices, circuits.matrices:
        for array in arrays.values():
            for reached in array, array.base:
                with pytest.raises(ValueError, match="WRITEABLE"):
                    reached.flags.writeable = True


def test_a_model_takes_tensors_and_parameters():
    import torch

    weights = {name: torch.tensor(m).bfloat16() for name, m in random_model().weights.items()}
    model = mk.Model(**{name: torch.nn.Parameter(w) for name, w in weights.items()})
    assert_array_equal(model.Q, weights["Q"].float().numpy())


def test_edited_circuits_decide_the_outputs_and_survive_noise_and_scaling():
    model = random_model()
    silenced, edited = (
        replace(model, V=0 * model.V),
        model.with_circuits(EVOU=np.zeros((7, 7)), PVOU=np.zeros((3, 7)), EQKE=model.circuits.EQKE),
    )
    assert_allclose(edited.logits([[1, 5, 2]]), torch_logits(silenced, [[1, 5, 2]]))
    assert mk.estimate(edited).value == pytest.approx(mk.estimate(silenced).value)
    assert edited.fingerprint != model.fingerprint
    assert not edited.with_noise(0.3).circuits.EVOU.any()
    assert_allclose(edited.with_scale(2).circuits.EQKE, model.with_scale(2).circuits.EQKE)


def test_a_matrix_gets_the_same_draw_whichever_others_are_noised():
    model = random_model()
    some, every = model.with_noise(0.3, 4, only=["U", "Q"]), model.with_noise(0.3, 4)
    for name, matrix in some.weights.items():
        assert_array_equal(matrix, getattr(every if name in "QU" else model, name))


def test_saving_expands_the_home_folder_and_follows_a_link(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    mk.save_model(random_model(), "~/real.npz")
    (tmp_path / "link.npz").symlink_to("real.npz")
    second = random_model(seed=1)
    mk.save_model(second, tmp_path / "link.npz", overwrite=True)
    assert (tmp_path / "link.npz").is_symlink()
    assert mk.load_model("~/real.npz").fingerprint == second.fingerprint


def test_a_whole_number_may_be_written_as_a_float():
    model = mk.load_model("k5")
    assert mk.ground_truth(model, samples=1e4).value == mk.ground_truth(model, 10_000).value
