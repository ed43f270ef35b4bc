"""Verify a lower bound on arg-max accuracy with repeats, trusting nothing from the search.

A certificate holds no token, mass or bound. It only names cells, by the splits that lead to them.
See "Counting operations" in docs/derivations/proof.md.
"""

from dataclasses import dataclass

import numpy as np

from maxk_core.arrays import Ints
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Repeats
from maxk_core.proof import allowances
from maxk_core.proof.cells import Cells, Splitter
from maxk_core.proof.search import BranchAndBound

_BLOCK = 4096  # cells that are bounded at once, which limits the memory


class Rejected(ValueError):
    """The certificate does not name disjoint cells."""


@dataclass(frozen=True)
class Level:
    """Rows among the parts that the level before has made, in the splitter's order."""

    keep: Ints  # (kept,) the cells that are claimed to hold no mistake
    split: Ints  # (splits,) the cells whose parts make the next level


@dataclass(frozen=True)
class Certificate:
    maxima: Ints  # (V,) the parts of their whole cells make the first level
    levels: tuple[Level, ...]


@dataclass(frozen=True)
class Work:
    """What a verification is charged for."""

    kept: int  # cells that it bounds
    splits: int  # cells that it splits to reach them, whole ones included
    parts: int  # cells that those splits make


@dataclass(frozen=True)
class Verified:
    low: float  # the arg-max accuracy is at least this
    work: Work


def verify(c: Circuits, certificate: Certificate) -> Verified:
    """The mass of the certificate's cells on which the model is proved to make no mistake."""
    if not isinstance(c.inputs, Repeats):
        raise ValueError("The verifier is for inputs with repeats.")
    fresh = BranchAndBound(c, "argmax", budget=0)  # it lends its bounds, and never searches
    cells, work = disjoint_cells(c, fresh.splitter, certificate)
    for v in certificate.maxima.tolist():
        fresh.bounder.admit(v)

    mass = 0.0
    is_single = cells.open == 0
    for alike in cells[is_single], cells[~is_single]:
        for start in range(0, len(alike), _BLOCK):
            block = alike[start : start + _BLOCK]
            _, most_loss = fresh.bound(block, np.float64)
            mass += float(np.sum(fresh.chance[block.v] * block.mass * (most_loss == 0)))
    error = allowances.for_sum_over_cells(len(cells), fresh.splitter.mass_roundings)
    return Verified(mass * (1 - error - allowances.for_sum_over_maxima(c.n)), work)


def disjoint_cells(c: Circuits, splitter: Splitter, certificate: Certificate) -> tuple[Cells, Work]:
    """The kept cells with their masses, rebuilt by making the splits again. Or raise `Rejected`.

    The parts of a split are disjoint. So two cells overlap only if they are the same, or one
    descends from the other, and either way some level names a row twice.
    """
    maxima = certificate.maxima
    _check_rows(c.n, maxima)  # with repeats, any token can be the maximum
    nothing = Cells.empty(0, c.k)
    parts = Cells.joined([nothing, *map(splitter.roots, maxima.tolist())])
    kept, split_count, part_count = [nothing], len(maxima), len(parts)
    for level in certificate.levels:
        _check_rows(len(parts), level.keep, level.split)
        kept.append(parts[level.keep])
        parents = parts[level.split]
        if np.any(splitter.part_count(parents) == 0):
            raise Rejected("It splits a cell that has no parts.")
        parts = splitter.split(parents)
        split_count += len(parents)
        part_count += len(parts)
    cells = Cells.joined(kept)
    return cells, Work(len(cells), split_count, part_count)


def _check_rows(count: int, *lists: Ints) -> None:
    """The lists must name rows among `count`, and between them name none twice."""
    for rows in lists:
        # To NumPy, row -1 is another name for the last row, and booleans are a mask.
        if rows.dtype.kind != "i" or np.any((rows < 0) | (rows >= count)):
            raise Rejected("It names a cell that does not exist.")
    if np.any(np.bincount(np.concatenate(lists)) > 1):
        raise Rejected("Its cells overlap.")
