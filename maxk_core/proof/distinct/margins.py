"""Bound the margins d_j = logit j - logit v of every input in a cell of distinct tokens.

The steps and the symbols are those of "Margins" in docs/derivations/proof.md. In shapes, C counts
cells and P their distinct pools, and the n rows are the answers j. Weights can overflow, so they
are kept as logs or as shares of their sum, and always in float64. The (n, C) arrays are in a given
`dtype`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from maxk_core.arrays import Floats, Ints
from maxk_core.model.circuits import Circuits
from maxk_core.proof.allowances import Allowances, for_log_theta
from maxk_core.proof.cells import FREE, Cells
from maxk_core.proof.distinct.cells import DistinctSplitter, pool_size
from maxk_core.proof.margins import Margins, normalised, subtract_row_v, take_columns


@dataclass(frozen=True)
class _FixedPositions:
    scores: Floats  # (k, C) log a·b, and -inf at a free position
    log_W: Floats  # (C,)
    m: Floats  # (n, C)
    e_plus_m: Floats  # (n, C)


@dataclass(frozen=True)
class _Pools:
    of_cell: Ints  # (C,) which of the P pools each cell has
    v: Ints  # (P,)
    mean_x: Floats  # (n, P) weighted by a
    log_min_a: Floats  # (C,)
    log_mean_a: Floats  # (C,)
    log_sum_a: Floats  # (C,)
    top_r_share: Floats  # (C,) the sum of the r largest a, over the sum of all


@dataclass(frozen=True)
class _FreePositions:
    mean_y: Floats  # (n, C) weighted by b
    log_min_b: Floats  # (C,)
    log_sum_b: Floats  # (C,)
    log_max_b: Floats  # (C,)


@dataclass(frozen=True)
class _Share:
    """Each is (C,). The log-odds of a share s = F / (W + F) are log(F / W)."""

    log_F0_over_W: Floats
    log_EF_over_W: Floats
    log_F1_over_W: Floats
    log_F1: Floats


class DistinctBounder:
    """Works out the margins of cells, once their maxima have been admitted."""

    def __init__(
        self, circuits: Circuits, splitter: DistinctSplitter, allowances: Allowances
    ) -> None:
        self._circuits = circuits
        self._splitter = splitter
        self._allowances = allowances
        self._direct_logits = (circuits.EU + circuits.PU[-1]).T.copy()  # (n, n) by j and t
        by_j_and_v = circuits.n, circuits.n
        self._min_x = np.zeros(by_j_and_v)
        self._R = np.zeros(by_j_and_v)
        self._min_x_plus_min_y = np.zeros(by_j_and_v)
        self._min_x_plus_max_y = np.zeros(by_j_and_v)

    def admit(self, v: int) -> None:
        """Find the extremes of x and y, over the tokens below v and all positions but the last."""
        EVOU, PVOU = self._circuits.EVOU, self._circuits.PVOU
        x = EVOU[:v] - EVOU[:v, [v]]  # (v, n)
        y = PVOU[:-1] - PVOU[:-1, [v]]  # (k - 1, n)
        min_x = x.min(axis=0)
        self._min_x[:, v] = min_x
        self._R[:, v] = x.max(axis=0) - min_x
        self._min_x_plus_min_y[:, v] = min_x + y.min(axis=0)
        self._min_x_plus_max_y[:, v] = min_x + y.max(axis=0)

    def margins(self, cells: Cells, dtype: type) -> Margins:
        """The cells must all have a free position, or all have none."""
        tokens = cells.tokens.T.astype(np.int64, order="C")  # (k, C)
        t = tokens[-1]
        v = cells.v.astype(np.int64)
        r = np.sum(tokens == FREE, axis=0)
        fixed = self._fixed_positions(tokens, v, dtype)
        if not r.any():
            return self._of_single_inputs(t, fixed, dtype)

        pools = self._pools(cells, r)
        free = self._free_positions(tokens, v, dtype)
        share = self._share(fixed, pools, free, r)
        delta = self._allowances.delta(t, fixed.scores, fixed.log_W, share.log_F1)
        log_theta0, log_theta1 = self._tilt(share)
        return Margins(
            l_j=self._lower_end(fixed, share, v, dtype),
            h_j=self._upper_end(fixed, pools, share, v, dtype),
            c_j=self._mean(fixed, pools, free, share, dtype),
            slack=self._allowances.slack(delta, dtype),
            log_theta0=log_theta0 - for_log_theta(delta),
            log_theta1=log_theta1 + for_log_theta(delta),
        )

    def _of_single_inputs(self, t: Ints, fixed: _FixedPositions, dtype: type) -> Margins:
        """With no free position, F = 0. So d_j = e + m, and the tilt changes nothing."""
        log_F = np.full(len(t), -np.inf)
        delta = self._allowances.delta(t, fixed.scores, fixed.log_W, log_F)
        d_j = fixed.e_plus_m
        slack = self._allowances.slack(delta, dtype)
        log_theta = np.zeros(len(t))
        return Margins(d_j, d_j, slack, c_j=d_j, log_theta0=log_theta, log_theta1=log_theta)

    def _fixed_positions(self, tokens: Ints, v: Ints, dtype: type) -> _FixedPositions:
        """Step 1: W, m and e."""
        circuits = self._circuits
        t = tokens[-1]
        log_a = circuits.EQKE.take(t * circuits.n + tokens)  # EQKE[t, tokens], but quicker
        log_b = circuits.EQKP.T.take(t, axis=1)
        scores = np.where(tokens == FREE, -np.inf, log_a + log_b)
        attention, log_W = normalised(scores)

        m = subtract_row_v(_attended_logits(circuits, tokens, attention, dtype), v)
        e = subtract_row_v(take_columns(self._direct_logits, t, dtype), v)
        e[v, np.arange(len(v))] = -self._allowances.far
        return _FixedPositions(scores, log_W, m, e + m)

    def _pools(self, cells: Cells, r: Ints) -> _Pools:
        """Step 2: the weights a of each pool's tokens, and their mean value."""
        circuits = self._circuits
        owners, ranked, of_cell = self._splitter.pools(cells)
        L = pool_size(owners)  # (P,)
        v = owners.v.astype(np.int64)
        each_pool = np.arange(len(owners))
        in_pool = np.arange(circuits.n)[:, None] < L  # (n, P) by rank
        log_a = np.where(in_pool, circuits.EQKE[owners.last, ranked.T], -np.inf)  # falls with rank
        shares_by_rank, log_sum_a = normalised(log_a)

        shares_by_token = np.zeros((circuits.n + 1, len(owners)))  # padding goes to the spare row
        shares_by_token[np.where(in_pool, ranked.T, FREE), each_pool] = shares_by_rank
        return _Pools(
            of_cell=of_cell,
            v=v,
            mean_x=subtract_row_v(circuits.EVOU.T @ shares_by_token[:-1], v),
            log_min_a=log_a[L - 1, each_pool][of_cell],
            log_mean_a=(log_sum_a - np.log(L))[of_cell],
            log_sum_a=log_sum_a[of_cell],
            top_r_share=shares_by_rank[: circuits.k].cumsum(axis=0)[r - 1, of_cell],
        )

    def _free_positions(self, tokens: Ints, v: Ints, dtype: type) -> _FreePositions:
        """Step 3: the weights b of the free positions, and their mean value."""
        is_free = tokens == FREE
        log_b = self._circuits.EQKP.T.take(tokens[-1], axis=1)  # (k, C)
        log_free_b = np.where(is_free, log_b, -np.inf)
        shares, log_sum_b = normalised(log_free_b)
        return _FreePositions(
            mean_y=subtract_row_v(self._circuits.PVOU.T.astype(dtype) @ shares.astype(dtype), v),
            log_min_b=np.where(is_free, log_b, np.inf).min(axis=0),
            log_sum_b=log_sum_b,
            log_max_b=log_free_b.max(axis=0),
        )

    @staticmethod
    def _share(fixed: _FixedPositions, pools: _Pools, free: _FreePositions, r: Ints) -> _Share:
        """Step 4: F0, E[F] and F1."""
        log_F0 = np.log(r) + pools.log_min_a + free.log_min_b
        log_EF = pools.log_mean_a + free.log_sum_b
        log_F1 = pools.log_sum_a + np.log(pools.top_r_share) + free.log_max_b
        return _Share(log_F0 - fixed.log_W, log_EF - fixed.log_W, log_F1 - fixed.log_W, log_F1)

    def _lower_end(self, fixed: _FixedPositions, share: _Share, v: Ints, dtype: type) -> Floats:
        """Step 5: l_j."""
        s0 = expit(share.log_F0_over_W).astype(dtype)
        s1 = expit(share.log_F1_over_W).astype(dtype)
        min_f_less_m = take_columns(self._min_x_plus_min_y, v, dtype) - fixed.m
        return np.minimum(s0 * min_f_less_m, s1 * min_f_less_m) + fixed.e_plus_m

    def _upper_end(
        self, fixed: _FixedPositions, pools: _Pools, share: _Share, v: Ints, dtype: type
    ) -> Floats:
        """Step 6: h_j."""
        s0 = expit(share.log_F0_over_W).astype(dtype)
        s1 = expit(share.log_F1_over_W).astype(dtype)
        one_less_s1 = expit(-share.log_F1_over_W).astype(dtype)  # 1 - s1 would lose its digits
        R = take_columns(self._R, v, dtype)
        g = take_columns(self._min_x_plus_max_y, v, dtype) - fixed.m
        F2_over_F1 = self._F2_over_F1(pools, dtype)
        scaled_F2 = F2_over_F1 * s1  # F2 / (W + F1), as one_less_s1 is W / (W + F1)
        s2 = scaled_F2 / (scaled_F2 + one_less_s1)

        R_plus_g = R + g
        up_to_F2 = np.maximum(s0 * R_plus_g, s2 * R_plus_g)
        at_F1 = (F2_over_F1 * R + g) * s1
        return np.maximum(up_to_F2, at_F1) + fixed.e_plus_m

    def _F2_over_F1(self, pools: _Pools, dtype: type) -> Floats:
        """Step 6: F2 = min(X / R, F1), as an (n, C) share of F1. It is above 0, and 1 where R = 0.

        X, F1 and F2 are in units of max b · Σ a here, so that none can overflow.
        """
        X = pools.mean_x - self._min_x[:, pools.v] + self._allowances.for_X  # (n, P)
        X_over_R = X / np.maximum(self._R[:, pools.v], X)  # capped at 1, which F1 never exceeds
        F1: Floats = pools.top_r_share.astype(dtype)
        F2 = np.minimum(take_columns(X_over_R, pools.of_cell, dtype), F1)
        return F2 / F1

    @staticmethod
    def _mean(
        fixed: _FixedPositions, pools: _Pools, free: _FreePositions, share: _Share, dtype: type
    ) -> Floats:
        """Step 7: c_j."""
        mean_s = expit(share.log_EF_over_W).astype(dtype)
        mean_f = take_columns(pools.mean_x, pools.of_cell, dtype) + free.mean_y
        return (mean_f - fixed.m) * mean_s + fixed.e_plus_m

    @staticmethod
    def _tilt(share: _Share) -> tuple[Floats, Floats]:
        """Step 8: log θ0 and log θ1. Each total is the log of (W + F) / W."""
        least_total = np.logaddexp(0, share.log_F0_over_W)
        mean_total = np.logaddexp(0, share.log_EF_over_W)
        greatest_total = np.logaddexp(0, share.log_F1_over_W)
        return mean_total - greatest_total, mean_total - least_total


def _attended_logits(circuits: Circuits, tokens: Ints, attention: Floats, dtype: type) -> Floats:
    """(n, C) Σ attention × (EVOU[token] + PVOU[position]), from (k, C) tokens and attention.

    It is one matrix product, with a row for each token in use, one for FREE, and one for each
    position. A cell's fixed tokens are distinct, and FREE has no attention.
    """
    count = tokens.shape[1]
    in_use = np.zeros(circuits.n + 1, bool)  # FREE, which is -1, indexes the spare last entry
    in_use[tokens] = True
    in_use[FREE] = True
    row_of_token = in_use.cumsum() - 1
    value_of_free = np.zeros(circuits.n)
    values: Floats = np.vstack(
        [circuits.EVOU[in_use[:-1]], value_of_free, circuits.PVOU], dtype=dtype
    )
    attention_by_row: Floats = np.zeros((len(values), count), dtype)
    attention_by_row.put(row_of_token[tokens] * count + np.arange(count), attention)
    attention_by_row[-circuits.k :] = attention
    return values.T @ attention_by_row
