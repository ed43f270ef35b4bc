"""Each step's "Try it", followed from the defaults, with the finding held against the chart."""

import math
import re

import numpy as np
import pytest

from maxk_core.model.constructed import BACKDOOR_LAST, BACKDOOR_TOKEN
from tests.tour.scenes import load, shown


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
        share, bins = re.search(r"in ([\d.]+)% of the samples, and in (\d+)", one.finding).groups()
        assert int(bins) == (one.series("mean")["x"] < 0.5).sum()
        assert bold(one.finding)[0] == pytest.approx(100 * one.series("mean")["x"].mean(), abs=0.06)
        counts.append((float(share) > 5, int(bins) > 0))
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
def test_9_the_proof_and_sampling_see_the_fault_that_the_estimates_miss():
    usual, other = shown(9), shown(9, bins=1, model="k2", sigma=0.3, seed=5, edit="EU:zero")
    proofs = [one.table.query("kind == 'proof'").iloc[-1] for one in (usual, other)]
    assert proofs[0][["low", "high"]].equals(proofs[1][["low", "high"]])
    estimates = usual.table.query("kind == 'estimate'")["value"]
    low, high = map(float, re.search(r"inputs give (\S+) to (\S+),", usual.finding).groups())
    assert low < proofs[0]["low"] < proofs[0]["high"] < high < estimates.min()
    assert re.search(r"rules out paper's \S+ and refined's", usual.finding)
    assert f"ends in token {BACKDOOR_LAST} and holds token {BACKDOOR_TOKEN}" in usual.finding
    changed = ~np.isclose(load("backdoor").circuits.EQKE, load("overtrained").circuits.EQKE)
    assert changed.sum() == 1


@pytest.mark.slow
def test_10_a_lower_claim_saves_bits_and_low_rank_stays_within_budget():
    budgets = []
    for asked, claim in (0.999999, 0.99), (0.9, 0.9):  # a link may ask for too much
        one = shown(10, accuracy=asked)
        bits = one.table.set_index(["claim", "reading"])["bits"][claim]
        assert f"accuracy of {claim}, the budget is {bits['weights']:,.0f} bits" in one.finding
        assert bits["entries"] > bits["weights"] > 2 * bits["low-rank"]
        assert re.search("every entry.* over budget.* low rank is within budget", one.finding)
        budgets.append(bits["weights"])
    assert budgets[0] > budgets[1]
