"""A method without bins shows its own attention and output, and paper's elsewhere."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxk_core.charts.attention import ON_MAX, ON_OTHER, SCORE_MAX, SCORE_OTHER
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.logits import LOGITS, ONE_LOGIT, OUTPUT, TERMS
from maxk_core.drawing.distribution import Look, Sampled, Weighted, prediction_table
from tests.helpers import scene_from


def scene_of(**changes):
    return scene_from(method="refined", **changes)


@pytest.mark.parametrize(
    ("last", "by_refined"), [(None, {"attention-max", "output"}), (5, {"output"})]
)
def test_a_charts_method_is_the_one_that_it_draws(last, by_refined):
    for chart in SCORE_MAX, SCORE_OTHER, ON_MAX, ON_OTHER, LOGITS, ONE_LOGIT, TERMS, OUTPUT:
        scene = chart.scene(scene_of(last=last, samples=500))
        names = [trace["name"] for trace in chart.figure(chart.whole_table(scene), scene)["data"]]
        assert scene.experiment.method.name == ("refined" if chart.name in by_refined else "paper")
        assert ("refined" in names) == (chart.name in by_refined)


def test_refineds_output_averages_to_its_estimate_and_has_the_tail_that_bins_lack():
    scene = CHARTS["output"].scene(scene_of(axis="linear"))
    table = CHARTS["output"].whole_table(scene)
    ours, truth = (table[table["series"] == name] for name in ("predicted", "truth"))
    estimate = scene.experiment.estimate.per_v.set_index("v")["estimate"][scene.v]
    assert ours["x"] @ ours["mass"] == pytest.approx(estimate, abs=ours["width"].iloc[0] / 2)
    wrong = [rows.loc[rows["x"] < 0.5, "mass"].sum() for rows in (ours, truth)]
    assert wrong[0] == pytest.approx(wrong[1], abs=0.01)
    assert wrong[0] > 0.05


def test_weighted_points_over_a_discrete_truth_are_stems_of_their_weights():
    points = Weighted(np.array([3.0, 1, 2, 9]), np.array([0.5, 0.2, 0.3, 0]))
    table = prediction_table(points, Sampled(np.array([1.0, 1, 3, 3])), Look(), "number")
    stems = table.loc[table["series"] == "stem", ["x", "y"]]
    assert_allclose(stems, [[1, 0.2], [2, 0.3], [3, 0.5]])
