import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import maxk_core as mk
from maxk_core.algebra.draws import Draws
from maxk_core.algebra.exponentials import Exp
from maxk_core.estimators.methods import METHODS
from maxk_core.estimators.note import argument, steps
from maxk_core.estimators.note.graph import STEPS
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import KINDS
from tests.estimators import literal
from tests.estimators.test_patching import Uneven
from tests.helpers import every_input, random_model


def test_the_reference_values_are_met(reference):
    checkpoints = {path.name: mk.load_model(path) for path in (reference / "checkpoints").iterdir()}
    truths = {}  # rows that differ only in b share theirs
    for row in pd.read_csv(reference / "expected.csv").itertuples():
        model = checkpoints[row.checkpoint].with_noise(row.sigma, row.seed)
        tolerance = 1e-3 if row.sigma else 1e-5
        for method, expected in ("paper", row.paper), ("as-published", row.as_published):
            assert mk.estimate(model, row.bins, method).value == pytest.approx(
                expected, abs=tolerance
            )
        truth = truths.get(model.fingerprint) or mk.ground_truth(model, 200_000)
        truths[model.fingerprint] = truth
        assert abs(truth.value - row.truth) <= 4 * math.hypot(truth.stderr, row.truth_stderr)


def test_the_notes_two_numbers_are_reproduced(reference):
    model = mk.load_model(reference / "checkpoints" / "k10-15000-steps.pth")
    assert round(mk.estimate(model, method="as-published").value, 5) == 0.99992
    assert mk.ground_truth(model, 2_000_000).value == pytest.approx(0.99990, abs=1.5e-5)


@pytest.mark.parametrize(
    ("n", "k", "b"), [(7, 3, 4), (6, 2, 3), (5, 5, 2), (9, 8, 5), (4, 3, 7), (2, 2, 3)]
)
@pytest.mark.parametrize("method", ["paper", "as-published"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_fast_estimator_matches_the_literal_one(n, k, b, method, kind):
    model = random_model(n, k, seed=n).with_inputs(kind)
    scale = model.attn_scale if method == "paper" else 1
    if kind == "distinct":
        chance = {v: math.comb(v, k - 1) / math.comb(n, k) for v in range(k - 1, n)}
    else:
        chance = {v: ((v + 1) ** k - v**k) / n**k for v in range(n)}
    expected = {v: literal.accuracy_given(model, v, b, scale) for v in chance}
    found = mk.estimate(model, b, method)
    assert_allclose(found.per_v["estimate"], list(expected.values()), atol=1e-10)
    overall = sum(chance[v] * expected[v] for v in chance)
    assert found.value == pytest.approx(overall, abs=1e-10)


@pytest.mark.parametrize(("n", "k"), [(5, 2), (5, 3), (4, 4)])
@pytest.mark.parametrize(
    ("choices", "b", "tolerance"),
    [
        ({}, 4, 1e-12),
        ({"prefixes": "direct", "sums": "chain"}, 4, 1e-12),
        ({"algebra": Uneven}, 4, 1e-12),
        # Four standard errors, for values that spread by less than 2.
        ({"algebra": lambda size: Draws(size, np.random.default_rng(0))}, 6400, 0.1),
    ],
)
def test_with_repeats_every_algebra_reads_the_tokens_true_means(n, k, choices, b, tolerance):
    c = random_model(n, k, std=0.4).with_inputs("repeats").circuits
    every = np.array(every_input(n, k, "repeats"))
    for v in range(n):
        given = every[every.max(axis=1) == v]
        others = np.sort(given)[:, :-1].ravel()  # all but one copy of v
        expected = {
            "EQKE_other": c.EQKE[: v + 1, others].mean(axis=1),
            "EVOU_other": c.EVOU[others].mean(axis=0),
            "EU_term": c.EU[given[:, -1]].mean(axis=0),
        }
        kept = {}
        argument.Argument(**choices).given(c, b, v, kept.setdefault)
        for name, means in expected.items():
            assert_allclose(kept[name].mean().ravel(), means, atol=tolerance, err_msg=name)


def test_one_bin_is_mean_propagation():
    model = random_model(n=9, k=4)
    c, k = model.circuits, model.k
    v = 7
    front, end = c.EQKP[:, :-1].mean(axis=1), c.EQKP[:, -1]
    attention = np.zeros(2)
    for last in range(v + 1):
        top = c.EQKE[last, v] + (end if last == v else front)[last]
        position = front[last] if last == v else (end[last] + (k - 2) * front[last]) / (k - 1)
        scores = [top] + [c.EQKE[last, :v].mean() + position] * (k - 1)
        attention += softmax(scores)[:2] * (1 / k if last == v else (k - 1) / k / v)
    values = np.array([c.EVOU[v], c.EVOU[:v].mean(axis=0)]) + c.PVOU.mean(axis=0)
    direct = (c.EU[v] + (k - 1) * c.EU[:v].mean(axis=0)) / k + c.PU[-1]
    assert mk.trace(model, v, bins=1).value == pytest.approx(
        softmax(attention * [1, k - 1] @ values + direct)[v]
    )


EDGES = {
    "k=2": (random_model(k=2), 10),
    "k=n": (random_model(n=5, k=5), 10),
    "n=2": (random_model(n=2, k=2), 10),
    "b=1": (random_model(), 1),
    "b>n": (random_model(), 40),
    "sigma=0": (mk.load_model("overtrained"), 10),
    "sigma=5": (mk.load_model("overtrained").with_noise(5), 4),
    "sigma=1e6": (random_model().with_noise(1e6), 10),
    "zeros": (random_model(std=0), 10),
}


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_edge_cases_stay_finite_and_in_range(edge):
    model, b = EDGES[edge]
    truth = mk.ground_truth(model)
    results = [truth.per_v[["truth", "low", "high"]], truth.value, truth.low, truth.high]
    for method in METHODS:
        found = mk.estimate(model, b, method)
        results += [found.value, found.per_v["estimate"]]
    results.append(mk.error_breakdown(model, b, samples=500)["value"])
    results.append(mk.explain_input(model, np.arange(model.k), b).chain["value"])
    for result in map(np.asarray, results):
        assert ((result >= 0) & (result <= 1)).all()
    assert all(np.isfinite(means).all() for means in mk.trace(model, model.n - 1, b).values())


@pytest.mark.parametrize("method", METHODS)
def test_zero_weights_guess_uniformly(method):
    assert mk.estimate(random_model(std=0), method=method).value == pytest.approx(1 / 7)


@pytest.mark.parametrize("method", METHODS)
def test_estimates_neither_sample_nor_run_the_model(method, monkeypatch):
    model = random_model()
    expected = mk.estimate(model, method=method).value
    for owner, name in (np.random, "default_rng"), (Circuits, "scores"), (Circuits, "logits"):
        monkeypatch.delattr(owner, name)
    assert mk.estimate(model, method=method).value == expected


@pytest.mark.parametrize("kind", KINDS)
def test_chunking_changes_nothing(kind, monkeypatch):
    model = random_model(n=12).with_inputs(kind)
    whole = mk.estimate(model).per_v
    monkeypatch.setattr(steps, "_CHUNK_POINTS", 3 * 12 * 100)
    monkeypatch.setattr(argument, "_HELD_LOGITS", 5 * 12 * 10)
    assert_allclose(mk.estimate(model).per_v, whole, atol=1e-13)


def test_the_trace_holds_every_node_and_ends_at_the_estimate():
    model = mk.load_model("overtrained").with_noise(0.1, seed=1)
    traced = mk.trace(model, v=55, bins=7)
    shapes = {"last": (56, 7), "logit": (64, 7), "v": (7,)}
    assert {name: means.shape for name, means in traced.items()} == {
        name: shapes[node.per] for name, node in STEPS.items()
    }
    assert traced.value == pytest.approx(mk.estimate(model, 7).per_v.set_index("v")["estimate"][55])
    assert len(repr(traced).splitlines()) == len(STEPS) + 1
    mixed = traced.one("attn_prob_max_given_last", last=None, logit=0)
    assert_allclose(mixed, traced["attn_prob_max"])


def test_the_drawn_edges_are_the_computed_ones(monkeypatch):
    """Disturb one node, hold the rest at their old values, and see which ones notice."""
    monkeypatch.setattr(Exp, "of", lambda x: Exp(x, None))  # no shared shift
    c = random_model(n=8, k=4).circuits
    first_run = {}

    def run(keep):
        argument.Argument().given(c, 3, 6, keep)

    def shown(value):
        return (value.log() if isinstance(value, Exp) else value).values

    def scaled(value):
        if isinstance(value, Exp):
            return replace(value, held=scaled(value.held))
        return replace(value, values=1.5 * value.values)

    def noticing(disturbed):
        noticed = set()

        def keep(name, value):
            if not np.allclose(shown(value), shown(first_run[name]), rtol=1e-9, atol=0):
                noticed.add(name)
            return scaled(first_run[name]) if name == disturbed else first_run[name]

        run(keep)
        return noticed

    run(first_run.setdefault)
    for source in STEPS:
        assert noticing(source) == {name for name, node in STEPS.items() if source in node.inputs}
