"""Turn a finished search into certificates for `benchmarks.verifier`.

None of this is charged, and none of it is trusted: a mistake here can only lower the bound.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.verifier import Certificate, Level, Work
from maxk_core.arrays import Ints
from maxk_core.model.circuits import Circuits
from maxk_core.proof.cells import Cells
from maxk_core.proof.search import BranchAndBound

_NO_PARENT = -1


class SearchTree:
    """Every cell that a search has met, and the cell that it is a part of. Rows index `cells`."""

    def __init__(self, c: Circuits, cells: int) -> None:
        search = BranchAndBound(c, "argmax", cells).run()
        self.cells = search.cells
        self._splitter = search.splitter
        self._row_of = {key: row for row, key in enumerate(_keys(self.cells))}
        self._parent = self._parents()  # (C,)
        self._part_count = np.bincount(self._parent[~self.cells.whole], minlength=len(self.cells))

        _, most_loss = search.loss
        certified = np.flatnonzero(most_loss == 0)  # the search never splits these
        mass = search.chance[self.cells.v[certified]] * self.cells.mass[certified]
        self.heaviest_first = certified[np.argsort(-mass, kind="stable")]

    def heaviest(self, cost: Callable[[Work], int], budget: float) -> Certificate:
        """As many of the heaviest certified cells as can be verified within the budget."""

        def cost_of_first(count: int) -> int:
            return cost(self.work(self.heaviest_first[:count]))

        counts = range(1, len(self.heaviest_first) + 1)
        affordable = bisect_right(counts, budget, key=cost_of_first)
        return self.certificate(self.heaviest_first[:affordable])

    def work(self, rows: Ints) -> Work:
        """What it will take to verify these cells."""
        is_split = self._ancestors(rows)
        return Work(len(rows), int(is_split.sum()), int(self._part_count[is_split].sum()))

    def certificate(self, rows: Ints) -> Certificate:
        """Name these cells, none of which is whole, as the verifier will come upon them."""
        is_kept = np.zeros(len(self.cells), bool)
        is_kept[rows] = True
        is_split = self._ancestors(rows)
        maxima = self.cells.v[is_split & self.cells.whole].astype(np.int64)

        levels = []
        parts = Cells.joined([self.cells[:0], *map(self._splitter.roots, maxima.tolist())])
        while len(parts):
            here = self._rows(parts)
            level = Level(keep=np.flatnonzero(is_kept[here]), split=np.flatnonzero(is_split[here]))
            levels.append(level)
            parts = self._splitter.split(parts[level.split])
        return Certificate(maxima, tuple(levels))

    def _rows(self, cells: Cells) -> Ints:
        return np.array([self._row_of[key] for key in _keys(cells)], np.int64)

    def _parents(self) -> Ints:
        """(C,) each cell's parent. The search does not record them, so its splits are redone."""
        cells = self.cells
        # The whole cell of v is in row v. That is right for the roots, and the others follow.
        parent = np.where(cells.whole, _NO_PARENT, cells.v).astype(np.int64)
        rows = np.flatnonzero((cells.mass == 0) & ~cells.whole)  # a split cell has no mass
        # A part's mass is in proportion to its parent's, so a mass can carry the parent's row.
        plain = self._splitter.split(replace(cells[rows], mass=np.ones(len(rows))))
        marked = self._splitter.split(replace(cells[rows], mass=rows.astype(np.float64)))
        parent[self._rows(plain)] = np.rint(marked.mass / plain.mass)
        return parent

    def _ancestors(self, rows: Ints) -> NDArray[np.bool_]:
        """(C,) whether each cell must be split to reach those in `rows`."""
        found = np.zeros(len(self.cells), bool)
        while len(rows):
            parents = self._parent[rows]
            parents = parents[parents != _NO_PARENT]
            rows = parents[~found[parents]]
            found[rows] = True
        return found


def _keys(cells: Cells) -> list[bytes]:
    """Equal for cells that are the same."""
    return [row.tobytes() for row in np.column_stack([cells.tokens, cells.v, cells.rank])]
