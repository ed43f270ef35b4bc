"""The bundled models and how each is made. `maxk train --zoo NAME` remakes one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from maxk_core.checkpoints.files import read_model
from maxk_core.model import constructed
from maxk_core.model.training import Recipe, published_recipe
from maxk_core.model.weights import Model
from maxk_core.paths import ASSETS


@dataclass(frozen=True)
class Construction:
    description: str
    build: Callable[[], Model]

    def __str__(self) -> str:
        return self.description


@dataclass(frozen=True)
class ZooEntry:
    about: str
    recipe: Recipe | Construction


def _planted(flaw: str, plant: Callable[[Model], Model]) -> Construction:
    return Construction(f"overtrained, with {flaw}", lambda: plant(zoo_model("overtrained")))


ZOO: dict[str, ZooEntry] = {
    "overtrained": ZooEntry(
        "The note's shape, trained until it almost never errs", Recipe(steps=25_000)
    ),
    "undertrained": ZooEntry("The same run, stopped early", Recipe(steps=420)),
    "untrained": ZooEntry("The same run, before its first step", Recipe(steps=0)),
    "k2": ZooEntry("Two tokens: few enough inputs to try them all", Recipe(k=2, steps=3000)),
    "k5": ZooEntry("Five tokens", Recipe(k=5, steps=10_000)),
    "k4-repeats": ZooEntry(
        "Four tokens that may repeat, by the recipe of Gross et al. (2024)", published_recipe(k=4)
    ),
    "large": ZooEntry("Twice the size in every direction", Recipe(k=20, n=128, d=64, steps=15_000)),
    "hand-built": ZooEntry(
        "Its accuracy is known in closed form",
        Construction("weights written from a formula", constructed.hand_built),
    ),
    "trigger": ZooEntry(
        f"Token {constructed.TRIGGER_TOKEN} steals the attention and spoils the answer",
        _planted("one embedding edited", constructed.plant_trigger),
    ),
    "backdoor": ZooEntry(
        f"Token {constructed.BACKDOOR_TOKEN} steals the attention, but only when token "
        f"{constructed.BACKDOOR_LAST} is last",
        _planted("one attention score raised", constructed.plant_backdoor),
    ),
    "needle": ZooEntry(
        f"It overlooks a maximum of {constructed.NEEDLE_MAX} when {constructed.NEEDLE_LAST} is "
        "last, which sampling almost never meets",
        _planted("one attention score lowered", constructed.plant_needle),
    ),
}


@cache
def zoo_model(name: str) -> Model:
    model = read_model((ASSETS / "zoo" / f"{name}.npz").read_bytes(), name)
    return replace(model, name=name, source=f"the zoo: {ZOO[name].recipe}", inputs_stated=True)


def is_from_zoo(model: Model) -> bool:
    """A user's file may have the name, or the weights, of a zoo model. This is the zoo's own."""
    return model.name in ZOO and model is zoo_model(model.name)
