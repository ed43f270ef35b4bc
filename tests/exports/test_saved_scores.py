"""The scoreboard, drawn from scores that were made already."""

import numpy as np
import pandas as pd
import pytest

import maxk_core as mk
from maxk_core.analysis.scoring import suite
from tests.harness import ROOT

FAMILIES = ["noise", "training", "k", "blunt", "faults", "repeats"]


@pytest.fixture
def scores():
    """Model i of the suite has an error of i + 1 points, and sampling has a tenth of that."""
    rows = [
        dict(method=method, model=entry.name, error_per_v=share * (i + 1), status="ok")
        for method, share in (("mine", 0.01), ("sampling: time of mine", 0.001))
        for i, entry in enumerate(suite.standard().entries)
    ]
    return pd.DataFrame(rows).assign(suite=1.0, bins=7.0, package="maxk 0.3.0")


def test_each_mark_is_a_familys_mean_with_the_interval_of_the_summary(scores):
    figure = mk.figure("scoreboard", data=scores)
    mine, baseline = figure.data
    first, last = np.array([1, 1, 11, 18, 26, 31, 37]), np.array([42, 10, 17, 25, 30, 36, 42])
    assert list(figure.layout.yaxis.ticktext) == ["All", *FAMILIES]
    assert mine.x == pytest.approx((first + last) / 2)
    families = mk.summarise(scores).families.query("method == 'mine'")
    assert np.subtract(mine.x, mine.error_x.arrayminus)[1:] == pytest.approx(100 * families["low"])
    assert np.add(mine.x, mine.error_x.array)[1:] == pytest.approx(100 * families["high"])
    assert baseline.x[::3] == pytest.approx((first + last) / 20)
    assert mk.figure("scoreboard", data=scores, against="k").data[0].y == pytest.approx(
        [18.5, 20.5, 22.5, 24.5]
    )


def test_the_caption_cites_the_scores_and_does_not_call_all_their_inputs_distinct(scores):
    caption = mk.figure("scoreboard", data=scores).layout.meta["caption"]
    assert caption.endswith("Settings: maxk 0.3.0; b = 7; method = mine.")
    assert "no repeated token" not in caption


def test_a_method_with_no_answer_for_one_model_has_no_mark_for_that_family(scores):
    scores.loc[0, ["error_per_v", "status"]] = np.nan, "failed"
    figure = mk.figure("scoreboard", data=scores)
    assert (len(figure.data[0].x), figure.layout.annotations[0].text) == (5, "mine: failed")


@pytest.mark.parametrize(
    "saving",
    [
        {},
        dict(sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"),
        dict(sep="\t", float_format="%.6f"),
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_chart(scores, maxk, saving):
    scores.sample(frac=1, random_state=0).to_csv("scores.csv", index=False, **saving)
    assert maxk("figure scoreboard --data scores.csv -o drawn.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("drawn.csv"), mk.table("scoreboard", data=scores))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows[:0], "no rows"),
        (lambda rows: rows[rows["model"] != "needle"], "lack 1 of the suite's models"),
        (lambda rows: rows[1:], "mine has no row for the model “overtrained, sigma 0.025"),
        (lambda rows: pd.concat([rows, rows[:1].assign(error_per_v=0)]), "scores mine twice"),
        (lambda rows: rows.drop(columns="error_per_v"), "column named error_per_v"),
        (lambda rows: rows.assign(suite="2"), "suite is '2'"),
        (lambda rows: pd.concat([rows, rows.assign(suite="own")]), "mixes the suites 1 and own"),
        (lambda rows: rows.assign(error_per_v="3%"), "error_per_v is '3%'"),
        (lambda rows: rows.assign(method="<b>"), "method is '<b>'"),
        (lambda rows: rows.assign(bins="<b>"), "bins is '<b>'"),
        (lambda rows: rows.assign(error_per_v=None), "'ok' with no error_per_v"),
        (lambda rows: rows.assign(status="failed"), "no method answered"),
        (lambda rows: 3, "the table of score"),
        (lambda rows: "nowhere.csv", "No such file"),
    ],
)
def test_scores_that_cannot_be_drawn_are_refused_by_cause(scores, spoil, cause):
    with pytest.raises(mk.MaxKError, match=cause):
        mk.figure("scoreboard", data=spoil(scores))


@pytest.mark.parametrize("name", ["method", "None", "NA"])
def test_no_name_of_a_method_is_taken_for_something_else(scores, tmp_path, name):
    scores["method"] = scores["method"].str.replace("mine", name)
    text = scores.to_csv(index=False).replace(",ok,", ",OK,")
    (tmp_path / "s.csv").write_text(
        f"sep=,\nMy scores\n{text.replace('error_per_v', 'Error Per V')}"
    )
    table = mk.table("scoreboard", data=tmp_path / "s.csv")
    assert table["method"].value_counts()[name] == 1 + len(FAMILIES)


def test_scores_of_each_format_open_and_their_revisions_stay_apart():
    old, new = (pd.read_csv(ROOT / f"tests/fixtures/scores-format-{i}.csv") for i in (1, 2))
    expected = old[old["method"] == "refined"]["error_per_v"].to_numpy().reshape(4, 2).mean(axis=1)
    for data, name in (old, "refined"), (new, "refined"), (pd.concat([old, new]), "refined (v2)"):
        table = mk.table("scoreboard", data=data, against="k")
        assert table[table["method"] == name]["error_per_v"].tolist() == pytest.approx(expected)
    assert table["method"].nunique() == 5  # two revisions, the old baseline and the two new ones


def test_joined_runs_keep_one_copy_of_the_baselines():
    one = pd.read_csv(ROOT / "tests/fixtures/scores-format-2.csv").assign(suite="own")
    other = one.replace({"method": {"refined": "theirs"}}).assign(bins=3, seconds=1.0)
    overall = mk.summarise(pd.concat([one, other, one.assign(seconds=9.0)])).overall
    assert (len(overall), set(overall["models"])) == (8, {8})


def test_old_scores_of_ones_own_models_take_a_files_name_for_the_parent():
    old = pd.read_csv(ROOT / "tests/fixtures/scores-format-1.csv").assign(suite="own")
    assert "8 models from 4 training runs" in str(mk.summarise(old))


def test_an_error_within_the_truths_own_is_shaded(scores):
    shapes = mk.figure("scoreboard", data=scores.assign(error_per_v=1e-7)).layout.shapes
    assert [shape.x1 for shape in shapes[2::6]] == pytest.approx([0.015, 0.043], abs=1e-3)


def test_no_other_chart_can_share_the_scores(scores):
    with pytest.raises(mk.MaxKError, match="only by the chart scoreboard"):
        mk.figure(["scoreboard", "scatter"], data=scores)


def test_scores_with_no_times_are_not_set_against_time(scores):
    with pytest.raises(mk.MaxKError, match="mine has a row with no seconds"):
        mk.figure("scoreboard", data=scores, against="time")
    curves = mk.figure("scoreboard", data=scores.assign(seconds=2), against="time").data
    assert np.ravel([(curve.x, curve.y) for curve in curves]) == pytest.approx(
        [2000, 21.5, 2000, 2.15]
    )


def test_a_parent_that_the_user_has_edited_counts_on_the_suite_too(scores):
    assert "from 5 training runs" in str(mk.summarise(scores))
    assert "from 42 training runs" in str(mk.summarise(scores.assign(parent=scores["model"])))


def test_old_runs_at_two_b_each_keep_their_timed_baseline(scores):
    both = pd.concat([scores, scores.assign(bins=30, error_per_v=scores["error_per_v"] / 2)])
    errors = mk.summarise(both).overall["error_per_v"]
    timed = errors[[f"sampling: time of mine (b = {b})" for b in (7, 30)]]
    assert timed.tolist() == pytest.approx([0.0215, 0.01075])
