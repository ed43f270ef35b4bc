import numpy as np
import pytest
from numpy.testing import assert_allclose

from maxk_core.analysis.compare import bin_samples, equal_masses
from maxk_core.drawing.distribution import Look, Sampled, Weighted, distribution_table
from maxk_core.drawing.histogram import distribution_figure


def table_of(means, samples, look):
    return distribution_table(Weighted.equally(means), Sampled(samples), look)


def test_histogram_bars_have_equal_area_and_edges_between_the_means():
    samples = np.random.default_rng(0).normal(3, 4, 1000)
    table = table_of(np.array([0.0, 1, 3, 7]), samples, Look())
    bars, truth = (table[table["series"] == name] for name in ("bar", "truth"))
    assert_allclose(bars["x"] - bars["width"] / 2, [-0.5, 0.5, 2, 5])
    assert_allclose(bars["x"] + bars["width"] / 2, [0.5, 2, 5, 9])
    assert_allclose(bars["y"] * bars["width"], 0.25)
    assert (truth["y"] * truth["width"]).sum() == pytest.approx(1)  # no tail is cropped


@pytest.mark.parametrize(("means", "stems"), [([2.0], {2: 1}), ([0.0, 1, 1, 1], {1: 0.75})])
def test_repeated_means_become_a_stem_with_their_mass(means, stems):
    table = table_of(np.array(means), np.linspace(0, 3, 50), Look())
    assert dict(table.loc[table["series"] == "stem", ["x", "mass"]].to_numpy()) == stems


def truth_of(samples, b=10, **look):
    table = table_of(bin_samples(samples, equal_masses(b)), samples, Look(**look))
    return table, table[table["series"] == "truth"]


def test_equally_likely_sums_are_drawn_equally_tall_each_at_its_value():
    sums = np.add.outer(np.arange(1.0, 7), [10, 20, 60]).ravel()
    table, truth = truth_of(sums.repeat(10))
    assert_allclose(truth[["x", "y", "width"]], [[x, 1 / 18, 0] for x in sorted(sums)])
    assert distribution_figure(table, "X + Y")["layout"]["yaxis"]["title"]["text"] == "Probability"
    _, steps = truth_of(sums.repeat(10), style="cdf")
    assert_allclose(steps[["x", "y"]][:3], [[11, 0], [11, 1 / 18], [12, 1 / 18]])


def test_bars_over_a_grid_of_values_hold_the_probability_of_each_step():
    table, truth = truth_of(np.arange(0, 20, 0.5).repeat(5))
    assert_allclose(table.loc[table["series"] == "bar", "y"], truth["y"].iloc[0])


def test_too_many_values_on_a_grid_share_bars_evenly():
    _, truth = truth_of(np.arange(0, 20, 0.1).repeat(5))
    assert_allclose(truth["y"], 1 / 20)


@pytest.mark.parametrize("style", ["histogram", "cdf"])
@pytest.mark.parametrize(("value", "error"), [(-0.32, 6e-17), (0, 5e-18), (1e8, 2e-8)])
def test_rounding_is_not_drawn_as_a_gap(value, error, style):
    means = value + np.array([-error, 0, error])
    table = table_of(means, np.full(9, float(value)), Look(style=style))
    axis = distribution_figure(table, "A constant")["layout"]["xaxis"]
    low, high = axis["autorangeoptions"]["include"]
    assert set(table["x"]) == {value}
    assert low < value < high
    assert high - low >= 1
