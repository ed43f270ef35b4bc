"""`refined` on circuits with masks, against the model's own forward pass."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

import maxk_core as mk
from maxk_core.analysis.scoring import suite
from maxk_core.estimators.refined import presumptions
from maxk_core.estimators.refined.counting import outscored
from maxk_core.estimators.refined.masks import masked, shallower
from maxk_core.estimators.refined.passes import refined_distributions
from tests.helpers import every_input, random_model

POINT = 0.01


def with_mask(model, name, place, value=-1e9):
    matrix = model.circuits.matrices[name].copy()
    matrix[place] = value
    return model.with_circuits(**{name: matrix})


def assert_right(model, points=0.15):
    truth = mk.ground_truth(model, 100_000)
    estimate = mk.estimate(model, method="refined")
    assert estimate.value == pytest.approx(truth.value, abs=points * POINT + 3 * truth.stderr)
    return estimate


@pytest.mark.parametrize("depth", [1e2, 1e4, 1e9, 1e12])
def test_answers_that_are_never_right_can_be_masked_by_a_bias(depth):
    model = replace(mk.load_model("overtrained"), biases={"U": -depth * (np.arange(64) < 9)})
    estimate = assert_right(model, points=0.005)
    assert (round(estimate.value, 4), estimate.warnings) == (0.9999, [])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["overtrained", "k2", "k4-repeats"])
@pytest.mark.parametrize(
    ("circuit", "place"),
    [
        ("EQKE", (5, 0)),
        ("EQKE", (3, 62)),  # a likely maximum is overlooked
        ("EQKP", (3, 1)),
        ("EVOU", (3, 5)),
        ("EVOU", (55, 56)),  # a right answer is vetoed, by a token that gets some attention
        ("EVOU", (62, 62)),
        ("PVOU", (1, 5)),
        ("PVOU", (0, 62)),
        ("EU", (3, 5)),
        ("EU", (3, 62)),
        ("PU", (-1, 62)),
    ],
    ids=str,
)
def test_one_masked_entry_of_any_circuit(name, circuit, place):
    assert_right(with_mask(mk.load_model(name), circuit, place), points=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("value", [-1e3, -1e30])
@pytest.mark.parametrize(
    ("circuit", "columns"), [("EQKE", [0, 60]), ("EQKP", [0, 1, 2]), ("EVOU", [5, 60])], ids=str
)
def test_whole_columns_under_noise(circuit, columns, value):
    model = mk.load_model("overtrained").with_noise(0.1)
    assert_right(with_mask(model, circuit, (slice(None), columns), value))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["overtrained", "k5"])
@pytest.mark.parametrize("window", [1, 2, 3])
def test_a_sliding_window(name, window):
    assert_right(with_mask(mk.load_model(name), "EQKP", np.s_[:, :-window]), points=0.5)


def test_masks_of_many_depths():
    depths = np.geomspace(100, 1e9, 10)
    assert_right(with_mask(mk.load_model("overtrained"), "EVOU", np.s_[3, :10], -depths))


@pytest.mark.parametrize("kind", ["distinct", "repeats"])
def test_at_k_2_any_masks_on_scores_and_the_direct_path_leave_it_exact(kind):
    model = random_model(n=9, k=2).with_inputs(kind)
    rng = np.random.default_rng(0)
    for name in "EQKE", "EQKP", "EU":
        shape = model.circuits.matrices[name].shape
        model = with_mask(model, name, (rng.integers(9, size=3), rng.integers(shape[1], size=3)))
    estimate = mk.estimate(model, method="refined")
    truths = mk.ground_truth(model).per_v["truth"]
    assert estimate.per_v["estimate"].tolist() == pytest.approx(truths.tolist(), abs=1e-4)
    assert estimate.warnings == []


def test_the_checks_run_at_k_2():
    c = mk.load_model("k2").with_noise(0.1).circuits
    (warning,) = presumptions.refined_warnings(c, 10, np.full(63, 0.4))
    assert "moves the accuracy by 0.5" in warning


@pytest.mark.parametrize("place", [(3, slice(1, None)), np.eye(64, k=1, dtype=bool)], ids=str)
def test_vetoes_that_it_cannot_follow_are_refused(place):
    model = with_mask(mk.load_model("overtrained").with_noise(0.2), "EVOU", place)
    with pytest.raises(mk.MaxKError, match=r"refined does not apply: .*EVOU"):
        mk.estimate(model, method="refined")


def test_a_veto_that_is_smaller_than_the_answers_lead_does_no_harm():
    model = mk.load_model("hand-built")
    model = model.with_circuits(EVOU=100 * model.circuits.EVOU)
    assert_right(with_mask(model, "PVOU", (0, 31), -100), points=0)


def test_the_predicted_outputs_have_the_vetoed_inputs_at_0():
    c = with_mask(mk.load_model("overtrained"), "EVOU", (60, 61)).circuits
    points, weights = refined_distributions(c, 10, 61)["output"]
    assert [weights.sum(), weights[points == 0].sum()] == pytest.approx([1, 9 / 61])


def test_one_large_term_does_not_flatten_the_others():
    """Scaling all of a softmax's terms down alike would lose EVOU beside this EU."""
    model = mk.load_model("k5")
    EU = model.circuits.EU.copy()
    EU[:, :4] -= np.array([1e3, 2e3, 4e3, 8e3]) ** 2
    assert_right(model.with_circuits(EU=EU), points=0.01)
    assert_right(model.with_noise(0.1).with_scale(1e7))


def test_a_shallower_mask_gives_the_same_softmax():
    rng = np.random.default_rng(0)
    scores, other = rng.normal(size=(2, 8, 8))
    scores -= 1e9 * (rng.random((8, 8)) < 0.3)
    closer, _ = shallower(scores, other)
    assert np.ptp(closer) < 100
    for columns in slice(None), slice(2):  # among few, a row may be all masked
        before, after = ((m + other)[:, columns] for m in (scores, closer))
        assert softmax(after, axis=1) == pytest.approx(softmax(before, axis=1), abs=1e-6)


def test_no_model_of_the_suite_is_taken_to_have_masks():
    matrices = (
        m for entry in suite.standard().entries for m in entry.model.circuits.matrices.values()
    )
    assert not any(masked(matrix).any() for matrix in matrices)


@pytest.mark.parametrize("kind", ["distinct", "repeats"])
@pytest.mark.parametrize("unsafe_position", [0, 2])
def test_counting_with_other_scores_against_brute_force(kind, unsafe_position):
    c, others = (random_model(n=6, seed=seed).with_inputs(kind).circuits for seed in (0, 1))
    tokens = np.array(every_input(6, 3, kind))
    is_max = tokens == tokens.max(axis=1, keepdims=True)
    bar = c.scores(tokens).max(axis=1, where=is_max, initial=-np.inf, keepdims=True)
    counts = ((others.scores(tokens) > bar) & ~is_max).any(axis=1) | is_max[:, unsafe_position]
    expected = [counts[tokens.max(axis=1) == v].mean() for v in c.maxima]
    found = outscored(c, c.maxima, 0, others, np.arange(3) == unsafe_position)
    assert found.sum(axis=1) == pytest.approx(expected)
