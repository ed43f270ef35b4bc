import re

import numpy as np
import pytest

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.surprise import claims
from tests.helpers import scene_from


def scene_of(**changes):
    return scene_from(**{"model": "hand-built", "sigma": 0, **changes})


def table_of(name, **changes):
    return CHARTS[name].whole_table(CHARTS[name].scene(scene_of(**changes)))


@pytest.mark.slow
def test_the_curve_rises_from_chance_to_the_highest_claim_that_fits():
    table = table_of("surprise")
    surprise = mk.surprise(mk.load_model("hand-built"), 0.9)
    bits = table.pivot(index="claim", columns="reading", values="bits")
    assert bits.index.tolist() == [1 / 32, 0.25, 0.5, 0.75, 0.9]
    assert (bits.diff().dropna() > 0).all(axis=None)
    assert (table["low"] >= table["claim"]).all()
    assert bits.loc[0.9].to_dict() == surprise.totals.set_index("reading")["bits"].to_dict()
    assert table_of("surprise-blocks").equals(surprise.blocks)
    assert claims.accounts(scene_of()).verdict == surprise.verdict
    said = re.search(r"is (\S+) to (\S+), so claims of 0.99 and up", claims.left_out(scene_of()))
    assert float(said[1]) < 0.93009 < float(said[2])  # the closed form


def test_a_claim_that_was_asked_for_is_refused_and_not_replaced():
    with pytest.raises(mk.MaxKError, match="above this model's own accuracy"):
        table_of("surprise-blocks", accuracy=0.95)


def test_the_heatmap_and_the_accuracy_go_from_noise_to_the_model():
    exact = table_of("evou").to_numpy()[:, 1:].ravel()
    for bits in 0, 1, 8:
        seen = table_of("blur", matrix="EVOU", bits=bits).to_numpy()[:, 1:].ravel()
        assert np.corrcoef(exact, seen)[0, 1] == pytest.approx((1 - 4**-bits) ** 0.5, abs=0.1)
    curve = table_of("blur-accuracy", matrix="EVOU", bits=1.1).set_index("bits_each")
    assert curve.loc[1.1, "bits"] == pytest.approx(1.1 * 32**2 + 8)
    assert curve.loc[0, "accuracy"] < 0.1 < curve.loc[1.1, "accuracy"] < 0.9
    assert curve.loc[8, "accuracy"] == pytest.approx(0.9301, abs=0.002)


def test_the_estimates_are_of_the_models_that_the_library_gives():
    surprise = mk.surprise(mk.load_model("hand-built"), 0.02)
    table = table_of("blur-estimates", accuracy=0.02, bins=2, samples=500)
    row = table.set_index(["reading", "by"]).loc["entries", "paper"]
    values = [mk.estimate(surprise.blurred("entries", seed), 2).value for seed in range(4)]
    assert row["accuracy"] == pytest.approx(np.mean(values))
