from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk
from maxk_core.analysis.debugging.breakdown import infinite_bin_limit, largest_causes
from maxk_core.estimators.methods import METHODS
from tests.helpers import brute_force, random_model

# Measured independently on the note's model at σ = 0.1; the sampled rows are good to 0.003.
MEASURED = {
    0: [0.923, 0.872, 0.832, 0.829, 0.839, 0.925, 0.952, 0.954],
    1: [0.841, 0.796, 0.750, 0.757, 0.766, 0.837, 0.869, 0.880],
    2: [0.909, 0.863, 0.806, 0.831, 0.841, 0.922, 0.944, 0.955],
    3: [0.904, 0.841, 0.794, 0.800, 0.812, 0.887, 0.902, 0.906],
}


@pytest.mark.parametrize("seed", MEASURED)
def test_it_agrees_with_an_independent_measurement(reference, seed):
    model = mk.load_model(reference / "checkpoints" / "k10-15000-steps.pth").with_noise(0.1, seed)
    table = mk.error_breakdown(model, method="as-published")
    tolerance = np.r_[3 * np.hypot(table["stderr"][:5], 0.003), [1e-3] * 3]
    assert (abs(table["value"] - MEASURED[seed]) < tolerance).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("v", [None, 5])
def test_it_runs_from_the_truth_to_the_estimate(method, v):
    model = random_model(n=8)
    table = mk.error_breakdown(model, 4, method, v)
    estimate = mk.estimate(model, 4, method)
    tokens, correct = brute_force(model)
    truth = correct.mean() if v is None else correct[tokens.max(axis=1) == v].mean()
    assert abs(table["value"][0] - truth) < 4 * table["stderr"][0]
    last = estimate.value if v is None else estimate.per_v.set_index("v")["estimate"][v]
    # `refined` estimates one v alone, in single precision, which rounds by the size of the batch.
    assert abs(table["value"].iloc[-1] - last) <= (1e-8 if v and method == "refined" else 0)
    assert_allclose(table["value"][0] + table["change"].cumsum(), table["value"], atol=1e-15)


@pytest.mark.parametrize(("n", "k", "v"), [(5, 3, None), (5, 3, 0), (4, 2, 1), (4, 4, 1)])
def test_with_repeats_it_runs_from_the_truth_through_the_limit_to_the_estimate(n, k, v):
    model = random_model(n, k).with_inputs("repeats")
    table = mk.error_breakdown(model, 60, v=v, samples=10_000)
    value, stderr = table["value"].tolist(), table["stderr"].tolist()
    tokens, correct = brute_force(model)
    truth = correct.mean() if v is None else correct[tokens.max(axis=1) == v].mean()
    last = mk.estimate(model, 60).value if v is None else mk.trace(model, v, 60).value
    assert abs(value[0] - truth) < 4 * stderr[0]
    assert abs(value[4] - value[5]) < 4 * stderr[4] + 2e-3  # 60 bins are near the limit
    assert value[-1] == last


def one_varying_logit():
    model = random_model(n=10, k=4, std=0.9)
    return replace(model, U=model.U * (np.arange(10) == 9))


def only_the_direct_path():
    model = random_model(n=10, k=4, std=0.9)
    return replace(model, V=0 * model.V)


def uniform_attention():
    model = random_model(n=10, k=4, std=0.9)
    return replace(model, Q=0 * model.Q)


@pytest.mark.parametrize(
    ("build", "true_steps", "false_step"),
    [
        (one_varying_logit, [1], 3),
        (only_the_direct_path, [2, 3, 4], 1),
        (uniform_attention, [4], 1),
    ],
)
@pytest.mark.slow
def test_a_presumption_that_holds_costs_nothing(build, true_steps, false_step):
    table = mk.error_breakdown(build(), samples=200_000)
    z = abs(table["change"]) / table["change_stderr"]
    assert (z[true_steps] < 3).all()
    assert z[false_step] > 3


@pytest.mark.slow
def test_the_stated_errors_match_the_spread_between_seeds():
    model = random_model(n=9, k=4, std=0.8)
    runs = [mk.error_breakdown(model, 2, samples=20_000, seed=seed)[:5] for seed in range(30)]
    spread = np.std([run["value"] for run in runs], axis=0, ddof=1)
    stated = np.sqrt(np.mean([run["stderr"] ** 2 for run in runs], axis=0))
    assert_allclose(spread, stated, rtol=0.45)


def test_many_bins_approach_the_limit():
    model = random_model(n=8, std=0.7)
    limit = infinite_bin_limit(model, 0)
    assert abs(mk.estimate(model, bins=200).value - limit.values[0]) < 4 * limit.stderr[0] + 1e-3


@pytest.mark.slow
def test_the_sentence_names_the_largest_causes():
    sentence = largest_causes(mk.error_breakdown(mk.load_model("overtrained").with_noise(0.1)))
    assert "a logit's terms are independent lowers" in sentence
    assert "only b bin means raises" in sentence
    assert largest_causes(mk.error_breakdown(random_model(std=0))).startswith("No step")
