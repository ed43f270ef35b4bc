import math
import tracemalloc
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import chisquare

import maxk_core as mk
from maxk_core.model.circuits import CIRCUITS
from maxk_core.numerals import outward
from maxk_core.proof import most_cells, prove, tightening
from maxk_core.proof.cells import FREE
from maxk_core.proof.distinct.cells import DistinctSplitter
from maxk_core.proof.repeats import cells as repeats_cells
from maxk_core.proof.repeats.cells import RepeatsSplitter
from maxk_core.proof.search import BranchAndBound
from maxk_core.running import ticks
from tests import helpers
from tests.helpers import hand_built_accuracy, random_model

ENOUGH = 100_000
SHAPES = {
    "distinct": [(2, 2), (9, 2), (5, 5), (8, 3), (7, 4)],
    "repeats": [(2, 2), (7, 2), (4, 4), (6, 3)],
}
either_inputs = pytest.mark.parametrize("inputs", ["distinct", "repeats"])


@pytest.fixture
def small_rounds(monkeypatch):
    monkeypatch.setattr(DistinctSplitter, "smallest_round", 60)
    monkeypatch.setattr(RepeatsSplitter, "smallest_round", 100)


def edited(model, change, names=CIRCUITS):
    return model.with_circuits(**{name: change(model.circuits.matrices[name]) for name in names})


def competent(model):
    """Attends to large tokens and copies them, so that losses are small and shares matter."""
    c, n = model.circuits, model.n
    return model.with_circuits(EQKE=c.EQKE + 2 * np.arange(n), EVOU=c.EVOU + 15 * np.eye(n))


KINDS = {
    "plain": lambda m: m,
    "competent": competent,
    "sharp": lambda m: edited(m, lambda x: 30 * x),
    "tied scores": lambda m: edited(competent(m), np.round, ["EQKE", "EQKP"]),
    "flat attention": lambda m: replace(m, Q=0 * m.Q),
    "zero": lambda m: replace(m, U=0 * m.U),
    "hard attention": lambda m: m.with_scale(1e12),
    "largest weights": lambda m: replace(m, **{w: 4e11 * x for w, x in m.weights.items()}),
    "largest circuits": lambda m: edited(m, lambda x: x / np.abs(x).max() * 1e75),
}


def every_input(model):
    """The inputs, and each metric's loss on them."""
    tokens = np.array(helpers.every_input(model.n, model.k, model.input_kind))
    logits, v = model.logits(tokens), tokens.max(axis=1)
    soft = 1 - softmax(logits, axis=-1)[np.arange(len(v)), v]
    return tokens, {"soft": soft, "argmax": 1.0 * (logits.argmax(axis=1) != v)}


def accuracy_by_v(tokens, loss):
    v = tokens.max(axis=1)
    return np.array([1 - loss[v == each].mean() for each in np.unique(v)])


def members(c, cells, tokens):
    """(cells, inputs): which inputs each cell holds, from the definition of a cell."""
    holds = {"distinct": holds_distinct, "repeats": holds_with_repeats}[c.input_kind]
    for entries, v, rank in zip(cells.tokens, cells.v, cells.rank, strict=True):
        has_v = tokens.max(axis=1) == v
        t = entries[-1]
        if t == FREE:
            yield has_v
            continue
        below_v = sorted(range(v), key=lambda i: (-c.EQKE[t, i], i))
        has_fixed = (tokens == entries)[:, entries >= 0].all(axis=1)
        yield has_v & has_fixed & holds(entries, v, below_v, rank, tokens[:, entries < 0])


def holds_distinct(entries, v, below_v, rank, at_open):
    pool = [i for i in below_v if i != entries[-1]][rank:]
    return np.isin(at_open, pool).all(axis=1)


def holds_with_repeats(entries, v, below_v, rank, at_open):
    pool = [v, *below_v][rank:]
    loose = Counter(-2 - entries[entries < FREE])
    holds = np.isin(at_open, [*pool, *loose]).all(axis=1)
    for token, copies in loose.items():
        count = (at_open == token).sum(axis=1)
        holds &= count >= copies if token in pool else count == copies
    return holds


@pytest.mark.parametrize("metric", ["soft", "argmax"])
@pytest.mark.parametrize("kind", KINDS)
@either_inputs
@pytest.mark.slow
def test_bounds_hold_at_every_step_and_then_meet(inputs, kind, metric, small_rounds):
    for seed, (n, k) in enumerate(SHAPES[inputs]):
        model = KINDS[kind](random_model(n, k, seed=seed)).with_inputs(inputs)
        tokens, loss = every_input(model)
        truth, before = accuracy_by_v(tokens, loss[metric]), (0, 1)
        for proof in tightening(model, ENOUGH, metric):
            assert before[0] <= proof.low <= 1 - loss[metric].mean() <= proof.high <= before[1]
            assert ((proof.per_v["low"] <= truth) & (truth <= proof.per_v["high"])).all()
            before = proof.low, proof.high
        assert proof.high - proof.low < 1e-9


@pytest.mark.parametrize("metric", ["soft", "argmax"])
@pytest.mark.parametrize("kind", ["plain", "competent", "sharp", "tied scores"])
@pytest.mark.parametrize(("inputs", "n", "k"), [("distinct", 8, 4), ("repeats", 5, 5)])
def test_cells_share_out_the_inputs_and_each_bounds_its_own(inputs, n, k, kind, metric):
    model = KINDS[kind](random_model(n, k, seed=3)).with_inputs(inputs)
    tokens, loss = every_input(model)
    given_v = np.bincount(tokens.max(axis=1))
    for budget, pointwise in (40, False), (300, False), (300, True):
        search = BranchAndBound(model.circuits, metric, budget, pointwise=pointwise).run()
        live = search.cells.mass > 0
        inside = np.array(list(members(model.circuits, search.cells[live], tokens)))
        assert (inside.sum(axis=0) == 1).all()
        assert_allclose(search.cells.mass[live], inside.sum(1) / given_v[search.cells.v[live]])
        for held, low, high in zip(inside, *search.loss[:, live], strict=True):
            found = loss[metric][held] if pointwise else loss[metric][held].mean()
            assert np.all((low <= found) & (found <= high))


@pytest.mark.parametrize(("inputs", "n"), [("distinct", 5), ("repeats", 3)])
def test_every_budget_is_kept_to_and_holds(inputs, n):
    model = random_model(n, 3).with_inputs(inputs)
    truth = 1 - every_input(model)[1]["soft"].mean()
    for cells in range(1, 160 if inputs == "distinct" else 70, 3):
        proof = prove(model, cells)
        assert proof.cells <= cells
        assert proof.low <= truth <= proof.high
    assert proof.high - proof.low < 1e-9


@either_inputs
def test_a_tie_between_twin_logits_goes_to_the_lower_token(inputs):
    model = random_model(6, 2).with_circuits(EVOU=np.zeros((6, 6)), PVOU=np.zeros((2, 6)))
    model = model.with_circuits(PU=np.zeros((2, 6)), EU=np.tile([0, 0, 0, 1, 0, 1], (6, 1)))
    per_v = prove(model.with_inputs(inputs), metric="argmax").per_v
    assert_allclose([per_v["low"], per_v["high"]], [per_v["v"] == 3] * 2, atol=1e-12)


def test_draws_are_uniform_within_a_cell():
    model = random_model(8, 4)
    search, (tokens, _) = BranchAndBound(model.circuits, "soft", 60).run(), every_input(model)
    cells = search.cells[search.cells.mass > 0]
    inside = list(members(model.circuits, cells, tokens))
    for i in cells.whole.argmax(), len(cells) - 1:
        drawn = search.splitter.draw(cells[np.full(5000, i)], np.random.default_rng(0))
        seen, counts = np.unique(drawn, axis=0, return_counts=True)
        assert seen.tolist() == tokens[inside[i]].tolist()
        assert chisquare(counts).pvalue > 1e-3


def test_draws_with_repeats_are_uniform_within_every_sort_of_cell():
    model = competent(random_model(5, 5)).with_inputs("repeats")
    search, (tokens, _) = BranchAndBound(model.circuits, "soft", 1500).run(), every_input(model)
    cells = search.cells
    inside = np.array(list(members(model.circuits, cells, tokens)))
    largest_first = np.argsort(-inside.sum(axis=1), kind="stable")
    sorts = np.column_stack([cells.whole, cells.open, cells.free, cells.v == 0])
    _, firsts = np.unique(sorts[largest_first], axis=0, return_index=True)
    assert len(firsts) > 12
    rng = np.random.default_rng(0)
    for i in largest_first[firsts]:
        drawn = search.splitter.draw(cells[np.full(15 * inside[i].sum(), i)], rng)
        counts = np.bincount(np.ravel_multi_index(drawn.T, [5] * 5), minlength=len(tokens))
        assert counts[~inside[i]].sum() == 0
        assert inside[i].sum() == 1 or chisquare(counts[inside[i]]).pvalue > 1e-4


def test_masses_with_repeats_keep_their_digits_on_the_largest_model():
    """Down one path of splits, against the count of each cell's inputs in whole numbers."""
    n, k = 1024, 64
    c = random_model(n, k, d=2).with_inputs("repeats").circuits
    splitter = RepeatsSplitter(c.with_scale(1e-9))  # so flat that no token is placed early
    for copies_of_each in 0, 1, 40, 63:
        cell = splitter.roots(n - 1)[:1]
        while cell.free[0] > 0 and cell.rank[0] < 300:
            first_token = splitter.pool_tokens(cell, 0)[0]
            wants_more = np.sum(cell.tokens == -2 - first_token) < copies_of_each
            cell = splitter.split(cell)[[int(wants_more)]]
        exact = Fraction(count_with_repeats(splitter, cell), c.inputs.count(n - 1))
        error = abs(Fraction(cell.mass[0]) / exact - 1)
        assert error < splitter.mass_roundings * np.finfo(float).eps


def count_with_repeats(splitter, cell):
    entries = cell.tokens[0]
    loose = Counter((-2 - entries[entries < FREE]).tolist())
    at_least = loose.pop(splitter.pool_tokens(cell, 0)[0], 0)
    others = int(cell.v[0] - cell.rank[0])
    count, left = 1, int(cell.open[0])
    for copies in loose.values():
        count *= math.comb(left, copies)
        left -= copies
    return count * sum(math.comb(left, i) * others ** (left - i) for i in range(at_least, left + 1))


def test_a_token_with_too_many_ways_to_stand_stays_loose(monkeypatch):
    at_most_3 = np.where(repeats_cells._placings_table() <= 3, repeats_cells._placings_table(), 0)
    monkeypatch.setattr(repeats_cells, "_placings_table", lambda: at_most_3)
    model = competent(random_model(5, 5)).with_inputs("repeats")
    proof = prove(model, ENOUGH)
    assert proof.cells < 5**5
    assert proof.low < 1 - every_input(model)[1]["soft"].mean() < proof.high


def test_the_zoos_model_with_repeats_is_proved_to_its_last_digits():
    model = mk.load_model("k4-repeats")
    proof = prove(model, 40_000, "argmax")
    assert 0.999 < proof.low < proof.high < proof.low + 1e-9
    truth = mk.ground_truth(model, 100_000).argmax
    assert truth.value == pytest.approx(proof.low, abs=4 * truth.stderr)


def test_the_hand_built_model_is_proved_to_have_its_closed_form():
    proof = prove(mk.load_model("hand-built"), 50_000)
    assert proof.low <= hand_built_accuracy() <= proof.high < proof.low + 1e-8


def test_a_proof_is_repeatable_and_reports_progress():
    model, seen = mk.load_model("k5").with_noise(0.1), []
    with ticks.watching(seen.append):
        first = prove(model, 20_000)
    assert first.per_v.equals(prove(model, 20_000).per_v)
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1, abs=0.01)
    truth = mk.ground_truth(model, 100_000)
    assert first.low < truth.low < truth.high < first.high


@pytest.mark.slow
def test_the_notes_model_is_proved_better_than_its_estimate(reference):
    model = mk.load_model(reference / "checkpoints" / "k10-15000-steps.pth")
    proof = prove(model, 600_000)
    assert mk.estimate(model).value < 0.9998 < proof.low < 0.9999 < proof.high < 0.99995


@pytest.mark.slow
@pytest.mark.parametrize(("inputs", "cells"), [("distinct", 10_000), ("repeats", 1500)])
def test_the_largest_model_gets_coarse_bounds_in_bounded_memory(inputs, cells):
    model = random_model(1024, 64, d=4).with_inputs(inputs)
    tracemalloc.start()
    proof = prove(model, cells)  # less than the roots of the likely v
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
    assert proof.low <= mk.ground_truth(model, 100).value <= proof.high


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (0.999879, 0.999901, ("0.999878", "0.999902")),  # both floats lie outside their digits
        (0.12349, 0.56781, ("0.1234", "0.5679")),
        (0.0, 1.0, ("0.0000", "1.0000")),
        (1 - 2e-16, 1.0, ("0.9999999999", "1.0000000000")),
    ],
)
def test_bounds_are_written_rounded_outward(low, high, text):
    assert outward(low, high) == text
    assert Decimal(text[0]) <= Decimal(low) <= Decimal(high) <= Decimal(text[1])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: prove(m, 0), "number of cells"),
        (lambda m: prove(m, 2.5), "number of cells"),
        (lambda m: tightening(m, most_cells(m.k) + 1), "from 1 to 10,000,000"),
        (lambda m: prove(m, metric="hard"), "soft, argmax"),
        (lambda m: prove("overtrained"), "load_model"),
    ],
)
def test_faults_are_named(call, cause):
    with pytest.raises(mk.MaxKError, match=cause):
        call(random_model())
