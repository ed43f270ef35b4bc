import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import beta

import maxk_core as mk
from maxk_core.analysis import compare
from maxk_core.analysis.scoring import suite
from maxk_core.analysis.truth import ground_truth as truth_module
from maxk_core.analysis.truth.intervals import interval
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import KINDS
from tests.helpers import brute_force, random_model, torch_logits


def by_maximum(tokens, correct):
    maxima = tokens.max(axis=1)
    return np.array([correct[maxima == v].mean() for v in np.unique(maxima)])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "k"), [(7, 4), (5, 2), (4, 4)])
def test_a_small_space_is_enumerated_exactly(n, k, kind):
    model = random_model(n, k).with_inputs(kind)
    tokens, correct = brute_force(model)
    truth = mk.ground_truth(model, samples=10)
    assert (truth.exact, truth.stderr, truth.samples) == (True, 0, len(tokens))
    assert_allclose([truth.low, truth.value, truth.high], correct.mean())
    assert truth.variance == pytest.approx(correct.var())
    assert_allclose(truth.per_v["truth"], by_maximum(tokens, correct))


@pytest.mark.parametrize(("n", "kind"), [(12, "distinct"), (9, "repeats")])
def test_sampling_agrees_with_brute_force(n, kind, monkeypatch):
    monkeypatch.setattr(truth_module, "ENUMERATE_UP_TO", 0)
    model = random_model(n, k=4).with_inputs(kind)
    tokens, correct = brute_force(model)
    runs = [mk.ground_truth(model, 2000, seed) for seed in range(100)]
    z = [(run.value - correct.mean()) / run.stderr for run in runs]
    assert abs(np.mean(z)) < 0.4
    assert 0.75 < np.std(z) < 1.25
    per_v = runs[0].per_v
    assert (abs(per_v["truth"] - by_maximum(tokens, correct)) <= 4 * per_v["stderr"] + 1e-12).all()


@pytest.mark.filterwarnings("error")
def test_every_maximum_has_its_own_truth_however_improbable():
    model = random_model(n=64, k=64, std=0.3).with_inputs("repeats")
    truth = mk.ground_truth(model, 2000)
    per_v = truth.per_v
    only_input = np.zeros((1, 64), int)  # with maximum 0
    assert per_v["probability"][0] == 64.0**-64
    exact = softmax(torch_logits(model, only_input)[0])[0]
    assert_allclose(per_v.loc[0, ["low", "truth", "high"]], exact)
    assert ((per_v["low"] < per_v["truth"]) & (per_v["truth"] < per_v["high"]))[1:].all()
    tokens = np.random.default_rng(0).integers(64, size=(4000, 64))
    plain = model.circuits.correct_probability(tokens)
    assert truth.value == pytest.approx(plain.mean(), abs=4 * plain.std() * (3 / 4000) ** 0.5)


def coverage(model, truth, runs=100):
    results = (mk.ground_truth(model, 10_000, seed) for seed in range(1, runs + 1))
    return np.mean([run.low <= truth <= run.high for run in results])


@pytest.mark.slow
def test_intervals_cover_on_a_clean_model():
    model = mk.load_model("overtrained")
    stored = suite.standard().truths["overtrained at step 25000"].reset_index()
    precise = stored["truth"]
    overall = model.inputs.overall(precise)
    assert overall - 1.96 * np.linalg.norm(model.inputs.chance * stored["stderr"]) >= 0.9998
    assert coverage(model, overall) >= 0.93
    per_v = mk.ground_truth(model, seed=1).per_v
    assert precise.between(per_v["low"], per_v["high"]).mean() >= 0.93


def test_intervals_cover_on_the_notes_model(reference):
    model = mk.load_model(reference / "checkpoints" / "k10-15000-steps.pth")
    assert coverage(model, 0.99989998) >= 0.93


def test_intervals_cover_when_most_runs_see_no_failure(monkeypatch):
    def fails_rarely(self, tokens):
        fails = (tokens[:, 0] == 1) & (tokens[:, 1] == 2) & (tokens[:, 2] < 18)
        return 1.0 - fails, tokens.max(axis=1) - fails

    monkeypatch.setattr(Circuits, "outcomes", fails_rarely)
    assert coverage(random_model(n=64, k=4), 1 - 16 / (64 * 63 * 62)) >= 0.93


@pytest.mark.parametrize("loss", [1e-7, 1e-10, 1e-13])
def test_a_tiny_loss_keeps_its_variance_and_each_v_its_coverage(loss, monkeypatch):
    """The loss varies by a tenth of itself, with the parity of the first token."""

    def nearly_perfect(self, tokens):
        return 1 - loss * (1 + 0.1 * (-1) ** tokens[:, 0]), tokens.max(axis=1)

    monkeypatch.setattr(truth_module, "ENUMERATE_UP_TO", 0)
    monkeypatch.setattr(Circuits, "outcomes", nearly_perfect)
    model = random_model(n=12, k=5)
    v = np.array([9, 10, 11])
    # The first token is v one time in k, and otherwise any of those below it.
    parity = (-1) ** v / 5 + 4 / 5 * (v % 2) / v
    truths = 1 - loss * (1 + 0.1 * parity)
    runs = [mk.ground_truth(model, 500, seed) for seed in range(60)]
    per_v = [run.per_v.set_index("v").loc[v] for run in runs]
    assert np.mean([(rows["low"] <= truths) & (truths <= rows["high"]) for rows in per_v]) >= 0.93
    assert runs[0].variance == pytest.approx((0.1 * loss) ** 2, rel=0.1, abs=0)


@pytest.mark.parametrize("right", [1000, 997, 900, 500, 2])
def test_all_or_nothing_values_get_about_clopper_pearson(right):
    p = right / 1000
    low, high = interval(p, p * (1 - p) / 1000, 1 / 1001)
    assert low == pytest.approx(beta.ppf(0.025, right, 1001 - right), abs=3e-4)
    assert high == pytest.approx(
        1 if p == 1 else beta.ppf(0.975, right + 1, 1000 - right), abs=3e-4
    )


@pytest.mark.parametrize("count", [10**5, 10**7])
def test_many_samples_get_the_usual_interval(count):
    low, high = interval(0.4, 0.24 / count, 1 / (count + 1))
    assert [0.4 - low, high - 0.4] == pytest.approx([1.96 * (0.24 / count) ** 0.5] * 2, rel=0.01)


def test_the_distance_is_in_standard_deviations_at_any_scale():
    samples = np.random.default_rng(0).normal(size=5000)
    masses = compare.equal_masses(10)
    shifted = compare.bin_samples(samples, masses) + 0.3 * samples.std()
    for scale in 1e-3, 1, 1e6:
        assert compare.distance(
            scale * shifted, masses, scale * samples, "number"
        ) == pytest.approx(0.3)
    assert compare.correlation(samples, np.full(5000, 2.0)) is None
