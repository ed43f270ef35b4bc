"""Importance sampling of a tiny loss, guided by the proof's cells.

A cell is a set of inputs with one maximum v, and its mass is its probability given v. Its inputs
are proved to have accuracies between two bounds, whose distance is its width. Cells are drawn in
proportion to their doubt, mass × width, and each draw reports the place of one input between the
bounds, from 0 to 1. That is unbiased, and no sample is spent on inputs whose outcome is proved.
"""

import numpy as np

from maxk_core.analysis.truth.measured import Moments, Tally, accuracies, block_size, share_out
from maxk_core.arrays import Floats
from maxk_core.model.circuits import Circuits
from maxk_core.proof.search import BranchAndBound
from maxk_core.running import ticks

CELLS = 300_000


def rare_tally(c: Circuits, metric: str, samples: int, rng: np.random.Generator) -> Tally:
    with ticks.part(0, 2):
        search = BranchAndBound(c, metric, CELLS, pointwise=True).run()
    cells = search.cells
    least_loss, most_loss = search.loss
    least_accuracy = 1 - most_loss
    width = most_loss - least_loss
    doubt = cells.mass * width

    def summed_by_v(values: Floats) -> Floats:
        """A value for each cell -> a sum for each of `c.maxima`."""
        return np.bincount(cells.v, values)[c.maxima].astype(float)

    # The accuracy given v if every input sat at its lower bound. It is summed as a loss, which is
    # small, so that the digits next to 1 survive.
    floor = 1 - summed_by_v(cells.mass * most_loss)
    span = summed_by_v(doubt)

    shares = c.inputs.chance * span
    counts = share_out(samples, shares / (shares.sum() or 1))
    counts[span == 0] = 0
    places = Moments(len(span))
    square_excess = np.zeros(len(span))
    block = block_size(c.n)
    for i in np.flatnonzero(counts):
        doubtful = np.flatnonzero((cells.v == c.maxima[i]) & (doubt > 0))
        times_drawn = rng.multinomial(counts[i], doubt[doubtful] / doubt[doubtful].sum())
        drawn = np.repeat(doubtful, times_drawn)
        for start in range(0, len(drawn), block):
            rows = drawn[start : start + block]
            accuracy = accuracies(c, search.splitter.draw(cells[rows], rng))[metric]
            place = np.clip((accuracy - least_accuracy[rows]) / width[rows], 0, 1)
            places.add(np.full(len(rows), i), place)
            # Each term is (loss² - least_loss²) / width.
            square_excess[i] += (1 - place) @ (1 - accuracy + least_loss[rows])
            ticks.tick(0.5 + 0.5 * (counts[:i].sum() + start) / counts.sum())
    least_square_loss = summed_by_v(cells.mass * least_loss**2)
    square_loss = least_square_loss + span * square_excess / np.maximum(counts, 1)
    return Tally(places, exact=span == 0, floor=floor, span=span, square_loss=square_loss)
