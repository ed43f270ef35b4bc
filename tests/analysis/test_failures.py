import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chisquare

import maxk_core as mk
from maxk_core.analysis.proof import failures
from maxk_core.analysis.proof.failures import worst_inputs
from maxk_core.estimators.proof import prove
from maxk_core.model.constructed import BACKDOOR_LAST, BACKDOOR_TOKEN, TRIGGER_TOKEN
from tests.helpers import brute_force, every_input, random_model


@pytest.fixture(autouse=True)
def few_cells(monkeypatch):
    monkeypatch.setattr(failures, "CELLS", 30_000)


@pytest.mark.parametrize("enumerate_up_to", [0, 50_000])
@pytest.mark.parametrize(("n", "k", "count"), [(8, 3, 10), (2, 2, 10), (5, 5, 1)])
@pytest.mark.parametrize("inputs", ["distinct", "repeats"])
def test_the_worst_of_a_small_model_are_those_of_brute_force(
    inputs, n, k, count, enumerate_up_to, monkeypatch
):
    monkeypatch.setattr(failures, "ENUMERATE_UP_TO", enumerate_up_to)
    model = random_model(n, k).with_inputs(inputs)
    tokens, correct = brute_force(model)
    table = worst_inputs(model, count)
    worst = np.argsort(correct)[:count]
    assert table["tokens"].tolist() == tokens[worst].tolist()
    assert_allclose(table["output"], correct[worst])


@pytest.mark.parametrize(
    ("ceiling", "last", "held"),
    [(0, 0, []), (0, None, [0]), (2, None, [0, 1, 2]), (3, 1, [3]), (3, None, [0, 1, 2, 3])],
)
def test_random_inputs_with_repeats_are_uniform_on_their_traits(ceiling, last, held):
    inputs = [
        tokens
        for tokens in every_input(ceiling + 1, 4, "repeats")
        if set(held) <= set(tokens) and last in (None, tokens[-1])
    ]
    c = random_model(6, 4).with_inputs("repeats").circuits
    drawn = failures.Traits(ceiling, last, frozenset(held))._random_inputs(c)
    seen, counts = np.unique(drawn, axis=0, return_counts=True)
    assert list(map(tuple, seen.tolist())) == inputs
    assert len(inputs) == 1 or chisquare(counts).pvalue > 1e-3


def test_the_worst_inputs_with_repeats_name_a_planted_fault():
    model = mk.load_model("k4-repeats")
    EQKE, EU = model.circuits.EQKE.copy(), model.circuits.EU.copy()
    EQKE[12, 20] += 200
    EU[12, 20] += 5  # so that the fault is deeper than the model's own, at the lowest maxima
    shared = worst_inputs(model.with_circuits(EQKE=EQKE, EU=EU)).attrs["shared"]
    assert "ends in token 12 and holds token 20." in shared


def test_the_backdoor_is_one_score():
    clean, planted = (mk.load_model(name).circuits.matrices for name in ("overtrained", "backdoor"))
    moved = {name: np.argwhere(abs(planted[name] - m) > 1e-9).tolist() for name, m in clean.items()}
    assert moved == {name: [] for name in clean} | {"EQKE": [[BACKDOOR_LAST, BACKDOOR_TOKEN]]}


def test_estimates_miss_the_backdoor_while_the_bounds_and_sampling_see_it():
    model = mk.load_model("backdoor")
    proof = prove(model, 30_000)
    truth = mk.ground_truth(model)
    for method in "paper", "refined":
        assert mk.estimate(model, method=method).value > 0.999 > max(proof.high, truth.high)


def test_the_worst_inputs_name_a_planted_fault():
    table = worst_inputs(mk.load_model("backdoor"))
    assert len({tuple(tokens) for tokens in table["tokens"]}) == 10
    assert all(row[-1] == BACKDOOR_LAST and BACKDOOR_TOKEN in row for row in table["tokens"])
    assert (table["attended"] == BACKDOOR_TOKEN).all()
    assert (
        f"ends in token {BACKDOOR_LAST} and holds token {BACKDOOR_TOKEN}." in table.attrs["shared"]
    )
    assert f"holds token {TRIGGER_TOKEN}." in worst_inputs(mk.load_model("trigger")).attrs["shared"]


def test_no_cause_is_named_where_the_model_fails_everywhere():
    assert "share no token" in worst_inputs(mk.load_model("untrained")).attrs["shared"]


@pytest.mark.parametrize("count", [0, 1001, 2.5])
def test_a_bad_count_is_named(count):
    with pytest.raises(mk.MaxKError, match="count"):
        worst_inputs(random_model(), count)
