"""Each step's "Try it", followed from the defaults, with the finding held against the chart."""

import math
import re

import numpy as np
import pytest

from maxk_core.checkpoints.zoo import zoo_model
from maxk_core.model.constructed import NEEDLE_LAST, NEEDLE_MAX
from tests.tour.scenes import shown


def bold(finding):
    """The numbers in a finding's bold type."""
    found = re.findall(r"[+−]?[\d.]+", " ".join(re.findall(r"\*\*(.+?)\*\*", finding)))
    return [float(number.replace("−", "-")) for number in found]


def test_1_more_tokens_push_the_maximum_up():
    for model, k, lowest in ("k2", 2, 45), ("overtrained", 10, 60):
        share = 1 - math.comb(lowest, k) / math.comb(64, k)
        expected = f"**{share:.1%}** of all inputs have a maximum of {lowest} or more."
        assert shown(1, model=model).finding == expected


def test_2_noise_lets_smaller_tokens_outscore_the_maximum():
    shares = [bold(shown(2, sigma=sigma).finding)[0] for sigma in (0, 0.1, 0.3)]
    assert shares[0] <= 0.01 < 1 < shares[1] < shares[2]
    assert "**never**" in shown(2, model="hand-built", sigma=0).finding


def test_3_one_bin_is_the_average_and_more_are_boxes_of_equal_area():
    one, many = shown(3, bins=1), shown(3, bins=20)
    truth = one.series("truth")
    assert one.series("mean")["x"].item() == pytest.approx(truth["x"] @ truth["mass"], abs=0.7)
    assert ("spike" in one.finding, "box" in one.finding, len(one.series("bar"))) == (
        True,
        False,
        0,
    )
    boxes = many.series("bar")
    assert ("area of 1/20" in many.finding, "spike" in many.finding) == (True, False)
    assert (boxes["width"] * boxes["y"]).tolist() == pytest.approx([1 / 20] * 20)


def test_4_nine_sums_become_three_means():
    one = shown(4, bins=3)
    first, *_, last = (frame["data"][0] for frame in one.figure["frames"])
    assert "makes 9 sums" in one.text
    assert (len({*zip(first["x"], first["y"], strict=True)}), len(set(last["y"]))) == (9, 3)


def test_5_the_bins_agree_at_one_maximum_and_miss_at_the_next():
    gaps = {}
    for v, sigma in (60, 0.1), (61, 0.1), (61, 0.3):
        estimate, low, high = bold(shown(5, v=v, sigma=sigma).finding)
        gaps[v, sigma] = estimate - (low + high) / 2
    assert abs(gaps[60, 0.1]) < 1 < 5 < gaps[61, 0.1] < gaps[61, 0.3]
    assert "log-odds" not in shown(5, v=30).finding


def test_6_the_truth_moves_left_before_the_bins_do():
    counts = []
    for sigma in 0, 0.1, 0.5:
        one = shown(6, sigma=sigma, axis="linear")
        is_red = one.series("mistakes")["mass"].sum() > 0.05
        assert ("no bin lies there" in one.finding) == (sigma == 0.1)
        assert bold(one.finding)[0] == pytest.approx(100 * one.series("mean")["x"].mean(), abs=0.06)
        counts.append((is_red, (one.series("mean")["x"] < 0.5).any()))
    assert counts == [(False, False), (True, False), (True, True)]


@pytest.mark.slow
def test_7_more_bins_help_but_the_points_cross_the_line():
    errors = []
    for bins in 1, 10, 20:
        one = shown(7, bins=bins, samples=1000)
        errors.append(100 * (one.table["estimate"] - one.table["truth"]))
        assert bold(one.finding)[0] == pytest.approx(np.abs(errors[-1]).mean(), abs=0.006)
    assert errors[0].mean() > errors[1].mean() > 0 > errors[2].mean()


@pytest.mark.slow
def test_8_more_bins_shrink_only_the_move_from_binning():
    few, many = shown(8), shown(8, bins=20)
    (independence, binning, refined), after = bold(few.finding), bold(many.finding)
    assert (after[0], 0 < after[1] < binning) == (independence, True)
    assert independence < -1 < refined < 1 < binning
    truth, _, paper, _ = few.table["value"]
    assert independence + binning == pytest.approx(100 * (paper - truth), abs=0.011)


@pytest.mark.slow
def test_9_the_search_names_a_fault_that_only_a_million_samples_would_meet():
    usual, other = shown(9), shown(9, bins=1, model="k2", sigma=0.3, seed=5, edit="EU:zero")
    assert usual.table.equals(other.table)
    planted = f"the maximum is {NEEDLE_MAX} and {NEEDLE_LAST} is last"
    assert planted in set(usual.table["description"])
    assert "named it unprompted" in usual.finding

    # One of the C(64, 10) sets, with the last token given, in one of the 10 places.
    chance = math.comb(NEEDLE_MAX - 1, 8) / math.comb(64, 10) / 10
    for samples, is_in_grey in (10_000, True), (100_000, True), (1_000_000, False):
        one = shown(9, samples=samples)
        assert f"all miss it is {(1 - chance) ** samples:.1%}" in one.finding
        grey_area = one.figure["data"][0]
        assert (chance < max(grey_area["x"])) == is_in_grey
    changed = ~np.isclose(zoo_model("needle").circuits.EQKE, zoo_model("overtrained").circuits.EQKE)
    assert changed.sum() == 1
