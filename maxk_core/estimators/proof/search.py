"""Branch and bound: split the cells that leave the most in doubt, a round at a time."""

from collections.abc import Iterator

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.proof import losses
from maxk_core.estimators.proof.cells import Cells, Ranking, roots
from maxk_core.estimators.proof.margins import EPS, Encloser
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import max_probabilities
from maxk_core.running import ticks

GROWTH = 0.1
FLOOR = 1e-6
SMALLEST_ROUND = 1000
_BLOCK_LOGITS = 2**16


class Search:
    def __init__(self, c: Circuits, metric: str, budget: int, *, pointwise: bool = False) -> None:
        self.c, self.metric, self.budget, self.pointwise = c, metric, budget, pointwise
        self.ranking = Ranking(c)
        self.encloser = Encloser(c, self.ranking)
        self.weight = np.append(np.zeros(c.k - 1), max_probabilities(c.n, c.k) + FLOOR)
        whole = Cells.one_for_each_v(c.n, c.k)
        room = len(whole) + budget
        self.cells, self.loss = Cells.empty(room, c.k), np.empty((2, room))
        self.gain = np.empty(room)
        self.stored = self.spent = 0
        self._store(whole, np.outer([0, 1], np.ones(len(whole))))

    def _store(self, cells: Cells, loss: Floats) -> None:
        rows = slice(self.stored, self.stored + len(cells))
        self.cells[rows], self.loss[:, rows], self.stored = cells, loss, rows.stop
        parts = cells.parts
        doubt = self.weight[cells.v] * cells.mass * (loss[1] - loss[0])
        self.gain[rows] = np.where(parts > 0, doubt, 0) / np.maximum(parts, 1)

    def _bound(self, cells: Cells) -> None:
        single, block = cells.free == 0, max(_BLOCK_LOGITS // self.c.n, 128)
        for alike in cells[single], cells[~single]:
            for start in range(0, len(alike), block):
                some = alike[start : start + block]
                margins = self.encloser.margins(some)
                ends, mean = (losses.soft if self.metric == "soft" else losses.argmax)(margins)
                if not self.pointwise:
                    ends = np.clip(ends[0] + margins.untilt * (mean - ends[0]), *ends)
                self._store(some, ends)
                self.spent += len(some)
                ticks.tick(self.spent / self.budget)

    def _choose(self) -> Ints:
        gain, left = self.gain[: self.stored], self.budget - self.spent
        quota = max(int(GROWTH * self.spent), SMALLEST_ROUND)
        count = min(quota // 2, len(gain))
        rows = np.flatnonzero((gain >= np.partition(gain, -count)[-count]) & (gain > 0))
        rows = rows[np.argsort(-gain[rows], kind="stable")[:count]]
        parts = self.cells[rows].parts
        rows, parts = rows[parts <= left], parts[parts <= left]
        after = parts.cumsum()
        return rows[(after - parts < quota) & (after <= left)]

    def advance(self) -> bool:
        rows = self._choose()
        chosen = self.cells[rows]
        self.cells.mass[rows] = self.gain[rows] = 0
        for v in chosen.v[chosen.whole].tolist():
            self.encloser.admit(v)
            self._bound(roots(v, self.c.k))
        rest = chosen[~chosen.whole]
        rest = rest[np.argsort(rest.pool_key, kind="stable")]
        for start in range(0, len(rest), 4096):
            self._bound(self.ranking.split(rest[start : start + 4096]))
        return len(rows) > 0

    def rounds(self) -> Iterator[Floats]:
        """(2, V) bounds on the loss given each v: at the start, and after each round."""
        low, high = np.outer([0, 1], np.ones(self.c.n - self.c.k + 1))
        yield np.array([low, high])
        while self.advance():
            cells, loss = self.cells[: self.stored], self.loss[:, : self.stored]
            row = cells.v.astype(np.int64) - (self.c.k - 1)
            below, above = (np.bincount(row, cells.mass * end) for end in loss)
            rounding = EPS * (np.bincount(row) + 4 * self.c.n)
            low = np.maximum(low, below * (1 - rounding))
            high = np.minimum(high, above * (1 + rounding))
            yield np.array([low, high])
