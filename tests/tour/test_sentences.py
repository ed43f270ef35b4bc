"""The tour's sentences are true of their charts, whatever the settings."""

import itertools
import re
from functools import cache

import numpy as np
import pytest

from maxk_core import numerals
from maxk_core.tour.facts import of_chart
from maxk_core.tour.steps import tour_steps
from tests.helpers import random_model, scene_from
from tests.tour.scenes import shown

ODD = [
    dict(model="pair", bins=1, sigma=0),
    dict(model="zeros", sigma=0, bins=2, axis="log-odds", style="cdf"),
    dict(model="small", sigma=30, bins=3, v=2, edit="EU:zero", noise_on="E"),
]
OWN_MODEL = [address for address, step in tour_steps().items() if "model" not in step.overrides]
# Each word, and the step that teaches it.
TAUGHT = {
    "weights": 1, "token": 1, "soft accuracy": 1, "estimate": 1, "score": 2, "attention": 2,
    "EQKE": 2, "noise": 2, "sampl": 3, "truth": 3, "bin": 3, "independen": 4, "softmax": 5,
    "loss": 5,
    "logit": 6, "paper": 7, "percentage point": 7, "condition": 8, "refined": 8, "proof": 9,
    "cell": 9, "failure mode": 9, "claim": 10, "bits": 10, "budget": 10, "low rank": 10,
}  # fmt: skip


@pytest.mark.parametrize("address", OWN_MODEL)
@pytest.mark.parametrize("settings", ODD, ids=lambda settings: settings["model"])
def test_every_step_reads_well_at_odd_settings(address, settings):
    one = shown(address, samples=200, **settings)
    words = f"{one.text} {one.finding}"
    assert not re.search(r"\b(nan|inf|None)\b|[{}]|\b1 (sums|bins|tokens|bits)\b|-0\b", words)
    assert ("log-odds" in one.finding) == ("log-odds axis" in str(one.figure))


@pytest.mark.parametrize("address", "3567")
def test_choices_made_on_other_pages_do_not_reach_a_step(address):
    plain = dict(model="small", bins=3, samples=200)
    for other in dict(method="refined", last=1, logit=0), dict(patch="output", draws=2, x="1 2"):
        assert shown(address, **plain, **other).table.equals(shown(address, **plain).table)


@pytest.mark.parametrize("address", "1567")
def test_the_tour_stays_on_distinct_tokens(address):
    plain = dict(model="small", bins=3, samples=200)
    with_repeats = shown(address, **plain, inputs="repeats", v=0)
    assert with_repeats.table.equals(shown(address, **plain).table)


@cache
def everything_said(address):
    """On the page and in the chart's labels."""
    step, one = tour_steps()[address], shown(address, model="small", bins=3, samples=200)
    labels = re.findall(r"'(?:text|name|ticktext)': (\[.*?\]|'.*?')", str(one.figure))
    fixed = step.title, step.text, step.reading, step.finding, step.task, step.chart.title
    return " ".join([*fixed, one.finding, *labels])


@pytest.mark.slow
@pytest.mark.parametrize(("word", "number"), TAUGHT.items())
def test_no_word_comes_before_it_is_taught(word, number):
    pattern = re.compile(rf"\b{word}", re.IGNORECASE)
    for step in list(tour_steps().values())[: number - 1]:
        assert not pattern.search(everything_said(step.address)), step.title
    bold = re.findall(r"\*\*(.+?)\*\*", tour_steps()[str(number)].text)
    assert any(map(pattern.search, bold))


@pytest.mark.slow
def test_a_word_that_is_never_taught_is_never_said():
    for step in tour_steps().values():
        said = everything_said(step.address)
        assert not re.search(r"\bbound", said, re.IGNORECASE), step.title


def test_step_1_counts_inputs_and_time():
    text = shown(1, model="k2").text
    assert "There are 4,032 of those" in text
    assert "less than a second" in text
    assert "about 17,000 years." in shown(1).text  # 64!/54! at a million a second


@pytest.mark.parametrize(("n", "k"), [(2, 2), (6, 2), (7, 4), (5, 5)])
def test_how_often_the_maximum_is_outscored_matches_brute_force(n, k):
    EQKE = np.random.default_rng(n).integers(0, 4, (n, n)) + 0.5 * np.arange(n)  # with ties
    tokens = np.array(list(itertools.permutations(range(n), k)))
    scores = EQKE[tokens[:, -1:], tokens]
    lost = scores.max(axis=1) > EQKE[tokens[:, -1], tokens.max(axis=1)]
    scene = scene_from(model=random_model(n, k).with_circuits(EQKE=EQKE), sigma=0)
    assert of_chart("eqke", None, scene)["outscored"] == pytest.approx(lost.mean(), abs=1e-12)


@pytest.mark.parametrize("settings", [*ODD, dict(model="small"), dict(model="k2", v=3, bins=40)])
def test_step_3_explains_the_marks_that_are_drawn(settings):
    one = shown(3, **settings)
    boxes, spikes, b = one.series("bar"), one.series("stem"), settings.get("bins", 10)
    assert ("box" in one.finding, "spike" in one.finding) == (len(boxes) > 0, len(spikes) > 0)
    assert np.allclose(boxes["width"] * boxes["y"], 1 / b)
    assert len(boxes) + b * spikes["mass"].sum() == pytest.approx(b)


def test_step_7_speaks_of_damage_only_when_there_is_some():
    clean, noisy = (shown(7, model="small", bins=3, samples=200, sigma=s) for s in (0, 0.1))
    assert (clean.table["estimate"].nunique(), noisy.table["estimate"].nunique()) == (1, 25)
    assert ("same network" in clean.text, "25 different" in clean.text) == (True, False)
    assert ("same network" in noisy.text, "25 different" in noisy.text) == (False, True)


def test_shares_are_never_rounded_to_all_or_nothing():
    shares = 0, 1e-7, 0.0004, 0.5, 0.9996, 1 - 1e-9, 1
    expected = "0%", "under 0.01%", "0.04%", "50.0%", "99.96%", "over 99.99%", "100%"
    assert tuple(map(numerals.percent, shares)) == expected
    assert numerals.percent_between([0.89099, 0.90001]) == "89.0% to 90.1%"
