"""The estimators that have names, and the functions that run any estimator on a model."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.note.argument import Argument
from maxk_core.estimators.note.tracing import Trace
from maxk_core.estimators.refined import passes
from maxk_core.estimators.refined.presumptions import refined_warnings
from maxk_core.model.weights import Model, check_model
from maxk_core.running import workers
from maxk_core.running.threads import one_blas_thread

PAPER = Estimator("paper", Argument(), "the note's argument, on the model's real attention scores")
AS_PUBLISHED = Estimator(
    "as-published",
    Argument(scaled=False),
    "the same with the attention scale left out, as in the note's figures",
)
REFINED = Estimator(
    "refined",
    passes.refined_accuracies,
    "ours: conditions on the maximum's position and on its strongest rival token",
    one_v=passes.refined_given,
    forecast=passes.refined_seconds,
    warnings=refined_warnings,
    distributions=passes.refined_distributions,
)
# A plugin adds to these, before anything is served or run.
METHODS = {estimator.name: estimator for estimator in (PAPER, AS_PUBLISHED, REFINED)}

Method = str | Estimator


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    value: float
    per_v: pd.DataFrame  # v, probability, estimate; one row for each possible maximum
    method: str
    bins: int
    warnings: list[str]  # the method's presumptions that this model breaks

    def __repr__(self) -> str:
        lines = [f"Estimate({self.value:.6g}, by {self.method} with b={self.bins})", *self.warnings]
        return "\n  Warning: ".join(lines)


def check_method(method: object) -> Estimator:
    if isinstance(method, Estimator):
        return method
    return METHODS[limits.one_of("The method", method, METHODS)]


def with_steps(method: Estimator) -> Estimator:
    """The method whose steps are shown for this one: itself if it has any, or else `paper`."""
    return method if method.has_steps else PAPER


def refreshed(method: object) -> Estimator:
    """Like `check_method`, but nothing computed earlier is reused for a caller's own estimator.

    The library's entry points use this, since the caller may have edited the code between calls.
    Such an estimator gets a source that no cached result has, and new worker processes, which
    have not imported the old code.
    """
    estimator = check_method(method)
    if estimator.source or estimator == METHODS.get(estimator.name):
        return estimator
    has_built_in_name = estimator.name in METHODS and not METHODS[estimator.name].source
    if has_built_in_name:
        raise MaxKError(f"Two estimators would have the one name {estimator}. Rename yours.")
    workers.renew()
    return replace(estimator, source=uuid.uuid4().hex[:8])


def check_methods(methods: Method | Iterable[Method]) -> list[Estimator]:
    """One method or several, `refreshed` and without repeats."""
    estimators = list(dict.fromkeys(map(check_method, limits.one_or_many(methods))))
    if not estimators:
        raise MaxKError("Name at least one method.")
    if len({method.name for method in estimators}) < len(estimators):
        raise MaxKError(
            "Two different estimators have one name, so their rows would mix. Rename one."
        )
    return [refreshed(method) for method in estimators]


def estimate(
    model: Model,
    bins: int = 10,
    method: Method = "paper",
    *,
    patch: Iterable[str] = (),
    prefixes: str = "cumulative",
    sums: str = "doubling",
) -> Estimate:
    """Estimate the model's soft accuracy from its weights, overall and given each maximum v.

    The last three change the note's argument; `patch` names nodes to replace by the truth.
    """
    c = check_model(model).circuits
    bins = limits.check_bins(bins)
    estimator = check_method(method).changed(patch=patch, prefixes=prefixes, sums=sums)
    warnings: list[str] = []
    with one_blas_thread():
        accuracies = estimator.accuracies(c, bins)
        if estimator.warnings:
            with estimator.reporting_failures():
                warnings += limits.one_or_many(estimator.warnings(c, bins, accuracies) or ())
    per_v = c.inputs.by_maximum(estimate=accuracies)
    value = c.inputs.overall(accuracies)
    return Estimate(value, per_v, method=estimator.name, bins=bins, warnings=warnings)


def trace(
    model: Model,
    v: int,
    bins: int = 10,
    method: Method = "paper",
    *,
    patch: Iterable[str] = (),
    prefixes: str = "cumulative",
    sums: str = "doubling",
) -> Trace:
    """Run the note's argument given that the maximum is `v`, and keep every distribution."""
    c = check_model(model).circuits
    estimator = check_method(method).changed(patch=patch, prefixes=prefixes, sums=sums)
    return estimator.trace(c, limits.check_bins(bins), c.inputs.check_max(v))
