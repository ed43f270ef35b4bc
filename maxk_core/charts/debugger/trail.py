"""From one bin to the upstream bin that matters, and so on back to the weights.

The sources of a bin come from the estimate alone. Which of them matters is judged by the truth:

- Of two inputs, it is the one whose true values would move the bin the most.
- Of the last tokens, it is the one with the most loss.
- Of the wrong answers, it is the one that takes the most probability.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy.special import logsumexp

from maxk_core.analysis.truth.observed import of_each_other
from maxk_core.arrays import Floats
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import trace
from maxk_core.estimators.note.graph import STEPS
from maxk_core.estimators.note.sources import (
    Bin,
    Cells,
    NoSourcesError,
    Operand,
    Sources,
    sources_of,
)
from maxk_core.model.weights import Model
from maxk_core.running.cache import remembered
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import LAST, LOGIT


def at_bin(scene: Scene, at: Bin) -> Scene:
    """The scene with the last token and the logit of this bin."""
    return scene.at({LAST: at.last, LOGIT: at.logit})


def _sources(model: Model, v: int, bins: int, method: Estimator, at: Bin) -> Sources:
    return sources_of(remembered(trace, bulky=True)(model, v, bins, method), at)


def sources(scene: Scene, at: Bin) -> Sources:
    e = scene.experiment
    return remembered(_sources, bulky=True)(e.shown, scene.v, e.bins, e.traced.estimator, at)


def true_pairs(scene: Scene, at: Bin, cells: Cells) -> tuple[Floats, Floats]:
    """(S,) samples of the grid's two sides, from the same inputs."""
    scene = at_bin(scene, at)
    x, y = cells.x, cells.y
    if STEPS[at.step].presumes != "copies" and at.step != "against_other":
        return scene.samples(x.upstream.step), scene.samples(y.upstream.step)
    copied = y.upstream.step
    others = of_each_other(scene.experiment.shown, scene.given(copied), copied, scene.logit)

    def total(columns: Floats) -> Floats:
        is_log = STEPS[at.step].kind == "log"
        return logsumexp(columns, axis=1) if is_log else columns.sum(axis=1)

    is_copied = x.upstream.step == copied
    first = total(others[:, : x.copies]) if is_copied else scene.samples(x.upstream.step)
    return first, total(others[:, -y.copies :])


def _in_heaviest_bin(samples: Floats, operand: Operand, masses: Floats) -> Floats:
    """The true values that this bin stands for."""
    edges = len(samples) * np.r_[0, masses.cumsum()][operand.heaviest :]
    return np.sort(samples)[int(edges[0]) : int(edges[1]) + 1]


def upstream(scene: Scene, at: Bin) -> list[Bin]:
    """The bins that this one comes from: both inputs of a pair, and else the one that matters."""
    made_of = sources(scene, at)
    if isinstance(made_of, Cells):
        x, y = made_of.x, made_of.y
        if x.upstream.step == y.upstream.step:
            return [max(x, y, key=lambda operand: operand.copies).upstream]
        true_x, true_y = true_pairs(scene, at, made_of)
        masses, combine = scene.trace.masses, made_of.combine
        held_x, held_y = x.means[[x.heaviest]], y.means[[y.heaviest]]
        by_x = combine(_in_heaviest_bin(true_x, x, masses), held_y) - combine(held_x, held_y)
        by_y = combine(held_x, _in_heaviest_bin(true_y, y, masses)) - combine(held_x, held_y)
        is_x_first = np.abs(by_x).mean() >= np.abs(by_y).mean()
        return [x.upstream, y.upstream] if is_x_first else [y.upstream, x.upstream]
    if made_of.kind == "answer":
        return [made_of.upstream[scene.true_logits.rivals[0]]]
    if made_of.kind == "last token":
        seen = scene.observed()
        losses = np.bincount(seen.tokens[:, -1], seen.loss, minlength=scene.v + 1)
        return [made_of.upstream[max(made_of.upstream, key=losses.__getitem__)]]
    return list(made_of.upstream.values())


def trail(scene: Scene, at: Bin) -> Iterator[Bin]:
    """Each bin upstream of this one in turn. It ends at a table, or where sources are hidden."""
    with suppress(NoSourcesError):
        while bins := upstream(scene, at):
            at = bins[0]
            yield at
