"""Roughly how many seconds an experiment's work takes on one core.

Forecasts only decide whether a page asks before it starts. Heavy charts count their work crudely,
as so many estimates and so many samples.
"""

from collections.abc import Iterable

from maxk_core.analysis.truth import rare
from maxk_core.estimators.estimator import Estimator
from maxk_core.model.forward import sampling_seconds
from maxk_core.scene.experiment import Experiment

_SAMPLES_PER_CELL = 1.5  # that take as long as one cell of a proof


def work(e: Experiment, methods: Iterable[Estimator] = (), samples: float = 0) -> float:
    """An estimate by each of these methods, and so many samples."""
    n, k, kind = e.base.n, e.base.k, e.base.input_kind
    estimates = sum(method.seconds(n, k, e.bins, kind) for method in methods)
    return estimates + sampling_seconds(n, samples)


def proof(e: Experiment, cells: int) -> float:
    """A proof of a small model ends early, with a few cells for each input."""
    return work(e, samples=_SAMPLES_PER_CELL * min(cells, 3 * e.base.inputs.count()))


def estimate(e: Experiment) -> float:
    return work(e, [e.estimator])


def estimate_and_truth(e: Experiment) -> float:
    """A rare truth starts with a proof for each metric."""
    proofs = 2 * proof(e, rare.CELLS) if e.rare else 0
    return work(e, [e.estimator], e.samples) + proofs


def trace(e: Experiment) -> float:
    return estimate(e.traced) / len(e.base.inputs.maxima)
