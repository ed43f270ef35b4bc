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
_DECISIVE = 40.0  # e^-40 is nothing in a softmax
_TOO_DEEP = 1000  # times as deep as a mask need be; any less does the arithmetic no harm


def depths(matrix: Floats) -> Floats:
    return matrix.max(axis=1, keepdims=True) - matrix


def masked(matrix: Floats, times_deeper: float = _TIMES_DEEPER) -> Mask:
    """The entries beyond the first wide gap among the depths. Most matrices have none."""
    depth = depths(matrix)
    ordered = np.sort(depth, axis=None)
    # Each row has one depth of 0. If little else were ordinary, the matrix would simply be large.
    rows, columns = matrix.shape
    ordered = ordered[rows * (2 if columns > 4 else 1) :]
    gaps = np.flatnonzero(ordered[1:] > times_deeper * ordered[:-1] + _DECISIVE)
    return depth > (ordered[gaps[0]] if len(gaps) else np.inf)


def lifted(matrix: Floats, is_masked: Mask | None = None) -> Floats:
    """Each masked entry takes the lowest value among the rest of its row."""
    is_masked = masked(matrix) if is_masked is None else is_masked
    lowest = matrix.min(axis=1, keepdims=True, where=~is_masked, initial=np.inf)
    return np.where(is_masked, lowest, matrix)


def shallower(matrix: Floats, *others: Floats) -> Floats:
    """The same softmax, with very deep masks only as deep as they need be.

    `others` are the softmax's other terms. Masked entries keep their order and any small
    differences, which decide where all are masked.
    """
    is_masked = masked(matrix)
    if not is_masked.any():
        return matrix
    enough = _DECISIVE + sum(depths(lifted(term)).max() for term in (matrix, *others))
    levels, level_of = np.unique(depths(matrix), return_inverse=True)
    steps = np.diff(levels, prepend=0)
    steps[steps > _TOO_DEEP * enough] = enough
    return -np.cumsum(steps)[level_of].reshape(matrix.shape)
