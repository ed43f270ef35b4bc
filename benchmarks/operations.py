"""What a proof of arg-max accuracy with repeats is charged, from the weights onward.

These are the formulas of "Counting operations" in docs/derivations/proof.md.
`benchmarks.counting` counts the steps of the real code, so that they can be checked.
"""

import math

from benchmarks.verifier import Work
from maxk_core.model.weights import Model


def with_search(model: Model, cells: int) -> int:
    """To find a proof, by bounding so many cells. Every cell is charged as the dearest kind."""
    return _before_any_cell(model) + cells * _each_cell(model)


def cells_within(model: Model, most_operations: float) -> int:
    """How many cells a search can afford."""
    return int((most_operations - _before_any_cell(model)) // _each_cell(model))


def verification(model: Model, work: Work) -> int:
    """To verify a certificate. A kept cell costs as much as a cell of the search."""
    return _before_any_cell(model) + disjointness(model, work) + work.kept * _each_cell(model)


def disjointness(model: Model, work: Work) -> int:
    """To rebuild the kept cells and their masses, and check that they are disjoint.

    Most of this is on integers and booleans, so those steps are charged, and copies too.
    """
    n, k = model.n, model.k
    return work.splits * (10 * n + 50 * k + 50) + work.parts * (10 * k + 30)


def _before_any_cell(model: Model) -> int:
    n, k, d = model.n, model.k, model.d
    circuits = 2 * d * (3 * n * n + 3 * n * k + 3 * n * d + d * d)
    ranking = n * n * math.ceil(math.log2(n))
    extremes = 2 * n * n * (n + 2 * k)
    return circuits + ranking + extremes


def _each_cell(model: Model) -> int:
    n, k = model.n, model.k
    return n * (4 * k + 40) + 60 * k + 200
