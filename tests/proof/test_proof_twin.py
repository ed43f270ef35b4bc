"""The fast bound on a cell against its literal twin."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxk_core.proof.cells import FREE
from maxk_core.proof.search import BranchAndBound
from tests.helpers import random_model
from tests.proof import literal_proof


def fairly_competent(n, k, seed):
    """Its losses and shares are of every size, so that each branch of the bound is taken."""
    model = random_model(n, k, seed=seed)
    c = model.circuits
    return model.with_circuits(EQKE=c.EQKE + 0.7 * np.arange(n), EVOU=c.EVOU + 6 * np.eye(n))


def literal_margins(circuits, cells):
    """For each cell, the margin of each wrong answer."""
    margins = []
    for row, v, rank in zip(cells.tokens.tolist(), cells.v, cells.rank, strict=True):
        tokens = [None if entry < 0 else entry for entry in row]
        if circuits.input_kind == "repeats":
            loose = [-2 - entry for entry in row if entry < FREE]
            margin = partial(literal_proof.margin_with_repeats, circuits, v, tokens, loose, rank)
        else:
            margin = partial(literal_proof.margin, circuits, v, tokens, rank)
        margins.append([margin(j) for j in range(circuits.n) if j != v])
    return margins


@pytest.mark.parametrize(("n", "k", "seed"), [(6, 2, 0), (7, 3, 1), (5, 5, 2), (8, 4, 3)])
@pytest.mark.parametrize("single", [False, True], ids=["open positions", "single inputs"])
@pytest.mark.parametrize("inputs", ["distinct", "repeats"])
def test_the_bound_on_a_cell_is_the_one_in_the_docs(inputs, n, k, seed, single):
    circuits = fairly_competent(n, k, seed).with_inputs(inputs).circuits
    soft_search = BranchAndBound(circuits, "soft", 10_000 if inputs == "distinct" else 1500).run()
    stored = soft_search.cells
    of_this_kind = stored[~stored.whole & ((stored.open == 0) == single)]
    cells = of_this_kind[np.random.default_rng(seed).permutation(len(of_this_kind))[:120]]
    literal = literal_margins(circuits, cells)
    is_wrong_answer = np.arange(n) != cells.v[:, None]

    for metric in "soft", "argmax":
        bounds = np.array([literal_proof.loss_bounds(margins, metric) for margins in literal])
        each_loss, mean_loss = bounds[:, 0], bounds[:, 1]
        if (inputs, metric) == ("repeats", "argmax"):
            mean_loss = each_loss
        for pointwise, expected in (True, each_loss), (False, mean_loss):
            search = BranchAndBound(circuits, metric, 1, pointwise=pointwise)
            for v in set(cells.v.tolist()):
                search.bounder.admit(v)
            assert_allclose(search.bound(cells, np.float64), expected.T, rtol=0, atol=1e-8)
            # The twin makes no allowance for rounding, so float32's must show as a wider bound.
            rough_low, rough_high = search.bound(cells, np.float32)
            assert np.all((rough_low <= expected[:, 0]) & (expected[:, 1] <= rough_high))

    if single:
        return  # its loss has been compared, and it has no tilt
    fast = soft_search.bounder.margins(cells, np.float64)
    for name in "l_j", "c_j", "h_j":
        expected = [getattr(margin, name) for margins in literal for margin in margins]
        assert_allclose(getattr(fast, name).T[is_wrong_answer], expected, rtol=0, atol=1e-8)
    assert_allclose(np.exp(fast.log_theta0), [margins[0].theta0 for margins in literal], rtol=1e-9)
    assert_allclose(np.exp(fast.log_theta1), [margins[0].theta1 for margins in literal], rtol=1e-9)
