"""Groups of last tokens that are estimated apart, since they steer attention differently. Eq. 0.

The estimate ranks tokens by their score under the mean last token. That fails where a few last
tokens rank them in another order, as a backdoor's does. Such *odd* last tokens get their own group.
So do those with one pattern of masks, so that no mean mixes masked entries with ordinary ones.
"""

from dataclasses import replace

import numpy as np

from maxk_core.arrays import Floats
from maxk_core.estimators.refined.counting import MARGIN
from maxk_core.estimators.refined.masks import Mask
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


def odd_last_tokens(scores: Floats, inputs: Inputs) -> Mask:
    """(L, n) rows of EQKE -> (L,) whether the maximum is outscored unusually often under each."""
    *by_last, usual = _roughly_outscored(np.vstack([scores, scores.mean(axis=0)]), inputs)
    return np.array(by_last) > _TIMES_USUAL * usual + _BEYOND_THAT


def by_last_token(c: Circuits) -> list[Matrices]:
    """The matrices once for each group. Most models have just one."""
    x = Matrices.of(c)
    alike: dict[bytes, list[int]] = {}
    for last, pattern in enumerate(x.masks):
        alike.setdefault(pattern.tobytes(), []).append(last)
    groups = []
    for tokens in map(np.array, alike.values()):
        is_odd = odd_last_tokens(c.EQKE[tokens], c.inputs)
        groups += [group for group in (tokens[~is_odd], tokens[is_odd]) if len(group)]
    return [replace(x, in_group=np.isin(np.arange(c.n), group)) for group in groups]
