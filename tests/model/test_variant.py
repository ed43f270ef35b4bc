from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import maxk_core as mk
from maxk_core.analysis.sweeps.grid import Case
from maxk_core.analysis.sweeps.series import along_series, steps_of
from maxk_core.estimators.methods import PAPER
from maxk_core.model.variant import Edit, Variant
from tests.helpers import random_model, scene_from


def test_edits_come_after_the_scale_and_the_noise():
    model = random_model()
    variant = scene_from(scale=2, sigma=0.3, edit="PVOU:mean eu:zero EQKE:rank2").experiment.variant
    before, after = model.with_scale(2).with_noise(0.3).circuits, variant.of(model).circuits
    assert_allclose(after.PVOU, [before.PVOU.mean(axis=0)] * model.k)
    assert (after.EU.any(), np.linalg.matrix_rank(after.EQKE)) == (False, 2)
    # Eckart and Young: no matrix of that rank is nearer.
    assert np.linalg.norm(after.EQKE - before.EQKE, 2) == pytest.approx(
        np.linalg.svd(before.EQKE)[1][2]
    )
    assert_allclose(after.EVOU, before.EVOU)


def test_the_notes_model_needs_one_rank_of_eqke_and_minds_noise_on_e_not_q(reference):
    model = mk.load_model(reference / "checkpoints" / "k10-15000-steps.pth")
    assert np.linalg.svd(model.circuits.EQKE)[1][:2] == pytest.approx([1334, 4.3], rel=0.01)
    for variant, expected, rounding in (
        (Variant(edit=(Edit.read("EQKE:rank1"),)), 0.999902, 1e-6),
        (Variant(sigma=0.3, noise_on=("Q",)), 0.9999, 5e-5),
        (Variant(sigma=0.3, noise_on=("E",)), 0.625, 5e-4),
    ):
        truth = mk.ground_truth(variant.of(model), 200_000)
        assert truth.value == pytest.approx(expected, abs=4 * truth.stderr + rounding)


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        (["k10-15000-steps.pth", "k10-400-steps.pth"], [15000, 400]),
        (["run3_0100.pt", "run3_0020.pt"], [100, 20]),
        (["early.pt", "late.pt"], None),
        (["1.pt", "final.pt"], None),
        (["epoch1-step10.pt", "epoch2-step20.pt"], None),
    ],
)
def test_steps_are_read_from_names_only_where_that_is_clear(names, steps):
    assert steps_of([replace(random_model(), name=name) for name in names]) == steps


@pytest.mark.slow
def test_training_hands_out_a_series_that_plots_against_step():
    series = []
    model = mk.train(k=3, n=8, d=8, steps=12.0, on_checkpoint=series.append)
    table = list(along_series(series[::-1], Case(Variant(), 3, PAPER), 100))[-1].table
    assert table["step"].tolist() == [0, 10, 12]
    assert table.iloc[-1][["estimate", "truth"]].tolist() == [
        mk.estimate(model, 3).value,
        mk.ground_truth(model).value,
    ]


@pytest.mark.parametrize(
    "models",
    [
        [mk.load_model("k2"), mk.load_model("k5")],
        [replace(random_model(k=k), name=f"run{k}.pt") for k in (3, 4)],
        [replace(random_model(seed=seed), name=f"seed_{seed}.pt") for seed in (1, 2)],
    ],
    ids=["recipes", "names", "seeds"],
)
def test_models_of_different_runs_have_no_steps(models):
    assert steps_of(models) is None
