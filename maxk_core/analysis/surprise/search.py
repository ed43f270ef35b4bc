"""The search for cheap plans. Nothing that it measures is reported: `check.py` decides.

A plan gives each matrix (block) of a model a depth: β bits for each number, and perhaps a rank.
Its cost is the bits in all, and its loss is 1 - the mean accuracy of the blurred models that it
leaves. To sharpen a plan is to read all its blocks more closely, and to blunt it is the opposite.
"""

import heapq
import math

import numpy as np
import scipy  # which loads `optimize` only when it is used, so that commands start sooner

from maxk_core.analysis.surprise.channel import Depth
from maxk_core.analysis.surprise.readings import Plan, reading_of, with_depth
from maxk_core.analysis.surprise.trials import Trial, draws_at_once
from maxk_core.analysis.truth.ground_truth import Truth, ground_truth, input_rng
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.cache import remembered

MOST_BITS = 24.0  # for each number: all that a float32 holds
_GRAIN = 1 / 256  # β is a multiple of this
_INPUTS = 96  # for each draw
_NEAR = 1.2, 1.1, 1, 0.93, 0.86, 0.78, 0.7  # relative costs of the plans that are tuned to a claim
_FEWEST_BITS = 0.05  # a block with no more for each number is next left unread


def own_accuracy(model: Model) -> Truth:
    """The accuracy with no blurring. A model with more tokens gets fewer samples."""
    slowdown = min(max(model.n // 64, 1), 10)
    return remembered(ground_truth)(model, 200_000 // slowdown, 0)


def _sharper(depth: Depth, by: float) -> Depth:
    """Multiply the signal-to-noise ratio by 4^by: `by` more bits if β is large, none if it is 0."""
    signal_to_noise = (4**depth.bits - 1) * 4**by
    bits = min(math.log(1 + signal_to_noise, 4), MOST_BITS)
    return depth._replace(bits=round(bits / _GRAIN) * _GRAIN)


def sharpened(plan: Plan, by: float) -> Plan:
    return tuple(_sharper(depth, by) for depth in plan)


def _deeper(first: Depth, second: Depth) -> Depth:
    bits = max(first.bits, second.bits)
    if first.rank is None or second.rank is None:
        return Depth(bits)
    return Depth(bits, max(first.rank, second.rank))


def joined(first: Plan, second: Plan) -> Plan:
    """The plan that reads all that either does."""
    return tuple(_deeper(*depths) for depths in zip(first, second, strict=True))


def _lower_rank(depth: Depth) -> Depth:
    if depth.rank is None:
        return depth
    if depth.rank <= 1:
        return depth.unread()
    return depth._replace(rank=depth.rank - max(1, depth.rank // 6))


def _fewer_bits(depth: Depth) -> Depth:
    return _sharper(depth, -0.5) if depth.bits > _FEWEST_BITS else depth.unread()


_MOVES = (Depth.unread, _lower_rank, _fewer_bits)  # the ways to make one block cheaper


class Search:
    """Judges plans by their loss, 1 - accuracy, on a few fixed draws of noise and inputs."""

    def __init__(self, model: Model, name: str, draws: int, seed: int) -> None:
        self.reading = reading_of(model, name)
        self._arguments = (model, name, draws, seed)  # by which its `descent` is cached
        exact = self.reading.everything(MOST_BITS)
        D = draws_at_once(model, draws)
        rng = input_rng(seed, *b"search")
        self._trial = Trial(self.reading, exact, D=D, S=_INPUTS * draws // D, rng=rng)
        self._losses: dict[Plan, float] = {}
        self.progress = 0.0
        self.own_loss = 1 - own_accuracy(model).value
        # The model's own loss is known far better than these few inputs tell it.
        self._offset = self.own_loss - self._trial.losses(exact).mean()

    def loss(self, plan: Plan) -> float:
        """Never quite 0 or 1, since callers take logs."""
        if plan not in self._losses:
            self._losses[plan] = self._trial.losses(plan).mean() + self._offset
            ticks.tick(self.progress)
        return min(max(self._losses[plan], 1e-12), 1 - 1e-12)

    def harm(self, loss: float) -> float:
        """The log-odds that blurring spoils a right answer, for a plan with this loss."""
        return math.log(max(loss - self.own_loss, 1e-9) / max(1 - loss, 1e-9))

    def aimed(self, plan: Plan, measured: float, target: float) -> Plan:
        """The plan, whose real loss was `measured`, sharpened or blunted to have the target's.

        Each bit of sharpening lowers the harm by about the same amount, so one step of Newton's
        method is enough. The slope and the step are limited, since few draws lie behind them.
        """
        harm_if_blunter = self.harm(self.loss(sharpened(plan, -0.5)))
        harm_if_sharper = self.harm(self.loss(sharpened(plan, 0.5)))
        slope = min(max(harm_if_blunter - harm_if_sharper, 0.5), 2.5)
        by = (self.harm(measured) - self.harm(target)) / slope
        return sharpened(plan, min(max(by, -0.5), 2))

    def _tuned(self, plan: Plan, target: float) -> Plan | None:
        """The plan with all its blocks sharpened or blunted alike to have this loss, if it can."""

        def excess(by: float) -> float:
            return math.log(self.loss(sharpened(plan, by)) / target)

        if excess(0) > 0:
            for by in 0.5, 2:
                if excess(by) <= 0:
                    return sharpened(plan, scipy.optimize.brentq(excess, 0, by, xtol=0.01))
            return None
        for by in -0.5, -2:
            if excess(by) >= 0:
                return sharpened(plan, scipy.optimize.brentq(excess, 0, by, xtol=0.01))
        return plan

    def cheapest(self, target: float) -> Plan:
        """Of the plans near where the descent passes this loss, the cheapest once tuned to it."""
        plans, losses = zip(*remembered(descent)(*self._arguments), strict=True)
        last_within = max((i for i, loss in enumerate(losses) if loss <= target), default=0)
        costs = np.array([self.reading.cost(plan) for plan in plans])
        candidates = []
        for share in _NEAR:
            nearest = np.abs(costs - share * costs[last_within]).argmin()
            tuned = self._tuned(plans[nearest], target)
            if tuned is not None:
                candidates.append(tuned)
        return min(candidates, key=self.reading.cost, default=sharpened(plans[0], 2))

    def nearly_exact(self) -> Plan:
        """Every block at the fewest whole bits that add only about 2% to the model's own loss."""
        tolerable = self.own_loss + 0.02 * self.own_loss * (1 - self.own_loss) + 1e-5
        plans = (self.reading.everything(float(bits)) for bits in range(2, int(MOST_BITS) + 1))
        return next(plan for plan in plans if self.loss(plan) <= tolerable)


def descent(model: Model, name: str, draws: int, seed: int) -> list[tuple[Plan, float]]:
    """Ever cheaper plans, from nearly exact to nothing, with the loss of each.

    A step makes one move on one block. Its price is the fall in log accuracy for each bit that it
    saves, and the step with the lowest price is taken. Prices seldom fall, so only the step
    whose price was lowest when last tried is tried again.
    """
    search = Search(model, name, draws, seed)
    reading = search.reading
    plan = search.nearly_exact()
    path = [plan]
    first_cost = reading.cost(plan)
    last_cost = reading.cost(reading.nothing)
    # A heap of (last known price, move, block), in which untried steps come first.
    queue = [(-math.inf, move, i) for move in range(len(_MOVES)) for i in range(len(plan))]
    while queue:
        _, move, i = heapq.heappop(queue)
        cheaper = with_depth(plan, i, _MOVES[move](plan[i]))
        saved = reading.cost(plan) - reading.cost(cheaper)
        if saved <= 0:
            continue
        price = math.log((1 - search.loss(plan)) / (1 - search.loss(cheaper))) / saved
        if not queue or price <= queue[0][0]:
            plan = cheaper
            path.append(plan)
            search.progress = math.log(first_cost / reading.cost(plan), first_cost / last_cost)
        heapq.heappush(queue, (price, move, i))
    return [(plan, search.loss(plan)) for plan in path]
