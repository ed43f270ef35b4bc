"""`score`: each method's errors on each model, beside those of the baselines.

A_v is the soft accuracy given the maximum v, and P(v) is that maximum's probability.
"""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import islice, product
from typing import Any

import pandas as pd

from maxk_core import __version__, limits
from maxk_core.analysis.compare import error_per_v
from maxk_core.analysis.saved.spreadsheet import on_one_line
from maxk_core.analysis.scoring import summary
from maxk_core.analysis.scoring.attempts import Attempt, by_baselines, by_method, precise_truth
from maxk_core.analysis.scoring.fresh import fresh_suite
from maxk_core.analysis.scoring.own import own_suite
from maxk_core.analysis.scoring.suite import Suite, SuiteModel, standard
from maxk_core.analysis.scoring.summary import FAILED, OK
from maxk_core.analysis.truth.intervals import own_error
from maxk_core.checkpoints.loading import ModelSource
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator
from maxk_core.estimators.methods import Method, check_methods, restart_workers_for, with_revision
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.dispatcher import Call
from maxk_core.running.executor import outcomes
from maxk_core.running.workers import OverrunError

USUAL_METHODS = ("paper", "refined")
TIME_LIMIT = 600.0  # seconds, for one method on one model
_MOST_OVERRUNS = 3  # of one method at one b, which is then given no more models
_LEAST_LOSS = 1e-12  # a smaller loss is rounding, and would make a ratio infinite

Contender = tuple[Estimator, int]  # a method, and its number of bins
Models = Model | ModelSource | Iterable[Model | ModelSource]
# What is known of one model. Its truth and its baselines are under their functions, and each
# attempt is under its contender.
_Known = dict[Any, Any]


def _unfinished(contender: Contender, reason: str) -> Attempt:
    method, bins = contender
    message = on_one_line(f"The estimator {method} did not finish. {reason}")
    return Attempt(method.name, method.revision, bins, math.nan, None, FAILED, message)


def _work(
    suite: Suite, contenders: Sequence[Contender], time_limit: float, *, shared: bool
) -> Generator[tuple[str, _Known], None, None]:
    """By name, each model as its work ends. Whatever one method does, the others go on."""
    known: defaultdict[str, _Known] = defaultdict(dict)
    overruns: Counter[Contender] = Counter()
    untried = f"It was not tried, having passed the time limit on {_MOST_OVERRUNS} other models."

    def calls() -> Iterator[Call]:
        for entry in suite.entries:
            name, model = entry.name, entry.model
            if name in suite.truths:
                known[name][precise_truth] = suite.truths[name]
            else:
                yield precise_truth, name, model, suite.samples
            for contender in contenders:
                if overruns[contender] < _MOST_OVERRUNS:
                    yield by_method, name, model, *contender, time_limit
                else:
                    known[name][contender] = _unfinished(contender, untried)
            yield by_baselines, name, model

    with closing(outcomes(operator.call, calls(), shared=shared)) as finished:
        for outcome in finished:
            function, name, _, *arguments = outcome.call
            contender = tuple(arguments[:2])
            if function is not by_method:
                known[name][function] = outcome.result()
            elif outcome.error is None:
                known[name][contender] = outcome.value
            else:
                reason = str(outcome.error) or repr(outcome.error)
                if isinstance(outcome.error, OverrunError):
                    overruns[contender] += 1
                    reason += " `maxk score --time-limit` and `mk.score(time_limit=)` allow more."
                known[name][contender] = _unfinished(contender, reason)
            if known[name].keys() == {precise_truth, by_baselines, *contenders}:
                yield name, known.pop(name)


def truth_error_per_v(model: Model, truth: pd.DataFrame) -> float:
    """The error for each v that a truth is itself expected to have."""
    return float(model.inputs.chance @ own_error(truth["stderr"]))


def _row(entry: SuiteModel, parent: str, truth: pd.DataFrame, attempt: Attempt) -> dict[str, Any]:
    inputs = entry.model.inputs
    true_accuracies = truth["truth"].to_numpy()
    true_value = inputs.overall(true_accuracies)
    if attempt.accuracies is None:
        value = for_each_v = loss_ratio = math.nan
    else:
        value = inputs.overall(attempt.accuracies)
        for_each_v = error_per_v(inputs.chance, attempt.accuracies, true_accuracies)
        loss_ratio = max(1 - value, _LEAST_LOSS) / max(1 - true_value, _LEAST_LOSS)
    return {
        "method": attempt.method,
        "revision": attempt.revision,
        "model": entry.name,
        "family": entry.family,
        "parent": parent,
        "inputs": inputs.name,
        "estimate": value,
        "truth": true_value,
        "error": abs(value - true_value),
        "error_per_v": for_each_v,
        "loss_ratio": loss_ratio,
        "seconds": attempt.seconds,
        "warned": attempt.status == OK and attempt.message != "",
        "status": attempt.status,
        "message": attempt.message,
        "truth_error_per_v": truth_error_per_v(entry.model, truth),
    }


def scores_so_far(
    suite: Suite,
    contenders: Sequence[Contender],
    time_limit: float = TIME_LIMIT,
    *,
    shared: bool = True,
) -> Generator[pd.DataFrame, None, None]:
    """The rows of the models that are finished, after each, in the suite's order.

    Work that is `shared` may have been done, and timed, for someone else.
    """
    entries = {entry.name: entry for entry in suite.entries}
    parent = dict(zip(entries, suite.parents, strict=True))
    most_bins = max(bins for _, bins in contenders)  # which the baselines' rows cite
    rows: dict[str, list[dict[str, Any]]] = {}
    with closing(_work(suite, contenders, time_limit, shared=shared)) as work:
        for name, known in work:
            rows[name] = [
                _row(entries[name], parent[name], known[precise_truth], attempt)
                | {"suite": suite.name, "bins": attempt.bins or most_bins}
                for attempt in [*(known[one] for one in contenders), *known[by_baselines]]
            ]
            ticks.tick(len(rows) / len(entries))
            table = pd.DataFrame([row for model in entries for row in rows.get(model, ())])
            yield table.assign(package=f"maxk {__version__}")


def _bin_counts(bins: int | Iterable[int]) -> list[int]:
    given = list(map(limits.check_bins, islice(limits.one_or_many(bins), limits.MAX_BINS + 1)))
    if not 1 <= len(given) <= limits.MAX_BINS:
        raise MaxKError(f"Give from 1 to {limits.MAX_BINS} numbers of bins.")
    return sorted(set(given))


def _suite(models: Any, fresh: int | None) -> Suite:
    if fresh is None:
        return standard() if models is None else own_suite(models)
    if models is not None:
        raise MaxKError("Give models of your own or a seed for fresh ones, not both.")
    with ticks.part(0, 2):
        return fresh_suite(limits.whole("The seed of fresh models", fresh, 0, limits.MAX_SEED))


def score(
    methods: Method | Iterable[Method] = USUAL_METHODS,
    models: Models | Mapping[str, Models] | None = None,
    *,
    fresh: int | None = None,
    bins: int | Iterable[int] = 10,
    samples: int | None = None,
    time_limit: float = TIME_LIMIT,
) -> pd.DataFrame:
    """A row for each method, b and model, the best first. By default, on the standard suite.

    `models` is a list of your own, or a dict of families' names and lists. `fresh` is a seed from
    which new models are trained instead, which takes minutes. `samples` is for their truths.

    Random and evenly spread sampling have rows too. `error` is |estimate - truth|, and
    `error_per_v` is Σ P(v)·|estimate - truth| over the maxima v, which decides the order. Where a
    method gives no answer, `status` and `message` say why. A method fails on a model for which it
    takes over `time_limit` seconds. `summarise` gives the means and their intervals.
    """
    given = check_methods(methods)
    contenders = list(product(map(with_revision, given), _bin_counts(bins)))
    samples = None if samples is None else limits.check_samples(samples)
    time_limit = limits.real("The time limit, in seconds,", time_limit, 0.001, math.inf)
    restart_workers_for(given)
    suite = _suite(models, fresh)
    suite = replace(suite, samples=samples or suite.samples)
    tables = scores_so_far(suite, contenders, time_limit, shared=False)
    with closing(tables), nullcontext() if fresh is None else ticks.part(1, 2):
        for so_far in tables:
            scores = so_far
    return pd.concat(summary.ranked(scores).values(), ignore_index=True)
