"""A plan counts only if it reaches the claim on draws that had no part in choosing it.

The claim is that soft accuracy is at least some value. A plan says how closely each matrix is read,
and its loss is 1 - the mean accuracy of the blurred models that it leaves. The room is how much
blurring may add to the model's own loss before the claim fails.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from maxk_core import limits, numerals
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
_FEWEST_DRAWS = 128
_MOST_DRAWS = 4096
_CHECKS = 5
_PRECISION = 0.03  # the standard error sought, as a share of the loss that the claim allows
_FEWEST_STDERRS = 8  # that must fit between the claim and the model's own accuracy
LITTLE_ROOM = 0.005  # less room than this is hard to measure, so the search takes more draws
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
    truth = own_accuracy(check_model(model))
    if claim > truth.high + 1e-12:
        raise _out_of_reach(model, claim, "above")
    least_room = _FEWEST_STDERRS * math.sqrt(truth.variance / (_MOST_DRAWS * INPUTS))
    if claim >= min(truth.low, truth.value - least_room) and claim > 1 / model.n:
        raise _out_of_reach(model, claim)
    return claim


def _out_of_reach(model: Model, claim: float, where: str = "too near") -> MaxKError:
    accuracy = own_accuracy(model).value
    digits = numerals.digits_to_tell(accuracy, claim)
    return MaxKError(
        f"A claim of {claim} is {where} this model's own accuracy, {accuracy:.{digits}f}, so no "
        "reading of it can be shown to support the claim. Claim less."
    )


def _fresh_losses(
    reading: Reading, plan: Plan, rng: np.random.Generator, needed: Callable[[Floats], float]
) -> Floats:
    """The mean loss of each new blurred model. `needed` says how many, from the losses so far."""
    losses = np.empty(0)
    draws = draws_at_once(reading.model, 16)
    while True:
        trial = Trial(reading, plan, D=draws, S=INPUTS, rng=rng)
        losses = np.append(losses, trial.losses(plan).mean(axis=1))
        done = len(losses) / needed(losses)
        ticks.tick(min(done, 1))
        if done >= 1:
            return losses


def _draws_to_reach(stderr: float, losses: Floats) -> float:
    return float(np.clip(losses.var() / stderr**2, _FEWEST_DRAWS, _MOST_DRAWS))


def _stderr(losses: Floats) -> float:
    return float(losses.std(ddof=1)) / math.sqrt(len(losses))


def bounds(losses: Floats, attempt: int = 0) -> tuple[float, float]:
    """The interval of the mean accuracy, from each blurred model's loss.

    Attempt j may miss with chance 5% / 2^j, so that the intervals of attempts 1, 2, ... all hold at
    once. A few draws hold much of the loss, so each end allows for one more like the most extreme.
    """
    mean = losses.mean()
    widening = -ndtri(TAIL / 2**attempt) / Z95
    variance = (widening * _stderr(losses)) ** 2
    # For the low end and the high: how far the extreme draw lies, as a share of how far one could.
    gaps = np.array([losses.max() - mean, mean - losses.min()])
    widest_gaps = np.maximum([1 - mean, mean], 1e-300)
    extremes = np.clip(gaps / widest_gaps, 1 / INPUTS, 1)
    lows, highs = interval(1 - mean, variance, extremes / (len(losses) + 1))
    return float(lows[0]), float(highs[1])


def _next_plan(search: Search, plan: Plan, losses: Floats, claim: float, attempt: int) -> Plan:
    """The plan to check at this attempt, given the last one tried and its fresh losses."""
    room = 1 - claim - search.own_loss
    low, _ = bounds(losses, attempt)
    margin = 1 - losses.mean() - low + _SPARE * _stderr(losses)
    target = search.own_loss + max(room - margin, room / 4)
    aimed = search.aimed(plan, losses.mean(), target)
    if attempt <= 2:
        return aimed
    # More bits did not do it, so the search left out something that matters. Read as well what a
    # stricter claim needs: each attempt allows a third of the odds that blurring spoils an answer.
    odds = room / claim / 3 ** (attempt - 2)
    stricter_loss = (search.own_loss + odds) / (1 + odds)
    return joined(aimed, search.cheapest(stricter_loss))


def _account_of_chance(reading: Reading) -> Account:
    """Pure noise favours no answer, so reading nothing gives an accuracy of exactly 1 / n."""
    plan = reading.nothing
    chance = 1 / reading.model.n
    return Account(plan, reading.cost(plan), accuracy=chance, low=chance, high=chance, draws=0)


def account(model: Model, name: str, claim: float, seed: int) -> Account:
    """The cheapest plan found for one reading that passes a check."""
    claim = check_claim(model, claim)
    if claim <= 1 / model.n:
        return _account_of_chance(reading_of(model, name))
    own_loss = 1 - own_accuracy(model).value
    allowed_loss = 1 - claim
    room = allowed_loss - own_loss
    search_draws = 32 if room > LITTLE_ROOM else 128
    search = Search(model, name, search_draws, seed)
    reading = search.reading
    rng = input_rng(seed, *b"check", *name.encode())
    stderr = min(_PRECISION * min(allowed_loss, claim, 0.15), room / (2 * _FEWEST_STDERRS))
    with ticks.part(0, 3):
        plan = search.cheapest(allowed_loss - 4 * stderr)

    # A rehearsal fixes the number of draws beforehand, so that each check's mean is unbiased.
    with ticks.part(1, 3):
        losses = _fresh_losses(reading, plan, rng, partial(_draws_to_reach, stderr))
    draws = len(losses)

    for attempt in range(1, _CHECKS + 1):
        plan = _next_plan(search, plan, losses, claim, attempt)
        with ticks.part(2, 3):
            losses = _fresh_losses(reading, plan, rng, lambda _: draws)
        low, high = bounds(losses, attempt)
        if low >= claim:
            accuracy = 1 - float(losses.mean())
            return Account(
                plan, reading.cost(plan), accuracy=accuracy, low=low, high=high, draws=len(losses)
            )
    raise _out_of_reach(model, claim)
