"""The race's counts of operations, and its results on the zoo's model of that recipe."""

import numpy as np
import pytest

import maxk_core as mk
from benchmarks import counting, operations, race
from benchmarks.certificates import SearchTree
from benchmarks.verifier import verify

MODELS = [("k4-repeats", 5000), ("overtrained", 3000)]  # each with the cells of its search


def test_the_counter_tells_steps_on_floats_from_the_others():
    floats, whole = counting._counting((np.ones((3, 4)), np.ones(5, int)))
    with counting.counted(mk.load_model("k4-repeats")) as (_, tally):
        tally.on_floats = tally.others = 0
        np.exp(floats @ floats.T).sum()
        (whole + whole).max()
        floats[:2].copy()
        floats[[0]] = floats[[1]]
    assert tally == counting.Tally(on_floats=2 * 4 * 9 + 9 + 9, others=5 + 5 + 8 + 4 + 4)


@pytest.mark.parametrize(("name", "cells"), MODELS)
def test_the_charge_for_a_search_is_near_an_instrumented_run(name, cells):
    model = mk.load_model(name).with_inputs("repeats")
    with counting.counted(model) as (copy, tally):
        proof = mk.prove(copy, cells, "argmax")
    assert proof.low == mk.prove(model, cells, "argmax").low
    charge = operations.with_search(model, proof.cells)
    assert tally.on_floats <= charge <= 1.5 * tally.on_floats
    assert 0.7 * tally.total <= charge <= 1.2 * tally.total


@pytest.mark.parametrize(("name", "cells"), MODELS)
def test_the_charge_for_a_verification_is_near_an_instrumented_run(name, cells):
    model = mk.load_model(name).with_inputs("repeats")
    tree = SearchTree(model.circuits, cells)
    certificate = tree.certificate(tree.heaviest_first)
    with counting.counted(model) as (copy, tally):
        verified = verify(copy.circuits, certificate)
    assert verified.low == pytest.approx(mk.prove(model, cells, "argmax").low)
    assert 0.85 * tally.total <= operations.verification(model, verified.work) <= 1.25 * tally.total
    steps = race.steps_to_check(model, certificate)
    assert steps <= operations.disjointness(model, verified.work) <= 1.3 * steps


@pytest.mark.parametrize(("rival", "we_win"), [("cubic", True), ("subcubic", False)])
def test_at_k_4_we_beat_cubic_and_lose_to_subcubic_by_either_count(rival, we_win):
    model = mk.load_model("k4-repeats")
    finished = mk.prove(model, 40_000, "argmax")
    assert 0.999 < finished.low < finished.high < finished.low + 1e-9
    theirs = race.PUBLISHED[4][rival]

    found = mk.prove(model, operations.cells_within(model, theirs.operations), "argmax")
    assert operations.with_search(model, found.cells) <= theirs.operations
    tree = SearchTree(model.circuits, race.FREE_SEARCH)
    verified = verify(model.circuits, race.certificate_within(model, tree, theirs.operations))
    assert operations.verification(model, verified.work) <= theirs.operations
    assert verified.low <= finished.high
    for low in found.low, verified.low:
        assert (low / finished.high > theirs.share) == we_win
