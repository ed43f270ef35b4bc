"""No command or function adds noise unasked, but for the charts that are about its draws."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.scene.settings import SIGMA
from tests.helpers import brute_force, random_model

MODEL = random_model()
TRUTH = brute_force(MODEL)[1].mean()


@pytest.fixture
def own(maxk):
    mk.save_model(MODEL, "own.npz")
    return "own.npz"


def test_every_way_in_gives_the_model_as_it_was_saved(maxk, own):
    maxk(f"figure per-v --model {own} -o figure.csv")
    maxk(f"sweep {own} -o sweep.csv")
    per_v = pd.read_csv("figure.csv"), mk.table("per-v", own)
    truths = [
        *(table["probability"] @ table["truth"] for table in per_v),
        pd.read_csv("sweep.csv")["truth"][0],
        next(mk.sweep(MODEL))["truth"],
        json.loads(maxk(f"estimate {own} --json")[1])["truth"],
    ]
    assert truths == pytest.approx([TRUTH] * 5)


def test_a_zoo_model_gets_none_either(maxk):
    _, caption, said = maxk("figure per-v -o t.csv")
    assert ("no noise" in caption, said) == (True, "")
    pd.testing.assert_frame_equal(pd.read_csv("t.csv"), mk.table("per-v", "overtrained"))


def test_the_charts_about_draws_are_the_documented_ones():
    of_draws = {name for name, chart in CHARTS.items() if chart.of_draws}
    assert of_draws == {"scatter", "bins", "cost", "sensitivity"}


@pytest.mark.parametrize("name", ["scatter", "sensitivity"])
def test_a_chart_about_draws_has_the_notes_noise_everywhere_and_says_so(maxk, own, name):
    draws = {"draws": 3} if name == "scatter" else {}
    _, caption, _ = maxk(f"figure {name} --model {own} -o t.csv" + " --draws 3" * len(draws))
    assert mk.figure(name, own, **draws).layout.meta["caption"] == caption.strip()
    assert "the note's noise" in caption
    assert re.search(r"σ = (0 and )?0\.1;", caption)
    assert pd.read_csv("t.csv")["sigma"].max() == 0.1


def test_no_noise_can_still_be_asked_for(maxk, own):
    _, _, said = maxk(f"figure scatter --model {own} --sigma 0 --draws 2 -o t.csv")
    assert "every draw in scatter is the same model" in said
    assert pd.read_csv("t.csv")["truth"].tolist() == pytest.approx([TRUTH] * 4)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("--model k2", (0.1, 0.1)), ("--model own.npz", (0, 0.1)), ("--sigma 0.2", (0.2, 0.2))],
)
def test_the_site_opens_a_users_model_as_saved_but_for_the_step_about_draws(
    maxk, own, monkeypatch, flags, expected
):
    def sigma_alone(step, scene):
        return str(scene.experiment.sigma if SIGMA in step.chart.uses.unfixed else 0.0).encode()

    monkeypatch.setattr("maxk_core.exports.web.site._page", sigma_alone)
    assert maxk(f"site {flags} -o site")[0] == 0
    assert tuple(float(Path(f"site/step-{i}.html").read_text()) for i in (5, 7)) == expected
