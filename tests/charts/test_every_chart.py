"""Every chart of the catalogue, over a spread of models and settings, constants included."""

import json
import random
from dataclasses import replace

import plotly.graph_objects as go
import pytest

import maxk_core as mk
from maxk_core import parameters
from maxk_core.analysis.sandbox import OPERATIONS, STAGES
from maxk_core.analysis.scoring import suite
from maxk_core.charts.catalogue import CHARTS
from maxk_core.drawing import narrow
from maxk_core.estimators.note.graph import STEPS
from maxk_core.parameters import PARAMETERS
from tests.drawing import faults
from tests.helpers import random_model, scene_from

MODELS = {
    "small": random_model(n=9, k=4),
    "pair": random_model(n=2, k=2),
    "zeros": random_model(std=0),
    "faint": random_model(n=9, k=4, std=1e-4),
}
QUICK = dict(
    model="small", bins=3, samples=500, draws=4, pin_bins=2, k=3, n=8, d=4, steps=20, against="step"
)
CORNERS = {
    "plain": {},
    "pair": {"model": "pair", "sigma": 0.0, "bins": 2, "style": "cdf", "axis": "log-odds"},
    "zeros": {"model": "zeros", "sigma": 0.0, "method": "refined", "op": "exp", "x": "3"},
    "repeats": {"inputs": "repeats", "v": 0},
    "repeats, k = n": {"inputs": "repeats", "model": "pair", "method": "refined"},
    "wild": {"sigma": 50.0, "method": "as-published", "op": "copies", "samples": 2, "draws": 1},
}
CHOICES = {
    "model": ["k2", "hand-built", "overtrained", *MODELS],
    "sigma": [0.0, 0.0, 0.1, 1.0],
    "bins": [1, 2, 3, 7, 10],
    "method": ["paper", "as-published", "refined"],
    "style": ["histogram", "cdf"],
    "axis": ["auto", "linear", "log-odds"],
    "node": [name for name, node in STEPS.items() if node.presumes == "pair"],
    "last": [None, 1],
    "logit": [None, 0],
    "op": list(OPERATIONS),
    "stage": STAGES,
    "x": ["normal", "1 2 3 4 5 6", "0.1", "71.001 71.002 71.003"],
    "y": ["skewed", "10 20 60", "0.7"],
}
DRAWS = 14
FOLLOWING = [chart for chart in CHARTS.values() if chart.follows]
# These take seconds on any model, so they are drawn only at the corners.
SLOW = {"training", "training-estimate", "cost", "ladder", "breakdown", "blame", "scoreboard"}
SLOW_ON_THE_ZOO = {
    *("two-errors", "detection", "bins", "sigma"),
    *("bounds", "bounds-per-v", "loss-share", "failure-modes"),
    *("surprise", "surprise-blocks", "blur-estimates"),
}
OTHERS = [chart for chart in CHARTS.values() if not chart.follows and chart.name not in SLOW]
MAY_BE_EMPTY = {"failure-modes", "detect"}  # the figure then says that there is nothing to show
# Settings, the reason for refusing them, and every chart that does. Any other refusal is a fault.
REFUSALS = [
    ({"bins": 1}, "One bin predicts no spread", {"detect", "detection"}),
    ({"op": "share", "x": "-1 2"}, "needs positive values", {"sandbox", "sandbox-steps"}),
    ({"op": "exp", "x": "1000"}, "too large to draw", {"sandbox", "sandbox-steps"}),
    ({"x": "1,5; 2,5"}, "is ambiguous", {"sandbox", "sandbox-steps"}),
    ({"tokens": "5 5 1 2"}, "Token 5 is repeated", {"chain"}),
    (
        {"tokens": "0 0 1 2"},
        "Token 0 is repeated|No input of 4 distinct tokens has maximum 2",
        {"chain", "input-attention-bins", "input-logit-bins"},
    ),
    ({"model": "pair", "token": 1}, "every input holds token 1", {"detect"}),
    ({"suspects": "1 2"}, "Wrong length", {"detect"}),
    ({"patch": "output"}, "is patched", {"joint"}),
    ({"pin_bins": None}, "Nothing is pinned", {"compare", "compare-node"}),
    ({"series": ("k2",)}, "needs two checkpoints", {"series"}),
    (
        {"accuracy": 0.9},
        "above this model's own accuracy",
        {"surprise", "surprise-blocks", "blur-estimates"},
    ),
]


@pytest.fixture(autouse=True)
def short_suite(monkeypatch):
    """The scoreboard's least and most trained models, which are enough to draw it."""
    whole = suite.standard()
    first, *_, last = whole.of_family("training").entries
    monkeypatch.setattr(suite, "standard", lambda: replace(whole, entries=(first, last)))


@pytest.fixture(autouse=True)
def few_timed_draws(monkeypatch):
    """Two are enough to draw `cost`, which times every method on each."""
    monkeypatch.setattr("maxk_core.charts.truth.cost.SEEDS", 2)


def scene_of(**changes):
    return scene_from(MODELS, **QUICK | changes)


def spread():
    """Each model twice, with a seeded choice of the other settings."""
    rng = random.Random(0)
    columns = [rng.sample([*options] * DRAWS, len(options) * DRAWS) for options in CHOICES.values()]
    columns[0] = CHOICES["model"] * DRAWS
    return [dict(zip(CHOICES, row, strict=True)) for row in zip(*columns, strict=False)][:DRAWS]


def drawn(chart, given):
    scene = chart.scene(given)
    table = chart.whole_table(scene)
    figure = chart.figure(table, scene)
    assert len(table) or chart.name in MAY_BE_EMPTY
    json.dumps(
        narrow.with_narrow_form(figure), allow_nan=False, default=lambda array: array.tolist()
    )
    assert faults.of_figure(figure) == [], chart.name
    if {"series", "width", "mass"} <= set(table):
        assert faults.of_histogram(table) == [], chart.name
    return table, figure


def check_drawn_or_refused(chart, changes):
    """The chart must be refused if `REFUSALS` says so, for that reason, and otherwise drawn."""
    scene = scene_of(**changes)
    for refused_changes, reason, names in REFUSALS:
        if chart.name in names and refused_changes.items() <= changes.items():
            with pytest.raises(mk.MaxKError, match=reason):
                drawn(chart, scene)
            return
    drawn(chart, scene)


@pytest.mark.parametrize("name", CHARTS)
@pytest.mark.parametrize("corner", CORNERS)
@pytest.mark.slow
def test_every_chart_is_valid_finite_and_titled(name, corner):
    table, figure = drawn(CHARTS[name], scene_of(**CORNERS[corner]))
    assert not table.isna().any(axis=None)
    # Plotly raises on anything that it does not know.
    layout = go.Figure(narrow.fitted(figure, 364) if corner == "pair" else figure).layout
    for axis in layout.xaxis, layout.yaxis:
        assert axis.title.text or False in (axis.visible, axis.showticklabels)


@pytest.mark.slow
@pytest.mark.parametrize("number", range(DRAWS))
def test_no_axis_misleads_over_a_spread_of_settings(number):
    changes = spread()[number]
    # Charts that follow a slider are drawn every time; the others take turns.
    for chart in FOLLOWING + OTHERS[number % 3 :: 3]:
        if changes["model"] in MODELS or chart.name not in SLOW_ON_THE_ZOO:
            check_drawn_or_refused(chart, changes)


@pytest.mark.slow
@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: str(refusal[0]))
def test_only_the_listed_charts_refuse_a_setting(refusal):
    changes, _, refusing = refusal
    changed = {PARAMETERS[name] for name in changes}
    affected = {
        name
        for name, chart in CHARTS.items()
        if changed <= set(parameters.parameters_of(chart.uses))
    }
    assert refusing <= affected
    for name in sorted(affected - SLOW):
        check_drawn_or_refused(CHARTS[name], changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"model": "overtrained", "bins": 10, "style": "cdf"},
        {"model": "k2", "bins": 10, "last": 61, "style": "cdf"},
        {"model": "hand-built", "bins": 10, "sigma": 0.0, "style": "cdf"},
        {"model": "hand-built", "bins": 10, "sigma": 0.0, "axis": "linear"},
        {"x": "1001 1002 1003", "y": "1 2 3"},
        {"x": "1 2 3 4 5 6", "op": "copies", "copies": 9},
    ],
    ids=str,
)
def test_constants_and_discrete_truths_keep_ordinary_axes(changes):
    scene = scene_of(**changes)
    for chart in CHARTS["maxima"], *FOLLOWING:
        drawn(chart, scene)
