"""The race's count of operations, and its result on the zoo's model of that recipe."""

import numpy as np
import pytest

import maxk_core as mk
from benchmarks import operations
from benchmarks.race import PUBLISHED


def test_the_counter_counts_steps_on_floats_alone():
    floats, whole = operations._counting((np.ones((3, 4)), np.ones(5, int)))
    operations._Counting.tally = 0
    np.exp(floats @ floats.T).sum()
    (whole + whole).max()
    assert operations._Counting.tally == 2 * 4 * 9 + 9 + 9


@pytest.mark.parametrize(("name", "cells"), [("k4-repeats", 5000), ("overtrained", 3000)])
def test_the_formula_is_a_little_above_an_instrumented_run(name, cells):
    model = mk.load_model(name).with_inputs("repeats")
    proof, seen = operations.counted(model, cells)
    assert proof.low == mk.prove(model, cells, "argmax").low
    assert seen <= operations.operations(model, proof.cells) <= 1.5 * seen


def test_at_k_4_we_beat_the_cubic_proof():
    model = mk.load_model("k4-repeats")
    finished = mk.prove(model, 40_000, "argmax")
    assert 0.999 < finished.low < finished.high < finished.low + 1e-9
    theirs = PUBLISHED[4]["cubic"]
    ours = mk.prove(model, operations.cells_within(model, theirs.operations), "argmax")
    assert operations.operations(model, ours.cells) <= theirs.operations
    assert ours.low / finished.high > theirs.share
