"""A proof's rounds with their times. A search that ended, or was stopped, can be taken further."""

import threading
import time
from dataclasses import dataclass

from cachetools import LRUCache

from maxk_core.model.weights import Model
from maxk_core.proof import MAX_BYTES, Proof, bytes_per_cell, check_cells, proofs_of
from maxk_core.proof.search import BranchAndBound
from maxk_core.running.cache import remembered
from maxk_core.running.threads import one_blas_thread

_MOST_KEPT = 3  # searches, which hold all their cells


@dataclass(frozen=True)
class Round:
    seconds: float  # of this thread's work, since the search began
    proof: Proof


@dataclass(frozen=True)
class _Kept:
    search: BranchAndBound
    rounds: list[Round]


def _size(kept: _Kept) -> int:
    return max(kept.search.spent * bytes_per_cell(kept.search.c.k), MAX_BYTES // _MOST_KEPT)


_kept: LRUCache[tuple[str, str], _Kept] = LRUCache(MAX_BYTES, _size)  # by model and metric
_keeping = threading.Lock()


def _taken(model: Model, cells: int, metric: str) -> _Kept:
    """A search that is the caller's alone, and as far on as one with this budget can be."""
    key = model.fingerprint, metric
    with _keeping:
        kept = _kept.pop(key) if key in _kept and _kept[key].search.resumes_at <= cells else None
    if kept is None:
        return _Kept(BranchAndBound(model.circuits, metric, cells), [])
    kept.search.resume(cells)
    return _Kept(kept.search, [r for r in kept.rounds if r.proof.cells <= kept.search.spent])


def _keep(model: Model, kept: _Kept) -> None:
    key = model.fingerprint, kept.search.metric
    with _keeping:
        if key not in _kept or _kept[key].search.resumes_at < kept.search.resumes_at:
            _kept[key] = kept


@remembered
def proved_budgets(model: Model, metric: str) -> set[int]:
    """Those whose `history` has been finished. Unlike other cached values, it is added to."""
    return set()


@remembered
@one_blas_thread()
def history(model: Model, cells: int, metric: str) -> list[Round]:
    """The last round is the proof that `prove` gives, however the work was divided."""
    kept = _taken(model, check_cells(cells, model.k), metric)
    rounds = kept.rounds
    # The search starts by giving its last round again.
    start = time.thread_time() - (rounds.pop().seconds if rounds else 0)
    try:
        for proof in proofs_of(kept.search):
            rounds.append(Round(time.thread_time() - start, proof))
    finally:
        _keep(model, kept)
    proved_budgets(model, metric).add(cells)
    return rounds
