"""From a cell's margins to (2, C) bounds on its loss, which is 1 - accuracy.

Each metric gives bounds that hold for every input of the cell, then tighter ones on the mean under
the tilt. The margins are overwritten.
"""

import numpy as np
from scipy.special import expit

from maxk_core.arrays import Floats, Ints
from maxk_core.estimators.proof.margins import Margins
from maxk_core.model.circuits import Circuits

_TINY = 1e-300
_CLOSING = 1e-14  # covers the rounding of the last steps, on one number for each cell


def _outward(low: Floats, high: Floats) -> Floats:
    return np.clip([low - _CLOSING, high + _CLOSING], 0, 1)


def _exponentiate(margins: Floats) -> tuple[Floats, Floats]:
    """Replace margins by exp(margin - top). Gives the top, and log Σ exp(margin)."""
    top = margins.max(axis=0)
    margins -= top
    np.exp(margins, out=margins)
    return top.astype(float), top + np.log(margins.sum(axis=0), dtype=float)


def _part_of_the_way(m: Margins, end: Floats) -> Floats:
    """At least (mean - low) / (end - low), whatever the rounding, and at most 1."""
    floor = m.low - (2 * m.slack).astype(m.low.dtype)
    rise = m.mean - floor
    np.subtract(end, floor, out=floor)
    rise /= np.maximum(floor, rise, out=floor)
    return rise


def _least_mean_sigmoid(least: Floats, mean: Floats, most: Floats) -> Floats:
    """A lower bound on E sigmoid(z), for z from `least` to `most` with at least this mean.

    Any slope gives one: sigmoid(z) - slope·z is least at `most` or at its one local minimum.
    """
    start, middle, end = expit([least, mean, most])
    tangent = np.minimum(middle * (1 - middle), (end - middle) / (most - mean + _TINY))
    slope = np.clip([tangent, (end - start) / (most - least + _TINY)], _TINY, 0.25)
    touch = np.clip(np.log(4 * slope / (1 + np.sqrt(1 - 4 * slope)) ** 2), least, most)
    lines = np.minimum(expit(touch) + slope * (mean - touch), end + slope * (mean - most))
    return lines.max(axis=0)


def soft(m: Margins) -> tuple[Floats, Floats]:
    """The loss is sigmoid(z), where z = log Σ exp(margin)."""
    if m.low is m.high:
        _, z = _exponentiate(m.low)
        ends = _outward(expit(z - m.slack), expit(z + m.slack))
        return ends, ends
    part = _part_of_the_way(m, m.high)
    (low_top, least), (high_top, most) = _exponentiate(m.low), _exponentiate(m.high)
    least, most = least - m.slack, most + m.slack
    mean = np.clip(_exponentiate(m.mean)[1] - m.slack, least, most)  # z is convex: Jensen
    # Each exp(margin) lies under its chord, and the loss is concave in their sum.
    chords = np.einsum("jc,jc->c", m.high, part).astype(float)
    chords += np.exp(np.minimum(low_top - high_top, 0)) * np.einsum("jc,jc->c", m.low, 1 - part)
    above = expit(high_top + np.log(chords) + 2 * m.slack)
    below = _least_mean_sigmoid(least, mean, most)
    return _outward(expit(least), expit(most)), _outward(below, above)


def argmax(m: Margins) -> tuple[Floats, Floats]:
    """The loss is 1 where some margin is above 0. The means are by Markov's inequality."""
    least, most = m.low.max(axis=0) - m.slack, m.high.max(axis=0) + m.slack
    ends = np.array([least > 0, most >= 0], dtype=float)
    if m.low is m.high:
        return ends, ends
    mean = np.maximum(m.mean.max(axis=0) - m.slack, 0)
    zero = -m.slack.astype(m.low.dtype)
    above = np.sum(_part_of_the_way(m, zero) * (m.high >= zero), axis=0, dtype=float)
    return ends, _outward(mean / np.maximum(most, mean + _TINY), above)


def first_twins(c: Circuits) -> Ints:
    """For each token, the lowest one whose logit is the same function of the input."""
    columns = np.vstack([c.EVOU, c.PVOU, c.EU, c.PU[-1]]).T + 0.0  # turns -0.0 into 0.0
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(column.tobytes(), j) for j, column in enumerate(columns)])


def break_ties(m: Margins, v: Ints, twins: Ints, far: float) -> None:
    """No allowance for rounding could settle a tie of twins. The lower token wins it."""
    if (twins != np.arange(len(twins))).any():
        for margins in m.low, m.mean, m.high:
            np.copyto(margins, np.where(twins[v] < v, far, -far), where=twins[:, None] == twins[v])
