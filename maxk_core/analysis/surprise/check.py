"""A plan counts only if it reaches the claim on draws that had no part in choosing it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from maxk_core import limits
from maxk_core.analysis.surprise.readings import Plan, Reading, reading_of
from maxk_core.analysis.surprise.search import Search, joined, own_accuracy
from maxk_core.analysis.surprise.trials import Trial, draws_at_once
from maxk_core.analysis.truth.ground_truth import input_rng
from maxk_core.analysis.truth.intervals import TAIL, Z95, interval
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.model.weights import Model, check_model
from maxk_core.running import ticks

INPUTS = 128  # for each fresh draw of noise
_FEWEST_DRAWS, _MOST_DRAWS = 128, 4096
_CHECKS = 5
_PRECISION = 0.03  # the standard error sought, as a share of the loss that the claim allows
_FEWEST_STDERRS = 8  # that must fit between the claim and the model's own accuracy
LITTLE_ROOM = 0.005  # a smaller loss is hard to see, so the search takes more draws
_SPARE = 2.0  # standard errors beyond those needed, so that most first checks pass


@dataclass(frozen=True)
class Account:
    """A plan that supports a claim, and the mean accuracy of its blurred models."""

    plan: Plan
    bits: float
    accuracy: float
    low: float  # 95%, allowing for however many checks it took
    high: float
    draws: int  # 0 where the accuracy is known exactly


def check_claim(model: Model, accuracy: object) -> float:
    claim = limits.real("The claimed accuracy", accuracy, 0, 1)
    own = own_accuracy(check_model(model))
    if claim > own.high + 1e-12:
        raise _out_of_reach(model, claim, "above")
    finest = _FEWEST_STDERRS * math.sqrt(own.variance / (_MOST_DRAWS * INPUTS))
    if claim >= min(own.low, own.value - finest) and claim > 1 / model.n:
        raise _out_of_reach(model, claim)
    return claim


def _out_of_reach(model: Model, claim: float, where: str = "too near") -> MaxKError:
    own = own_accuracy(model).value
    digits = next((d for d in range(4, 12) if round(own, d) not in (round(claim, d), 1)), 4)
    return MaxKError(
        f"A claim of {claim} is {where} this model's own accuracy, {own:.{digits}f}, so no "
        "reading of it can be shown to support the claim. Claim less."
    )


def _fresh_losses(
    reading: Reading, plan: Plan, rng: np.random.Generator, needed: Callable[[Floats], float]
) -> Floats:
    """The mean loss of each new blurred model, until there are as many as `needed` of them."""
    losses, step = np.empty(0), draws_at_once(reading.model, 16)
    while True:
        losses = np.append(losses, Trial(reading, plan, step, INPUTS, rng).losses(plan).mean(1))
        done = len(losses) / needed(losses)
        ticks.tick(min(done, 1))
        if done >= 1:
            return losses


def _draws_to_reach(stderr: float, losses: Floats) -> float:
    return float(np.clip(losses.var() / stderr**2, _FEWEST_DRAWS, _MOST_DRAWS))


def _stderr(losses: Floats) -> float:
    return float(losses.std(ddof=1)) / math.sqrt(len(losses))


def bounds(losses: Floats, attempt: int = 0) -> tuple[float, float]:
    """The accuracy's interval. Check j, from 1, may miss with chance 5% / 2^j, so all hold at once.

    A few draws hold much of the loss, so each end allows for one more like the most extreme.
    """
    mean, widening = losses.mean(), -ndtri(TAIL / 2**attempt) / Z95
    gaps = np.array([losses.max() - mean, mean - losses.min()])
    extremes = np.clip(gaps / np.maximum([1 - mean, mean], 1e-300), 1 / INPUTS, 1)
    variance = (widening * _stderr(losses)) ** 2
    low, high = interval(1 - mean, variance, extremes / (len(losses) + 1))
    return float(low[0]), float(high[1])


def account(model: Model, name: str, claim: float, seed: int) -> Account:
    """The cheapest plan found for one reading that passes a check."""
    claim, allowed = check_claim(model, claim), 1 - claim
    if claim <= (chance := 1 / model.n):  # pure noise favours no answer
        reading = reading_of(model, name)
        return Account(reading.nothing, reading.cost(reading.nothing), chance, chance, chance, 0)
    room = allowed - (own := 1 - own_accuracy(model).value)  # for the loss that blurring adds
    search = Search(model, name, 32 if room > LITTLE_ROOM else 128, seed)
    reading, rng = search.reading, input_rng(seed, *b"check", *name.encode())
    stderr = min(_PRECISION * min(allowed, claim, 0.15), room / (2 * _FEWEST_STDERRS))
    with ticks.part(0, 3):
        plan = search.cheapest(allowed - 4 * stderr)
    with ticks.part(1, 3):
        losses = _fresh_losses(reading, plan, rng, partial(_draws_to_reach, stderr))
    draws = len(losses)  # fixed by this rehearsal, so that each check's mean is unbiased
    for attempt in range(1, _CHECKS + 1):
        reach = 1 - losses.mean() - bounds(losses, attempt)[0] + _SPARE * _stderr(losses)
        plan = search.aimed(plan, losses.mean(), own + max(room - reach, room / 4))
        if attempt > 2:  # more bits did not do it, so the search left out something that matters
            odds = room / claim / 3 ** (attempt - 2)
            plan = joined(plan, search.cheapest((own + odds) / (1 + odds)))
        with ticks.part(2, 3):
            losses = _fresh_losses(reading, plan, rng, lambda _: draws)
        low, high = bounds(losses, attempt)
        if low >= claim:
            return Account(
                plan, reading.cost(plan), 1 - float(losses.mean()), low, high, len(losses)
            )
    raise _out_of_reach(model, claim)
