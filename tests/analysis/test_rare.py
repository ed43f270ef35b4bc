import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk
from maxk_core.analysis.truth import ground_truth as truth_module
from maxk_core.analysis.truth import rare
from maxk_core.proof.search import BranchAndBound
from tests.helpers import random_model
from tests.proof.test_proof import accuracy_by_v, competent, every_input


@pytest.fixture
def sampled(monkeypatch):
    """Small models are not enumerated, and get so few cells that much is left to sampling."""
    monkeypatch.setattr(truth_module, "ENUMERATE_UP_TO", 0)
    monkeypatch.setattr(rare, "CELLS", 200)


@pytest.mark.parametrize("is_rare", [False, True])
def test_arg_max_accuracy_of_a_small_model_is_exact(is_rare):
    model = competent(random_model(8, 4))
    tokens, loss = every_input(model)
    measured = mk.ground_truth(model, rare=is_rare).argmax
    assert measured.exact
    assert_allclose([measured.low, measured.value, measured.high], 1 - loss["argmax"].mean())
    assert_allclose(measured.per_v["truth"], accuracy_by_v(tokens, loss["argmax"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inputs", "is_rare"), [("distinct", False), ("distinct", True), ("repeats", True)]
)
def test_both_accuracies_are_unbiased_and_covered(inputs, is_rare, sampled, monkeypatch):
    once = functools.cache(lambda *args, **named: BranchAndBound(*args, **named).run())
    monkeypatch.setattr(rare, "BranchAndBound", once)
    model = competent(random_model(10, 4, seed=2)).with_inputs(inputs)
    tokens, loss = every_input(model)
    runs = [mk.ground_truth(model, 300, seed, rare=is_rare) for seed in range(100)]
    for metric, results in ("soft", runs), ("argmax", [run.argmax for run in runs]):
        truth = 1 - loss[metric].mean()
        by_v = accuracy_by_v(tokens, loss[metric])
        values = [result.value for result in results]
        assert np.mean(values) == pytest.approx(truth, abs=4 * np.std(values) / 10)
        assert np.mean([result.low <= truth <= result.high for result in results]) >= 0.9
        lows = np.array([result.per_v["low"] for result in results])
        highs = np.array([result.per_v["high"] for result in results])
        assert np.mean((lows - 1e-12 <= by_v) & (by_v <= highs + 1e-12)) >= 0.93
        variance = np.mean([result.variance for result in results])
        assert variance == pytest.approx(loss[metric].var(), rel=0.05)


def test_with_no_cells_split_it_is_plain_sampling(sampled, monkeypatch):
    monkeypatch.setattr(rare, "CELLS", 1)
    model = competent(random_model(10, 4))
    measured = mk.ground_truth(model, 2000, rare=True)
    truth = 1 - every_input(model)[1]["soft"].mean()
    assert measured.value == pytest.approx(truth, abs=4 * measured.stderr)


@pytest.mark.slow
def test_the_tiny_loss_of_the_authors_k5_model(reference):
    model = mk.load_model(reference / "checkpoints" / "k5-9950-epochs.pth")
    measured = mk.ground_truth(model, rare=True)
    assert 1 - np.array([measured.low, measured.value, measured.high]) == pytest.approx(
        2.205e-7, rel=0.05
    )


def test_rare_is_true_or_false():
    with pytest.raises(mk.MaxKError, match="rare must be"):
        mk.ground_truth(random_model(), rare="no")
