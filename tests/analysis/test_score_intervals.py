"""Means over models that share parents, and what a summary says of them."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

import maxk_core as mk
from maxk_core.analysis.scoring import suite
from maxk_core.analysis.scoring.means import mean, mean_size
from maxk_core.analysis.scoring.parents import parents
from maxk_core.charts.truth import cost
from tests.helpers import scene_from

SUITE_1 = [34, 2, 2, 2, 2]  # models of each parent


@pytest.mark.parametrize("names", ["abcde", "aaaaa"])
def test_unrelated_models_and_those_of_one_parent_get_students_interval(names):
    values = pd.Series([3.0, 1, 4, 1, 5])
    expected = ttest_1samp(values, 0).confidence_interval()
    assert mean(values, pd.Series(list(names)))[1:] == pytest.approx(expected)


def test_copies_of_a_model_do_not_narrow_the_interval():
    values, names = pd.Series([3.0, 1, 4, 1, 5]), pd.Series(list("abcde"))
    assert mean(values.repeat(20), names.repeat(20)) == pytest.approx(mean(values, names))


@pytest.mark.parametrize("sizes", [SUITE_1, [12, 11, 11, 2, 2, 2], [4, 2]])
@pytest.mark.parametrize(("between", "within"), [(0, 1), (0.5, 0.5), (1, 0.3)])
def test_the_intervals_cover_the_true_mean_however_alike_relatives_are(sizes, between, within):
    rng, trials = np.random.default_rng(0), 500
    parent = pd.Series(np.repeat(range(len(sizes)), sizes))
    hits = np.zeros(2)
    for _ in range(trials):
        z = between * rng.normal(size=len(sizes))[parent] + within * rng.normal(size=len(parent))
        even, skewed = mean(pd.Series(z), parent), mean_size(pd.Series(np.exp(z)), parent, np.inf)
        true_size = np.exp((between**2 + within**2) / 2)
        hits += even.low < 0 < even.high, skewed.low < true_size < skewed.high
    assert (hits / trials > 0.95 - 3 * (0.95 * 0.05 / trials) ** 0.5).all()


def test_the_weights_show_the_suites_five_training_runs():
    entries = suite.standard().entries
    runs = [
        next((n for n in ("k2", "k5", "large", "k4") if e.name.startswith(n)), "") for e in entries
    ]
    found = parents([entry.model for entry in entries])
    assert pd.factorize(pd.Series(found))[0].tolist() == pd.factorize(pd.Series(runs))[0].tolist()
    assert pd.Series(found).value_counts().tolist() == SUITE_1


def test_runs_of_one_shape_are_told_apart_whatever_they_are_called():
    first, second = (mk.train(k=3, steps=300, seed=seed) for seed in (1, 2))
    assert first.name == second.name
    # Separate calls name them apart too, so their scores can be joined.
    (one,), (other,) = parents([first]), parents([second])
    assert parents([first, second, first.with_noise(0.2)]) == [one, other, one] != [one] * 3


def scores_of(**errors):
    """Each method's errors on as many unrelated models, in points."""
    rows = [
        dict(method=method, model=f"m{i}", parent=f"p{i}", error_per_v=error / 100, seconds=2.0)
        for method, values in errors.items()
        for i, error in enumerate(values)
    ]
    return pd.DataFrame(rows).assign(status="ok", suite="own", bins=10, package="maxk 0.4.0")


def test_a_steady_lead_is_clear_though_the_means_overlap_and_an_unsteady_one_is_not():
    hard = np.array([1, 10, 20, 5.0])
    summary = mk.summarise(scores_of(a=hard, b=hard + np.r_[1, 1.1, 0.9, 1], c=hard[::-1] + 2))
    pairs = summary.pairs.set_index(["better", "worse"])
    assert summary.overall.loc["a", "error_per_v_high"] > summary.overall.loc["b", "error_per_v"]
    assert pairs["is_clear"].tolist() == [True, False, False]
    expected = ttest_1samp([0.01, 0.011, 0.009, 0.01], 0).confidence_interval()
    assert pairs.loc[("a", "b"), ["low", "high"]].tolist() == pytest.approx(expected)
    (line,) = (line for line in str(summary).splitlines() if line.startswith("a against c"))
    assert line.endswith("cannot be told apart")


def test_one_model_gives_no_interval_and_no_winner():
    text = str(mk.summarise(scores_of(a=[1], b=[50])))
    assert ("One model gives no intervals" in text, "cannot be told apart" in text) == (True, True)
    assert "nan" not in text.lower()


def test_a_methods_worth_is_read_off_the_curve_of_random_sampling():
    random = {f"sampling: {10**p:,} random": [100 / 10 ** (p / 2)] for p in (3, 4, 5)}
    scores = scores_of(rough=[10], fair=[0.5], fine=[0.1], **random)
    scores.loc[scores["method"] == "fair", "seconds"] = 0.5
    overall = mk.summarise(scores).overall.loc[["rough", "fair", "fine"]]
    assert overall["equivalent_samples"].tolist() == pytest.approx([100, 40_000, 1e6])
    assert overall["samples_in_time"].tolist() == pytest.approx([1e5, 25_000, 1e5])


def test_a_method_that_always_loses_but_erratically_is_explained_and_no_number_is_absurd():
    scores = scores_of(a=[1, 1], b=[2, 90]).assign(loss_ratio=[1, 1.001, 1e-12, 1e-11])
    text = str(mk.summarise(scores))
    assert ("2 of 2  cannot be told apart" in text, "uneven" in text) == (True, True)
    assert not re.search(r"\d{7}", text)


def test_where_sampling_is_exact_the_fewest_inputs_do_as_well():
    random = {f"sampling: {10**p:,} random": [0] for p in (3, 4, 5)}
    summary = mk.summarise(scores_of(exact=[0], rough=[1], **random))
    worth = summary.worth_table().cells["Random inputs as good"]
    assert worth[["exact", "rough"]].tolist() == ["1,000", "under 1"]


def test_draws_of_noise_have_one_parent_however_heavy_it_is():
    assert len(set(cost.scoring(scene_from(model="k2", sigma=5)).suite.parents)) == 1
