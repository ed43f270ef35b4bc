import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxk_core.drawing.histogram import distribution_table
from maxk_core.scene.settings import Settings


def test_histogram_bars_have_equal_area_and_edges_between_the_means():
    samples = np.random.default_rng(0).normal(3, 4, 1000)
    table = distribution_table(np.array([0.0, 1, 3, 7]), samples, Settings())
    bars, truth = (table[table["series"] == name] for name in ("bar", "truth"))
    assert_allclose(bars["x"] - bars["width"] / 2, [-0.5, 0.5, 2, 5])
    assert_allclose(bars["x"] + bars["width"] / 2, [0.5, 2, 5, 9])
    assert_allclose(bars["y"] * bars["width"], 0.25)
    assert (truth["y"] * truth["width"]).sum() == pytest.approx(1)  # no tail is cropped


@pytest.mark.parametrize(("means", "stems"), [([2.0], {2: 1}), ([0.0, 1, 1, 1], {1: 0.75})])
def test_repeated_means_become_a_stem_with_their_mass(means, stems):
    table = distribution_table(np.array(means), np.linspace(0, 3, 50), Settings())
    assert dict(table.loc[table["series"] == "stem", ["x", "mass"]].to_numpy()) == stems
