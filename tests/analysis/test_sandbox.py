import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp

from maxk_core import MaxKError
from maxk_core.analysis.sandbox import OPERATIONS, SHAPES, correlated, work_through


def test_a_sum_worked_by_hand():
    done = work_through(np.array([1.0, 3]), np.array([10.0, 11]), "sum", 2, 0, 2)
    assert_allclose(done.points, [[11, 12], [13, 14]])
    assert_allclose(done.result, [11.5, 13.5])


@pytest.mark.parametrize("operation", OPERATIONS)
def test_the_shown_steps_give_the_result_and_sampling_agrees(operation):
    done = work_through(SHAPES["two-humped"], SHAPES["skewed"], operation, 50, 0, 5)
    assert_allclose(np.sort(done.points, axis=None).reshape(50, -1).mean(axis=1), done.result)
    stderr = done.samples.std() / len(done.samples) ** 0.5
    assert done.result.mean() == pytest.approx(done.samples.mean(), abs=4 * stderr)


@pytest.mark.parametrize("rho", [-1, -0.5, 0.8, 1])
def test_correlation_leaves_each_distribution_alone(rho):
    lists = [SHAPES["normal"], SHAPES["two-humped"]]
    for draws, values in zip(correlated(lists, rho, np.random.default_rng(0)), lists, strict=True):
        assert ks_2samp(draws, values).statistic < 0.015
    done = work_through(lists[0], lists[0], "sum", 10, rho, 2)
    assert done.samples.var() == pytest.approx(2 + 2 * rho, rel=0.05, abs=1e-3)


@pytest.mark.parametrize(
    ("xs", "operation", "rho", "cause"),
    [
        ([0, 1], "share", 0, "positive"),
        ([900], "exp", 0, "too large"),
    ],
)
def test_impossible_requests_are_named(xs, operation, rho, cause):
    with pytest.raises(MaxKError, match=cause):
        work_through(np.array(xs, dtype=float), SHAPES["normal"], operation, 4, rho, 5)
