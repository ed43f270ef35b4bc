"""Which claims a scene shows, and the sentences about them.

A claim is an accuracy that the model is said to reach. Chance, 1/n, is the lowest worth making.
"""

import math

from maxk_core import numerals
from maxk_core.analysis.surprise import check
from maxk_core.analysis.surprise.result import Surprise, surprise
from maxk_core.analysis.surprise.search import own_accuracy
from maxk_core.charts.uses import SHOWN, Uses, adjusted
from maxk_core.model.forward import sampling_seconds
from maxk_core.model.weights import Model
from maxk_core.scene import kinds
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SEED

CLAIM = kinds.real(
    "accuracy",
    None,
    0,
    1,
    "the claimed soft accuracy; by default a high one",
    label="Claimed accuracy",
    caption="claimed accuracy {}",
)
USUAL = (0.1, 0.25, 0.5, 0.75, 0.9, 0.99)
_SHOWN = 4  # of the usual claims, the highest that fit


def usual_claims(model: Model) -> list[float]:
    """Chance, then the usual claims that are far enough below the model's accuracy to be quick."""
    truth = own_accuracy(model)
    chance = 1 / model.n
    fitting = []
    for claim in USUAL:
        room_needed = min(claim, 1 - claim) / 4
        if claim > chance and truth.value - claim >= room_needed:
            fitting.append(claim)
    # A model that may be worse than chance starts from what it surely reaches.
    lowest = chance if chance <= truth.low else math.floor(1000 * truth.low) / 1000
    return [lowest, *fitting[-_SHOWN:]]


def claim_of(scene: Scene) -> float:
    """The claim that was asked for, or else the highest usual one."""
    asked = scene[CLAIM]
    return usual_claims(scene.experiment.shown)[-1] if asked is None else asked


SEARCH = Uses(SHOWN, SEED, adjusted(CLAIM, claim_of))  # what `accounts` depends on


def accounts(scene: Scene) -> Surprise:
    return surprise(scene.experiment.shown, claim_of(scene), scene.experiment.seed)


def seconds(scene: Scene) -> float:
    """Roughly how long `accounts` takes. A claim near the model's accuracy needs more samples."""
    model = scene.experiment.shown
    claim = claim_of(scene)
    if claim <= 1 / model.n:  # chance needs no search
        return 0
    room = own_accuracy(model).value - claim
    samples = 1_600_000 if room > check.LITTLE_ROOM else 6_000_000
    return sampling_seconds(max(model.n, model.d), samples)


def left_out(scene: Scene) -> str:
    """Why the claims stop where they do, or nothing if all the usual ones are there."""
    top = max(claim_of(scene), *usual_claims(scene.experiment.shown))
    if top >= USUAL[-1]:
        return ""
    own = own_accuracy(scene.experiment.shown)
    accuracy = numerals.between(own.low, own.high, numerals.digits(own.value))
    if own.exact:
        accuracy = numerals.probability(own.value)
    first_left_out = min(claim for claim in USUAL if claim > top)
    return (
        f"This model's own accuracy is {accuracy}, so claims of {first_left_out:g} "
        "and up, near it or above, are left out."
    )
