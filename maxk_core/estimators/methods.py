"""The three methods behind one function."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from maxk_core import limits
from maxk_core.algebra.distribution import Binning
from maxk_core.arrays import Floats
from maxk_core.estimators.note.argument import propagate
from maxk_core.estimators.refined import refined_accuracies
from maxk_core.model.circuits import Circuits
from maxk_core.model.inputs import max_probabilities, possible_maxima
from maxk_core.model.weights import Model, check_model
from maxk_core.running import ticks

METHODS = {
    "paper": "the note's argument, on the model's real attention scores",
    "as-published": "the same with the attention scale left out, as in the note's figures",
    "refined": "ours: conditions on the maximum's position and on its strongest rival token",
}


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    per_v: pd.DataFrame  # v, probability, estimate; one row for each possible maximum
    method: str
    bins: int


def check_method(method: object) -> str:
    return limits.one_of("The method", method, METHODS)


def circuits_seen_by(model: Model, method: str) -> Circuits:
    return (model.with_scale(1.0) if method == "as-published" else model).circuits


def binned_accuracies(c: Circuits, binning: Binning, v: int | None = None) -> Floats:
    """The note's A_v for each possible maximum, or for `v` alone."""
    maxima = possible_maxima(c.n, c.k) if v is None else np.array([v])
    accuracies: list[float] = []
    for chunk in propagate(c, binning, maxima):
        accuracies.extend(chunk.mean())
        ticks.tick(len(accuracies) / len(maxima))
    return np.clip(accuracies, 0, 1)


def over_all_maxima(per_v: Floats, n: int, k: int) -> float:
    """Σ P(v)·A_v, kept inside [0, 1] against rounding."""
    return float(np.clip(max_probabilities(n, k) @ per_v, 0, 1))


def estimate(model: Model, bins: int = 10, method: str = "paper") -> Estimate:
    """Estimate the model's soft accuracy from its weights, overall and given each maximum v."""
    bins, method = limits.check_bins(bins), check_method(method)
    c = circuits_seen_by(check_model(model), method)
    if method == "refined":
        accuracies = refined_accuracies(c, bins)
    else:
        accuracies = binned_accuracies(c, Binning(bins))
    per_v = pd.DataFrame(
        {
            "v": possible_maxima(c.n, c.k),
            "probability": max_probabilities(c.n, c.k),
            "estimate": accuracies,
        }
    )
    return Estimate(over_all_maxima(accuracies, c.n, c.k), per_v, method, bins)
