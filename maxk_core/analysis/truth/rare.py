"""Importance sampling of a tiny loss, guided by the proof's cells.

A cell's inputs all have accuracies between two bounds. Cells are drawn in proportion to mass ×
width, and each draw reports where one of its inputs lies between them. That is unbiased, every
draw lies in [0, 1], and no sample is spent on inputs whose outcome is already proved.
"""

import numpy as np

from maxk_core.analysis.truth.measured import Tally, accuracies, block_size, share_out
from maxk_core.estimators.proof.search import Search
from maxk_core.model.circuits import Circuits
from maxk_core.running import ticks

CELLS = 300_000


def rare_tally(c: Circuits, metric: str, samples: int, rng: np.random.Generator) -> Tally:
    with ticks.part(0, 2):
        search = Search(c, metric, CELLS, pointwise=True).run()
    cells, first = search.cells, c.inputs.lowest_max
    least, width = 1 - search.loss[1], search.loss[1] - search.loss[0]
    doubt = cells.mass * width
    # Summed as losses, which are small, so that the digits next to 1 survive.
    most_loss, most_square, span = (
        np.bincount(cells.v, x)[first:].astype(float)
        for x in (cells.mass * search.loss[1], cells.mass * (1 - least**2), doubt)
    )
    shares = search.chance[first:] * span
    counts = share_out(samples, shares / (shares.sum() or 1)) * (span > 0)
    sums, squares, gains = np.zeros((3, len(span)))
    for i in np.flatnonzero(counts):
        own = np.flatnonzero((cells.v == first + i) & (doubt > 0))
        drawn = np.repeat(own, rng.multinomial(counts[i], doubt[own] / doubt[own].sum()))
        for start in range(0, len(drawn), block_size(c.n)):
            rows = drawn[start : start + block_size(c.n)]
            found = accuracies(c, search.ranking.draw(cells[rows], rng))[metric]
            place = np.clip((found - least[rows]) / width[rows], 0, 1)
            sums[i] += place.sum()
            squares[i] += place @ place
            gains[i] += place @ (found + least[rows])  # (found² - least²) / width
            ticks.tick(0.5 + 0.5 * (counts[:i].sum() + start) / counts.sum())
    mean_square = 1 - most_square + span * gains / np.maximum(counts, 1)
    return Tally(counts, sums, squares, span == 0, 1 - most_loss, span, mean_square)
