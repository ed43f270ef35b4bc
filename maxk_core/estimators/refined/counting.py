"""How often the maximum is outscored, counted exactly from the score matrices."""

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.running import ticks


def outscored(c: Circuits, maxima: Ints, margin: float) -> Floats:
    """(V, n): P(some score passes the maximum's by `margin`, and this token is last | v). Eq. 16.

    Fix the last token and the maximum's position. Each other position is then safe for the tokens
    under some score. Those sets are nested, so filling the positions from the strictest to the
    most lenient makes the number of safe inputs a product. `maxima` must rise.
    """
    n, k = c.n, c.k
    result = np.zeros((len(maxima), n))
    for last in range(maxima[-1] + 1):
        first = np.searchsorted(maxima, last)
        v, token, position = maxima[first:], c.EQKE[last], c.EQKP[last]
        order, seats = np.argsort(token), np.argsort(-position[:-1])
        free = np.zeros((len(v), n + 1))  # of the i lowest scorers, those that an input may hold
        np.cumsum((order < v[:, None]) & (order != last), axis=1, out=free[:, 1:])

        # Axes: v, the maximum's position, another position before the last.
        bar = token[v, None] + position + margin
        under = np.searchsorted(token[order], bar[..., None] - position[seats], side="right")
        safe = free.take(under + (n + 1) * np.arange(len(v))[:, None, None])
        is_open = seats != np.arange(k)[:, None]
        taken = np.cumsum(is_open, axis=1) - is_open
        chance = np.maximum(safe - taken, 0) / np.maximum(free[:, -1:, None] - taken, 1)
        all_safe = chance.prod(axis=-1, where=is_open)

        last_is_safe = token[last] + position[-1] <= bar
        elsewhere = (1 - all_safe * last_is_safe)[:, :-1].sum(axis=1) / v
        result[first:, last] = np.where(v == last, 1 - all_safe[:, -1], elsewhere) / k
        ticks.tick(1)
    return result
