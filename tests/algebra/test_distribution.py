import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from maxk_core.algebra.distribution import Algebra, Binning, mixture, stack
from maxk_core.algebra.exponentials import Exp
from tests.estimators import literal

seeded = settings(derandomize=True, max_examples=80, deadline=None, database=None)
sizes = st.integers(1, 13)
lists = st.lists(st.floats(-50, 50), min_size=1, max_size=17).map(np.array)


def check(result, mean, expected):
    assert (np.diff(result.values) >= -1e-10).all()
    assert result.mean() == pytest.approx(mean, abs=1e-8)
    assert_allclose(result.values, expected, atol=1e-8)


@seeded
@given(lists, sizes, st.integers(0, 99))
def test_binning_keeps_mean_and_order_under_uneven_weights(points, b, seed):
    weights = np.random.default_rng(seed).random(len(points)) + 0.01
    expected = literal.rebin(list(zip(points, weights, strict=True)), b)
    check(Binning(b).of(points, weights), np.average(points, weights=weights), expected)


def test_a_weight_is_split_across_a_boundary():
    assert_allclose(Binning(2).of(np.array([6.0, 0, 3])).values, [1, 5])


def test_points_without_weight_leave_no_mark():
    binned = Binning(3).of(np.array([-1e9, 1, 2, 1e9, 3]), np.array([0.0, 1, 1, 0, 1]))
    assert_allclose(binned.values, [1, 2, 3])


@seeded
@given(lists, lists, sizes)
def test_sum_and_product_of_independent_distributions(xs, ys, b):
    x, y = Binning(b).of(xs), Binning(b).of(ys)
    check(x + y, xs.mean() + ys.mean(), literal.add(x.values, y.values))
    check(x * y, xs.mean() * ys.mean(), literal.times(x.values, y.values))
    check(x.map(np.negative), -xs.mean(), -x.values[::-1])


@seeded
@given(lists, lists, sizes, st.floats(0.001, 0.999))
def test_mixtures(xs, ys, b, p):
    x, y = Binning(b).of(xs), Binning(b).of(ys)
    mixed = mixture(stack([x, y]), np.array([1 - p, p]))
    check(
        mixed, (1 - p) * xs.mean() + p * ys.mean(), literal.mix([(x.values, 1 - p), (y.values, p)])
    )
    expected = literal.mix([(x.values, 1 - p), ([ys[0]] * b, p)])
    check(x.or_point(np.asarray(ys[0]), p), (1 - p) * xs.mean() + p * ys[0], expected)


@seeded
@given(lists, sizes, st.integers(1, 40))
def test_sums_of_copies(xs, b, count):
    x = Binning(b).of(xs)
    check(x.sum_of(count), count * xs.mean(), literal.copies(x.values, count))


def test_a_batch_gives_what_its_rows_give_alone():
    points = np.random.default_rng(0).normal(size=(3, 700, 7))
    x = Binning(10).of(points)
    total = (x + x[:1]).values
    for i, j in (0, 0), (2, 699), (1, 250):
        alone = Binning(10).of(points[i, j]) + Binning(10).of(points[0, j])
        assert_allclose(total[i, j], alone.values)


def test_logs_give_what_plain_exponentials_give():
    scores = Binning(6).of(3 * np.random.default_rng(1).normal(size=(4, 3, 9)))

    def softmax_term(w):
        rest = w[:, 1] + w[:, 2]
        return w.shift is None, w[:, 0].share(rest).values, rest.log().values

    plain = softmax_term(Exp.of(scores))
    in_logs = softmax_term(Exp(scores, None))
    assert (plain[0], in_logs[0]) == (False, True)
    assert_allclose(plain[1:], in_logs[1:], rtol=1e-10)


def test_scores_thousands_apart_give_the_hard_maximum():
    weights = Exp.of(Binning(2).of([[-4000, 4000], [0, 1]]))
    assert_allclose(weights[0].share(weights[1]).values, [0, 1], atol=1e-200)


def test_numbers_and_arrays_work_on_either_side():
    x = Binning(3).of([1, 2, 4])
    for found, expected in [
        (x + 1, [2, 3, 5]),
        (1 + x, [2, 3, 5]),
        (2 * x, [2, 4, 8]),
        (x * -1, [-4, -2, -1]),
        (-x, [-4, -2, -1]),
        (5 - x, [1, 3, 4]),
        (x - 1, [0, 1, 3]),
        (x / 2, [0.5, 1, 2]),
        (4 / x, [1, 2, 4]),
        (np.array([0, 10]) + x, [[1, 2, 4], [11, 12, 14]]),
        (x - x, [-2, 0, 2]),  # two independent copies
    ]:
        assert_allclose(found.values, expected, atol=1e-12)
    assert repr(x) == "Distribution([1. 2. 4.], Binning(size=3))"


@pytest.mark.parametrize("logs", [False, True])
def test_the_general_operations_give_what_the_fast_kernels_give(logs):
    x, y = Binning(7).of(np.random.default_rng(2).normal(size=(2, 5, 30)) * 400**logs).values
    f = np.logaddexp if logs else np.multiply
    assert_allclose(*(rule(7).combine(f, x, y, logs=logs) for rule in (Algebra, Binning)))
    assert_allclose(*(rule(7).mix_point(x, y[:, 0], 0.3) for rule in (Algebra, Binning)))


def test_bins_of_unequal_mass():
    class Tails(Algebra):
        masses = np.array([0.1, 0.8, 0.1])

    x = Tails(3).of(np.arange(10))
    assert_allclose(x.values, [0, 4.5, 9])
    assert_allclose((x + x).values, [4.05, 9, 13.95])  # 0 has mass 0.01, and 4.5 fills the bin
    assert (x * x).mean() == pytest.approx(4.5**2)
