"""A suite that no method can have been tuned on: the families' recipes, on newly trained models."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import cycle

import numpy as np

from maxk_core import limits
from maxk_core.analysis.scoring.suite import (
    FRESH,
    IN_THE_ZOO,
    STEPS,
    Named,
    Source,
    Suite,
    entries_from,
)
from maxk_core.checkpoints.zoo import ZOO
from maxk_core.model import constructed
from maxk_core.model.training import Recipe, Training
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.executor import as_finished

# Each is trained as the zoo's model of this name was. `large` would take too long.
RUNS = ("overtrained", "overtrained", "overtrained", "k2", "k5", "k4-repeats")
_PLANTED = {
    "trigger": constructed.plant_trigger,
    "backdoor": constructed.plant_backdoor,
    "needle": constructed.plant_needle,
}
_FOR_FRESH = 2  # keeps this stream of seeds apart from the noise and the inputs of the same seed

Run = Mapping[int, Model]  # by step


class _Fresh(Source):
    """The runs of `overtrained` take turns, so that every family has several parents."""

    lengths = ("k2", "k5", "overtrained")

    def __init__(self, runs: Sequence[Run], rng: np.random.Generator) -> None:
        self._runs = runs
        self._turns = cycle(i for i, name in enumerate(RUNS) if name == "overtrained")
        self._rng = rng

    def _next(self, name: str, step: int) -> Named:
        run = next(self._turns)
        return f"{name} of run {run + 1}", self._runs[run][step]

    def model(self, name: str) -> Named:
        step_of = {zoo_name: step for step, zoo_name in IN_THE_ZOO.items()}
        if name in step_of:
            return self._next(name, step_of[name])
        if name in _PLANTED:
            label, model = self._next(name, step_of["overtrained"])
            return label, _PLANTED[name](model)
        run = self._runs[RUNS.index(name)]
        return name, run[max(run)]

    def at_step(self, step: int) -> Named:
        return self._next(f"step {step}", step)

    def noised(self, base: Named, sigma: float, seed: int) -> Named:
        return super().noised(base, sigma, _new_seed(self._rng))


def _new_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(limits.MAX_SEED))


def _trained(recipe: Recipe) -> tuple[Recipe, Run]:
    training = Training(recipe)
    steps = [step for step in STEPS if step < recipe.steps] + [recipe.steps]
    return recipe, {step: training.model_at(step) for step in steps}


def fresh_suite(seed: int) -> Suite:
    rng = np.random.default_rng([seed, _FOR_FRESH])
    usual = [ZOO[name].recipe for name in RUNS]
    recipes = [replace(r, seed=_new_seed(rng)) for r in usual if isinstance(r, Recipe)]
    runs: dict[Recipe, Run] = {}
    with closing(as_finished(_trained, [(recipe,) for recipe in recipes])) as finished:
        for recipe, run in finished:
            runs[recipe] = run
            ticks.tick(len(runs) / len(recipes))
    source = _Fresh([runs[recipe] for recipe in recipes], rng)
    return Suite(f"{FRESH} {seed}", entries_from(source))
