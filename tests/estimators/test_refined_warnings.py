"""`refined` is close to the truth or says which presumption fails, and is quiet on usual models."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from maxk_core.checkpoints.loading import load_model
from maxk_core.estimators.refined.counting import outscored
from maxk_core.estimators.refined.passes import refined_accuracies
from maxk_core.estimators.refined.presumptions import refined_warnings
from maxk_core.model.inputs import Distinct
from tests.helpers import random_model


def warnings(model, bins=10):
    return refined_warnings(model.circuits, bins, refined_accuracies(model.circuits, bins))


def raised(model, name, where, by):
    matrix = model.circuits.matrices[name].copy()
    matrix[where] += by
    return model.with_circuits(**{name: matrix})


@pytest.mark.parametrize(("n", "k"), [(6, 2), (7, 3), (8, 4), (5, 5)])
@pytest.mark.parametrize("margin", [-0.5, 1])
def test_count_against_brute_force(n, k, margin):
    c = random_model(n=n, k=k, std=0.8).circuits
    tokens = np.array(list(itertools.permutations(range(n), k)))
    v = tokens.max(axis=1)
    scores = c.scores(tokens)
    is_v = tokens == v[:, None]
    beaten = np.where(is_v, -np.inf, scores).max(axis=1) > scores[is_v] + margin
    maxima = Distinct(n, k).maxima
    expected = [[(beaten & (tokens[:, -1] == t))[v == w].mean() for t in range(n)] for w in maxima]
    assert outscored(c, maxima, margin) == pytest.approx(np.array(expected))


FAULTS = {
    "blunt attention": (lambda m: m.with_scale(m.attn_scale / 20), "spread over the other tokens"),
    "position": (lambda m: raised(m, "EQKP", np.s_[:, 2], 200), "vary smoothly"),
    "direct path": (lambda m: raised(m, "EU", (5, 9), 45), "(EU)"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_miss_names_its_cause(fault):
    spoil, phrase = FAULTS[fault]
    model = spoil(load_model("overtrained"))
    accuracies = refined_accuracies(model.circuits, 10)
    tokens = model.inputs.sample(np.random.default_rng(0), 50_000)
    loss = 1 - model.circuits.correct_probability(tokens).mean()
    estimated = model.inputs.chance @ (1 - accuracies)
    assert abs(estimated - loss) > min(0.01, 0.3 * loss)
    assert phrase in " ".join(refined_warnings(model.circuits, 10, accuracies))


def test_many_odd_last_tokens_are_allowed_for_but_still_named():
    model = load_model("overtrained")
    model = replace(model, P=0 * model.P)
    accuracy = model.inputs.chance @ refined_accuracies(model.circuits, 10)
    assert accuracy == pytest.approx(0.509, abs=0.01)  # the suite's truth
    assert "whichever token is last" in warnings(model)[0]


def test_too_small_a_b_is_named():
    assert "at b=1 " in " ".join(warnings(load_model("overtrained").with_noise(0.1, 1), 1))


@pytest.mark.parametrize("name", ["overtrained", "undertrained", "k2", "k5", "hand-built"])
def test_clean_models_are_quiet(name):
    assert warnings(load_model(name)) == []


def test_the_authors_clean_models(reference):
    assert warnings(load_model(reference / "checkpoints" / "k10-15000-steps.pth")) == []
    assert warnings(load_model(reference / "checkpoints" / "k5-9950-epochs.pth")) != []


def test_ordinary_noise_is_quiet():
    model = load_model("overtrained")
    assert not any(warnings(model.with_noise(0.1, seed)) for seed in range(4))


@pytest.mark.parametrize(("n", "k"), [(2, 2), (70, 2), (3, 3), (8, 8), (20, 5)])
@pytest.mark.parametrize(("std", "sigma"), [(0, 0), (0.6, 5), (0.6, 1e6)])
@pytest.mark.filterwarnings("error")
def test_edge_cases_give_clean_sentences(n, k, std, sigma):
    sentences = warnings(random_model(n=n, k=k, std=std).with_noise(sigma))
    assert len(sentences) <= (2 if std else 0)
    assert not any(word in sentence for sentence in sentences for word in ("nan", "inf", " -"))
