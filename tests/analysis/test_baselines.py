"""Random and evenly spread sampling, which the scoreboard holds every method against."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from maxk_core.analysis.scoring.baselines import BASELINES, SAMPLERS, Baseline, _shared_out
from maxk_core.model.inputs import KINDS
from tests.helpers import brute_force, random_model

pytestmark = pytest.mark.parametrize("kind", KINDS)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(("n", "k"), [(5, 2), (5, 3), (6, 4)])
def test_every_input_is_as_likely_as_any_other_of_its_maximum(kind, sampler, n, k):
    c = random_model(n=n, k=k).with_inputs(kind).circuits
    sample = SAMPLERS[sampler](c, np.random.default_rng(0))
    for v in c.maxima:
        seen = Counter(map(tuple, sample(np.full(8192, v)).tolist()))
        assert seen.keys() == set(map(tuple, c.inputs.enumerate(v).tolist()))
        assert len(seen) == 1 or chisquare(list(seen.values())).pvalue > 1e-4


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_it_is_unbiased_even_with_a_few_inputs_for_each_v(kind, sampler):
    model = random_model(n=7, k=4).with_inputs(kind)
    tokens, correct = brute_force(model)
    truth = [correct[tokens.max(axis=1) == v].mean() for v in model.inputs.maxima]
    baseline = Baseline(sampler, 20)
    runs = np.array(
        [baseline.accuracies(model.circuits, np.random.default_rng(s)) for s in range(400)]
    )
    assert (abs(runs.mean(axis=0) - truth) <= 4 * runs.std(axis=0) / 20 + 1e-12).all()


def test_the_largest_model_gets_inputs_of_its_kind_and_its_maxima(kind):
    inputs = KINDS[kind](1024, 64)
    maxima = inputs.maxima.repeat(3)
    points = np.tile([0, 0.5, 1 - 2**-30], (63, len(inputs.maxima)))  # Sobol's two extremes
    others = inputs.others_at(maxima, points)
    assert ((others >= 0) & (others <= maxima)).all()
    assert kind == "repeats" or (np.diff(np.vstack([maxima, others]), axis=0) < 0).all()


def test_a_baseline_runs_just_as_many_inputs_as_its_name_says(kind):
    chance = KINDS[kind](64, 10).chance
    for baseline in BASELINES.values():
        counts = _shared_out(baseline.size, chance)
        assert (counts.sum(), counts.min()) == (baseline.size, 1)
