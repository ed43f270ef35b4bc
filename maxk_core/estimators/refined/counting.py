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
    result = np.zeros((len(maxima), c.n))
    for last in range(maxima[-1] + 1):
        first = np.searchsorted(maxima, last)  # a lower maximum cannot have this last token
        v = maxima[first:]
        token_score, position_score = c.EQKE[last], c.EQKP[last]
        bar = token_score[v, None] + position_score + margin  # (V, k), by the maximum's position
        front_is_safe = _front_is_safe(c, last, v, bar)
        last_is_safe = token_score[last] + position_score[-1] <= bar

        # The maximum has each position one time in k. Where it is in front, the last token is
        # one of the v tokens below it.
        max_is_last = 1 - front_is_safe[:, -1]
        max_in_front = np.where(last_is_safe, 1 - front_is_safe, 1)[:, :-1].sum(axis=1) / v
        result[first:, last] = np.where(v == last, max_is_last, max_in_front) / c.k
        ticks.tick(1)
    return result


def _front_is_safe(c: Circuits, last: int, v: Ints, bar: Floats) -> Floats:
    """(V, k): P(no other token before the last scores over `bar`), by the maximum's position."""
    token_score, position_score = c.EQKE[last], c.EQKP[last]
    tokens = np.argsort(token_score)  # the lowest scorer first
    seats = np.argsort(-position_score[:-1])  # the positions before the last, the strictest first
    # allowed[:, i] counts, among the i lowest scorers, those that the input may hold.
    allowed = np.zeros((len(v), c.n + 1))
    np.cumsum((tokens < v[:, None]) & (tokens != last), axis=1, out=allowed[:, 1:])

    # From here the axes are v, the maximum's position, and the seat.
    highest_safe_score = bar[..., None] - position_score[seats]
    under_bar = np.searchsorted(token_score[tokens], highest_safe_score, side="right")
    row_start = (c.n + 1) * np.arange(len(v))[:, None, None]  # in the flattened `allowed`
    safe = allowed.take(row_start + under_bar)  # N_i
    is_open = seats != np.arange(c.k)[:, None]  # the maximum does not sit there
    filled = np.cumsum(is_open, axis=1) - is_open  # i, the open seats before this one
    chance = np.maximum(safe - filled, 0) / np.maximum(allowed[:, -1:, None] - filled, 1)
    return chance.prod(axis=-1, where=is_open)
