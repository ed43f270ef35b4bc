from dataclasses import replace

import numpy as np
import pytest

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.view import View
from maxk_core.exports import captions
from tests.charts.test_charts import scene_of


def caption(name, model, **settings):
    return mk.figure(name, model, **settings).layout.meta["caption"]


def test_a_caption_states_the_settings():
    text = caption("output", "k2", sigma=0.25, seed=3, bins=3, samples=1500)
    assert text.endswith(
        "Settings: model k2 (k=2, n=64, d=32, attention scale 0.17678); noise σ = 0.25; seed = 3; "
        "b = 3; method = paper; 1,500 samples; maximum v = 61."
    )


def test_a_caption_names_the_method_that_stood_in():
    plain = mk.Estimator("plain", lambda c, bins: np.ones(c.n - c.k + 1))
    with pytest.warns(UserWarning, match="drawn with method paper instead"):
        text = caption("logit", "k2", method=plain, samples=100)
    assert "method = paper" in text
    assert "plain" not in text


def test_every_departure_is_in_words():
    changes = dict(edit="EQKE:rank1", noise_on="Q,K", patch="against_max", prefixes="direct")
    text = caption("node", "k2", sigma=0.2, scale=0.5, node="against_other", **changes)
    for fact in (
        "attention scale set to 0.5",
        "noise σ = 0.2 on Q, K",
        "EQKE cut to rank 1",
        "method = paper (Against the max patched, direct prefixes)",
        "Against another",
    ):
        assert fact in text
    assert "_" not in text


def test_a_model_in_memory_says_what_was_done_to_it():
    model = mk.load_model("k2").with_noise(0.1, 4, only="Q")
    text = caption("eqke", model.with_circuits(EU=0 * model.circuits.EU))
    assert "holding noise σ = 0.1 on Q of seed 4, with its own EU" in text


@pytest.mark.slow
def test_a_sweeps_caption_names_what_was_drawn():
    both = caption("scatter", "k2", sigma=0.1, bins=2, draws=5, sums="chain")
    assert "seeds 0 to 4; b = 2; methods paper (chain sums) and paper;" in both
    assert "method = refined;" not in caption("scatter", "k2", bins=2, draws=1, beside=False)
    assert "σ = 0 to 0.5 (12 values) on Q" in caption("sigma", "k2", bins=2, noise_on="Q")


def test_compare_states_each_side_and_tells_namesakes_apart():
    model = mk.load_model("k2")
    other = model.with_scale(0.5)
    now, pinned = caption("compare", model, pin_model=other, bins=2).split("pinned: ")
    assert "model k2 (k=2, n=64, d=32, attention scale 0.17678)" in now
    assert "model k2 (another) (k=2, n=64, d=32, attention scale 0.5)" in pinned


def test_long_names_that_differ_at_the_end_are_kept_whole():
    names = [f"{'a-long-name-' * 5}{step}.pt" for step in (100, 200)]
    now, pinned = (replace(mk.load_model("k2"), name=name) for name in names)
    text = caption("compare", now, pin_model=pinned, bins=2)
    assert [text.count(f"model {name} (") for name in names] == [1, 1]


def test_warnings_reach_the_caller_and_the_caption():
    wary = mk.Estimator("wary", lambda c, b: np.ones(c.n - c.k + 1), warnings=lambda *_: ["Mind."])
    with pytest.warns(UserWarning, match="Mind"):
        assert "Warning: Mind." in caption("per-v", "k2", method=wary)


def test_settings_that_make_no_difference_are_left_out_and_a_reading_may_follow_the_table():
    def told(name, **changes):
        chart = replace(CHARTS[name], reading_of_view=lambda table, _: f"{len(table)} rows.")
        return captions.caption(View.of(chart, scene_of(**changes)))

    exact = told("per-v", sigma=0.0)
    assert [word in exact for word in (" 6 rows. ", "seed", "samples")] == [True, False, False]
    assert "seed" in told("per-v")
    assert "500 samples" in told("per-v", model="k5", sigma=0.0)
    assert "last token" not in told("node", node="output", last=2)
    assert "last token 2" in told("node", node="against_max", last=2)
