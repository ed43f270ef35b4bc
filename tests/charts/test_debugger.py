"""The Debugger's charts, without a browser."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import maxk_core as mk
from maxk_core import numerals
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.debugger import graph_layout as layout
from maxk_core.charts.debugger.ladder import best_rung
from maxk_core.charts.debugger.sides import described
from maxk_core.estimators.methods import PAPER
from maxk_core.parameters import PINS
from tests.helpers import brute_force, random_model, scene_from

SMALL = replace(random_model(n=7, k=3), name="small")
LONG = "a-very-long-name-of-a-training-run-step-{}.pt"
MODELS = {
    "small": SMALL,
    "wide": replace(random_model(n=12, k=8), name="wide"),
    "zeros": random_model(std=0),
    "namesake": replace(random_model(n=7, k=3, seed=1), name="small"),
    **{f"step{i}": replace(random_model(seed=i), name=LONG.format(i)) for i in (1000, 1001)},
}
WORRIED = mk.Estimator("worried", PAPER.function, warnings=lambda *_: ["It may be wrong."])
OTHER = dict(
    model="namesake", scale=0.5, sigma=0.2, seed=1, noise_on="E", edit="EU:zero", bins=2,
    method=WORRIED, patch="logits", prefixes="direct", sums="chain", inputs="repeats",
)  # fmt: skip


def scene_of(**changes):
    return scene_from(MODELS, **{"model": "small", "bins": 3, "samples": 500, **changes})


def drawn(name, **changes):
    scene = CHARTS[name].scene(scene_of(**changes))
    table = CHARTS[name].whole_table(scene)
    return table, CHARTS[name].figure(table, scene)


def legend(name="compare", **changes):
    names = [trace["name"] for trace in drawn(name, **changes)[1]["data"]]
    return [name.partition(" (")[2][:-1] for name in names if name.startswith("Estimate")]


def test_every_edge_goes_down_through_the_stages_and_around_the_boxes():
    centres = np.array(list(layout.PLACES.values()))
    half = np.array([layout.HALF_WIDTH, layout.HALF_HEIGHT])
    for one, other in itertools.combinations(centres, 2):
        assert (abs(one - other) > 2 * half).any()
    for source, target in layout.EDGES:
        assert layout.PLACES[source][1] < layout.PLACES[target][1]
        assert layout.STAGE[source] <= layout.STAGE[target]
        for start, end in itertools.pairwise(layout.route(source, target)):
            points = np.linspace(start, end, 30)[:, None]
            assert not (abs(points - centres) < half - 1e-9).all(axis=-1).any(), (source, target)


def test_the_graph_states_its_conditions_and_what_a_patch_did():
    def annotations(**changes):
        return " ".join(
            note["text"] for note in drawn("graph", **changes)[1]["layout"]["annotations"]
        )

    for part in "maximum v = 4", "mixed over all", "4, the correct one":
        assert part in annotations()
    assert "Patched" not in annotations()
    text = annotations(v=5, last=2, logit=1, patch="output")
    model = SMALL.with_noise(0.1)
    before, after = (mk.trace(model, 5, 3, patch=patch).value for patch in ([], ["output"]))
    for part in (
        "xₖ: 2",
        "1, a wrong one",
        "pt toward the truth",
        *map(numerals.probability, (before, after)),
    ):
        assert part in text


@pytest.mark.parametrize("pin", [pin.name for pin in PINS.values()])
def test_whatever_is_pinned_is_named_in_the_legend_and_the_table(pin):
    changes = {pin: OTHER[pin.removeprefix("pin_")]}
    now, pinned = legend(**changes)
    assert pinned and pinned != now
    rows = described(scene_of(**changes))
    assert rows["now"] != rows["pinned"]


def test_the_legend_says_only_what_differs():
    assert legend(pin_patch="logits", pin_edit="EU:zero") == ["", "EU zeroed, Logit patched"]
    assert legend(pin_scale=1) == ["attention scale 0.7", "attention scale set to 1"]


def test_models_with_like_names_are_told_apart():
    assert legend(pin_model="namesake") == ["small", "small (another)"]
    now, pinned = legend(model="step1000", pin_model="step1001")
    assert now.endswith("1000.pt") and pinned.endswith("1001.pt")


def test_a_pinned_model_that_lacks_this_v_shows_its_own():
    assert legend("compare-node", pin_model="wide") == ["small, v=4", "wide, v=9"]
    now, pinned = legend("compare-node", model="wide", pin_model="small", last=8, node="logits")
    assert (now, pinned) == ("wide, v=9, Logit 9", "small, v=4, Logit 4")


def test_paper_stands_in_for_a_pinned_method_without_the_other_sides_patch():
    assert legend("compare-node", patch="logits", pin_method="refined") == ["Logit patched", ""]


def test_warnings_reach_the_breakdown_and_the_comparison():
    for name, settings, warning in (
        ("breakdown", {"method": WORRIED, "scope": "v"}, "It may be wrong."),
        ("compare", {"pin_method": WORRIED}, "Pinned: It may be wrong."),
    ):
        with pytest.warns(UserWarning) as caught:
            table = mk.table(name, "k2", bins=2, **settings)
        assert [str(record.message) for record in caught] == [warning]
        assert table.attrs == {}


@pytest.mark.slow
def test_the_ladder_marks_both_methods_whatever_is_patched():
    table, _ = drawn("ladder", sigma=0, patch="output")
    truth = brute_force(SMALL)[1].mean()
    errors = table.set_index("row")["error"]
    for method in "paper", "refined":
        assert errors[method] == pytest.approx(mk.estimate(SMALL, 3, method).value - truth)

    table["error"] = [0.1, 0.09, -0.02, 0.05, 0.01, 0, 0]
    table["margin"] = 0.001
    assert "10.00 pt; adding the position of v leaves 2.00 pt" in best_rung(table)
    assert "no one fact clearly" in best_rung(table.assign(margin=0.06))
    assert "already leaves no error" in best_rung(table.assign(margin=0.2))
