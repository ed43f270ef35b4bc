"""Models to be scored on, the families' recipes, and the standard suite that they make of the zoo.

Scores on one version of the standard suite can be compared for ever, so its models and truths may
not change. `python -m benchmarks.suite` measures the truths again.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import pandas as pd

from maxk_core.analysis.scoring.parents import parents
from maxk_core.checkpoints.files import read_path
from maxk_core.checkpoints.zoo import zoo_model
from maxk_core.model.inputs import Repeats
from maxk_core.model.weights import Model
from maxk_core.paths import ASSETS

VERSION = "1"  # the standard suite's name
FRESH = "fresh"  # with a seed, the name of a suite of new models
OWN = "own"  # that of a suite of a user's models, and the family of those that were given none
DRAWS = "draws"  # that of a suite of draws of noise on one model
ALL = "All"  # stands beside the families, for all of them together
FOLDER = ASSETS / "suite"
TRUTHS = FOLDER / "truths.csv"
SAMPLES = 2_000_000  # for each truth
STEPS = (0, 100, 200, 420, 1000, 3000, 25_000)  # of the family "training"
# The zoo has these checkpoints of the run that made `overtrained`. `FOLDER` has the others.
IN_THE_ZOO = {0: "untrained", 420: "undertrained", 25_000: "overtrained"}

_USUAL_SIGMA = 0.1  # the note's


@dataclass(frozen=True, eq=False)
class SuiteModel:
    """A model to be scored on. Its name states its recipe."""

    family: str
    name: str
    model: Model


@dataclass(frozen=True, eq=False)
class Suite:
    name: str  # as in the column `suite` of scores
    entries: tuple[SuiteModel, ...]
    # By a model's name: the columns v, truth and stderr, with a row for each possible v.
    truths: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    samples: int = SAMPLES  # from which any other truth is measured

    @property
    def parents(self) -> list[str]:
        """For each model. Draws have one parent, even where their noise has drowned it."""
        found = parents([entry.model for entry in self.entries])
        return found[:1] * len(found) if self.name == DRAWS else found

    def of_family(self, family: str) -> "Suite":
        return replace(self, entries=tuple(e for e in self.entries if e.family == family))


def in_words(name: str) -> str:
    """Which models a suite of this name has."""
    if name.startswith(FRESH):
        return f"fresh models of seed {name.removeprefix(FRESH).strip()}"
    return {OWN: "your own models", DRAWS: "draws of the noise"}.get(name, f"suite {name}")


Named = tuple[str, Model]


class Source:
    """Where the recipes get their models and their noise. This one is the standard suite's."""

    lengths: tuple[str, ...] = ("k2", "k5", "overtrained", "large")

    def model(self, name: str) -> Named:
        return name, zoo_model(name)

    def at_step(self, step: int) -> Named:
        path = FOLDER / f"step-{step}.npz"
        model = zoo_model(IN_THE_ZOO[step]) if step in IN_THE_ZOO else read_path(path)
        return f"overtrained at step {step}", model

    def noised(self, base: Named, sigma: float, seed: int) -> Named:
        name, model = base
        return f"{name}, sigma {sigma:g}, seed {seed}", model.with_noise(sigma, seed)


def _noise(source: Source) -> Iterator[Named]:
    for seed in 1001, 1002:
        for sigma in 0.025, 0.05, 0.1, 0.2, 0.4:
            yield source.noised(source.model("overtrained"), sigma, seed)


def _training(source: Source) -> Iterator[Named]:
    return map(source.at_step, STEPS)


def _lengths(source: Source) -> Iterator[Named]:
    for name in source.lengths:
        for seed in 1003, 1004:
            yield source.noised(source.model(name), _USUAL_SIGMA, seed)


def _blunt(source: Source) -> Iterator[Named]:
    for divisor in 2, 5, 10, 20, 50:
        name, model = source.model("overtrained")
        yield f"{name}, scores / {divisor}", model.with_scale(model.attn_scale / divisor)


def _faults(source: Source) -> Iterator[Named]:
    yield from map(source.model, ("trigger", "backdoor", "needle"))
    for name in "trigger", "backdoor":
        yield source.noised(source.model(name), _USUAL_SIGMA, 1005)
    name, model = source.model("overtrained")
    yield f"{name}, P zeroed", replace(model, P=0 * model.P)


def _repeats(source: Source) -> Iterator[Named]:
    def with_repeats(base: str) -> Named:
        name, model = source.model(base)
        return f"{name} with repeats", model.with_inputs(Repeats.name)

    trained_on_them = source.model("k4-repeats")
    for base in trained_on_them, with_repeats("overtrained"), with_repeats("undertrained"):
        yield base
        yield source.noised(base, _USUAL_SIGMA, 1006)


_RECIPES = {
    "noise": _noise,
    "training": _training,
    "k": _lengths,
    "blunt": _blunt,
    "faults": _faults,
    "repeats": _repeats,
}


def entries_from(source: Source) -> tuple[SuiteModel, ...]:
    return tuple(
        SuiteModel(family, name, model)
        for family, recipe in _RECIPES.items()
        for name, model in recipe(source)
    )


@cache
def standard() -> Suite:
    truths = {str(name): rows for name, rows in pd.read_csv(TRUTHS).groupby("model")}
    return Suite(VERSION, entries_from(Source()), truths)
