"""From a cell's margins to (2, C) bounds on its loss, which is 1 - accuracy.

Each metric gives bounds that hold for every input of the cell, and tighter ones on the mean under
the tilt. Both functions overwrite the margins.
"""

import numpy as np
from scipy.special import expit

from maxk_core.arrays import Floats
from maxk_core.estimators.proof.margins import Margins

_TINY = 1e-300
_CLOSING = 1e-14  # covers the few operations on one number for each cell that end a bound


def _exponentiate(margins: Floats) -> tuple[Floats, Floats]:
    """Replace margins by exp(margin - top). Gives the top, and the log of the sum of exp."""
    top = margins.max(axis=0)
    margins -= top
    np.exp(margins, out=margins)
    return top, top + np.log(margins.sum(axis=0))


def _outward(ends: Floats) -> Floats:
    return np.clip(ends + np.array([[-_CLOSING], [_CLOSING]]), 0, 1)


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
    slack = m.slack
    if m.low is m.high:
        z = _exponentiate(m.low)[1]
        return (ends := _outward(expit([z - slack, z + slack]))), ends
    part = m.part_of(m.high)
    (low_top, least), (high_top, most) = _exponentiate(m.low), _exponentiate(m.high)
    least, most = least - slack, most + slack
    below = _least_mean_sigmoid(least, np.clip(_exponentiate(m.mean)[1] - slack, least, most), most)
    # Each exp(margin) lies under its chord, and the loss is concave in their sum.
    chords = np.einsum("jc,jc->c", m.high, part) + np.exp(
        np.minimum(low_top - high_top, 0)
    ) * np.einsum("jc,jc->c", m.low, 1 - part)
    above = expit(high_top + np.log(chords + _TINY) + 3 * slack)
    return _outward(expit([least, most])), _outward(np.array([below, above]))


def argmax(m: Margins) -> tuple[Floats, Floats]:
    """The loss is 1 where some margin is above 0. The means are by Markov's inequality."""
    least, most = m.low.max(axis=0) - m.slack, m.high.max(axis=0) + m.slack
    ends = np.array([least > 0, most >= 0], dtype=float)
    if m.low is m.high:
        return ends, ends
    mean = m.mean.max(axis=0) - m.slack
    below = np.maximum(mean, 0) / np.maximum(np.maximum(most, mean), _TINY)
    above = (m.part_of(-m.slack) * (m.high >= -m.slack)).sum(axis=0)
    return ends, _outward(np.array([below, above]))
