"""The race's verifier, against brute force on tiny models."""

import itertools
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import maxk_core as mk
from benchmarks.certificates import SearchTree
from benchmarks.verifier import Certificate, Level, Rejected, disjoint_cells, verify
from maxk_core.proof.cells import FREE
from maxk_core.proof.repeats.cells import RepeatsSplitter
from tests.helpers import every_input, random_model, torch_logits

SHAPES = [(6, 2, 0), (5, 3, 1), (4, 4, 2), (5, 4, 3)]  # n, k and the seed


@cache
def searched(n, k, seed):
    # Large weights make sharp attention, so that tokens are placed while others are still drawn.
    model = random_model(n, k, seed=seed, std=0.9).with_inputs("repeats")
    return model, SearchTree(model.circuits, 10_000)


def inputs_of(model, cell):
    """The inputs in one cell, by its definition. It shares no code with the splitter."""
    entries, v = cell.tokens.tolist(), int(cell.v)
    ranked = [v, *sorted(range(v), key=lambda token: -model.circuits.EQKE[entries[-1], token])]
    pool = set(ranked[cell.rank :])
    loose = Counter(-2 - entry for entry in entries if entry < FREE)

    def is_inside(tokens):
        pairs = list(zip(tokens, entries, strict=True))
        opened = Counter(token for token, entry in pairs if entry < 0)
        agrees = all(token == entry for token, entry in pairs if entry >= 0)
        return agrees and loose <= opened and set(opened - loose) <= pool

    return set(filter(is_inside, every_input(model.n, model.k, "repeats")))


def answered_rightly(model):
    tokens = np.array(every_input(model.n, model.k, "repeats"))
    is_right = torch_logits(model, tokens).argmax(axis=1) == tokens.max(axis=1)
    return set(map(tuple, tokens[is_right].tolist()))


def rows(*numbers):
    return np.array(numbers, np.int64)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_any_cells_are_accepted_just_when_disjoint_and_count_only_if_right(shape):
    model, tree = searched(*shape)
    c, total = model.circuits, model.n**model.k
    right = answered_rightly(model)
    inputs = {row: inputs_of(model, tree.cells[row]) for row in np.flatnonzero(~tree.cells.whole)}
    rng = np.random.default_rng(0)
    outcomes = Counter()
    for _ in range(60):
        chosen = rng.choice(list(inputs), rng.integers(2, 14), replace=False)
        certificate = tree.certificate(chosen)
        overlap = any(inputs[a] & inputs[b] for a, b in itertools.combinations(chosen, 2))
        outcomes[overlap] += 1
        if overlap:
            with pytest.raises(Rejected, match="overlap"):
                verify(c, certificate)
            continue
        covered = set().union(*(inputs[row] for row in chosen))
        cells, work = disjoint_cells(c, RepeatsSplitter(c), certificate)
        assert work == tree.work(chosen)
        assert c.inputs.chance[cells.v] @ cells.mass == pytest.approx(len(covered) / total)
        in_faultless_cells = sum(len(inputs[row]) for row in chosen if inputs[row] <= right)
        assert verify(c, certificate).low <= in_faultless_cells / total
    assert min(outcomes[True], outcomes[False]) >= 5


@pytest.mark.parametrize("shape", SHAPES)
def test_a_finished_search_verifies_to_the_true_accuracy(shape):
    model, tree = searched(*shape)
    truth = len(answered_rightly(model)) / model.n**model.k
    low = verify(model.circuits, tree.certificate(tree.heaviest_first)).low
    assert 0 < truth - 1e-9 < low <= truth


def test_another_models_certificate_proves_nothing_false():
    model, tree = searched(*SHAPES[1])
    other = replace(model, U=-model.U)  # the same attention, and so the same cells
    assert not answered_rightly(model) & answered_rightly(other)
    assert verify(other.circuits, tree.certificate(tree.heaviest_first)).low == 0


@pytest.mark.parametrize(
    ("maxima", "keep", "split", "reason"),
    [
        (rows(3, 3), rows(0, 4), rows(), "overlap"),
        (rows(3), rows(1, 1), rows(), "overlap"),
        (rows(3), rows(), rows(1, 1), "overlap"),
        (rows(3), rows(1), rows(1), "overlap"),
        (rows(3), rows(3, -1), rows(), "does not exist"),
        (rows(3), rows(4), rows(), "does not exist"),
        (rows(3), np.ones(4, bool), rows(), "does not exist"),
        (rows(5), rows(), rows(), "does not exist"),
        (rows(0), rows(), rows(0), "no parts"),
    ],
)
def test_a_malformed_certificate_is_rejected(maxima, keep, split, reason):
    model, _ = searched(*SHAPES[1])
    with pytest.raises(Rejected, match=reason):
        verify(model.circuits, Certificate(maxima, (Level(keep, split),)))


def test_distinct_inputs_are_refused():
    with pytest.raises(ValueError, match="repeats"):
        verify(random_model().circuits, Certificate(rows(), ()))


def test_the_heaviest_cells_are_kept_until_the_budget_is_spent():
    model = mk.load_model("k4-repeats")
    tree = SearchTree(model.circuits, 2000)

    def cost(work):
        return work.kept + work.splits

    verified = verify(model.circuits, tree.heaviest(cost, 500))
    one_more = tree.work(tree.heaviest_first[: verified.work.kept + 1])
    assert cost(verified.work) <= 500 < cost(one_more)
    masses = model.circuits.inputs.chance[tree.cells.v] * tree.cells.mass
    heaviest = np.sort(masses[tree.heaviest_first])[-verified.work.kept :]
    assert verified.low == pytest.approx(heaviest.sum())
    assert verify(model.circuits, tree.heaviest(cost, 0)).low == 0
