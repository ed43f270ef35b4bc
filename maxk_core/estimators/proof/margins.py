"""Enclose the margins, logit j - logit v, of every input in a cell.

A logit is (1 - s)·known + s·free + direct, where s is the free positions' share of the attention,
and `known` and `free` are the attention-weighted means of the two groups' values. Cells run along
the last axis, so that a sum over logits or positions adds whole rows.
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

    low: Floats  # (n, C)
    mean: Floats  # (n, C) under the tilt, which weighs each input by 1 / (1 - s)
    high: Floats  # (n, C)
    slack: Floats  # (C,)
    untilt: Floats  # (2, C) least and greatest ratio of an input's probability to its tilted one

    def part_of(self, end: Floats) -> Floats:
        """At least (mean - low) / (end - low), whatever the rounding, and at most 1."""
        floor = self.low - (2 * self.slack + 1e-300)
        rise = self.mean - floor
        return rise / np.maximum(end - floor, rise)


def _softmax(scores: Floats) -> tuple[Floats, Floats]:
    """Down the first axis, with the log of the total weight. -inf leaves an entry out."""
    top = scores.max(axis=0)
    weights = np.exp(scores - top)
    total = weights.sum(axis=0)
    return weights / total, top + np.log(total)


class Encloser:
    def __init__(self, c: Circuits, ranking: Ranking) -> None:
        self.c, self.ranking = c, ranking
        self.direct = np.ascontiguousarray((c.EU + c.PU[-1]).T)  # (n, n): logit, last token
        self.size = 1 + sum(float(np.abs(m).max()) for m in (c.EVOU, c.PVOU, c.EU, c.PU[-1]))
        self.position_size = np.abs(c.EQKP).max(axis=1)
        self.extremes = np.zeros((2, c.n, c.n))  # of a free token's margin: end, logit, v

    def admit(self, v: int) -> None:
        """Get ready for cells with maximum v."""
        tokens, positions = (m - m[:, [v]] for m in (self.c.EVOU[:v], self.c.PVOU[:-1]))
        self.extremes[0, :, v] = tokens.min(axis=0) + positions.min(axis=0)
        self.extremes[1, :, v] = tokens.max(axis=0) + positions.max(axis=0)

    def _known(self, tokens: Ints) -> tuple[Floats, Floats, Floats]:
        """The fixed positions' (k, C) scores, their log weight, and their (n, C) mean logits."""
        c, last, count = self.c, tokens[-1], tokens.shape[1]
        scores = np.where(tokens == FREE, -np.inf, c.EQKE[last, tokens] + c.EQKP.T[:, last])
        attention, weight = _softmax(scores)
        by_token = np.zeros((c.n + 1, count))  # FREE lands in the spare row
        by_token[tokens, np.arange(count)] = attention
        used = np.flatnonzero(by_token.any(axis=1))
        return (
            scores,
            weight,
            np.vstack([c.EVOU[used], c.PVOU]).T @ np.vstack([by_token[used], attention]),
        )

    def _free(self, cells: Cells, tokens: Ints) -> tuple[Floats, Floats]:
        """The free positions' (3, C) least, mean and greatest log weight, and mean logits."""
        c, free = self.c, tokens == FREE
        count = free.sum(axis=0)
        owners, pools, row = self.ranking.pools(cells)
        size = owners.pool_size
        scores = c.EQKE[owners.last, pools.T]  # (n, P), falling
        inside = np.arange(c.n)[:, None] < size
        weights, total = _softmax(np.where(inside, scores, -np.inf))
        by_token = np.zeros((c.n + 1, len(owners)))
        by_token[np.where(inside, pools.T, FREE), np.arange(len(owners))] = weights
        from_tokens = c.EVOU.T @ by_token[:-1]
        top = np.log(weights[: c.k].cumsum(axis=0))[count - 1, row] + total[row]
        bottom = scores[size - 1, np.arange(len(owners))][row] + np.log(count)

        places = c.EQKP.T[:, tokens[-1]]
        best = np.where(free, places, -np.inf)
        attention, spread = _softmax(best)
        least = bottom + np.where(free, places, np.inf).min(axis=0)
        mean = (total - np.log(size))[row] + spread
        values = from_tokens.take(row, axis=1)
        values += c.PVOU.T @ attention
        return np.array([least, mean, top + best.max(axis=0)]), values

    def margins(self, cells: Cells) -> Margins:
        """For cells that all have a free position, or that all have none."""
        c, tokens = self.c, np.ascontiguousarray(cells.tokens.T, dtype=np.int64)
        own = cells.v, np.arange(len(cells))
        scores, weight, known = self._known(tokens)
        known -= known[own]
        direct = self.direct.take(tokens[-1], axis=1)
        direct -= direct[own]
        direct += known
        direct[own] = -8 * self.size - 2 * NEGLIGIBLE
        single = not (tokens == FREE).any()
        free_weight, free = (
            (np.full((3, len(cells)), -np.inf), known) if single else self._free(cells, tokens)
        )
        odds = free_weight - weight

        # Scores are rounded in proportion to their size, but that matters only in a close contest.
        reach = np.abs(weight) + np.abs(np.maximum(weight, free_weight[2]))
        blur = 16 * EPS * (reach + self.position_size[tokens[-1]] + NEGLIGIBLE + c.n)
        near = -NEGLIGIBLE - blur
        contested = ((scores - weight > near).sum(axis=0) > 1) | (odds[2] > near)
        blur = np.where(contested, np.minimum(blur, 1), 0)
        slack = self.size * (16 * blur + 16 * EPS * (c.n + c.k))
        if single:
            return Margins(direct, direct, direct, slack, np.ones((2, len(cells))))

        least, mean, most = expit(odds)
        free -= free[own]
        free -= known
        free *= mean
        free += direct
        ends = []
        for extreme, pick in zip(self.extremes, (np.minimum, np.maximum), strict=True):
            end = extreme.take(cells.v, axis=1)
            end -= known
            pick(end * least, np.multiply(end, most, out=end), out=end)
            end += direct
            ends.append(end)
        log_total = np.logaddexp(0, odds)
        ratios = log_total[1] - log_total[[2, 0]] + 4 * np.outer([-1, 1], blur + EPS)
        return Margins(ends[0], free, ends[1], slack, np.exp(np.clip(ratios, -np.inf, 200)))
