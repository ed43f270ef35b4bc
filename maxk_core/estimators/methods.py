"""The estimators that have names, and the functions that run any estimator on a model."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import pandas as pd

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import BUILT_IN, Estimator, revision_of_code
from maxk_core.estimators.note.argument import Argument
from maxk_core.estimators.note.tracing import Trace
from maxk_core.estimators.refined import passes
from maxk_core.estimators.refined.presumptions import refined_warnings
from maxk_core.model.weights import Model, check_model
from maxk_core.running import own_code, workers
from maxk_core.running.threads import one_blas_thread

# Raise a method's revision whenever it gives another number for some model.
PAPER = Estimator(
    "paper",
    Argument(),
    "the note's argument, on the model's real attention scores",
    revision="v1",
    cache_key=BUILT_IN,
)
AS_PUBLISHED = Estimator(
    "as-published",
    Argument(scaled=False),
    "the same with the attention scale left out, as in the note's figures",
    revision="v1",
    cache_key=BUILT_IN,
)
REFINED = Estimator(
    "refined",
    passes.refined_accuracies,
    "ours: conditions on the maximum's position and on its strongest rival token",
    one_v=passes.refined_given,
    forecast=passes.refined_seconds,
    warnings=refined_warnings,
    distributions=passes.refined_distributions,
    revision="v3",
    cache_key=BUILT_IN,
)
# A plugin adds to these, before anything is served or run.
METHODS = {estimator.name: estimator for estimator in (PAPER, AS_PUBLISHED, REFINED)}

Method = str | Estimator
MOST_METHODS = 1000  # in one score or sweep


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


def with_revision(method: Estimator) -> Estimator:
    """A caller's own estimator with its revision, and with a key that no cached result has.

    The caller may have edited its code since the last call. Ours, and a plugin's, stay as they are.
    """
    if method.cache_key:
        return method
    if method.name in METHODS and METHODS[method.name].cache_key == BUILT_IN:
        raise MaxKError(f"Two estimators would have the one name {method}. Rename yours.")
    revision = revision_of_code(own_code.digest(method.function))
    return replace(method, revision=revision, cache_key=uuid.uuid4().hex)


def restart_workers_for(methods: Iterable[Estimator]) -> None:
    """Workers that have imported a caller's own code may hold an older version of it."""
    if not all(method.cache_key for method in methods):
        workers.renew()


def check_methods(methods: Method | Iterable[Method]) -> list[Estimator]:
    """One method or several, without repeats."""
    given = list(islice(limits.one_or_many(methods), MOST_METHODS + 1))
    if not given:
        raise MaxKError("Name at least one method.")
    if len(given) > MOST_METHODS:
        raise MaxKError(f"Name at most {MOST_METHODS:,} methods.")
    estimators = list(dict.fromkeys(map(check_method, given)))
    if len({method.name for method in estimators}) < len(estimators):
        raise MaxKError(
            "Two different estimators have one name, so their rows would mix. Rename one."
        )
    return estimators


def estimate(
    model: Model,
    bins: int = 10,
    method: Method = "paper",
    *,
    patch: Iterable[str] | None = None,
    prefixes: str | None = None,
    sums: str | None = None,
) -> Estimate:
    """Estimate the model's soft accuracy from its weights, overall and given each maximum v.

    The last three change the note's argument, and by default are as the method has them. `patch`
    names steps to replace by the truth.
    """
    c = check_model(model).circuits
    bins = limits.check_bins(bins)
    estimator = check_method(method).changed(patch=patch, prefixes=prefixes, sums=sums)
    with one_blas_thread():
        accuracies = estimator.accuracies(c, bins)
        warnings = estimator.warnings_on(c, bins, accuracies)
    per_v = c.inputs.by_maximum(estimate=accuracies)
    value = c.inputs.overall(accuracies)
    return Estimate(value, per_v, method=estimator.name, bins=bins, warnings=warnings)


def trace(
    model: Model,
    v: int,
    bins: int = 10,
    method: Method = "paper",
    *,
    patch: Iterable[str] | None = None,
    prefixes: str | None = None,
    sums: str | None = None,
) -> Trace:
    """Run the note's argument given that the maximum is `v`, and keep every distribution."""
    c = check_model(model).circuits
    estimator = check_method(method).changed(patch=patch, prefixes=prefixes, sums=sums)
    return estimator.trace(c, limits.check_bins(bins), c.inputs.check_max(v))
