"""The standard suite: models made from the zoo by fixed recipes, with their truths for each v.

Scores on one version of the suite can be compared for ever, so nothing here may change.
`python -m benchmarks.suite` measures the truths again.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import pandas as pd

from maxk_core.checkpoints.files import read_path
from maxk_core.checkpoints.zoo import zoo_model
from maxk_core.model.inputs import Repeats
from maxk_core.model.weights import Model
from maxk_core.paths import ASSETS

VERSION = 1
FOLDER = ASSETS / "suite"
TRUTHS = FOLDER / "truths.csv"
# The zoo has three checkpoints of the run that made `overtrained`. `FOLDER` has these others.
EXTRA_STEPS = (100, 200, 1000, 3000)

_USUAL_SIGMA = 0.1  # the note's


@dataclass(frozen=True, eq=False)
class SuiteModel:
    """A model to be scored on. Its name states its recipe."""

    family: str
    name: str
    model: Model


Named = tuple[str, Model]


def _from_zoo(name: str) -> Named:
    return name, zoo_model(name)


def _noised(base: Named, sigma: float, seed: int) -> Named:
    name, model = base
    return f"{name}, sigma {sigma:g}, seed {seed}", model.with_noise(sigma, seed)


def _noise() -> Iterator[Named]:
    for seed in 1001, 1002:
        for sigma in 0.025, 0.05, 0.1, 0.2, 0.4:
            yield _noised(_from_zoo("overtrained"), sigma, seed)


def _training() -> Iterator[Named]:
    models = [zoo_model(name) for name in ("untrained", "undertrained", "overtrained")]
    models += [read_path(FOLDER / f"step-{step}.npz") for step in EXTRA_STEPS]
    by_step = {model.metadata["recipe"]["steps"]: model for model in models}
    for step in sorted(by_step):
        yield f"overtrained at step {step}", by_step[step]


def _lengths() -> Iterator[Named]:
    for name in "k2", "k5", "overtrained", "large":
        for seed in 1003, 1004:
            yield _noised(_from_zoo(name), _USUAL_SIGMA, seed)


def _blunt() -> Iterator[Named]:
    model = zoo_model("overtrained")
    for divisor in 2, 5, 10, 20, 50:
        yield f"overtrained, scores / {divisor}", model.with_scale(model.attn_scale / divisor)


def _faults() -> Iterator[Named]:
    for name in "trigger", "backdoor", "needle":
        yield _from_zoo(name)
    for name in "trigger", "backdoor":
        yield _noised(_from_zoo(name), _USUAL_SIGMA, 1005)
    model = zoo_model("overtrained")
    yield "overtrained, P zeroed", replace(model, P=0 * model.P)


def _repeats() -> Iterator[Named]:
    def with_repeats(name: str) -> Named:
        return f"{name} with repeats", zoo_model(name).with_inputs(Repeats.name)

    trained_on_them = _from_zoo("k4-repeats")
    for base in trained_on_them, with_repeats("overtrained"), with_repeats("undertrained"):
        yield base
        yield _noised(base, _USUAL_SIGMA, 1006)


_RECIPES = {
    "noise": _noise,
    "training": _training,
    "k": _lengths,
    "blunt": _blunt,
    "faults": _faults,
    "repeats": _repeats,
}


@cache
def entries() -> tuple[SuiteModel, ...]:
    return tuple(
        SuiteModel(family, name, model)
        for family, recipe in _RECIPES.items()
        for name, model in recipe()
    )


@cache
def stored_truths() -> dict[str, pd.DataFrame]:
    """By a model's name: the columns v, truth and stderr, with a row for each possible v."""
    return {str(name): rows for name, rows in pd.read_csv(TRUTHS).groupby("model")}
