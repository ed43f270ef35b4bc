"""Branch and bound: split the cells that leave the most in doubt, a round at a time."""

from collections.abc import Iterator

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.proof import losses
from maxk_core.estimators.proof.cells import Cells, Ranking, roots
from maxk_core.estimators.proof.margins import EPS, Encloser
from maxk_core.model.circuits import Circuits
from maxk_core.running import ticks

GROWTH = 0.2  # of the cells so far, in a round
SMALLEST_ROUND = 2000
LEAST_WEIGHT = 1e-6  # so that an improbable v gets bounds of its own
_BLOCK_LOGITS = 2**17


class Search:
    """`cells` cover every input once; one that has been split stays there with no mass.

    `loss` bounds each cell's mean loss or, if `pointwise`, the loss of its every input.
    """

    def __init__(self, c: Circuits, metric: str, budget: int, *, pointwise: bool = False) -> None:
        self.c, self.metric, self.budget, self.pointwise = c, metric, budget, pointwise
        self.ranking = Ranking(c)
        self.chance = np.append(np.zeros(c.k - 1), c.inputs.chance)  # by v
        self.spent = self._stored = 0
        self._encloser = Encloser(c, self.ranking)
        self._twins = losses.first_twins(c)
        self._block = max(_BLOCK_LOGITS // max(c.n, 32), 512)
        whole = Cells.one_for_each_v(c.n, c.k)
        room = len(whole) + budget  # memory is taken only as it is written
        self._cells, self._loss = Cells.empty(room, c.k), np.empty((2, room))
        self._gain = np.empty(room)  # the doubt in a cell, for each cell that a split would cost
        self._store(whole, np.outer([0, 1], np.ones(len(whole))))

    @property
    def cells(self) -> Cells:
        return self._cells[: self._stored]

    @property
    def loss(self) -> Floats:
        return self._loss[:, : self._stored]

    def rounds(self) -> Iterator[Floats]:
        """(2, V) bounds on the loss given each v: at the start, and after each round."""
        first = self.c.k - 1
        low, high = np.outer([0, 1], np.ones(self.c.n - first))
        while True:
            yield np.array([low, high])
            if not len(rows := self._choose()):
                return
            # float32 is twice as fast, and serves until its rounding would show in the width.
            shows = 30 * self._encloser.rounding(np.float32) * (self.chance[first:] @ high)
            rough = self.chance[first:] @ (high - low) > shows
            for cells in self._split(rows):
                single = cells.free == 0
                self._bound(cells[single], np.float64)
                self._bound(
                    cells[~single] if single.any() else cells, np.float32 if rough else np.float64
                )
            v, mass = self.cells.v.astype(np.int64), self.cells.mass
            below, above = (np.bincount(v, mass * end)[first:] for end in self.loss)
            rounding = EPS * (self._stored + 4 * self.c.n)
            low = np.maximum(low, below * (1 - rounding))
            high = np.minimum(high, above * (1 + rounding))

    def run(self) -> "Search":
        for _ in self.rounds():
            pass
        return self

    def _choose(self) -> Ints:
        """The cells to split in this round."""
        gain, left = self._gain[: self._stored], self.budget - self.spent
        quota = max(int(GROWTH * self.spent), SMALLEST_ROUND)
        count = min(quota // 2, len(gain))
        rows = np.flatnonzero(gain >= max(np.partition(gain, -count)[-count], 5e-324))
        rows = rows[np.argsort(-gain[rows], kind="stable")[:count]]
        parts = self._cells[rows].parts
        rows, parts = rows[parts <= left], parts[parts <= left]
        after = parts.cumsum()
        return rows[(after - parts < quota) & (after <= left)]

    def _split(self, rows: Ints) -> Iterator[Cells]:
        chosen = self._cells[rows]
        self._cells.mass[rows] = self._gain[rows] = 0
        for v in chosen.v[chosen.whole].tolist():
            self._encloser.admit(v)
            yield roots(v, self.c.k)
        rest = chosen[~chosen.whole]
        rest = rest[np.argsort(rest.pool_key, kind="stable")]  # neighbours then share their pool
        for start in range(0, len(rest), self._block):
            yield self.ranking.split(rest[start : start + self._block])

    def _bound(self, cells: Cells, dtype: type) -> None:
        for start in range(0, len(cells), self._block):
            some = cells[start : start + self._block]
            margins = self._encloser.margins(some, dtype)
            if self.metric == "soft":
                ends, tilted = losses.soft(margins)
            else:
                losses.break_ties(margins, some.v, self._twins, self._encloser.far)
                ends, tilted = losses.argmax(margins)
            if not self.pointwise:
                ends = np.clip(ends[0] + margins.untilt * (tilted - ends[0]), *ends)
            self._store(some, ends)
            self.spent += len(some)
            ticks.tick(self.spent / self.budget)

    def _store(self, cells: Cells, loss: Floats) -> None:
        rows = slice(self._stored, self._stored + len(cells))
        self._cells[rows], self._loss[:, rows], self._stored = cells, loss, rows.stop
        parts = cells.parts
        doubt = (self.chance[cells.v] + LEAST_WEIGHT) * cells.mass * (loss[1] - loss[0])
        self._gain[rows] = doubt * (parts > 0) / np.maximum(parts, 1)
