"""How often the maximum is outscored, counted exactly from the score matrices. Eq. 16 and 17.

Fix the last token and the maximum's position m. Each other position is then *safe* for the tokens
under some score. Shapes use V for maxima.
"""

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.refined.masks import Mask
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import Distinct
from maxk_core.running import ticks

# Neighbouring tokens often tie harmlessly, so only a clear lead over the maximum is counted.
MARGIN = 1.0


def outscored(
    c: Circuits,
    maxima: Ints,
    margin: float,
    others: Circuits | None = None,
    is_unsafe: Mask | None = None,
) -> Floats:
    """(V, n): P(a lower token's score passes the maximum's by `margin`, and this one is last | v).

    Where v stands several times, its highest score counts. `maxima` must rise. The lower tokens
    may take their scores from `others`. An input also counts if v's position `is_unsafe`.
    """
    others = others or c
    is_unsafe = np.zeros(c.k, bool) if is_unsafe is None else is_unsafe
    given_last = _among_distinct if isinstance(c.inputs, Distinct) else _among_repeats
    result = np.zeros((len(maxima), c.n))
    for last in range(maxima[-1] + 1):
        first = np.searchsorted(maxima, last)  # a lower maximum cannot have this last token
        v = maxima[first:]
        bar = c.EQKE[last, v, None] + c.EQKP[last] + margin  # (V, k), by m
        last_is_safe = others.EQKE[last, last] + others.EQKP[last, -1] <= bar
        result[first:, last] = given_last(others, last, v, bar, last_is_safe, is_unsafe)
        ticks.tick(1)
    return result


def _among_distinct(
    c: Circuits, last: int, v: Ints, bar: Floats, last_is_safe: Mask, is_unsafe: Mask
) -> Floats:
    """(V,): one column of `outscored`. Eq. 16.

    The safe sets are nested, so filling the positions from the strictest to the most lenient makes
    the number of safe inputs a product.
    """
    tokens = np.arange(c.n)
    allowed = (tokens < v[:, None]) & (tokens != last)
    positions = np.argsort(-c.EQKP[last, :-1])  # the positions before the last, the strictest first
    safe = _safe_tokens(c, last, allowed, bar, positions)  # N_i
    is_open = positions != np.arange(c.k)[:, None]  # (k, k-1): the maximum does not sit there
    filled = np.cumsum(is_open, axis=1) - is_open  # i, the open positions before this one
    pool = allowed.sum(axis=1)[:, None, None]
    chance = np.maximum(safe - filled, 0) / np.maximum(pool - filled, 1)
    front_is_safe = chance.prod(axis=-1, where=is_open) * ~is_unsafe  # (V, k)

    # The maximum has each position one time in k. Where it is in front, the last token is one of
    # the v tokens below it.
    max_is_last = 1 - front_is_safe[:, -1]
    max_in_front = np.where(last_is_safe, 1 - front_is_safe, 1)[:, :-1].sum(axis=1) / v
    return np.where(v == last, max_is_last, max_in_front) / c.k


def _among_repeats(
    c: Circuits, last: int, v: Ints, bar: Floats, last_is_safe: Mask, is_unsafe: Mask
) -> Floats:
    """(V,): one column of `outscored`. Eq. 17.

    Here m is the position of v's highest-scoring copy. The other positions are filled
    independently, each with a token below v or, if it scores lower than m, with v.
    """
    positions = np.arange(c.k)
    place = np.argsort(np.argsort(bar[0]))
    may_hold_v = place <= place[:, None]  # (k, k): m, position
    is_open = positions != positions[:, None]
    choices = is_open * v[:, None, None].astype(np.float64) + may_hold_v  # (V, k, k)
    safe = _safe_tokens(c, last, np.arange(c.n) < v[:, None], bar, positions)
    safe_choices = is_open * safe + (may_hold_v & ~is_unsafe)
    fronts = choices[..., :-1].prod(axis=-1)  # (V, k): the ways to fill all but the last position
    safe_fronts = safe_choices[..., :-1].prod(axis=-1)

    ending_in_v = (fronts - safe_fronts * ~is_unsafe[-1]) @ may_hold_v[:, -1]
    ending_below = (fronts - safe_fronts * last_is_safe) @ is_open[:, -1]
    all_inputs = np.vecdot(fronts, choices[..., -1])
    return np.where(v == last, ending_in_v, ending_below) / all_inputs


def _safe_tokens(c: Circuits, last: int, allowed: Mask, bar: Floats, positions: Ints) -> Floats:
    """(V, k, positions): how many of the (V, n) `allowed` tokens score at most `bar` there."""
    token_score = c.EQKE[last]
    tokens = np.argsort(token_score)  # the lowest scorer first
    among_lowest = np.zeros((len(allowed), c.n + 1))  # column i: the allowed among the i lowest
    np.cumsum(allowed[:, tokens], axis=1, out=among_lowest[:, 1:])
    highest_safe_score = bar[..., None] - c.EQKP[last, positions]
    under_bar = np.searchsorted(token_score[tokens], highest_safe_score, side="right")
    row_start = (c.n + 1) * np.arange(len(allowed))[:, None, None]  # in the flattened counts
    return among_lowest.take(row_start + under_bar)
