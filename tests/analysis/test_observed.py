import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp

import maxk_core as mk
from maxk_core.analysis import compare
from maxk_core.analysis.truth import observed
from maxk_core.estimators.note.forward import Forward, at
from maxk_core.model.inputs import KINDS
from tests.helpers import random_model, scene_from, torch_logits


@pytest.mark.parametrize("kind", KINDS)
def test_true_samples_obey_the_formulas_of_their_nodes(kind):
    model = random_model(n=12, k=5).with_inputs(kind)
    seen = mk.observe(model, 10, 4000)
    tokens = np.array(seen["tokens"].tolist())
    for who in "max", "other":
        odds = seen[f"attn_presoft_{who}"] - seen[f"against_{who}"]
        assert_allclose(seen[f"attn_prob_{who}"], expit(odds))
        assert_allclose(seen[f"{who}_term"], seen[f"attn_prob_{who}"] * seen[f"value_{who}"])
    assert_allclose(seen["EQKE_other"] + seen["EQKP_other"], seen["attn_presoft_other"])
    assert_allclose(seen["max_term"] + seen["others_term"], seen["attn_term"], atol=1e-12)
    assert_allclose(seen["logits"], seen["correct_logit"], atol=1e-12)
    assert_allclose(seen["output"], model.circuits.correct_probability(tokens))
    assert (seen["answer"] == torch_logits(model, tokens).argmax(axis=1)).all()
    assert (seen["wrong"] == (seen["answer"] != 10)).all()
    assert list(seen) == ["tokens", "answer", "wrong", *mk.trace(model, 10)]

    given = observed.Given(model.inputs, 10, None, 4000, 0)
    scores = observed.of_each_other(model, given, "attn_presoft_other", 10)
    assert_allclose(logsumexp(scores, axis=1), seen["against_max"])
    terms = observed.of_each_other(model, given, "other_term", 10)
    assert_allclose(terms.sum(axis=1), seen["others_term"], atol=1e-12)


def test_it_gives_the_samples_that_the_charts_draw():
    model = random_model(n=12, k=5)
    scene = scene_from({"m": model}, model="m", sigma=0, seed=3, v=9, last=2, logit=4, samples=300)
    ending = mk.observe(model, 9, 300, seed=3, last=2)
    assert {tokens[-1] for tokens in ending["tokens"]} == {2}
    assert_allclose(ending["against_max"], scene.samples("against_max"))
    assert_allclose(mk.observe(model, 9, 300, seed=3, logit=4)["logits"], scene.samples("logits"))
    assert len(mk.observe(model, 9, 70_000)) == 70_000  # more than is computed at once


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"v": 1}, "The maximum"),
        ({"v": 5, "last": 6}, "The last token"),
        ({"v": 5, "logit": 7}, "The logit"),
        ({"v": 5, "samples": 10**7}, "to 1,000,000"),
    ],
)
def test_what_cannot_be_observed_is_refused(options, cause):
    with pytest.raises(mk.MaxKError, match=cause):
        mk.observe(random_model(), **options)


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
    samples = mk.observe(model, 25, 40_000, logit=3)[name].to_numpy()
    means = mk.trace(model, 25, bins=100).one(name, last=None, logit=3)
    assert means.mean() == pytest.approx(samples.mean(), abs=4 * samples.std() / 200)
    assert compare.distance(means, np.full(100, 0.01), samples, "number") < 0.06
