import numpy as np
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk
from maxk_core.algebra.distribution import Binning
from maxk_core.analysis.debugging.blame import blame_given, blame_overall
from maxk_core.charts.debugger.blame import verdict
from maxk_core.estimators.methods import PAPER
from maxk_core.estimators.note.argument import Argument
from maxk_core.estimators.note.graph import STEPS
from tests.helpers import brute_force, random_model


class Forgetful(Binning):
    """Takes token 0 for token 1 when it lists the tokens below v."""

    def prefixes(self, table, lengths):
        return super().prefixes(table[..., np.maximum(np.arange(table.shape[-1]), 1)], lengths)


def outlier_model():
    """It copies the token that it attends to, and token 0 takes all the attention."""
    n, k = 5, 2
    EQKE = np.tile(10.0 * np.arange(n), (n, 1))
    EQKE[:, 0] = 70
    flat = {name: np.zeros(m.shape) for name, m in random_model(n, k).circuits.matrices.items()}
    return random_model(n, k).with_circuits(**flat | {"EQKE": EQKE, "EVOU": 30 * np.eye(n)})


def test_a_planted_fault_is_blamed_on_the_step_that_reads_it():
    method = mk.Estimator("forgetful", Argument(Forgetful))
    table = blame_given(outlier_model(), 4, method, 4).set_index("node")
    assert table["truth"].iloc[0] == pytest.approx(3 / 4, abs=table["margin"]["output"])
    assert list(table.index[table["role"] == "cause"]) == ["EQKE_other"]
    assert table["role"]["attn_prob_max"] == table["role"]["output"] == "adds"
    assert (table["role"]["EU_term"], table["move"]["EU_term"]) == ("other", 0)
    assert "**Other's token score** is the first" in verdict(table.reset_index())


def test_with_repeats_blame_starts_from_the_truth_that_counts_ties():
    """Of the 9 inputs with maximum 4, the two that hold token 0 are answered wrongly."""
    method = mk.Estimator("forgetful", Argument(Forgetful))
    table = blame_given(outlier_model().with_inputs("repeats"), 4, method, 4).set_index("node")
    assert table["truth"].iloc[0] == pytest.approx(7 / 9, abs=table["margin"]["output"])
    assert list(table.index[table["role"] == "cause"]) == ["EQKE_other"]


def test_nothing_is_blamed_where_the_estimate_is_right():
    table = blame_given(random_model(std=0), 3, PAPER, 5)
    assert set(table["role"]) == {"other"}
    assert "no step is to blame" in verdict(table)


@pytest.mark.slow
def test_overall_it_fills_in_and_agrees_with_brute_force_and_with_each_patch():
    model = random_model(n=5, k=3)
    results = list(blame_overall(model, 3, PAPER))
    table = results[-1].table
    truth = brute_force(model)[1].mean()
    assert_allclose([result.done for result in results], [1 / 3, 2 / 3, 1])
    before = mk.estimate(model, 3).value
    after = np.array([mk.estimate(model, 3, patch=[name]).value for name in STEPS])
    assert_allclose(table["estimate"], before)
    assert table["truth"][0] == pytest.approx(truth, abs=table["margin"].iloc[-1])
    expected = np.sign(truth - before) * (after - before)
    assert (abs(table["move"] - expected) <= 2 * table["margin"] + 1e-9).all()
    assert table["margin"].max() < 0.02
    assert (table["move"] < -table["margin"]).any()  # two errors cancelled


@pytest.mark.slow
def test_a_patch_that_overshoots_still_names_its_step():
    """A rare fault: the patch of the scores goes about 50 times as far as the truth."""
    table = blame_given(mk.load_model("backdoor"), 10, PAPER, 61).set_index("node")
    assert list(table.index[table["role"] == "cause"]) == ["against_max"]
    assert table["move"]["against_max"] > 10 * table["move"]["output"]
    assert "which overshoots" in verdict(table.reset_index())
