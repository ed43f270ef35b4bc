"""Bound the margins d_j = logit j - logit v of every input in a cell with repeats.

A margin is e plus a weighted mean of values. Three groups of positions add to that mean in turn:
the fixed ones, those with loose tokens, and the draws from the pool. The steps and the symbols are
those of "Margins with repeats" in docs/derivations/proof.md. In shapes, C counts cells and P their
distinct pools, and the n rows are the answers j. Weights are kept as logs or as shares of their
sum, and always in float64. The (n, C) arrays are in a given `dtype`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.proof.allowances import NEGLIGIBLE, Allowances, for_log_theta
from maxk_core.proof.cells import FREE, Cells
from maxk_core.proof.margins import Ends, Margins, normalised, subtract_row_v, take_columns
from maxk_core.proof.repeats.cells import (
    RepeatsSplitter,
    chance_of_copies,
    pool_size,
    toggled,
)

# The log of the weight of a group with nothing in it. Unlike -inf, it makes no NaN.
_LOG_ZERO = -1e300


@dataclass(frozen=True)
class _FixedPositions:
    scores: Floats  # (k, C) log a·b, and -inf at an open position
    log_W: Floats  # (C,)
    m: Floats  # (n, C)
    e: Floats  # (n, C)


@dataclass(frozen=True)
class _OpenPositions:
    shares: Floats  # (k, C) of Σ b
    log_min_b: Floats  # (C,)
    log_mean_b: Floats  # (C,)
    log_max_b: Floats  # (C,)


@dataclass(frozen=True)
class _LooseTokens:
    log_sum_a: Floats  # (C,)
    mean_x: Floats  # (n, C) weighted by a
    tau: Floats  # (C,)


@dataclass(frozen=True)
class _Draws:
    first_token: Ints  # (C,)
    first_x: Floats  # (n, C)
    log_first_a: Floats  # (C,)
    log_second_a: Floats  # (C,)


@dataclass(frozen=True)
class _Weights:
    """The logs of the limits on each group's weight. Each is (C,)."""

    log_G0: Floats
    log_G1: Floats
    log_W_plus_G0: Floats
    log_F_first: Floats
    log_F_rest: Floats
    log_G1_plus_F1: Floats


class RepeatsBounder:
    """Works out the margins of cells, once their maxima have been admitted.

    The mean takes most of the work. Without `with_mean`, it is left out.
    """

    def __init__(
        self, circuits: Circuits, splitter: RepeatsSplitter, allowances: Allowances, with_mean: bool
    ) -> None:
        self._circuits = circuits
        self._splitter = splitter
        self._allowances = allowances
        self._with_mean = with_mean
        self._direct_logits = (circuits.EU + circuits.PU[-1]).T.copy()  # (n, n) by j and t
        self._token_logits = circuits.EVOU.T.copy()  # (n, n) by j and token
        by_j_and_v = circuits.n, circuits.n
        self._R = np.zeros(by_j_and_v)
        self._min_y = np.zeros(by_j_and_v)
        self._max_y = np.zeros(by_j_and_v)
        self._min_x_plus_min_y = np.zeros(by_j_and_v)
        self._max_x_plus_max_y = np.zeros(by_j_and_v)

    def admit(self, v: int) -> None:
        """Find the extremes of x and y, over the tokens up to v and all positions but the last."""
        EVOU, PVOU = self._circuits.EVOU, self._circuits.PVOU
        x = EVOU[: v + 1] - EVOU[: v + 1, [v]]  # (v + 1, n)
        y = PVOU[:-1] - PVOU[:-1, [v]]  # (k - 1, n)
        min_x, max_x = x.min(axis=0), x.max(axis=0)
        min_y, max_y = y.min(axis=0), y.max(axis=0)
        self._R[:, v] = max_x - min_x
        self._min_y[:, v] = min_y
        self._max_y[:, v] = max_y
        self._min_x_plus_min_y[:, v] = min_x + min_y
        self._max_x_plus_max_y[:, v] = max_x + max_y

    def margins(self, cells: Cells, dtype: type) -> Ends:
        """The cells must all have an open position, or all have none."""
        entries = cells.tokens.T.astype(np.int64, order="C")  # (k, C)
        t = entries[-1]
        v = cells.v.astype(np.int64)
        fixed = self._fixed_positions(entries, v, dtype)
        if entries.min() >= 0:
            delta = self._allowances.delta(t, fixed.scores, fixed.log_W, np.full(len(t), -np.inf))
            d_j = fixed.e + fixed.m
            return Ends(l_j=d_j, h_j=d_j, slack=self._allowances.slack(delta, dtype))

        opened = self._open_positions(entries)
        loose = self._loose_tokens(entries, v, opened, dtype)
        draws = self._draws(cells, v, dtype)
        weights = _weights(fixed, opened, loose, draws, cells.free)
        delta = self._allowances.delta(t, fixed.scores, fixed.log_W, weights.log_G1_plus_F1)
        l_j, h_j = self._ends(fixed, loose, draws, weights, v, dtype)
        slack = self._allowances.slack_of_groups(delta, dtype)
        if not self._with_mean:
            return Ends(l_j=l_j, h_j=h_j, slack=slack)

        c_j, log_mean_total = self._mean(cells, fixed, opened, loose, draws, dtype)
        log_greatest_total = np.logaddexp(fixed.log_W, weights.log_G1_plus_F1)
        return Margins(
            l_j=l_j,
            h_j=h_j,
            c_j=c_j,
            slack=slack,
            # Step 8
            log_theta0=log_mean_total - log_greatest_total - for_log_theta(delta),
            log_theta1=log_mean_total - weights.log_W_plus_G0 + for_log_theta(delta),
        )

    def _fixed_positions(self, entries: Ints, v: Ints, dtype: type) -> _FixedPositions:
        """Step 1: W, m and e."""
        circuits = self._circuits
        t = entries[-1]
        is_fixed = entries >= 0
        log_a = circuits.EQKE.take(t * circuits.n + np.maximum(entries, 0))
        log_b = circuits.EQKP.T.take(t, axis=1)
        scores = np.where(is_fixed, log_a + log_b, -np.inf)
        attention, log_W = normalised(scores)

        from_tokens = _mean_of_rows(circuits.EVOU, entries, attention, is_fixed, dtype)
        from_positions: Floats = circuits.PVOU.T.astype(dtype) @ attention.astype(dtype)
        m = subtract_row_v(from_tokens + from_positions, v)
        e = subtract_row_v(take_columns(self._direct_logits, t, dtype), v)
        e[v, np.arange(len(v))] = -self._allowances.far
        return _FixedPositions(scores, log_W, m, e)

    def _open_positions(self, entries: Ints) -> _OpenPositions:
        """Step 2: the weights b of the open positions."""
        is_open = entries < 0
        log_b = self._circuits.EQKP.T.take(entries[-1], axis=1)  # (k, C)
        log_open_b = np.where(is_open, log_b, -np.inf)
        shares, log_sum_b = normalised(log_open_b)
        return _OpenPositions(
            shares=shares,
            log_min_b=np.where(is_open, log_b, np.inf).min(axis=0),
            log_mean_b=log_sum_b - np.log(is_open.sum(axis=0)),
            log_max_b=log_open_b.max(axis=0),
        )

    def _loose_tokens(
        self, entries: Ints, v: Ints, opened: _OpenPositions, dtype: type
    ) -> _LooseTokens:
        """Step 3: the weights a of the loose tokens, their mean value, and τ."""
        circuits = self._circuits
        is_loose = entries < FREE
        tokens = np.maximum(toggled(entries), 0)
        log_a = np.where(is_loose, circuits.EQKE.take(entries[-1] * circuits.n + tokens), _LOG_ZERO)
        shares, log_sum_a = normalised(log_a)
        mean_x = subtract_row_v(_mean_of_rows(circuits.EVOU, tokens, shares, is_loose, dtype), v)

        strongest = tokens[shares.argmax(axis=0), np.arange(len(v))]
        q = np.where(tokens == strongest, 0, shares).sum(axis=0)
        log_gamma = opened.log_max_b - opened.log_min_b
        odds = np.expm1(np.minimum(log_gamma, NEGLIGIBLE)) * q
        tau = np.where(log_gamma > NEGLIGIBLE, 1, odds / (1 + odds))
        return _LooseTokens(log_sum_a, mean_x, tau)

    def _draws(self, cells: Cells, v: Ints, dtype: type) -> _Draws:
        """Step 4: the pool's first token, and the strongest of the rest, which is its second."""
        EQKE = self._circuits.EQKE
        first, second = self._splitter.pool_tokens(cells, np.array([[0], [1]])).astype(np.int64)
        first_x = subtract_row_v(take_columns(self._token_logits, first, dtype), v)
        return _Draws(first, first_x, EQKE[cells.last, first], EQKE[cells.last, second])

    def _ends(
        self,
        fixed: _FixedPositions,
        loose: _LooseTokens,
        draws: _Draws,
        weights: _Weights,
        v: Ints,
        dtype: type,
    ) -> tuple[Floats, Floats]:
        """Step 6: l_j and h_j, which mirror each other."""
        s0 = expit(weights.log_G0 - fixed.log_W).astype(dtype)
        s1 = expit(weights.log_G1 - fixed.log_W).astype(dtype)
        s_first = expit(weights.log_F_first - weights.log_W_plus_G0).astype(dtype)
        s_rest = expit(weights.log_F_rest - weights.log_W_plus_G0).astype(dtype)

        def end(
            outermost: Callable[..., Floats], loose_x: Floats, y: Floats, rest_value: Floats
        ) -> Floats:
            to_loose = loose_x + y - fixed.m
            known = fixed.m + outermost(s0 * to_loose, s1 * to_loose)
            by_first = s_first * (draws.first_x + y - known)
            by_rest = s_rest * (rest_value - known)
            return fixed.e + known + outermost(outermost(by_first, by_rest), 0)

        def by_v(table: Floats) -> Floats:
            return take_columns(table, v, dtype)

        tau_R = loose.tau.astype(dtype) * by_v(self._R)
        l_j = end(np.minimum, loose.mean_x - tau_R, by_v(self._min_y), by_v(self._min_x_plus_min_y))
        h_j = end(np.maximum, loose.mean_x + tau_R, by_v(self._max_y), by_v(self._max_x_plus_max_y))
        return l_j, h_j

    def _mean(
        self,
        cells: Cells,
        fixed: _FixedPositions,
        opened: _OpenPositions,
        loose: _LooseTokens,
        draws: _Draws,
        dtype: type,
    ) -> tuple[Floats, Floats]:
        """Step 7: c_j, and the log of E[W + G + F]."""
        circuits = self._circuits
        chances = chance_of_copies(cells, draws.first_token)
        copies = np.arange(circuits.k)[:, None]
        mean_copies = np.sum(chances * copies, axis=0)
        mean_others = np.sum(chances * (cells.free - copies), axis=0)  # no chance of more than r
        log_rest_a, rest_x = self._rest_of_pools(cells, dtype)
        log_mean_weights = [
            fixed.log_W,
            opened.log_mean_b + loose.log_sum_a,
            opened.log_mean_b + draws.log_first_a + _log(mean_copies),
            opened.log_mean_b + log_rest_a + _log(mean_others),
        ]
        shares, log_mean_total = normalised(np.array(log_mean_weights))
        of_fixed, of_loose, of_first, of_rest = shares.astype(dtype)

        mean_y: Floats = circuits.PVOU.T.astype(dtype) @ opened.shares.astype(dtype)
        c_j = subtract_row_v(mean_y, cells.v) * (of_loose + of_first + of_rest)
        c_j += of_fixed * fixed.m
        c_j += of_loose * loose.mean_x
        c_j += of_first * draws.first_x
        c_j += of_rest * rest_x
        return c_j + fixed.e, log_mean_total

    def _rest_of_pools(self, cells: Cells, dtype: type) -> tuple[Floats, Floats]:
        """Over each pool less its first token: (C,) log of the mean a, and (n, C) the mean x."""
        circuits = self._circuits
        owners, of_cell = cells.by_pool()
        log_a = np.where(self._splitter.in_rest(owners), circuits.EQKE[owners.last], _LOG_ZERO)
        shares, log_sum_a = normalised(log_a.T)  # (n, P)
        log_mean_a = log_sum_a - np.log(np.maximum(pool_size(owners) - 1, 1))
        mean_x = subtract_row_v(self._token_logits @ shares, owners.v)
        return log_mean_a[of_cell], take_columns(mean_x, of_cell, dtype)


def _weights(
    fixed: _FixedPositions, opened: _OpenPositions, loose: _LooseTokens, draws: _Draws, r: Ints
) -> _Weights:
    """Step 5."""
    log_G0 = loose.log_sum_a + opened.log_min_b
    log_G1 = loose.log_sum_a + opened.log_max_b
    log_r_times_max_b = _log(r) + opened.log_max_b
    log_F_first = log_r_times_max_b + draws.log_first_a
    log_F_rest = log_r_times_max_b + draws.log_second_a
    return _Weights(
        log_G0=log_G0,
        log_G1=log_G1,
        log_W_plus_G0=np.logaddexp(fixed.log_W, log_G0),
        log_F_first=log_F_first,
        log_F_rest=log_F_rest,
        log_G1_plus_F1=np.logaddexp(log_G1, np.maximum(log_F_first, log_F_rest)),
    )


def _log(count: Floats | Ints) -> Floats:
    """The log of a count that may be 0."""
    return np.log(count, out=np.full(len(count), _LOG_ZERO), where=count > 0)


def _mean_of_rows(
    table: Floats, rows: Ints, shares: Floats, counted: np.ndarray, dtype: type
) -> Floats:
    """(n, C) Σ share × table[row], over those of the (k, C) rows that are `counted`.

    A cell knows few of its tokens, so a sparse product takes far fewer operations.
    """
    by_cell = counted.T
    starts = np.append(0, counted.sum(axis=0).cumsum())
    entries = shares.T[by_cell].astype(dtype), rows.T[by_cell], starts
    product: Floats = csr_array(entries, shape=(len(by_cell), len(table))) @ table.astype(dtype)
    return product.T.copy()
