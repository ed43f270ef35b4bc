"""The search for cheap plans. Nothing that it measures is reported: `check.py` decides."""

import heapq
import math

import numpy as np
from scipy.optimize import brentq

from maxk_core.analysis.surprise.channel import Depth
from maxk_core.analysis.surprise.readings import Plan, reading_of
from maxk_core.analysis.surprise.trials import Trial, draws_at_once
from maxk_core.analysis.truth.ground_truth import Truth, ground_truth, input_rng
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

MOST_BITS = 24.0  # for each number: all that a float32 holds
_GRAIN = 1 / 256  # β is a multiple of this
_INPUTS = 96  # for each draw
_NEAR = 1.2, 1.1, 1, 0.93, 0.86, 0.78, 0.7  # relative costs of the plans that are tuned to a claim


def own_accuracy(model: Model) -> Truth:
    return remembered(ground_truth)(model, 200_000 // min(max(model.n // 64, 1), 10), 0)


def _sharper(depth: Depth, by: float) -> Depth:
    """Multiply the signal-to-noise ratio by 4^by: `by` more bits if β is large, none if it is 0."""
    bits = min(math.log(1 + (4**depth.bits - 1) * 4**by, 4), MOST_BITS)
    return depth._replace(bits=round(bits / _GRAIN) * _GRAIN)


def sharpened(plan: Plan, by: float) -> Plan:
    return tuple(_sharper(depth, by) for depth in plan)


def joined(one: Plan, other: Plan) -> Plan:
    """The plan that reads all that either does."""
    return tuple(
        Depth(max(a.bits, b.bits), max(a.rank, b.rank or 0) if a.rank else b.rank)
        for a, b in zip(one, other, strict=True)
    )


def _unread(depth: Depth) -> Depth:
    return Depth(0.0, depth.rank and 0)


def _lower_rank(depth: Depth) -> Depth:
    if (rank := depth.rank) is None:
        return depth
    return depth._replace(rank=rank - max(1, rank // 6)) if rank > 1 else _unread(depth)


def _fewer_bits(depth: Depth) -> Depth:
    return _sharper(depth, -0.5) if depth.bits > 0.05 else _unread(depth)


_MOVES = (_unread, _lower_rank, _fewer_bits)


class Search:
    """Judges plans by their loss, 1 - accuracy, on a few fixed draws of noise and inputs."""

    def __init__(self, model: Model, name: str, draws: int, seed: int) -> None:
        self.reading, self._key = reading_of(model, name), (model, name, draws, seed)
        exact, held = self.reading.everything(MOST_BITS), draws_at_once(model, draws)
        rng = input_rng(seed, *b"search")
        self._trial = Trial(self.reading, exact, held, _INPUTS * draws // held, rng)
        self._known: dict[Plan, float] = {}
        self.progress, self.own_loss = 0.0, 1 - own_accuracy(model).value
        # The model's own loss is known far better than these few inputs tell it.
        self._offset = self.own_loss - self._trial.losses(exact).mean()

    def loss(self, plan: Plan) -> float:
        if plan not in self._known:
            self._known[plan] = self._trial.losses(plan).mean() + self._offset
            ticks.tick(self.progress)
        return min(max(self._known[plan], 1e-12), 1 - 1e-12)

    def harm(self, loss: float) -> float:
        """The log-odds that blurring spoils a right answer: nearly linear in `sharpened`'s `by`."""
        return math.log(max(loss - self.own_loss, 1e-9) / max(1 - loss, 1e-9))

    def aimed(self, plan: Plan, measured: float, target: float) -> Plan:
        """The plan, whose real loss was `measured`, moved to have the target's."""
        blunt, sharp = (self.harm(self.loss(sharpened(plan, by))) for by in (-0.5, 0.5))
        slope = min(max(blunt - sharp, 0.5), 2.5)
        by = (self.harm(measured) - self.harm(target)) / slope
        return sharpened(plan, min(max(by, -0.5), 2))

    def _tuned(self, plan: Plan, target: float) -> Plan | None:
        """The plan with all its blocks sharpened or blunted alike to have this loss, if it can."""

        def excess(by: float) -> float:
            return math.log(self.loss(sharpened(plan, by)) / target)

        way = 1 if excess(0) > 0 else -1
        for by in way / 2, way * 2:
            if excess(by) * way <= 0:
                return sharpened(plan, brentq(excess, 0, by, xtol=0.01))
        return None if way > 0 else plan

    def cheapest(self, target: float) -> Plan:
        """Of the plans near where the descent passes this loss, the cheapest once tuned to it."""
        plans, losses = zip(*remembered(descent)(*self._key), strict=True)
        at = max((i for i, loss in enumerate(losses) if loss <= target), default=0)
        costs = np.array([self.reading.cost(plan) for plan in plans])
        near = (plans[np.abs(costs - share * costs[at]).argmin()] for share in _NEAR)
        found = filter(None, (self._tuned(plan, target) for plan in near))
        return min(found, key=self.reading.cost, default=sharpened(plans[0], 2))


def descent(model: Model, name: str, draws: int, seed: int) -> list[tuple[Plan, float]]:
    """Ever cheaper plans, from nearly exact to nothing, with the loss of each.

    Each step loses the least accuracy for each bit that it saves. A step's price seldom falls,
    so only the one that was cheapest when last tried is tried again.
    """
    search = Search(model, name, draws, seed)
    reading, loss, own = search.reading, search.loss, search.own_loss
    starts = (reading.everything(float(bits)) for bits in range(2, int(MOST_BITS) + 1))
    plan = next(plan for plan in starts if loss(plan) <= own + 0.02 * own * (1 - own) + 1e-5)
    path, most, least = [plan], reading.cost(plan), reading.cost(reading.nothing)
    queue = [(-math.inf, move, i) for move in range(len(_MOVES)) for i in range(len(plan))]
    while queue:
        _, move, i = heapq.heappop(queue)
        after = (*plan[:i], _MOVES[move](plan[i]), *plan[i + 1 :])
        if (saved := reading.cost(plan) - reading.cost(after)) <= 0:
            continue
        price = math.log((1 - loss(plan)) / (1 - loss(after))) / saved
        if not queue or price <= queue[0][0]:
            path.append(plan := after)
            search.progress = math.log(most / reading.cost(plan), most / least)
        heapq.heappush(queue, (price, move, i))
    return [(plan, loss(plan)) for plan in path]
