"""The ladder against brute force, and against the ranges measured on the note's model."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from maxk_core.analysis.debugging import ladder as module
from maxk_core.analysis.debugging.alike import alike
from maxk_core.analysis.debugging.ladder import ladder
from maxk_core.checkpoints.loading import load_model
from maxk_core.errors import MaxKError
from maxk_core.model.inputs import Repeats
from maxk_core.running import ticks
from tests.helpers import every_input, random_model


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(module, "_batches", lambda n: 16)


def exact_ladder(model):
    """The truth, and each rung's value from every input, with each copy of v as the maximum."""
    every = np.array(every_input(model.n, model.k, model.input_kind))
    holds_v = every == every.max(axis=1, keepdims=True)
    row, m = holds_v.nonzero()
    share = math.factorial(model.k) // holds_v.sum(axis=1)[row]  # so every input counts alike
    tokens, m = every[row.repeat(share)], m.repeat(share)
    v, last = tokens.max(axis=1), tokens[:, -1]
    others = np.sort(tokens)[:, :-1]
    rival = np.empty_like(v)
    for maximum in np.unique(v):
        given = others[v == maximum]
        score = model.circuits.EQKE[given.ravel()].mean(axis=0)
        rival[v == maximum] = given[np.arange(len(given)), score[given].argmax(axis=1)]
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


@pytest.mark.parametrize(("n", "k"), [(5, 3), (4, 2), (4, 4)])
def test_against_brute_force_with_repeats(n, k, short):
    model = random_model(n=n, k=k, std=0.7).with_inputs("repeats")
    model = model.with_circuits(EVOU=model.circuits.EVOU + 9 * np.eye(n))
    truth, values = exact_ladder(model)
    found = ladder(model, 0)
    assert np.ptp(values) > 5 * found["stderr"].max()
    assert (abs(found["error"] - (values - truth)) <= 4 * found["stderr"] + 1e-12).all()


@pytest.mark.parametrize("facts", module.RUNGS.values())
def test_groups_with_repeats_make_up_a_uniform_sample(facts):
    """Ranks put v in the middle, so that copies of it can stand below the rival."""
    groups = 3000
    token_at = np.tile([1, 2, 0], (groups, 1))
    tokens = alike(np.random.default_rng(0), Repeats(3, 3), np.full(groups, 2), token_at, facts)
    seen, counts = np.unique(tokens[:, 0], axis=0, return_counts=True)
    assert seen.tolist() == [list(x) for x in every_input(3, 3, "repeats") if 2 in x]
    assert abs(counts - counts.mean()).max() < 4 * counts.mean() ** 0.5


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
