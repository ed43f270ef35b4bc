"""The ladder against brute force, and against the ranges measured on the note's model."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from maxk_core.analysis.debugging import ladder as module
from maxk_core.analysis.debugging.ladder import ladder
from maxk_core.errors import MaxKError
from maxk_core.model.loading import load_model
from maxk_core.running import ticks
from tests.helpers import random_model


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(module, "_batches", lambda n: 16)


def exact_ladder(model):
    """The truth, and each rung's value from every input."""
    tokens = np.array(list(itertools.permutations(range(model.n), model.k)))
    v, m, last = tokens.max(axis=1), tokens.argmax(axis=1), tokens[:, -1]
    score = model.circuits.EQKE
    rival = np.array([max(sorted(x)[:-1], key=lambda t: score[: max(x), t].sum()) for x in tokens])
    logits, values = pd.DataFrame(model.logits(tokens)), []
    for facts in list(tokens.T), [v], [v, last], [v, m], [v, rival], [v, rival, m]:
        means = logits.groupby(facts).transform("mean").to_numpy()
        values.append(softmax(means, axis=1)[np.arange(len(v)), v].mean())
    return values[0], np.array(values[1:])


@pytest.mark.parametrize(("n", "k"), [(8, 4), (6, 2), (4, 4)])
@pytest.mark.slow
def test_against_brute_force(n, k):
    # Copying makes the rungs differ by many standard errors.
    model = random_model(n=n, k=k, std=0.7)
    model = model.with_circuits(EVOU=model.circuits.EVOU + 9 * np.eye(n))
    truth, values = exact_ladder(model)
    found = ladder(model, 0)
    assert np.ptp(values) > 10 * found["stderr"].max()
    assert (abs(found["error"] - (values - truth)) <= 4 * found["stderr"] + 1e-12).all()
    assert found["value"].tolist() == pytest.approx(values, abs=0.02)


def test_notes_model_is_in_the_measured_ranges(reference, short):
    model = load_model(reference / "checkpoints" / "k10-15000-steps.pth")
    found = ladder(model.with_noise(0.1, 3), 0)
    low, high = np.array([[7, 6, 6, 3, 0.6], [14, 13, 8, 11, 2.6]]) / 100
    assert found["error"].between(low - 2 * found["stderr"], high + 2 * found["stderr"]).all()
    assert found["stderr"].max() < 0.005
    assert found["error"].idxmin() == 4


def test_a_seed_repeats_and_progress_is_reported(short):
    model, fractions = random_model(), []
    with ticks.watching(fractions.append, allowance=math.inf):
        first = ladder(model, 1)
    assert list(first) == ["conditioned_on", "value", "error", "stderr"]
    assert first.equals(ladder(model, 1))
    assert not first.equals(ladder(model, 2))
    assert fractions[-1] == 1


def test_bad_arguments_are_named():
    with pytest.raises(MaxKError, match="Expected a Model"):
        ladder("overtrained")
    with pytest.raises(MaxKError, match="seed"):
        ladder(random_model(), -1)
