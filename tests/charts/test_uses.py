"""Each setting that a chart offers can change it, and no other setting does."""

from functools import cache

import pytest
from plotly.io.json import to_json_plotly

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.charts.chart import Chart, register
from maxk_core.charts.uses import Uses
from maxk_core.charts.view import View
from maxk_core.parameters import PARAMETERS, PINS, PRESENT, TABS, parameters_of
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import AXIS, BIN, LAST, LOGIT, OF_THE_EXPERIMENT, STYLE, V
from tests.charts.test_every_chart import few_timed_draws, short_suite  # noqa: F401 (fixtures)
from tests.helpers import scene_from


@cache
def models():
    """They mostly do the task, so that they have failure modes and claims."""
    sampled, exact = (mk.train(k, n, d=8, steps=300) for k, n in ((6, 16), (4, 9)))
    return {"sampled": sampled, "exact": exact, "other": sampled.with_noise(0.2, seed=5)}


QUICK = dict(bins=3, samples=300, draws=2, pin_bins=2, k=5, n=16, d=4, steps=5, cells=2000)
QUICK |= dict(series=("sampled", "other"), against="step", accuracy=0.25)
# In the first, nearly every setting matters. In the second, nearly every condition fails.
SITUATIONS = {
    "noised": dict(model="sampled", sigma=0.1, node="attn_prob_max_given_last", scope="v"),
    "plain": dict(
        model="exact", sigma=0, method="refined", node="logits", op="exp", metric="argmax"
    ),
}
# Other values, which are tried in turn.
OTHERS = dict(
    model=["other", "exact"],
    sigma=[0.33],
    seed=[1],
    scale=[0.3],
    noise_on=["E", "P"],
    edit=["EQKE:rank1,EVOU:rank1,EU:zero,PU:zero,EQKP:zero,PVOU:zero"],
    inputs=["repeats"],
    bins=[4],
    method=["as-published", "refined"],
    patch=["attn_presoft_max,attn_presoft_other,value_max"],
    prefixes=["direct"],
    sums=["chain"],
    samples=[400, 150_000],
    v=[7],
    last=[1],
    logit=[0],
    bin=[0, -1],
    axis=["log-odds", "linear"],
    node=["max_term"],
    against=["family"],
    draws=[3],
    cells=[100],
    accuracy=[0.3],
    bits=[1],
    matrix=["EVOU"],
    tokens=["8 1 2 3", "8 1 2 3 4 5"],
    token=[1],
    suspects=["8 1 2 3", "8 1 2 3 4 5"],
    x=["skewed"],
    y=["1 5"],
    op=["product"],
    stage=["sort"],
    rho=[0.5],
    copies=[3],
    series=[("other", "sampled", "other")],
    k=[4],
    n=[9],
    d=[5],
    steps=[6],
    train_seed=[1],
    pin_bins=[5],
)


def likely_values(setting):
    """For an option that is not listed above."""
    if isinstance(setting.default, bool):
        return [not setting.default]
    if isinstance(setting.default, int | float):
        return [setting.default / 2, setting.default + 1, 1, 2]
    return list(setting.options) or ["1", "2", "0.5"]


UNTRIED = {*TABS.values(), PRESENT, *PINS.values()}
OTHERS = {
    name: OTHERS.get(name) or likely_values(setting)
    for name, setting in PARAMETERS.items()
    if name in OTHERS or setting not in UNTRIED
}
TIMED = {"cost", "scoreboard", "bounds"}  # whose figures differ from run to run


def outcome(chart, given):
    """All that a visitor sees of a chart. None if it is refused."""
    try:
        view = View.of(chart, given)
    except mk.MaxKError:
        return None
    table = view.table.drop(columns=["seconds", "samples_in_time"], errors="ignore")
    return table.to_csv(), chart.name in TIMED or to_json_plotly(view.figure), view.reading


def is_drawn_alike(chart, first, second):
    one, other = chart.scene(first), chart.scene(second)
    return (one.experiment, one.options) == (other.experiment, other.options)


def changes_it(chart, base, name, *, is_offered):
    first = scene_from(models(), **base)
    for value in OTHERS[name]:
        try:
            second = scene_from(models(), **base | {name: value})
            if is_drawn_alike(chart, first, second):
                continue
        except mk.MaxKError:  # such as a patch for `refined`, or an input of another length
            continue
        if outcome(chart, second) not in (None, outcome(chart, first)):
            return True
        if not is_offered:  # one value is enough to show that, and some take long
            return False
    return False


@pytest.mark.slow
@pytest.mark.parametrize("situation", SITUATIONS)
@pytest.mark.parametrize("name", CHARTS)
def test_a_chart_offers_exactly_the_settings_that_change_it(name, situation):
    chart, base = CHARTS[name], QUICK | SITUATIONS[situation]
    assert outcome(chart, scene_from(models(), **base))
    settings = parameters_of(chart.uses.offered(scene_from(models(), **base)))
    offered = {setting.name for setting in settings} & OTHERS.keys()
    changing = {one for one in OTHERS if changes_it(chart, base, one, is_offered=one in offered)}
    assert not offered - changing, f"{name} ignores {offered - changing} at the OTHERS values"
    assert not changing - offered, f"{name} does not offer {changing - offered}"


@pytest.mark.slow
@pytest.mark.parametrize("name", CHARTS)
def test_a_chart_reads_no_option_of_its_own_that_it_has_not_declared(name, monkeypatch):
    read, get = set(), Scene.__getitem__
    monkeypatch.setattr(Scene, "__getitem__", lambda scene, s: read.add(s) or get(scene, s))
    outcome(CHARTS[name], scene_from(models(), **QUICK | SITUATIONS["noised"]))
    shared = {*OF_THE_EXPERIMENT, V, LAST, LOGIT, BIN, AXIS, STYLE}  # whose defaults it may want
    assert read - shared <= set(CHARTS[name].uses)


@pytest.mark.parametrize(
    ("name", "page", "cause"),
    [("per-v", "overview", "Two charts are named per-v"), ("new", "nowhere", "must be one of")],
)
def test_a_chart_that_cannot_be_registered_is_told_why(name, page, cause):
    with pytest.raises(ValueError, match=cause):
        register(Chart(name, "", "", page=page, table=None, figure=None, uses=Uses()))
