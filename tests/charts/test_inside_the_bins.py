"""The mistakes in each histogram, the opened bin and its trail, and the last token."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import maxk_core as mk
from maxk_core.analysis.debugging.loss import stretch_of_mistakes
from maxk_core.analysis.truth.observed import Observed
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.debugger import trail
from maxk_core.charts.debugger.joint import finding
from maxk_core.charts.steps import opened_bin
from maxk_core.charts.view import View
from maxk_core.drawing import theme
from maxk_core.estimators.note.graph import STEPS
from maxk_core.numerals import rough_percent
from tests.helpers import Shrunk, Tails, random_model, scene_from

USUAL = mk.load_model("overtrained").with_noise(0.1)
TAILS = mk.Estimator("tails", mk.Argument(Tails))


def view(name, **settings):
    models = {"random": random_model(n=30, k=4)}
    return View.of(CHARTS[name], scene_from(models, **{"sigma": 0.1, **settings}))


def series(table, name):
    return table[table["series"] == name]


@pytest.mark.parametrize("method", ["paper", "refined"])
@pytest.mark.parametrize("name", ["attention-max", "score-max", "logit", "output"])
def test_the_red_is_the_part_of_the_truth_that_is_wrong(name, method):
    rate = mk.observe(USUAL, 61)["wrong"].mean()
    drawn = view(name, method=method)
    wrong, truth = series(drawn.table, "mistakes"), series(drawn.table, "truth")
    assert wrong["mass"].sum() == pytest.approx(rate)
    assert (wrong["y"].to_numpy() <= np.interp(wrong["x"], truth["x"], truth["y"]) + 1e-12).all()
    assert theme.MISTAKES in str(drawn.figure)
    curve = series(view(name, method=method, style="cdf").table, "mistakes cdf")
    assert curve["y"].iloc[-1] == pytest.approx(rate)


def test_the_sentence_agrees_with_the_sorted_samples_and_with_the_chart():
    seen = mk.observe(USUAL, 61).sort_values("attn_prob_max")
    loss = 1 - seen["output"]
    drawn = view("attention-max", axis="linear")
    band = series(drawn.table, "loss").iloc[0]
    inside = seen["attn_prob_max"] <= band["x"] + band["width"] / 2 + 1e-12
    share = f"{rough_percent(loss[inside].sum() / loss.sum())} of the loss"
    assert inside.mean() == pytest.approx(0.1, abs=0.01)
    assert f"{share.capitalize()} lies in the lowest tenth" in drawn.reading
    assert "and no bin lies there" in drawn.reading
    assert share in str(drawn.figure["layout"]["annotations"])
    assert "the estimate puts" in view("attention-max", method="refined").reading
    assert "of the loss lies in" in view("logit-terms").reading


@pytest.mark.parametrize(
    "settings",
    [
        {"node": "attn_prob_max", "sigma": 0.07, "scale": 30},  # nine tenths tie at 1
        {"node": "attn_prob_max", "sigma": 0.05, "scale": 10},
        {"node": "output", "sigma": 0.05},  # the mistakes are under a tenth
        {"node": "output", "model": "backdoor", "sigma": 0},
    ],
    ids=str,
)
def test_bins_that_miss_every_mistake_are_said_to(settings):
    reading = view("node", **settings).reading
    assert "of the loss lies in the lowest" in reading
    assert "no bin lies there" in reading


@pytest.mark.parametrize(
    ("name", "settings", "sentence"),
    [
        ("score-max", {}, "does little to tell them from the other inputs"),
        ("output", {"model": "k2", "sigma": 0}, "makes no mistake on these 10,000"),
        ("output", {"model": "random"}, "The model is wrong on"),
        ("score-max", {"samples": 80}, "too few to say"),
    ],
)
def test_where_no_stretch_holds_the_loss_none_is_claimed(name, settings, sentence):
    drawn = view(name, **settings)
    assert sentence in drawn.reading
    assert series(drawn.table, "loss").empty


def test_mistakes_that_lie_at_random_are_seldom_given_a_place():
    rng = np.random.default_rng(0)
    placed = 0
    for count in [3, 10, 30, 100] * 50:
        steps = dict.fromkeys(["x", "against_correct", "correct_logit"], rng.random(2000))
        seen = Observed(None, None, np.arange(2000) < count, None, steps)
        placed += not isinstance(stretch_of_mistakes(seen, "x"), str)
    assert placed <= 10


def test_unequal_bins_are_drawn_and_compared_as_they_are():
    masses = Tails(10).masses
    table = view("score-other", method=TAILS).table
    assert_allclose(series(table, "mean")["mass"], masses)
    bars = series(table, "bar")
    assert_allclose(bars["y"] * bars["width"], masses)
    steps = series(view("score-other", method=TAILS, style="cdf").table, "estimate")
    assert_allclose(steps["y"], masses.cumsum())
    graph = view("graph", method=TAILS).table.query("node == 'output'")
    assert graph["truth"] @ masses == pytest.approx(mk.observe(USUAL, 61)["output"].mean(), 1e-3)


@pytest.mark.parametrize("step", STEPS)
def test_every_trail_follows_the_graph_and_ends_at_a_matrix(step):
    scene = scene_from(sigma=0.1, node=step, samples=1000)
    bins = [opened_bin(scene), *trail.trail(scene, opened_bin(scene))]
    for here, before in itertools.pairwise(bins):
        is_unmixing = before.step == here.step and here.last is None
        assert before.step in STEPS[here.step].inputs or is_unmixing
    assert STEPS[bins[-1].step].inputs[0] not in STEPS


def test_from_a_final_probability_of_1_the_trail_leads_to_the_rival():
    scene = scene_from(sigma=0.1)
    *_, end = trail.trail(scene, opened_bin(scene))
    assert (opened_bin(scene).number, end.step, end.number) == (0, "EQKE_other", 9)
    assert finding(scene, end).startswith("Token 60 scores")
    drawn = view("joint", node="EQKE_other", last=30, bin=-1)
    assert (
        "Token 60 scores 32.5 and beats the maximum's 31.2, but its bin holds 18.2" in drawn.reading
    )
    made_of = mk.trace(USUAL, 61).made_of("EQKE_other", -1, last=30)
    assert drawn.table[list(made_of)].equals(made_of)


@pytest.mark.parametrize("step", ["against_max", "against_other", "others_term", "max_term"])
def test_the_true_cloud_of_a_pair_gives_the_steps_own_truth(step):
    scene = scene_from(sigma=0.1, node=step, last=30, logit=60, samples=2000)
    at = opened_bin(scene)
    cells = trail.sources(scene, at)
    combined, truth = cells.combine(*trail.true_pairs(scene, at, cells)), scene.samples(step)
    if step == "against_other":  # which leaves out another of the tokens
        assert combined.mean() == pytest.approx(truth.mean(), abs=4 * truth.std() / 2000**0.5)
    else:
        assert_allclose(combined, truth, atol=1e-9)


def test_a_bin_without_sources_or_beyond_b_is_refused_by_cause():
    shrunk = mk.Estimator("shrunk", mk.Argument(Shrunk))
    for settings, cause in [
        ({"method": shrunk, "node": "logits", "bin": -1}, "hides their sources"),
        ({"patch": "output"}, "is patched"),
        ({"bin": 10}, "not one of the 10 bins"),
    ]:
        with pytest.raises(mk.MaxKError, match=cause):
            mk.table("joint", USUAL, **settings)


def test_the_redrawn_last_token_is_named_where_it_shows():
    drawn = view("last-token")
    table = drawn.table.set_index("last")
    assert table["mistakes"].sum() == pytest.approx(1)
    assert list(table.index[table["redrawn"]]) == [60]
    truth = mk.observe(USUAL, 61, last=60)["attn_prob_max"].mean()
    assert table["low"][60] < truth < table["high"][60] < 0.1
    assert mk.trace(USUAL, 61, bins=100)["attn_prob_max_given_last"][60].mean() > 0.8
    for reading in drawn.reading, view("attention-max", last=60).reading:
        assert "As the last token, 60 attends to itself" in reading
    assert "afresh" not in view("attention-max", last=30).reading


def test_ties_do_not_pass_for_lost_attention():
    """At v = 1 there are only 15 inputs, and most have copies."""
    settings = {"model": "k4-repeats", "sigma": 0, "v": 1}
    model = mk.load_model("k4-repeats")
    tokens = model.inputs.enumerate(1)
    on_copies = (softmax(model.circuits.scores(tokens), axis=1) * (tokens == 1)).sum(axis=1)
    table = view("last-token", **settings).table
    exact = [on_copies[tokens[:, -1] == last].mean() for last in (0, 1)]
    assert_allclose(table["all_copies"], exact, atol=0.01)
    assert (table["truth"] < table["all_copies"] - 0.2).all()
    drawn = view("attention-max", **settings)
    assert "one copy of v" in drawn.figure["layout"]["xaxis"]["title"]["text"]
    assert "In 73% of these inputs another copy shares the attention" in drawn.reading  # 11 of 15
