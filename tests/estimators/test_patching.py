"""A patch, against every input of a small model and the argument's closed form at b = 1."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp, softmax

import maxk_core as mk
from maxk_core.algebra.distribution import Algebra, Binning
from maxk_core.estimators.note.argument import Argument
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.patching import TrueBins
from tests.estimators.literal import tie_chance
from tests.helpers import brute_force, every_input, random_model


class Uneven(Algebra):
    @property
    def masses(self):
        weights = np.arange(1.0, self.size + 1)
        return weights / weights.sum()


CASES = {
    "plain": (random_model(n=6, k=3), 4, {}),
    "k=2": (random_model(n=5, k=2), 3, {}),
    "k=n": (random_model(n=4, k=4), 3, {}),
    "huge noise": (random_model(n=6, k=3).with_noise(5.0), 4, {}),
    "as-published": (random_model(n=6, k=3), 4, {"scaled": False}),
    "own algebra": (random_model(n=6, k=3), 4, {"algebra": Uneven}),
    "repeats": (random_model(n=4, k=3).with_inputs("repeats"), 2, {"algebra": Uneven}),
    "repeats, v=0, k=n": (random_model(n=3, k=3).with_inputs("repeats"), 0, {}),
    "repeats, k=2": (random_model(n=3, k=2).with_inputs("repeats"), 1, {}),
}


def every_value(model, v):
    """Each node over all inputs with maximum v and all positions m and i, and their last tokens."""
    c = model.circuits
    rows, lasts = [], []
    inputs = [np.array(x) for x in every_input(v + 1, model.k, model.input_kind) if v in x]
    # Every input is listed equally often, and its copies of v take turns as the maximum.
    turns = math.lcm(*((x == v).sum() for x in inputs))
    for x, turn, i in itertools.product(inputs, range(turns), range(model.k)):
        copies = np.flatnonzero(x == v)
        m = copies[turn % len(copies)]
        if i == m:
            continue
        s = c.EQKE[x[-1], x] + c.EQKP[x[-1]]
        a = softmax(s)
        values = c.EVOU[x] + c.PVOU
        z = a @ values + c.EU[x[-1]] + c.PU[-1]
        against = [np.logaddexp.reduce(np.delete(*pair)) for pair in ((s, m), (s, i), (z, v))]
        lasts.append(x[-1])
        rows.append(
            dict(
                attn_presoft_max=s[m], EQKE_other=c.EQKE[x[-1], x[i]], EQKP_other=c.EQKP[x[-1], i],
                attn_presoft_other=s[i], against_max=against[0], against_other=against[1],
                attn_prob_max_given_last=a[m], attn_prob_other_given_last=a[i],
                attn_prob_max=a[m], attn_prob_other=a[i], value_max=values[m],
                EVOU_other=c.EVOU[x[i]], PVOU_other=c.PVOU[i], value_other=values[i],
                max_term=a[m] * values[m], other_term=a[i] * values[i],
                others_term=a @ values - a[m] * values[m], attn_term=a @ values,
                EU_term=c.EU[x[-1]], logits=z, correct_logit=z[v], against_correct=against[2],
                output=softmax(z)[v],
            )
        )  # fmt: skip
    return {name: np.array([row[name] for row in rows]) for name in STEPS}, np.array(lasts)


def exact_bins(values, weights, is_log):
    """Bin means of equally likely values, with whole-number weights for the bins."""
    runs = np.split(np.sort(values).repeat(sum(weights)), len(values) * np.cumsum(weights)[:-1])
    return [logsumexp(run) - np.log(len(run)) if is_log else run.mean() for run in runs]


@pytest.mark.parametrize("case", CASES)
def test_every_nodes_patch_is_its_true_distribution(case):
    model, v, choices = CASES[case]
    if case == "huge noise":
        weights = [1]  # one sample that crosses a bin's edge would set its mean after exp
    elif "algebra" in choices:
        weights = [1, 2, 3]
    else:
        weights = [1, 1, 1]
    truth = TrueBins(model.circuits, choices.get("algebra", Binning)(len(weights)), v)
    values, lasts = every_value(model, v)
    for name, node in STEPS.items():
        by_last = [values[name][lasts == last] for last in range(v + 1)]
        rows = by_last if node.per == "last" else np.atleast_2d(values[name].T)
        binned = truth.of(name).values.reshape(len(rows), -1)
        for row, means in zip(rows, binned, strict=True):
            # Four standard errors of a bin's mean: a fixed last token has 2,000 samples.
            width = max(np.ptp(row), 1) if node.kind == "log" else np.ptp(row)
            spread = width * np.sqrt(sum(weights) / 2000) / 2
            expected = exact_bins(row, weights, node.kind == "log")
            assert_allclose(means, expected, atol=4 * spread + 1e-9, err_msg=name)


def mean_propagation(c, v, q, patched):
    """Every node at b = 1, where the argument is arithmetic on means. `patched` overrides some."""
    k = c.k
    last = np.arange(v + 1)
    other = np.append(np.full(v, 1 - q) / max(v, 1), q)  # the law of another token
    nodes = {}

    def keep(name, value):
        nodes[name] = patched.get(name, value)
        return nodes[name]

    front, end = c.EQKP[last, :-1].mean(axis=1), c.EQKP[last, -1]
    s_m = keep("attn_presoft_max", c.EQKE[last, v] + np.where(last == v, end, front))
    position = np.where(last == v, front, (end + (k - 2) * front) / (k - 1))
    token = keep("EQKE_other", c.EQKE[last, : v + 1] @ other)
    s_i = keep("attn_presoft_other", token + keep("EQKP_other", position))
    rest = np.logaddexp(s_m, s_i + np.log(k - 2)) if k > 2 else s_m
    on_max = expit(s_m - keep("against_max", s_i + np.log(k - 1)))
    on_other = expit(s_i - keep("against_other", rest))
    chance = ((last == v) + (k - 1) * other) / k
    a_m = keep("attn_prob_max", chance @ keep("attn_prob_max_given_last", on_max))
    a_i = keep("attn_prob_other", chance @ keep("attn_prob_other_given_last", on_other))
    max_term = keep("max_term", a_m * keep("value_max", c.EVOU[v] + c.PVOU.mean(axis=0)))
    value = keep("EVOU_other", other @ c.EVOU[: v + 1]) + keep("PVOU_other", c.PVOU.mean(axis=0))
    others = keep("others_term", (k - 1) * keep("other_term", a_i * keep("value_other", value)))
    direct = keep("EU_term", chance @ c.EU[last])
    z = keep("logits", keep("attn_term", max_term + others) + direct + c.PU[-1])
    against = keep("against_correct", np.logaddexp.reduce(np.delete(z, v)))
    keep("output", expit(keep("correct_logit", z[v]) - against))
    return nodes


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_the_argument_runs_on_from_every_patch(case):
    model, v, choices = CASES[case]
    c = model.circuits
    truth = TrueBins(c, choices.get("algebra", Binning)(1), v)
    seen = c if choices.get("scaled", True) else c.with_scale(1)
    for name in STEPS:
        traced = Argument(patch=(name,), **choices).trace(c, 1, v)
        patched = {name: truth.of(name).values[..., 0]}
        if STEPS[name].per != "last":
            patched[name] = patched[name][0]
        expected = mean_propagation(seen, v, tie_chance(model, v), patched)
        for other in STEPS:
            assert_allclose(traced[other].squeeze(), expected[other], 1e-7, 1e-9, err_msg=name)
        assert traced.value == pytest.approx(expected["output"], abs=1e-9)


def test_the_huge_noise_does_need_logarithms():
    assert np.ptp(CASES["huge noise"][0].circuits.EQKE[:5, :5], axis=1).max() > 2000


@pytest.mark.parametrize("case", CASES)
def test_patching_the_output_gives_the_truth_whatever_else_is_patched(case):
    model, _, choices = CASES[case]
    tokens, correct = brute_force(model)
    method = mk.Estimator("mine", Argument(**choices))
    found = mk.estimate(model, 4, method, patch=["against_max", "correct_logit", "output"]).per_v
    for v, value in zip(found["v"], found["estimate"], strict=True):
        exact = correct[tokens.max(axis=1) == v]
        assert value == pytest.approx(exact.mean(), abs=4 * exact.std() / 100 + 1e-9)


@pytest.mark.parametrize(
    ("v", "patched", "truth"), [(52, 0.696, 0.718), (59, 0.900, 0.926), (61, 0.900, 0.899)]
)
def test_patching_the_attention_matches_an_independent_prototype(v, patched, truth):
    model = mk.load_model("overtrained").with_noise(0.1)
    assert mk.trace(model, v).value == pytest.approx(1, abs=5e-4)
    assert mk.trace(model, v, patch=["attn_prob_max"]).value == pytest.approx(patched, abs=0.01)
    # Both truths are sampled, with standard errors of up to 0.004.
    assert mk.trace(model, v, patch=["output"]).value == pytest.approx(truth, abs=0.015)


def test_direct_prefixes_are_worth_41_points_on_the_noised_trigger():
    model = mk.load_model("trigger").with_noise(0.1)
    worth = mk.estimate(model).value - mk.estimate(model, prefixes="direct").value
    assert worth == pytest.approx(0.41, abs=0.005)
