"""The proof against 120-digit arithmetic, on circuits so large that float64 is itself wrong."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

from maxk_core.limits import MAX_CIRCUIT_MAGNITUDE
from maxk_core.model.circuits import CIRCUITS, SCORES
from maxk_core.proof import prove, tightening
from maxk_core.proof.distinct.cells import DistinctSplitter
from maxk_core.proof.search import BranchAndBound
from tests.helpers import every_input, random_model
from tests.proof.test_proof import ENOUGH, competent, edited, members

SHAPES = {
    "distinct": [(2, 2), (5, 2), (4, 3), (5, 3), (4, 4), (5, 4)],
    "repeats": [(2, 2), (4, 2), (3, 3), (4, 3)],
}


@pytest.fixture(autouse=True)
def many_digits_and_small_rounds(monkeypatch):
    monkeypatch.setattr(DistinctSplitter, "smallest_round", 60)
    with localcontext(prec=120):
        yield


def exact_softmax(scores):
    weights = np.array([max(score - scores.max(), Decimal(-999)).exp() for score in scores])
    return weights / weights.sum()


def exact_losses(circuits):
    """Every input, and each metric's loss on them as decimals."""
    EQKE, EQKP, EVOU, PVOU, EU, PU = map(np.vectorize(Decimal), circuits.matrices.values())
    inputs = np.array(every_input(circuits.n, circuits.k, circuits.input_kind))
    soft = []
    argmax = []
    for tokens in inputs:
        t, v = tokens[-1], tokens.max()
        attention = exact_softmax(EQKE[t, tokens] + EQKP[t])
        logits = attention @ (EVOU[tokens] + PVOU) + EU[t] + PU[-1]
        soft.append(1 - exact_softmax(logits)[v])
        argmax.append(Decimal(0) if logits.argmax() == v else Decimal(1))
    return inputs, {"soft": np.array(soft), "argmax": np.array(argmax)}


def assert_every_round_holds(model, metric, inputs, loss):
    maxima = inputs.max(axis=1)
    accuracy_by_v = [1 - loss[maxima == v].mean() for v in np.unique(maxima)]
    for proof in tightening(model, ENOUGH, metric):
        assert Decimal(proof.low) <= 1 - loss.mean() <= Decimal(proof.high)
        rows = zip(proof.per_v["low"], accuracy_by_v, proof.per_v["high"], strict=True)
        for low, accuracy, high in rows:
            assert Decimal(low) <= accuracy <= Decimal(high)


def assert_every_cell_holds(model, metric, inputs, loss):
    """Cells that have since been split are checked too."""
    for pointwise in False, True:
        search = BranchAndBound(model.circuits, metric, ENOUGH, pointwise=pointwise).run()
        inside = members(model.circuits, search.cells, inputs)
        for held, low, high in zip(inside, *search.loss, strict=True):
            bounded = loss[held] if pointwise else [loss[held].mean()]
            assert Decimal(low) <= min(bounded) <= max(bounded) <= Decimal(high)


def assert_never_false(model):
    inputs, losses = exact_losses(model.circuits)
    for metric, loss in losses.items():
        assert_every_round_holds(model, metric, inputs, loss)
        assert_every_cell_holds(model, metric, inputs, loss)


def huge_constant(rng):
    """Half are from 2⁵⁰ to 2⁶⁰, where a float keeps only a few bits of what is added to it."""
    exponent = rng.uniform(50, 60) if rng.random() < 0.5 else rng.uniform(30, 250)
    return rng.choice([-1, 1]) * min(2**exponent, MAX_CIRCUIT_MAGNITUDE)


def with_huge_constants(seed, inputs="distinct"):
    rng = np.random.default_rng(seed)
    n, k = SHAPES[inputs][rng.integers(len(SHAPES[inputs]))]
    model = random_model(n, k, seed=seed).with_inputs(inputs)
    if rng.random() < 0.5:
        model = competent(model)
    matrices = {}
    for name, matrix in model.circuits.matrices.items():
        scales = [0.1, 1, 10, 100] if name in SCORES else [0, 0.02, 1]
        matrices[name] = rng.choice(scales) * matrix

    constant = huge_constant(rng)
    for name in rng.choice([*SCORES, *SCORES, *CIRCUITS], size=rng.integers(1, 4)):
        matrix = matrices[name]
        row = rng.integers(matrix.shape[0])
        column = rng.integers(matrix.shape[1])
        places = [np.s_[:], np.s_[:], np.s_[row], np.s_[row], np.s_[:, column], np.s_[row, column]]
        matrix[places[rng.integers(len(places))]] += constant
        np.clip(matrix, -MAX_CIRCUIT_MAGNITUDE, MAX_CIRCUIT_MAGNITUDE, out=matrix)
        constant = rng.choice([-constant, huge_constant(rng)])  # the next one may cancel this one
    return model.with_circuits(**matrices)


def on_the_brink_of_rounding(seed, n=5):
    """Some positions score about half a float's spacing, so that like sums round far apart."""
    rng = np.random.default_rng(seed)
    k = min(rng.integers(3, 5), n)
    model = edited(random_model(n, k, seed=seed), lambda matrix: 0.1 * matrix)
    constant = rng.choice([-1, 1]) * 2 ** rng.uniform(54, 60)
    half_spacings = rng.choice([-1, 0, 1], size=(n, k), p=[0.1, 0.2, 0.7])
    return model.with_circuits(
        EQKE=model.circuits.EQKE + constant,
        EQKP=model.circuits.EQKP + half_spacings * abs(np.spacing(constant)) / 2,
    )


@pytest.mark.parametrize("seed", range(24))
def test_huge_constants_never_make_a_bound_false(seed):
    assert_never_false(with_huge_constants(seed))


@pytest.mark.parametrize("seed", range(8))
def test_sums_that_round_far_apart_never_make_a_bound_false(seed):
    assert_never_false(on_the_brink_of_rounding(seed))


@pytest.mark.parametrize("seed", range(8))
def test_huge_constants_never_make_a_bound_with_repeats_false(seed):
    assert_never_false(with_huge_constants(seed, "repeats"))


@pytest.mark.parametrize("seed", range(3))
def test_sums_that_round_far_apart_never_make_a_bound_with_repeats_false(seed):
    assert_never_false(on_the_brink_of_rounding(seed, n=3).with_inputs("repeats"))


@pytest.mark.parametrize(("inputs", "n"), [("distinct", 5), ("repeats", 3)])
@pytest.mark.parametrize("constant", [2.0**48, -(2.0**54)])
def test_token_and_position_scores_that_cancel_never_make_a_bound_false(constant, inputs, n):
    """The whole scores are small, but a pool's weight is rounded before the two parts meet."""
    model = random_model(n, 3).with_inputs(inputs)
    c = model.circuits
    assert_never_false(model.with_circuits(EQKE=c.EQKE + constant, EQKP=c.EQKP - constant))


def test_scores_too_large_to_tell_apart_widen_the_bounds():
    """2⁵⁷ + 15.9 rounds to 2⁵⁷, so float64 sees flat attention where the last position has none."""
    model = edited(random_model(5, 4), np.zeros_like).with_circuits(
        EQKE=np.full((5, 5), 2.0**57),
        EQKP=np.tile([15.9, 15.9, 15.9, 0], (5, 1)),
        EVOU=0.2 * np.eye(5),
    )
    without_constant = prove(model.with_circuits(EQKE=np.zeros((5, 5))))
    assert without_constant.low == pytest.approx(0.2019860243, abs=1e-9)
    proof = prove(model)
    assert proof.low <= 0.2019860243 <= proof.high
    assert_never_false(model)


@pytest.mark.parametrize("offset", [0, 1e4, 1e11, 1e16, 1e75])
@pytest.mark.parametrize("name", ["EQKE", "EQKP", "EVOU", "EU"])
@pytest.mark.slow
def test_rounding_is_allowed_for(name, offset):
    """An offset changes no output in real arithmetic, but swallows the digits of a float."""
    model = edited(competent(random_model(5, 3)), lambda x: x + offset, [name])
    inputs, losses = exact_losses(model.circuits)
    assert_every_round_holds(model, "soft", inputs, losses["soft"])
