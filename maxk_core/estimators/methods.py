"""The estimators that have names, and the functions that run any estimator on a model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from maxk_core import limits
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.estimators import refined
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.note.argument import Argument
from maxk_core.estimators.note.tracing import Trace
from maxk_core.model.inputs import check_max, max_probabilities, possible_maxima
from maxk_core.model.weights import Model, check_model


def _refined_seconds(n: int, k: int, bins: int) -> float:
    return 8e-9 * refined.refined_cost(n, k, bins)


PAPER = Estimator("paper", Argument(), "the note's argument, on the model's real attention scores")
AS_PUBLISHED = Estimator(
    "as-published",
    Argument(scaled=False),
    "the same with the attention scale left out, as in the note's figures",
)
REFINED = Estimator(
    "refined",
    refined.refined_accuracies,
    "ours: conditions on the maximum's position and on its strongest rival token",
    one_v=refined.refined_given,
    forecast=_refined_seconds,
    warnings=refined.refined_warnings,
    distributions=refined.refined_distributions,
)
METHODS = {estimator.name: estimator for estimator in (PAPER, AS_PUBLISHED, REFINED)}

Method = str | Estimator


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    per_v: pd.DataFrame  # v, probability, estimate; one row for each possible maximum
    method: str
    bins: int
    warnings: tuple[str, ...] = ()  # the method's presumptions that this model breaks


def check_method(method: object) -> Estimator:
    if isinstance(method, Estimator):
        return method
    return METHODS[limits.one_of("The method", method, METHODS)]


def over_all_maxima(per_v: Floats, n: int, k: int) -> float:
    """Σ P(v)·A_v, kept inside [0, 1] against rounding."""
    return float(np.clip(max_probabilities(n, k) @ per_v, 0, 1))


def estimate(model: Model, bins: int = 10, method: Method = "paper") -> Estimate:
    """Estimate the model's soft accuracy from its weights, overall and given each maximum v."""
    bins, estimator = limits.check_bins(bins), check_method(method)
    c = check_model(model).circuits
    accuracies, n, k = estimator.accuracies(c, bins), c.n, c.k
    per_v = pd.DataFrame(
        {"v": possible_maxima(n, k), "probability": max_probabilities(n, k), "estimate": accuracies}
    )
    warnings = tuple(estimator.warnings(c, bins, accuracies)) if estimator.warnings else ()
    return Estimate(over_all_maxima(accuracies, n, k), per_v, estimator.name, bins, warnings)


def trace(model: Model, v: int, bins: int = 10, method: Method = "paper") -> Trace:
    """Run the note's argument given that the maximum is `v`, and keep every distribution."""
    c, estimator = check_model(model).circuits, check_method(method)
    v, bins = check_max(v, n=c.n, k=c.k), limits.check_bins(bins)
    if estimator.argument is None:
        raise MaxKError(f"{estimator} has no binned intermediates. Trace paper or as-published.")
    return estimator.argument.trace(c, bins, v)
