"""Masks: entries so far below the rest of their matrix that they only say "never". Eq. 18.

Moments describe a quantity that varies moderately, and one entry of -1e9 would swamp them. So the
estimate keeps masked entries apart from ordinary ones. An entry's *depth* is how far it lies below
the largest of its row, which is all that a softmax heeds.
"""

import numpy as np
from numpy.typing import NDArray

from maxk_core.arrays import Floats

Mask = NDArray[np.bool_]

# A mask is this many times as deep as every ordinary entry, and deeper still by `_DECISIVE`.
_TIMES_DEEPER = 3
_TIMES_THE_MEDIAN = 100  # anything deeper than this is a mask, gap or no gap
_DECISIVE = 40.0  # e^-40 is nothing in a softmax
_TOO_DEEP = 1000  # times as deep as a mask need be; any less does the arithmetic no harm


def depths(matrix: Floats) -> Floats:
    return matrix.max(axis=1, keepdims=True) - matrix


def masked(matrix: Floats, times_deeper: float = _TIMES_DEEPER) -> Mask:
    """The entries beyond the first wide gap among the depths. Most matrices have none."""
    depth = depths(matrix)
    ordered = np.sort(depth, axis=None)
    # Each row has one depth of 0. If little else were ordinary, the matrix might simply be large.
    rows, columns = matrix.shape
    deepest = _before_a_gap(ordered[rows * (2 if columns > 4 else 1) :], times_deeper, _DECISIVE)
    # Masks of many depths leave no gap.
    return depth > min(deepest, _TIMES_THE_MEDIAN * ordered[len(ordered) // 2] + _DECISIVE)


def _masked_beside(matrix: Floats, reach: float) -> Mask:
    """The same, given the `_reach` of its softmax's other terms, which tells even a dense mask."""
    depth = depths(matrix)
    beyond_others = _TIMES_DEEPER * reach + _DECISIVE
    deepest = _before_a_gap(np.sort(depth, axis=None), _TIMES_DEEPER, beyond_others)
    return masked(matrix) | (depth > deepest)


def _before_a_gap(ordered: Floats, times: float, more: float) -> float:
    gaps = np.flatnonzero(ordered[1:] > times * ordered[:-1] + more)
    return ordered[gaps[0]] if len(gaps) else np.inf


def _reach(*terms: Floats) -> float:
    """The most that these terms can set two ordinary entries apart."""
    return sum(depths(term)[~masked(term)].max() for term in terms)


def lifted(matrix: Floats, is_masked: Mask) -> Floats:
    """Each masked entry takes the lowest value among the rest of its row."""
    lowest = matrix.min(axis=1, keepdims=True, where=~is_masked, initial=np.inf)
    return np.where(is_masked, lowest, matrix)


def shallower(matrix: Floats, *others: Floats) -> tuple[Floats, Mask]:
    """The same softmax, with very deep masks only as deep as they need be; and those masks.

    `others` are the softmax's other terms. Masked entries keep their order and any small
    differences, which decide where all are masked.
    """
    reach = _reach(*others)
    is_masked = _masked_beside(matrix, reach)
    if not is_masked.any():
        return matrix, is_masked
    enough = _DECISIVE + depths(matrix)[~is_masked].max() + reach
    levels, level_of = np.unique(depths(matrix), return_inverse=True)
    steps = np.diff(levels, prepend=0)
    steps[steps > _TOO_DEEP * enough] = enough
    return -np.cumsum(steps)[level_of].reshape(matrix.shape), is_masked
