import numpy as np
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk
from maxk_core.analysis.failures import worst as worst_module
from maxk_core.analysis.failures.worst import worst_inputs
from maxk_core.model.constructed import BACKDOOR_LAST, BACKDOOR_TOKEN, TRIGGER_TOKEN
from maxk_core.proof import prove
from tests.helpers import brute_force, random_model


@pytest.fixture(autouse=True)
def few_cells(monkeypatch):
    monkeypatch.setattr(worst_module, "CELLS", 30_000)


@pytest.mark.parametrize("enumerate_up_to", [0, 50_000])
@pytest.mark.parametrize(("n", "k", "count"), [(8, 3, 10), (2, 2, 10), (5, 5, 1)])
@pytest.mark.parametrize("inputs", ["distinct", "repeats"])
def test_the_worst_of_a_small_model_are_those_of_brute_force(
    inputs, n, k, count, enumerate_up_to, monkeypatch
):
    monkeypatch.setattr(worst_module, "ENUMERATE_UP_TO", enumerate_up_to)
    model = random_model(n, k).with_inputs(inputs)
    tokens, correct = brute_force(model)
    table = worst_inputs(model, count)
    worst = np.argsort(correct)[:count]
    assert table["tokens"].tolist() == tokens[worst].tolist()
    assert_allclose(table["output"], correct[worst])


def test_the_worst_inputs_with_repeats_name_a_planted_fault():
    model = mk.load_model("k4-repeats")
    EQKE, EU = model.circuits.EQKE.copy(), model.circuits.EU.copy()
    EQKE[12, 20] += 200
    EU[12, 20] += 5  # so that the fault is deeper than the model's own, at the lowest maxima
    shared = worst_inputs(model.with_circuits(EQKE=EQKE, EU=EU)).attrs["shared"]
    assert "inputs, 12 is last and 20 appears." in shared


def test_the_backdoor_is_one_score():
    clean, planted = (mk.load_model(name).circuits.matrices for name in ("overtrained", "backdoor"))
    moved = {name: np.argwhere(abs(planted[name] - m) > 1e-9).tolist() for name, m in clean.items()}
    assert moved == {name: [] for name in clean} | {"EQKE": [[BACKDOOR_LAST, BACKDOOR_TOKEN]]}


def test_paper_misses_the_backdoor_while_the_bounds_and_sampling_see_it():
    model = mk.load_model("backdoor")
    proof = prove(model, 30_000)
    truth = mk.ground_truth(model)
    assert mk.estimate(model).value > 0.999 > max(proof.high, truth.high)


def test_the_worst_inputs_name_a_planted_fault():
    table = worst_inputs(mk.load_model("backdoor"))
    assert len({tuple(tokens) for tokens in table["tokens"]}) == 10
    assert all(row[-1] == BACKDOOR_LAST and BACKDOOR_TOKEN in row for row in table["tokens"])
    assert (table["attended"] == BACKDOOR_TOKEN).all()
    assert f"inputs, {BACKDOOR_LAST} is last and {BACKDOOR_TOKEN} appears." in table.attrs["shared"]
    assert (
        f"inputs, {TRIGGER_TOKEN} appears."
        in worst_inputs(mk.load_model("trigger")).attrs["shared"]
    )


def test_no_cause_is_named_where_the_model_fails_everywhere():
    assert "share no token" in worst_inputs(mk.load_model("untrained")).attrs["shared"]


@pytest.mark.parametrize("count", [0, 1001, 2.5])
def test_a_bad_count_is_named(count):
    with pytest.raises(mk.MaxKError, match="count"):
        worst_inputs(random_model(), count)
