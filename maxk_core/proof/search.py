"""Branch and bound: split the cells that leave the most in doubt, a round at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Repeats
from maxk_core.proof import losses
from maxk_core.proof.allowances import Allowances, for_sum_over_cells
from maxk_core.proof.cells import Cells, Splitter
from maxk_core.proof.distinct.cells import DistinctSplitter
from maxk_core.proof.distinct.margins import DistinctBounder
from maxk_core.proof.margins import Margins
from maxk_core.proof.repeats.cells import RepeatsSplitter
from maxk_core.proof.repeats.margins import RepeatsBounder
from maxk_core.running import ticks

GROWTH = 0.2  # a round adds this share of the cells so far
LEAST_WEIGHT = 1e-6  # added to P(v), so that an improbable v gets bounds of its own
_FLOAT32_HEADROOM = 30  # float32 serves while the width is this many times what it could add
_LEAST_GAIN = math.ulp(0.0)  # a cell with no gain at all is never split
# Cells are bounded a block at a time, so that a block's margins stay in the processor's cache.
_BLOCK_LOGITS = 2**17
_SMALLEST_BLOCK = 512
_LARGEST_BLOCK = 4096


def _for_inputs(
    c: Circuits, allowances: Allowances, with_mean: bool
) -> tuple[Splitter, DistinctBounder | RepeatsBounder]:
    """The two things that depend on the kind of inputs: the cells, and their margins."""
    if isinstance(c.inputs, Repeats):
        repeats = RepeatsSplitter(c)
        return repeats, RepeatsBounder(c, repeats, allowances, with_mean)
    distinct = DistinctSplitter(c)
    return distinct, DistinctBounder(c, distinct, allowances)


@dataclass(frozen=True)
class _Mark:
    """The search between two rounds, and what it has since overwritten."""

    spent: int
    stored: int
    bounds: Floats
    retired: list[tuple[Ints, Floats, Floats]] = field(default_factory=list)  # rows, mass, gain


class BranchAndBound:
    """`cells` cover every input once; one that has been split stays there with no mass.

    `loss` bounds each cell's mean loss or, if `pointwise`, the loss of its every input.
    """

    def __init__(self, c: Circuits, metric: str, budget: int, *, pointwise: bool = False) -> None:
        self.c = c
        self.metric = metric
        self.budget = budget
        self.pointwise = pointwise
        self.spent = 0  # how many cells have been bounded
        self.chance = np.zeros(c.n)  # P(v), indexed by v itself
        self.chance[c.maxima] = c.inputs.chance
        self.allowances = Allowances(c)
        # With repeats, the mean costs more than it adds to a bound on arg-max accuracy.
        with_mean = metric == "soft" and not pointwise
        self.splitter, self.bounder = _for_inputs(c, self.allowances, with_mean)
        self._first_twin = losses.first_twins(c)
        self._block_size = min(max(_BLOCK_LOGITS // c.n, _SMALLEST_BLOCK), _LARGEST_BLOCK)

        whole = Cells.one_for_each_v(c.inputs)
        self._stored = 0
        self._allocate(len(whole) + budget)
        root_count = self.splitter.root_count(c.maxima)
        self._store(whole, np.zeros(len(whole)), np.ones(len(whole)), root_count)
        self._bounds = np.array([np.zeros(len(whole)), np.ones(len(whole))])
        # Until the budget first cuts a round short, any larger one would make the same choices.
        self._is_cut_short = False
        self._mark = _Mark(self.spent, self._stored, self._bounds)  # the latest state before that

    def _allocate(self, room: int) -> None:
        """Memory is taken only as it is written."""
        self._cells = Cells.empty(room, self.c.k)
        self._loss = np.empty((2, room))
        self._gain = np.empty(room)  # the doubt in a cell, for each cell that a split would cost
        self._part_count = np.empty(room, np.int32)

    @property
    def resumes_at(self) -> int:
        """The cells that `resume` keeps, and so the least budget that it takes."""
        return self._mark.spent

    def resume(self, budget: int) -> None:
        """Undo a round that was cut short or stopped. The rest go as if it had had this budget."""
        mark = self._mark
        while mark.retired:
            rows, mass, gain = mark.retired.pop()
            self._cells.mass[rows], self._gain[rows] = mass, gain
        self.spent, self._stored, self._bounds = mark.spent, mark.stored, mark.bounds
        self.budget, self._is_cut_short = budget, False
        kept = slice(mark.stored)
        old = self.cells, self.loss, self._gain[kept], self._part_count[kept]
        self._allocate(len(self.c.maxima) + budget)
        self._cells[kept], self._loss[:, kept], self._gain[kept], self._part_count[kept] = old

    @property
    def cells(self) -> Cells:
        return self._cells[: self._stored]

    @property
    def loss(self) -> Floats:
        """(2, C) the lower and the upper bound of each cell."""
        return self._loss[:, : self._stored]

    def rounds(self) -> Iterator[Floats]:
        """(2, V) bounds on the loss given each v: at the start, and after each round."""
        maxima = self.c.maxima
        chance = self.chance[maxima]
        while True:
            if not self._is_cut_short:
                self._mark = _Mark(self.spent, self._stored, self._bounds)
            yield self._bounds
            low, high = self._bounds
            rows = self._choose()
            if len(rows) == 0:
                return
            dtype = self._precision(float(chance @ low), float(chance @ high))
            for parts in self._split(rows):
                is_single = parts.open == 0
                self._bound_and_store(parts[is_single], np.float64)
                self._bound_and_store(parts[~is_single], dtype)
            summed_low, summed_high = self._summed_by_v()
            low = np.maximum(low, summed_low[maxima])
            high = np.minimum(high, summed_high[maxima])
            self._bounds = np.array([low, high])

    def run(self) -> "BranchAndBound":
        for _ in self.rounds():
            pass
        return self

    def bound(self, cells: Cells, dtype: type) -> tuple[Floats, Floats]:
        """(C,) bounds on the loss of cells that are all single inputs, or of which none is."""
        margins = self.bounder.margins(cells, dtype)
        if self.metric == "argmax":
            losses.break_ties(margins, cells.v, self._first_twin, self.allowances.far)
        if self.pointwise or not isinstance(margins, Margins):
            return losses.pointwise(margins, self.metric)
        if self.metric == "soft":
            return losses.untilted(losses.soft(margins), margins)
        return losses.untilted(losses.argmax(margins), margins)

    def _precision(self, low: float, high: float) -> type:
        """float32 is twice as fast, and serves until its rounding would show in these bounds.

        The width is at most `high`, so values large enough to overflow float32 never get it.
        """
        added_width = self.allowances.for_sums(np.float32) * high
        if high - low > _FLOAT32_HEADROOM * added_width:
            return np.float32
        return np.float64

    def _choose(self) -> Ints:
        """The rows of the cells to split in this round."""
        gain = self._gain[: self._stored]
        quota = max(int(GROWTH * self.spent), self.splitter.smallest_round)
        most_splits = min(quota // 2, len(gain))
        cutoff = max(np.partition(gain, -most_splits)[-most_splits], _LEAST_GAIN)
        candidates = np.flatnonzero(gain >= cutoff)
        best_first = candidates[np.argsort(-gain[candidates], kind="stable")[:most_splits]]

        def within(budget_left: float) -> Ints:
            affordable = best_first[self._part_count[best_first] <= budget_left]
            costs = self._part_count[affordable]
            spent_after = costs.cumsum()
            spent_before = spent_after - costs
            return affordable[(spent_before < quota) & (spent_after <= budget_left)]

        rows = within(self.budget - self.spent)
        self._is_cut_short |= not np.array_equal(rows, within(math.inf))
        return rows

    def _split(self, rows: Ints) -> Iterator[Cells]:
        """Retire the cells in these rows, and yield their parts in batches."""
        chosen = self._cells[rows]
        self._mark.retired.append((rows, chosen.mass, self._gain[rows]))
        self._cells.mass[rows] = 0
        self._gain[rows] = 0
        for v in chosen.v[chosen.whole].tolist():
            self.bounder.admit(v)
            yield self.splitter.roots(v)
        others = chosen[~chosen.whole]
        by_pool = others[np.argsort(others.pool_key, kind="stable")]  # a block then has few pools
        for block in self._blocks(by_pool):
            yield self.splitter.split(block)

    def _blocks(self, cells: Cells) -> Iterator[Cells]:
        for start in range(0, len(cells), self._block_size):
            yield cells[start : start + self._block_size]

    def _bound_and_store(self, cells: Cells, dtype: type) -> None:
        for block in self._blocks(cells):
            low, high = self.bound(block, dtype)
            self._store(block, low, high, self.splitter.part_count(block))
            self.spent += len(block)
            ticks.tick(self.spent / self.budget)

    def _store(self, cells: Cells, low: Floats, high: Floats, part_count: Ints) -> None:
        rows = slice(self._stored, self._stored + len(cells))
        self._cells[rows] = cells
        self._loss[:, rows] = low, high
        doubt = (self.chance[cells.v] + LEAST_WEIGHT) * cells.mass * (high - low)
        self._part_count[rows] = part_count
        self._gain[rows] = np.where(part_count > 0, doubt / np.maximum(part_count, 1), 0)
        self._stored = rows.stop

    def _summed_by_v(self) -> tuple[Floats, Floats]:
        """(n,) bounds on the loss given each v, from the cells as they are now."""
        v = self.cells.v.astype(np.int64)
        low, high = self.loss
        error = for_sum_over_cells(self._stored, self.splitter.mass_roundings)
        summed_low = np.bincount(v, self.cells.mass * low).astype(np.float64)
        summed_high = np.bincount(v, self.cells.mass * high).astype(np.float64)
        return summed_low * (1 - error), summed_high * (1 + error)
