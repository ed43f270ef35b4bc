"""The refined estimator against brute force, closed forms, sampling and the reference truths."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import wasserstein_distance

from maxk_core.checkpoints.loading import load_model
from maxk_core.errors import MaxKError
from maxk_core.estimators.refined import passes
from maxk_core.estimators.refined.last_tokens import odd_last_tokens
from maxk_core.estimators.refined.moments import softened, standard_points
from maxk_core.estimators.refined.passes import (
    refined_accuracies,
    refined_distributions,
    refined_given,
    refined_seconds,
)
from maxk_core.estimators.refined.ranks import rival_classes
from maxk_core.model.constructed import BACKDOOR_LAST
from maxk_core.model.inputs import Distinct
from maxk_core.running import ticks
from tests.estimators import literal_refined
from tests.helpers import brute_force, hand_built_accuracy, random_model

POINT = 0.01


def refined(model, bins=10):
    return model.inputs.chance @ refined_accuracies(model.circuits, bins)


def sampled(model, count):
    """The soft accuracy and its standard error."""
    tokens = model.inputs.sample(np.random.default_rng(0), count)
    correct = model.circuits.correct_probability(tokens)
    return correct.mean(), correct.std() / math.sqrt(count)


def exact_per_v(model):
    tokens, correct = brute_force(model)
    maxima = tokens.max(axis=1)
    return [correct[maxima == v].mean() for v in model.inputs.maxima]


@pytest.mark.parametrize(
    ("n", "k", "v", "bins"),
    [(7, 3, 6, 10), (5, 5, 4, 10), (10, 6, 8, 10), (30, 8, 29, 1), (12, 4, 7, 3), (16, 7, 11, 5)],
)
def test_against_the_literal_twin(n, k, v, bins):
    model = random_model(n=n, k=k, std=0.7)
    expected = literal_refined.accuracy_given(model, v, bins)
    assert refined_given(model.circuits, bins, v) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("inputs", ["distinct", "repeats"])
def test_odd_last_tokens_against_the_literal_twin(inputs):
    model = random_model(n=9, k=4, std=0.55, seed=1).with_inputs(inputs)
    assert len(literal_refined.groups_of_last_tokens(model)) == 2
    for v in 3, 8:
        expected = literal_refined.accuracy_given(model, v, 10)
        assert refined_given(model.circuits, 10, v) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("inputs", ["distinct", "repeats"])
def test_a_backdoor_that_needs_one_last_token_is_measured(inputs):
    model = load_model("backdoor").with_inputs(inputs)
    assert np.flatnonzero(odd_last_tokens(model.circuits.EQKE, model.inputs)).tolist() == [
        BACKDOOR_LAST
    ]
    accuracy, stderr = sampled(model, 100_000)
    assert 1 - accuracy > 10 * stderr
    assert refined(model) == pytest.approx(accuracy, abs=3 * stderr)


def test_one_maximum_alone_gets_the_same_value():
    c = load_model("overtrained").with_noise(0.1, 2).circuits
    every = refined_accuracies(c, 10)
    for v in 9, 30, 47, 63:
        assert refined_given(c, 10, v) == pytest.approx(every[v - 9], abs=1e-6)
    for ask in refined_given, refined_distributions:
        with pytest.raises(MaxKError, match="from 9 to 63"):
            ask(c, 10, 8)


@pytest.mark.parametrize(("name", "v"), [("overtrained", 61), ("undertrained", 56), ("k2", 40)])
def test_distributions_against_samples(name, v):
    c = load_model(name).with_noise(0.1, 1).circuits
    tokens = c.inputs.sample(np.random.default_rng(0), 20_000, v=v)
    samples = {
        "attn_prob_max": softmax(c.scores(tokens), axis=1)[tokens == v],
        "output": c.correct_probability(tokens),
    }
    found = refined_distributions(c, 10, v)
    assert found.keys() == samples.keys()
    for node, (points, weights) in found.items():
        assert weights.sum() == pytest.approx(1)
        assert wasserstein_distance(points, samples[node], weights) < POINT


@pytest.mark.slow
def test_notes_model_under_noise(reference):
    model = load_model(reference / "checkpoints" / "k10-15000-steps.pth")
    truths = np.loadtxt(reference / "noised_truth.csv", delimiter=",", skiprows=1)[:20, 1]
    estimates = [refined(model.with_noise(0.1, seed)) for seed in range(len(truths))]
    assert np.abs(estimates - truths).mean() < 0.1 * POINT


def test_rare_errors_of_the_notes_clean_model(reference):
    model = load_model(reference / "checkpoints" / "k10-15000-steps.pth")
    assert 1 - refined(model) == pytest.approx(1 - 0.99989998, rel=0.2)


def test_rare_errors_of_our_clean_model():
    model = load_model("overtrained")
    truth, _ = sampled(model, 500_000)
    assert 0.5 < (1 - refined(model)) / (1 - truth) < 2


@pytest.mark.parametrize("name", ["overtrained", "undertrained", "k2", "k5", "large", "trigger"])
@pytest.mark.slow
def test_zoo_under_noise(name):
    model = load_model(name).with_noise(0.1, 3)
    truth, stderr = sampled(model, 200_000)
    assert refined(model) == pytest.approx(truth, abs=0.15 * POINT + 3 * stderr)


def test_every_maximum_even_the_improbable():
    model = load_model("overtrained").with_noise(0.1, 0)
    rng = np.random.default_rng(0)
    truths = [
        model.circuits.correct_probability(model.inputs.sample(rng, 5000, v=v)).mean()
        for v in model.inputs.maxima
    ]
    errors = np.abs(refined_accuracies(model.circuits, 10) - truths)
    assert errors.mean() < POINT
    assert errors.max() < 6 * POINT


def test_hand_built_closed_form():
    assert refined(load_model("hand-built")) == pytest.approx(
        hand_built_accuracy(), abs=0.1 * POINT
    )


@pytest.mark.parametrize("n", [2, 3, 20])
def test_two_tokens_are_exact(n):
    model = random_model(n=n, k=2)
    assert refined_accuracies(model.circuits, 10) == pytest.approx(exact_per_v(model), abs=1e-5)


@pytest.mark.parametrize(("n", "k"), [(3, 3), (7, 3), (9, 4), (6, 6)])
def test_diffuse_attention_against_brute_force(n, k):
    model = random_model(n=n, k=k, std=0.4)
    assert refined_accuracies(model.circuits, 10) == pytest.approx(exact_per_v(model), abs=POINT)


@pytest.mark.parametrize(("n", "k"), [(2, 2), (5, 3), (8, 8), (40, 6)])
def test_zero_weights_guess_uniformly(n, k):
    assert refined_accuracies(random_model(n=n, k=k, std=0).circuits, 10) == pytest.approx(1 / n)


@pytest.mark.parametrize(("n", "k"), [(2, 2), (9, 2), (3, 3), (9, 3), (8, 8), (20, 5)])
@pytest.mark.parametrize("sigma", [0, 5, 1e6])
@pytest.mark.parametrize("bins", [1, 2, 10, 256])
@pytest.mark.filterwarnings("error")
def test_edge_cases_give_probabilities(n, k, sigma, bins):
    accuracies = refined_accuracies(random_model(n=n, k=k).with_noise(sigma).circuits, bins)
    assert accuracies.shape == (n - k + 1,)
    assert ((accuracies >= 0) & (accuracies <= 1)).all()


def test_settles_as_bins_grow():
    model = load_model("overtrained").with_noise(0.1, 1)
    at_cap = refined(model, 20)
    assert refined(model, 10) == pytest.approx(at_cap, abs=0.1 * POINT)
    assert refined(model, 40) == at_cap


def test_shifts_that_a_softmax_ignores_change_nothing():
    c = load_model("k5").with_noise(0.1).circuits
    shifts = 1e7 * np.random.default_rng(0).standard_normal((c.n, 1))
    shifted = replace(c, EQKE=c.EQKE + shifts, EVOU=c.EVOU - shifts)
    assert refined_accuracies(shifted, 4) == pytest.approx(refined_accuracies(c, 4), abs=1e-4)


def test_chunks_change_nothing_and_report_progress(monkeypatch):
    c = random_model(n=20, k=5).circuits
    whole = refined_accuracies(c, 10)
    monkeypatch.setattr(passes, "CHUNK", 2**12)
    fractions = []
    with ticks.watching(fractions.append, allowance=math.inf):
        assert refined_accuracies(c, 10) == pytest.approx(whole, abs=1e-5)
    assert len(fractions) > 20
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)


def test_cost_grows_with_bins_up_to_the_cap():
    costs = [refined_seconds(64, 10, bins) for bins in (1, 5, 10, 20, 256)]
    assert 0 < costs[0] < costs[1] < costs[2] < costs[3] == costs[4]


def test_rival_classes_against_counting():
    n, k = 9, 4
    rivals = rival_classes(Distinct(n, k), np.array([n - 1]), n - k + 1)
    counts = Counter(max(others) for others in itertools.combinations(range(n - 1), k - 1))
    expected = [counts[rank] / counts.total() for rank in rivals.rank[0]]
    assert rivals.probability[0] == pytest.approx(expected)


@pytest.mark.parametrize(("n", "k"), [(1024, 2), (1024, 64), (64, 64)])
def test_merged_rival_classes_keep_all_the_mass(n, k):
    inputs = Distinct(n, k)
    probability = rival_classes(inputs, inputs.maxima, 16).probability
    assert (probability >= 0).all()
    assert probability.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(("count", "kept"), [(1, 1), (2, 3), (3, 4)])
@pytest.mark.parametrize("sign", [1, -1])
def test_points_keep_their_moments(count, kept, sign):
    moments = [1, 0, 4, 16 * sign, 144]  # of an exponential with mean 2, centred
    z, weights = standard_points(count, *np.array(moments[2:], np.float32)[:, None])
    found = [np.sum(weights * (2 * z) ** power) for power in range(kept + 1)]
    assert found == pytest.approx(moments[: kept + 1], rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("mean", [0, -1, -3, -10, -30])
@pytest.mark.parametrize("variance", [0, 1, 10, 100])
def test_softened_against_integration(mean, variance):
    z = np.linspace(-12, 12, 4001)
    truth = np.average(expit(mean + math.sqrt(variance) * z), weights=np.exp(-z * z / 2))
    found = expit(softened(*np.array([[mean], [variance]], np.float32)))[0]
    assert found == pytest.approx(truth, abs=POINT)
    assert math.log(found) == pytest.approx(math.log(truth), rel=0.1)
