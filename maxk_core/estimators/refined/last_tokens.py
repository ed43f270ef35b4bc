"""Groups of last tokens that are estimated apart, since they steer attention differently. Eq. 0.

The estimate ranks tokens by their score under the mean last token. That fails where a few last
tokens rank them in another order, as a backdoor's does. Such *odd* last tokens get their own group.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from maxk_core.arrays import Floats
from maxk_core.estimators.refined.counting import MARGIN
from maxk_core.estimators.refined.tables import Matrices
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Inputs

# Under an odd last token, the maximum is outscored this many times as often as under the mean one,
# and then in this share of the inputs more.
_TIMES_USUAL = 3
_BEYOND_THAT = 0.05


def _roughly_outscored(scores: Floats, inputs: Inputs) -> Floats:
    """(L, n) rows of token scores -> (L,) how often a lower token clearly outscores the maximum.

    It leaves positions out, and draws tokens independently. An exact count would take longer.
    """
    total = np.zeros(len(scores))
    for v, chance in zip(inputs.maxima, inputs.chance, strict=True):
        stronger = np.count_nonzero(scores[:, :v] > scores[:, v, None] + MARGIN, axis=1)
        total += chance * (1 - (1 - stronger / max(v, 1)) ** (inputs.k - 1))
    return total


def odd_last_tokens(c: Circuits) -> NDArray[np.bool_]:
    """(n,): whether the maximum is outscored unusually often when each token is last."""
    rows = np.vstack([c.EQKE, c.EQKE.mean(axis=0)])
    *by_last, usual = _roughly_outscored(rows, c.inputs)
    return np.array(by_last) > _TIMES_USUAL * usual + _BEYOND_THAT


def by_last_token(c: Circuits) -> list[Matrices]:
    """The matrices once for each group. Most models have just one."""
    x = Matrices.of(c)
    is_odd = odd_last_tokens(c)
    if is_odd.all() or not is_odd.any():
        return [x]
    return [replace(x, in_group=group) for group in (~is_odd, is_odd)]
