"""What a bin was made of."""

import itertools

import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import maxk_core as mk
from maxk_core.estimators.note.graph import STEPS
from tests.helpers import Shrunk, Tails, random_model


def mean_of(rows, name):
    if name == "against_correct":
        return logsumexp(rows["value"])
    if STEPS[name].kind == "log":
        return logsumexp(rows["value"], b=rows["share"])
    return rows["share"] @ rows["value"]


def assert_every_bin_is_reproduced(trace, lasts, logit=1):
    for name, step in STEPS.items():
        for last in lasts if step.per == "last" else [None]:
            for number, mean in enumerate(trace.one(name, last=last, logit=logit)):
                rows = trace.made_of(name, number, last=last, logit=logit)
                assert rows["share"].sum() == pytest.approx(1), name
                assert mean_of(rows, name) == pytest.approx(mean, rel=1e-9, abs=1e-10), name


@pytest.mark.parametrize(
    ("inputs", "prefixes", "sums"),
    list(
        itertools.product(["distinct", "repeats"], ["cumulative", "direct"], ["doubling", "chain"])
    ),
)
@pytest.mark.parametrize("k", [2, 3, 8])
def test_the_sources_reproduce_every_bin(inputs, prefixes, sums, k):
    model = random_model(n=11, k=k).with_inputs(inputs)
    trace = mk.trace(model, 9, 4, prefixes=prefixes, sums=sums)
    assert_every_bin_is_reproduced(trace, [None, 2, 9])


@pytest.mark.parametrize(
    ("model", "v", "options"),
    [
        (random_model(n=9, k=5), 7, {"bins": 7, "method": mk.Estimator("t", mk.Argument(Tails))}),
        (random_model(n=9, k=5), 7, {"bins": 3, "method": "as-published"}),
        (random_model(n=9, k=5), 4, {"bins": 1}),
        (random_model(n=9, k=5, std=0), 8, {"bins": 3}),
        (random_model(n=9, k=5).with_noise(5), 8, {"bins": 3}),  # too large for exp
        (random_model(n=2, k=2).with_inputs("repeats"), 0, {"bins": 3}),
    ],
    ids=["unequal", "unscaled", "one bin", "zeros", "huge", "smallest"],
)
def test_and_those_of_odd_cases(model, v, options):
    assert_every_bin_is_reproduced(mk.trace(model, v, **options), [None, 0, v])


@pytest.mark.parametrize("prefixes", ["cumulative", "direct"])
def test_over_all_bins_each_token_below_v_counts_equally(prefixes):
    method = mk.Estimator("tails", mk.Argument(Tails, prefixes))
    model = random_model(n=12, k=4)
    trace = mk.trace(model, 10, 5, method)
    assert_allclose(trace.masses, Tails(5).masses)
    assert trace["output"] @ trace.masses == pytest.approx(trace.value)
    totals = sum(
        trace.made_of("EQKE_other", number, last=3)
        .set_index("source")["share"]
        .reindex([f"token {token}" for token in range(12)], fill_value=0)
        * mass
        for number, mass in enumerate(trace.masses)
    )
    assert_allclose(totals, [0.1] * 10 + [0, 0], atol=1e-12)


def test_the_rival_is_averaged_away_before_the_first_softmax():
    model = mk.load_model("overtrained").with_noise(0.1)
    trace = mk.trace(model, 61)
    top = trace.made_of("EQKE_other", bin=-1, last=30).iloc[0]
    assert (top["source"], top["value"]) == ("token 60", model.circuits.EQKE[30, 60])
    assert top["share"] == pytest.approx(0.164, abs=5e-4)
    assert top["value"] > model.circuits.EQKE[30, 61] > trace["EQKE_other"][30, -1] + 10


def test_a_pair_is_named_by_the_bins_that_make_it():
    trace = mk.trace(random_model(), 5, 3)
    top = trace.made_of("value_other", -1, logit=2).iloc[0]
    assert top["source"] == "EVOU_other[2], PVOU_other[2]"
    assert top["value"] == trace["EVOU_other"][2, 2] + trace["PVOU_other"][2, 2]


def test_hidden_sources_are_said_to_be_so_and_steps_after_a_patch_still_open():
    model = random_model(n=12, k=4)
    with pytest.raises(mk.MaxKError, match="`of` hides"):
        mk.trace(model, 10, 4, mk.Estimator("m", mk.Argument(Shrunk))).made_of("logits", -1)
    patched = mk.trace(model, 10, 4, patch=["against_max"])
    with pytest.raises(mk.MaxKError, match="is patched"):
        patched.made_of("against_max", -1, last=2)
    rows = patched.made_of("attn_prob_max_given_last", 0, last=2)
    assert rows["share"] @ rows["value"] == pytest.approx(patched["attn_prob_max_given_last"][2, 0])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("nothing", 0), "The step must be"),
        (("output", 3), "from -3 to 2"),
        (("output", 0.5), "The bin"),
        (("EQKE_other", 0, 6), "The last token"),
        (("logits", 0, None, -1), "The logit"),
    ],
)
def test_a_bin_that_there_is_not_is_refused(arguments, cause):
    with pytest.raises(mk.MaxKError, match=cause):
        mk.trace(random_model(), 5, 3).made_of(*arguments)
