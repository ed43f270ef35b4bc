"""Enclose the margins, logit j - logit v, of every input in a cell.

A margin is direct + known + s·(free - known), where s is the free positions' share of the
attention, and `known` and `free` are the attention-weighted means of the two groups' values.
Cells run along the last axis, so that a sum over logits or positions adds whole rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.proof.cells import FREE, Cells, Ranking
from maxk_core.model.circuits import Circuits

EPS = float(np.finfo(np.float64).eps)
NEGLIGIBLE = 50.0  # a weight of e^-50 is lost in EPS, even n times over


@dataclass(frozen=True)
class Margins:
    """Each is exact to within `slack`. Row v, which is no rival, lies far below the others."""

    low: Floats  # (n, C); the same array as `mean` and `high` for cells of one input
    mean: Floats  # (n, C) under the tilt, which weighs each input by 1 / (1 - s)
    high: Floats  # (n, C)
    slack: Floats  # (C,)
    untilt: Floats  # (2, C) least and greatest ratio of an input's probability to its tilted one


def _softmax(scores: Floats) -> tuple[Floats, Floats]:
    """Down the first axis, with the log of the total weight. -inf leaves an entry out."""
    top = scores.max(axis=0)
    weights = np.exp(scores - top)
    total = weights.sum(axis=0)
    weights /= total
    return weights, top + np.log(total)


def _less_v(logits: Floats, v: Ints) -> Floats:
    logits -= logits[v, np.arange(len(v))]
    return logits


def _columns(table: Floats, columns: Ints, dtype: type) -> Floats:
    """table[:, columns]. Cells come in order, so the columns are few and mostly in runs."""
    starts = np.flatnonzero(np.diff(columns, prepend=-1))
    runs: Floats = table.take(columns[starts], axis=1).astype(dtype)
    return runs.repeat(np.diff(starts, append=len(columns)), axis=1)


class Encloser:
    """Attention is always worked out in float64, and the (n, C) arrays in a given `dtype`."""

    def __init__(self, c: Circuits, ranking: Ranking) -> None:
        self.c, self.ranking = c, ranking
        self.size = 1 + sum(float(np.abs(m).max()) for m in (c.EVOU, c.PVOU, c.EU, c.PU[-1]))
        self.far = 8 * self.size + 2 * NEGLIGIBLE  # beyond any margin
        self._direct = (c.EU + c.PU[-1]).T.copy()  # logit, last token
        self._position_size = np.abs(c.EQKP).max(axis=1)
        # By logit and v, over the tokens and positions that may be free:
        self._least, self._most, self._token_least, self._token_range = np.zeros((4, c.n, c.n))

    def admit(self, v: int) -> None:
        """Get ready for cells with maximum v."""
        tokens, positions = (m - m[:, [v]] for m in (self.c.EVOU[:v], self.c.PVOU[:-1]))
        least, most = tokens.min(axis=0), tokens.max(axis=0)
        self._token_least[:, v], self._token_range[:, v] = least, most - least
        self._least[:, v] = least + positions.min(axis=0)
        self._most[:, v] = most + positions.max(axis=0)

    def rounding(self, dtype: type) -> float:
        """How far working in `dtype` can move a margin, or the log of a sum over margins."""
        return float(np.finfo(dtype).eps) * ((2 * self.c.k + 48) * self.size + 2 * self.c.n)

    def _known(self, tokens: Ints, dtype: type) -> tuple[Floats, Floats, Floats]:
        """The fixed positions' (k, C) scores, their log weight, and their (n, C) mean logits."""
        c, last, count = self.c, tokens[-1], tokens.shape[1]
        scores = c.EQKE.take(last * c.n + tokens) + c.EQKP.T.take(last, axis=1)
        scores[tokens == FREE] = -np.inf
        attention, weight = _softmax(scores)
        used = np.zeros(c.n + 1, bool)  # FREE lands on the spare entry, with no attention
        used[tokens] = used[FREE] = True
        rows = used.cumsum() - 1
        mix: Floats = np.zeros((rows[FREE] + 1 + c.k, count), dtype)
        mix.put(rows[tokens] * count + np.arange(count), attention)
        mix[-c.k :] = attention
        values: Floats = np.vstack([c.EVOU[used[:-1]], np.zeros(c.n), c.PVOU], dtype=dtype)
        return scores, weight, values.T @ mix

    def _free(self, cells: Cells, free: Ints, dtype: type) -> tuple[Floats, Floats, Floats]:
        """The free positions' (3, C) least, mean and greatest log weight, and (n, C) mean values.

        Last, the (n, C) part of the greatest weight that can go to the highest token value.
        """
        c, count = self.c, free.sum(axis=0)
        owners, pools, row = self.ranking.pools(cells)
        size, each = owners.pool_size, np.arange(len(owners))
        inside = np.arange(c.n)[:, None] < size
        scores = c.EQKE[owners.last, pools.T]  # (n, P), falling
        weights, total = _softmax(np.where(inside, scores, -np.inf))
        by_token = np.zeros((c.n + 1, len(owners)))
        by_token[np.where(inside, pools.T, FREE), each] = weights
        from_tokens = _less_v(c.EVOU.T @ by_token[:-1], owners.v)
        strongest = weights[: c.k].cumsum(axis=0)[count - 1, row]

        places = c.EQKP.T.take(cells.last, axis=1)
        worst, places = np.where(free, places, np.inf).min(axis=0), np.where(free, places, -np.inf)
        attention, all_places = _softmax(places)
        log_weights = [
            scores[size - 1, each][row] + np.log(count) + worst,
            (total - np.log(size))[row] + all_places,
            total[row] + np.log(strongest) + places.max(axis=0),
        ]
        values = _less_v(c.PVOU.T.astype(dtype) @ attention.astype(dtype), cells.v)
        values += _columns(from_tokens, row, dtype)

        excess = from_tokens - self._token_least[:, owners.v]
        excess += 4 * EPS * (c.n + NEGLIGIBLE) * self.size
        part = _columns(excess / np.maximum(self._token_range[:, owners.v], excess), row, dtype)
        strongest = strongest.astype(dtype)
        np.minimum(part, strongest, out=part)
        part /= strongest
        return np.array(log_weights), values, part

    def _blur(self, last: Ints, scores: Floats, known: Floats, free: Floats) -> Floats:
        """The relative error of attention weights, from the known and the free log weight.

        Scores are rounded in proportion to their size, but that matters only in a close contest.
        """
        reach = np.abs(known) + np.abs(np.maximum(known, free)) + self._position_size[last]
        blur = 16 * EPS * (reach + NEGLIGIBLE + self.c.n)
        near = known - NEGLIGIBLE - blur
        contested = ((scores >= near).sum(axis=0) > 1) | (free >= near)
        return np.where(contested, np.minimum(blur, 1), 0)

    def margins(self, cells: Cells, dtype: type) -> Margins:
        """For cells that all have a free position, or that all have none."""
        tokens, v = cells.tokens.T.astype(np.int64, order="C"), cells.v.astype(np.int64)
        scores, weight, known = self._known(tokens, dtype)
        base = _less_v(_columns(self._direct, tokens[-1], dtype), v)
        base += _less_v(known, v)
        base[v, np.arange(len(v))] = -self.far
        if not (free := tokens == FREE).any():
            blur = self._blur(tokens[-1], scores, weight, np.full(len(v), -np.inf))
            slack = self.rounding(dtype) + 16 * self.size * blur
            return Margins(base, base, base, slack, np.ones((2, len(v))))

        free_weights, mean, part = self._free(cells, free, dtype)
        odds = free_weights - weight
        least, average, most, rest = expit([*odds, -odds[2]]).astype(dtype)
        mean -= known
        mean *= average

        low = _columns(self._least, v, dtype)
        low -= known
        np.minimum(low * least, np.multiply(low, most, out=low), out=low)

        # The highest value can be kept up only to a knee in the share; past it, the lowest joins.
        rise = _columns(self._most, v, dtype)
        rise -= known
        knee = part * most
        knee /= knee + rest
        high = np.maximum(np.multiply(knee, rise, out=knee), rise * least, out=knee)
        part -= 1
        part *= _columns(self._token_range, v, dtype)
        part += rise
        part *= most
        np.maximum(high, part, out=high)

        for margin in low, mean, high:
            margin += base
        blur = self._blur(tokens[-1], scores, weight, free_weights[2])
        totals = np.logaddexp(0, odds)
        log_ratios = totals[1] - totals[[2, 0]] + np.outer([-4, 4], blur + EPS)
        slack = self.rounding(dtype) + 16 * self.size * blur
        return Margins(low, mean, high, slack, np.exp(np.minimum(log_ratios, 2 * NEGLIGIBLE)))
