"""Settings as links, flags and Python spell them, and the experiments that they make."""

import pytest

import maxk_core as mk
from maxk_core.charts.debugger.sides import PINNED
from maxk_core.parameters import PARAMETERS, checked, parse, values_of
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.kinds import spelled
from maxk_core.scene.settings import SIGMA, SUMS
from tests.helpers import random_model, scene_from


def test_values_survive_a_link():
    values = checked(
        dict(
            sigma=0.1 + 0.2,
            v=5,
            tokens="1, 2",
            series=('a, "b".pt', "c d"),
            edit="eu:zero EQKE:rank2",
            patch=["output"],
            pin_edit=(),
            present=True,
            beside=False,
            rho=-0.35,
        )
    )
    assert parse({name: spelled(value) for name, value in values.items()}) == (values, [])


def test_each_bad_value_is_reported_and_the_rest_kept():
    values, problems = parse({"sigma": "0,2", "bins": "0", "seed": "7", "sigam": "1", "axis": "x"})
    assert values == {"seed": 7}
    named = [problem.split(":")[0] for problem in problems]
    assert named == ["sigma=0,2", "bins=0", "sigam=1", "axis=x"]


def test_released_links_keep_their_meaning():
    """Links leave defaults out. Add to this list, but never change what is in it."""
    released = (
        "model=overtrained seed=0 bins=10 method=paper samples=10000 axis=auto style=histogram "
        "draws=100 beside=1 node=output scope=overall x=normal y=skewed op=sum stage=pair rho=0.0 "
        "copies=9 k=10 n=64 d=32 steps=2000 train_seed=0 present=0 against=family cells=1000000 "
        "metric=soft bits=2.0 matrix=EQKE rare=0"
    )
    pairs = dict(pair.split("=") for pair in released.split())
    assert pairs == {name: spelled(PARAMETERS[name].default) for name in pairs}
    unset = "scale v last logit tokens pin_model pin_sigma pin_seed pin_bins pin_method pin_scale"
    assert all(PARAMETERS[name].default is None for name in unset.split())


def test_an_experiment_is_a_value_that_holds_its_model_and_is_valid_however_it_is_built():
    model = random_model()
    typed = Experiment(model, bins="3", samples=1e3, method="refined")
    assert {typed} == {Experiment(model).but(bins=3, samples=1000, method="refined")}
    assert typed != typed.but(model=random_model())
    assert typed.estimate.value == mk.estimate(model, 3, "refined").value
    for name, value in {"bins": 0, "sigma": None, "method": "best"}.items():
        with pytest.raises(mk.MaxKError, match=f"^{name}={value}: "):
            typed.but(**{name: value})
    with pytest.raises(mk.MaxKError, match="Model"):
        Experiment("k2")


def test_what_is_not_pinned_is_as_on_the_other_side_and_is_spelled_back():
    scene = scene_from(model="k5", scale=2, sums="chain", pin_model="k2", pin_bins=3)
    pinned = scene[PINNED]
    assert pinned == Experiment(mk.load_model("k2"), sigma=0.1, bins=3, sums="chain")
    spelled_back = values_of(scene, [SIGMA, SUMS, PINNED])
    assert spelled_back == {"sigma": 0.1, "sums": "chain", "pin_model": pinned.model, "pin_bins": 3}
    assert values_of(scene, [PINNED])["pin_sums"] == "chain"  # nothing else would state it


@pytest.mark.parametrize(
    "given",
    [
        {"method": "refined", "patch": "output"},
        {"method": "refined", "sums": "chain"},
        {"pin_method": "refined", "pin_patch": "output"},
        {"method": "refined", "pin_bins": 2, "pin_prefixes": "direct"},
    ],
    ids=str,
)
def test_a_choice_that_the_method_lacks_is_dropped_and_reported(given):
    values, problems = parse(given)
    *kept, dropped = given
    assert list(values) == kept
    assert problems == [f"{dropped} does not apply to refined, which has no binned steps."]
