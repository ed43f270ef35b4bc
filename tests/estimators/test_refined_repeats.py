"""The refined estimator and its warnings on inputs with repeats."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import wasserstein_distance

from maxk_core.checkpoints.loading import load_model
from maxk_core.estimators.refined import passes
from maxk_core.estimators.refined.counting import outscored
from maxk_core.estimators.refined.passes import (
    refined_accuracies,
    refined_distributions,
    refined_given,
)
from maxk_core.estimators.refined.ranks import rival_classes
from maxk_core.model.inputs import Repeats
from tests.estimators import literal_refined
from tests.estimators.test_refined import POINT, exact_per_v, refined, sampled
from tests.estimators.test_refined_warnings import raised, warnings
from tests.helpers import every_input, random_model


def random_repeats(**shape):
    return random_model(**shape).with_inputs("repeats")


@pytest.mark.parametrize(
    ("n", "k", "v", "bins"),
    [
        (7, 3, 0, 10),
        (7, 3, 6, 10),
        (5, 5, 1, 10),
        (5, 5, 4, 5),
        (30, 4, 27, 3),
        (16, 7, 11, 1),
        (8, 6, 3, 10),
    ],
)
def test_against_the_literal_twin(n, k, v, bins):
    model = random_repeats(n=n, k=k, std=0.7)
    expected = literal_refined.accuracy_given(model, v, bins)
    assert refined_given(model.circuits, bins, v) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("n", [2, 3, 64])
def test_two_tokens_are_exact(n):
    model = random_repeats(n=n, k=2)
    assert refined_accuracies(model.circuits, 10) == pytest.approx(exact_per_v(model), abs=1e-5)


@pytest.mark.parametrize(("n", "k"), [(3, 3), (7, 3), (9, 4), (5, 5)])
def test_diffuse_attention_against_brute_force(n, k):
    model = random_repeats(n=n, k=k, std=0.4)
    assert refined_accuracies(model.circuits, 10) == pytest.approx(exact_per_v(model), abs=POINT)


def rising_scores(n, k, step):
    """Attention copies a token, and each token outscores the one below it by `step`."""
    blank = random_repeats(n=n, k=k, std=0)
    return blank.with_circuits(EQKE=np.tile(step * np.arange(n), (n, 1)), EVOU=20 * np.eye(n))


@pytest.mark.parametrize(("n", "k"), [(8, 3), (8, 4), (4, 4)])
def test_two_copies_that_outweigh_the_maximum_against_brute_force(n, k):
    c = rising_scores(n, k, step=0.5).circuits
    truths = [c.correct_probability(c.inputs.enumerate(v)).mean() for v in range(n)]
    assert min(truths) < 0.9
    assert refined_accuracies(c, 10) == pytest.approx(truths, abs=POINT)


def test_rare_errors_that_need_many_copies_of_the_rival():
    model = rising_scores(10, 8, step=1.6)  # it takes five copies of v - 1 to outweigh v
    truth, _ = sampled(model, 200_000)
    assert 1 - refined(model) == pytest.approx(1 - truth, rel=0.3)


@pytest.mark.slow
def test_the_published_recipe_under_noise():
    draws = [load_model("k4-repeats").with_noise(0.1, seed) for seed in range(4)]
    errors = [refined(draw) - sampled(draw, 200_000)[0] for draw in draws]
    assert np.abs(errors).mean() < 0.2 * POINT


def test_rare_errors_of_the_clean_model():
    model = load_model("k4-repeats")
    truth, stderr = sampled(model, 200_000)
    assert 1 - refined(model) == pytest.approx(1 - truth, abs=0.05 * (1 - truth) + 3 * stderr)


@pytest.mark.parametrize("v", [0, 40, 61])
def test_distributions_against_samples(v):
    c = load_model("k4-repeats").with_noise(0.1, 2).circuits
    rng = np.random.default_rng(0)
    tokens = c.inputs.sample(rng, 20_000, v=v)
    one_copy = np.where(tokens == v, rng.random(tokens.shape), -1).argmax(axis=1)
    samples = {
        "attn_prob_max": softmax(c.scores(tokens), axis=1)[np.arange(len(tokens)), one_copy],
        "output": c.correct_probability(tokens),
    }
    for node, (points, weights) in refined_distributions(c, 10, v).items():
        assert weights.sum() == pytest.approx(1)
        assert wasserstein_distance(points, samples[node], weights) < POINT


def test_one_maximum_alone_and_small_chunks_change_nothing(monkeypatch):
    c = random_repeats(n=12, k=5).circuits
    every = refined_accuracies(c, 10)
    assert [refined_given(c, 10, v) for v in (0, 1, 11)] == pytest.approx(every[[0, 1, 11]], 1e-5)
    monkeypatch.setattr(passes, "CHUNK", 2**11)
    assert refined_accuracies(c, 10) == pytest.approx(every, rel=1e-5)


@pytest.mark.parametrize(("n", "k"), [(2, 2), (70, 2), (3, 3), (8, 8), (20, 5)])
@pytest.mark.parametrize(("std", "sigma", "bins"), [(0, 0, 10), (0.6, 5, 1), (0.6, 1e6, 10)])
@pytest.mark.filterwarnings("error")
def test_edge_cases_give_probabilities_and_clean_sentences(n, k, std, sigma, bins):
    model = random_repeats(n=n, k=k, std=std).with_noise(sigma)
    accuracies = refined_accuracies(model.circuits, bins)
    assert ((accuracies >= 0) & (accuracies <= 1)).all()
    sentences = warnings(model, bins)
    assert not any(word in sentence for sentence in sentences for word in ("nan", "inf", " -"))
    if std == 0:
        assert accuracies == pytest.approx(np.full(n, 1 / n))
        assert sentences == []


def test_rival_classes_against_counting():
    k, v = 4, 3  # few enough ranks that each has a class
    counts = Counter()
    for tokens in itertools.product(range(v + 1), repeat=k):
        if max(tokens) == v and min(tokens) < v:
            rival = max(set(tokens) - {v})
            counts[rival, tokens.count(v) > 1, tokens.count(rival) > 1] += 1
    rivals = rival_classes(Repeats(5, k), np.array([v]), 5)
    found = Counter()
    keys = zip(rivals.rank[0], rivals.max_copies[0] > 1, rivals.rival_copies[0] > 1, strict=True)
    for key, probability in zip(keys, rivals.probability[0], strict=True):
        found[key] += probability * (counts.total() + 1)
    assert +found == pytest.approx(counts)


@pytest.mark.parametrize(("n", "k"), [(1024, 2), (300, 64), (64, 64)])
def test_merged_rival_classes_keep_all_the_mass(n, k):
    rivals = rival_classes(Repeats(n, k), np.arange(n), 16)
    assert (rivals.probability >= 0).all()
    assert rivals.probability.sum(axis=1) + rivals.none == pytest.approx(1)


@pytest.mark.parametrize(("n", "k"), [(6, 2), (7, 3), (8, 4), (5, 5)])
@pytest.mark.parametrize("margin", [-0.5, 1])
def test_count_against_brute_force(n, k, margin):
    c = random_repeats(n=n, k=k, std=0.8).circuits
    tokens = np.array(every_input(n, k, "repeats"))
    v = tokens.max(axis=1)
    scores = c.scores(tokens)
    is_v = tokens == v[:, None]
    best_copy = np.where(is_v, scores, -np.inf).max(axis=1)
    beaten = np.where(is_v, -np.inf, scores).max(axis=1) > best_copy + margin
    ends_in = [beaten & (tokens[:, -1] == last) for last in range(n)]
    expected = [[inputs[v == w].mean() for inputs in ends_in] for w in range(n)]
    assert outscored(c, c.maxima, margin) == pytest.approx(np.array(expected))


FAULTS = {
    "position": (lambda m: raised(m, "EQKP", np.s_[:, 2], 100), "vary smoothly"),
    "direct path": (lambda m: raised(m, "EU", (5, 9), 45), "(EU)"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(fault):
    spoil, phrase = FAULTS[fault]
    assert phrase in " ".join(warnings(spoil(load_model("k4-repeats")), 4))


def test_a_last_token_that_outscores_the_maximum_is_named():
    assert "when token 7 is last" in warnings(load_model("trigger").with_inputs("repeats"), 4)[0]


@pytest.mark.parametrize("sigma", [0, 0.1])
def test_an_ordinary_model_is_quiet(sigma):
    assert warnings(load_model("k4-repeats").with_noise(sigma, 1)) == []
