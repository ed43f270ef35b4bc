"""Failure modes, against every input of small models and against faults planted in the zoo."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

import maxk_core as mk
from benchmarks.faults import ambusher
from maxk_core.analysis.failures import candidates, given, mistakes
from maxk_core.analysis.failures.report import described
from maxk_core.analysis.failures.traits import Traits
from maxk_core.model.inputs import KINDS
from tests.helpers import every_input, random_model

N, K = 12, 4


def has(traits, x):
    """What each trait means, for one input."""
    return (
        (traits.lowest is None or max(x) >= traits.lowest)
        and (traits.highest is None or max(x) <= traits.highest)
        and traits.last in (None, x[-1])
        and (traits.position is None or x[traits.position] == max(x))
        and (traits.placed is None or x[traits.placed[1]] == traits.placed[0])
        and Counter(traits.held) <= Counter(x)
    )


def random_traits(rng, n, k):
    def maybe(below):
        return int(rng.integers(below)) if rng.random() < 0.4 else None

    held = Counter(rng.integers(n, size=rng.integers(3)).tolist())
    token = maybe(n)
    placed = None if token is None else (token, int(rng.integers(k - 1)))
    return Traits(maybe(n), maybe(n), maybe(n), maybe(k), tuple(sorted(held.elements())), placed)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "k"), [(5, 2), (5, 3), (4, 4)])
def test_traits_are_tested_counted_and_sampled_as_they_read(n, k, kind):
    rng = np.random.default_rng(0)
    inputs, every = KINDS[kind](n, k), every_input(n, k, kind)
    for _ in range(60):
        traits = random_traits(rng, n, k)
        expected = [list(x) for x in every if has(traits, x)]
        assert np.array(every)[traits.fits(np.array(every))].tolist() == expected
        assert given.probability(inputs, traits) == pytest.approx(len(expected) / len(every))
        if expected:
            drawn = given.sample(inputs, traits, 50 * len(expected), rng)
            seen, counts = np.unique(drawn, axis=0, return_counts=True)
            assert seen.tolist() == expected
            assert len(counts) == 1 or chisquare(counts).pvalue > 1e-5


@pytest.mark.parametrize(
    ("traits", "words"),
    [
        (Traits(last=7, position=3), "the maximum is 7 and it is last"),
        (Traits(7, 7, last=7), "the maximum is 7 and it is last"),
        (Traits(highest=8, last=7, position=0), "the maximum is 8, it is first and 7 is last"),
        (Traits(highest=9, last=7), "the maximum is at most 9 and 7 is last"),
        (Traits(last=11), "11 is last"),
    ],
)
def test_a_description_names_a_maximum_that_its_traits_leave_no_choice_of(traits, words):
    assert described(traits, KINDS["distinct"](N, K)) == words


def flawless(kind="distinct", n=N, k=K):
    """Attention is even, and each token votes for itself ten times as loudly as the one below."""
    zeros = {name: 0 * matrix for name, matrix in random_model(n, k).circuits.matrices.items()}
    votes = np.diag(10.0 ** np.arange(n))
    return random_model(n, k).with_circuits(**zeros | {"EVOU": votes}).with_inputs(kind)


def edited(model, *entries):
    matrices = {name: matrix.copy() for name, matrix in model.circuits.matrices.items()}
    for name, row, column, value in entries:
        matrices[name][row, column] = value
    return model.with_circuits(**matrices)


def at_position(position):
    """Attention to this position is faint, so a maximum there loses to any near neighbour."""
    return [("EQKP", last, position, -40.0) for last in range(N)]


PLANTED = {
    "the maximum is 7 and 2 is last": [("EU", 2, 7, -1e9)],
    "the maximum is 9 and 3 appears": [("EVOU", 3, 9, -1e12)],
    "the maximum is at most 6 and 1 appears": [("EVOU", 1, N - 1, 5e6)],
    "the maximum is 8": [("PU", K - 1, 8, -1e12)],
    "5 is last and 4 appears": [("EQKE", 5, 4, 60.0)],
    "the maximum is at position 1": at_position(1),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("description", PLANTED)
def test_a_planted_fault_is_named_with_no_idle_trait(description, kind):
    model = edited(flawless(kind), *PLANTED[description])
    assert mk.failure_modes(model)["description"][0] == description


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("position", "words"), [(0, "8 is first"), (2, "8 is at position 2")])
def test_a_token_that_does_harm_at_one_position_is_named_with_it(kind, position, words):
    steep = {"EQKE": np.tile(20.0 * np.arange(N), (N, 1)), "EVOU": np.eye(N)}
    fault = ambusher(flawless(kind).with_circuits(**steep), 9, 0, 0, position)
    modes = mk.failure_modes(fault.model)
    assert modes["description"].tolist() == [f"the maximum is 9 and {words}"]
    assert modes.attrs["summary"].endswith("Positions count from 0.") == ("position" in words)


@pytest.mark.parametrize("kind", KINDS)
def test_each_trait_that_the_search_can_add_has_the_chance_that_counting_gives(kind):
    rng = np.random.default_rng(1)
    inputs, every = KINDS[kind](6, 4), np.array(every_input(6, 4, kind))
    for _ in range(25):
        traits = replace(random_traits(rng, 6, 4), lowest=None, highest=None)
        fitting = every[traits.fits(every)]
        for sort in candidates._sorts(
            inputs, traits, mistakes.Mistakes(fitting, np.ones(len(fitting)))
        ):
            for value in np.unique(sort.values).tolist():
                maxima = every[sort.added(value).fits(every)].max(axis=1)
                expected = np.bincount(maxima, minlength=6)[inputs.maxima] / len(every)
                assert sort.chance[value] == pytest.approx(expected)


def test_a_fault_that_needs_two_copies_is_named():
    model = edited(flawless("repeats"), ("EVOU", 3, 9, -0.6e9))
    assert mk.failure_modes(model)["description"][0] == "the maximum is 9 and 3 is repeated"


@pytest.mark.parametrize("kind", KINDS)
def test_every_number_of_two_faults_is_that_of_brute_force(kind):
    faults = {"the maximum is 9 and 3 appears": Traits(9, 9, held=(3,))}
    faults["the maximum is 7 and 2 is last"] = Traits(7, 7, last=2)
    model = edited(flawless(kind), *(entry for name in faults for entry in PLANTED[name]))
    every = np.array(every_input(N, K, kind))
    wrong = model.logits(every).argmax(axis=1) != every.max(axis=1)
    modes = mk.failure_modes(model)
    assert modes["description"].tolist() == list(faults)
    for mode, traits in zip(modes.itertuples(), faults.values(), strict=True):
        fitting = np.array([has(traits, x) for x in every.tolist()])
        assert mode.probability == pytest.approx(fitting.mean())
        assert mode.low <= wrong[fitting].mean() <= mode.high
        assert mode.share == pytest.approx(wrong[fitting].sum() / wrong.sum(), abs=0.01)
        assert has(traits, mode.example)
        assert model.logits(mode.example).argmax() == mode.answer != max(mode.example)
    assert modes.attrs["unexplained"] == 0
    only_first = mk.failure_modes(model, count=1)
    assert only_first.attrs["unexplained"] == pytest.approx(modes["share"][1], abs=0.01)
    assert only_first.equals(mk.failure_modes(model, count=1))


@pytest.mark.parametrize("kind", KINDS)
def test_the_weights_of_mistakes_drawn_from_cells_add_up_to_the_truth(kind, monkeypatch):
    monkeypatch.setattr(mistakes, "ENUMERATE_UP_TO", 0)
    monkeypatch.setattr(mistakes, "CELLS", 1000)
    monkeypatch.setattr(mistakes, "DRAWS", 20_000)
    model = random_model(N, K).with_inputs(kind)
    model = model.with_circuits(EVOU=model.circuits.EVOU + np.diag(3.0 * np.arange(N)))
    found = mistakes.find_mistakes(model.circuits, np.random.default_rng(0))
    truth = 1 - mk.ground_truth(model).argmax.value
    assert found.total == pytest.approx(truth, abs=4 * found.variance.sum() ** 0.5)
    assert truth <= found.at_most


def diffuse():
    """The answer is lost whenever random amounts, one from each token, add up to too much."""
    n, k = 24, 12
    model = flawless(n=n, k=k)
    signs = np.random.default_rng(0).permutation(np.resize([-1.0, 1.0], n))
    votes = np.diag(np.arange(n, dtype=float))
    votes[:, 0] = 100 * signs - 10
    return model.with_circuits(EVOU=votes)


@pytest.mark.parametrize(
    ("model", "sentence", "unexplained"),
    [
        (flawless, "makes no mistakes", 0),
        (lambda: mk.load_model("hand-built"), "makes no mistakes", 0),  # which takes the proof
        (lambda: edited(flawless(), ("PU", K - 1, 0, 1e15)), "100% of inputs. It fails nearly", 1),
        (diffuse, "No kind of input that was tried stands out", 1),
    ],
)
def test_no_mode_is_invented(model, sentence, unexplained, monkeypatch):
    monkeypatch.setattr(mistakes, "CELLS", 20_000)
    monkeypatch.setattr(mistakes, "DRAWS", 30_000)
    modes = mk.failure_modes(model())
    assert modes.empty
    assert sentence in modes.attrs["summary"]
    assert modes.attrs["unexplained"] == unexplained


@pytest.mark.slow
def test_a_fault_on_five_inputs_in_a_million_is_found_beside_the_models_own():
    model = mk.load_model("overtrained")
    model = edited(model, ("EQKE", 3, 1, model.circuits.EQKE[3, 20] + 8))
    own, planted = mk.failure_modes(model, count=2)["description"]
    assert own == "the maximum is at most 24"
    assert planted in [f"the maximum is at most {v}, 3 is last and 1 appears" for v in (31, 32, 33)]


@pytest.mark.slow
def test_both_halves_of_the_backdoor_are_named_under_noise():
    modes = mk.failure_modes(mk.load_model("backdoor").with_noise(0.1))
    assert "12 is last and 20 appears" in modes["description"].tolist()
    assert modes["share"].is_monotonic_decreasing
    assert modes["share"].sum() + modes.attrs["unexplained"] == pytest.approx(1)


def test_the_command_lists_modes_and_refuses_too_many(maxk):
    description = "the maximum is 7 and 2 is last"
    mk.save_model(edited(flawless(), *PLANTED[description]), "m.npz")
    assert f"mode 1    {description}" in maxk("prove m.npz --cells 100 --modes")[1]
    report = json.loads(maxk("prove m.npz --cells 100 --modes 2 --json")[1])
    assert (report["modes"][0]["description"], report["unexplained"]) == (description, 0)
    assert "--modes must be a whole number from 1 to 20" in maxk("prove m.npz --modes 0")[2]
