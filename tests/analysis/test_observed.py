import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import maxk_core as mk
from maxk_core.analysis import compare
from maxk_core.analysis.truth import observed
from maxk_core.estimators.note.forward import Forward, at
from maxk_core.model.inputs import KINDS
from tests.helpers import random_model


@pytest.mark.parametrize("kind", KINDS)
def test_true_samples_obey_the_formulas_of_their_nodes(kind):
    model = random_model(n=12, k=5).with_inputs(kind)
    given = observed.Given(model.inputs, 10, None, 4000, 0)
    attention = observed.observe(model, given, "last", 0, False)
    logit = observed.observe(model, given, "logit", 10, False)
    output = observed.observe(model, given, "v", 0, False)
    tokens = observed.inputs_given(given)
    for who in "max", "other":
        odds = attention[f"attn_presoft_{who}"] - attention[f"against_{who}"]
        assert_allclose(output[f"attn_prob_{who}"], expit(odds))
        assert_allclose(logit[f"{who}_term"], output[f"attn_prob_{who}"] * logit[f"value_{who}"])
    assert_allclose(
        attention["EQKE_other"] + attention["EQKP_other"], attention["attn_presoft_other"]
    )
    assert_allclose(logit["max_term"] + logit["others_term"], logit["attn_term"], atol=1e-12)
    assert_allclose(logit["logits"], output["correct_logit"], atol=1e-12)
    assert_allclose(output["output"], model.circuits.correct_probability(tokens))
    first, second = (Forward(model.circuits, tokens, [0], which) for which in (False, True))
    assert (first.m == second.m).all()
    assert ((first.i != second.i) & (first.i != first.m) & (second.i != first.m)).all()


@pytest.mark.parametrize("v", [0, 1, 3])
def test_of_several_copies_the_maximum_is_a_random_one(v):
    model = random_model(n=4, k=4).with_inputs("repeats")
    tokens = observed.inputs_given(observed.Given(model.inputs, v, None, 12_000, 0))
    forward = Forward(model.circuits, tokens, [0])
    assert (at(tokens, forward.m) == v).all()
    _, counts = np.unique(np.c_[forward.m, forward.i], axis=0, return_counts=True)
    assert_allclose(counts, np.full(12, 1000), atol=4 * 1000**0.5)


@pytest.mark.parametrize(
    "name", ["attn_presoft_max", "EQKP_other", "value_max", "value_other", "EU_term"]
)
def test_nodes_that_presume_nothing_false_match_their_samples(name):
    model = random_model(n=30, k=5)
    given = observed.Given(model.inputs, 25, None, 40_000, 0)
    samples = {
        **observed.observe(model, given, "last", 0, False),
        **observed.observe(model, given, "logit", 3, False),
    }[name]
    means = mk.trace(model, 25, bins=100).one(name, last=None, logit=3)
    assert means.mean() == pytest.approx(samples.mean(), abs=4 * samples.std() / 200)
    assert compare.distance(means, samples, "number") < 0.06
