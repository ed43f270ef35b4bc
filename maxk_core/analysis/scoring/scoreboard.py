"""`score`: each method's errors on each model, beside those of sampling for as long.

A_v is the soft accuracy given the maximum v, and P(v) is that maximum's probability.
"""

import math
import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from itertools import islice, product
from typing import Any, NamedTuple

import pandas as pd

from maxk_core import __version__, limits
from maxk_core.analysis.compare import error_per_v
from maxk_core.analysis.saved.spreadsheet import on_one_line
from maxk_core.analysis.scoring import suite
from maxk_core.analysis.scoring.suite import SuiteModel
from maxk_core.analysis.scoring.summary import FAILED, OK, OWN, UNSUPPORTED, ranking, sampling_name
from maxk_core.analysis.scoring.truth_and_baseline import (
    precise_truth,
    sampled_accuracies,
    truth_error_per_v,
)
from maxk_core.arrays import Floats
from maxk_core.checkpoints.loading import ModelSource, load_model
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator, UnsupportedError
from maxk_core.estimators.methods import (
    Method,
    check_methods,
    estimate,
    restart_workers_for,
    with_revision,
)
from maxk_core.model import phrases
from maxk_core.model.inputs import Repeats
from maxk_core.model.weights import Model
from maxk_core.running import ticks, worker
from maxk_core.running.dispatcher import Call
from maxk_core.running.executor import as_finished, outcomes
from maxk_core.running.workers import OverrunError

USUAL_METHODS = ("paper", "refined")
TRUTH_SAMPLES = 300_000  # for each model of the user's own
MOST_MODELS = 1000
TIME_LIMIT = 600.0  # seconds, for one method on one model
_MOST_OVERRUNS = 3  # of one method, which is then given no more models
_LEAST_LOSS = 1e-12  # a smaller loss is rounding, and would make a ratio infinite

_Place = tuple[int, int]  # of a race's model among the models, and of its method among the methods


class _Attempt(NamedTuple):
    method: str
    seconds: float
    accuracies: Floats | None  # (V,) A_v, unless the method gave none
    status: str = OK
    message: str = ""  # its warnings, or why it gave no answer


def _attempt(model: Model, method: Estimator, bins: int) -> _Attempt:
    """Timed by the clock, which also counts a method's other threads, processes and devices."""
    start = time.perf_counter()
    try:
        result = estimate(model, bins, method)
    except MaxKError as error:
        status = UNSUPPORTED if isinstance(error, UnsupportedError) else FAILED
        return _Attempt(method.name, time.perf_counter() - start, None, status, on_one_line(error))
    seconds = time.perf_counter() - start
    accuracies = result.per_v["estimate"].to_numpy()
    return _Attempt(method.name, seconds, accuracies, message=on_one_line(*result.warnings))


def _race(
    _place: _Place, model: Model, method: Estimator, bins: int, time_limit: float
) -> list[_Attempt]:
    """In a worker: the method, and then sampling for as long."""
    _ = model.circuits  # both start from these, so neither pays for them
    with worker.time_limit(time_limit):
        attempt = _attempt(model, method, bins)
    start = time.perf_counter()
    sampled = sampled_accuracies(model, attempt.seconds)
    return [attempt, _Attempt(sampling_name(method.name), time.perf_counter() - start, sampled)]


def _unfinished(method: Estimator, reason: str) -> list[_Attempt]:
    """For a race that gave nothing back. Sampling then has no time to match."""
    message = on_one_line(f"The estimator {method} did not finish. {reason}")
    names = method.name, sampling_name(method.name)
    return [_Attempt(name, math.nan, None, FAILED, message) for name in names]


def _races(
    models: Sequence[Model], methods: Sequence[Estimator], bins: int, time_limit: float
) -> Generator[tuple[_Place, list[_Attempt]], None, None]:
    """The attempts of each race, as it ends. Whatever one method does, the others go on."""
    overruns: Counter[Estimator] = Counter()
    untried: list[_Place] = []

    def calls() -> Iterator[Call]:
        for i, j in product(range(len(models)), range(len(methods))):
            if overruns[methods[j]] < _MOST_OVERRUNS:
                yield (i, j), models[i], methods[j], bins, time_limit
            else:
                untried.append((i, j))

    with closing(outcomes(_race, calls())) as finished:
        for outcome in finished:
            place, _, method, *_ = outcome.call
            if outcome.error is None:
                yield place, outcome.value
                continue
            reason = str(outcome.error) or repr(outcome.error)
            if isinstance(outcome.error, OverrunError):
                overruns[method] += 1
                reason += " Raise it with --time-limit, or with time_limit= in Python."
            yield place, _unfinished(method, reason)
    reason = f"It was not tried, having passed the time limit on {_MOST_OVERRUNS} other models."
    for i, j in untried:
        yield (i, j), _unfinished(methods[j], reason)


def _row(
    entry: SuiteModel, truth: pd.DataFrame, attempt: _Attempt, revision: str
) -> dict[str, Any]:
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
        "revision": revision,
        "model": entry.name,
        "family": entry.family,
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
        "suite": OWN if entry.family == OWN else str(suite.VERSION),
    }


def scores_so_far(
    entries: Sequence[SuiteModel],
    truths: Mapping[str, pd.DataFrame],
    methods: Sequence[Estimator],
    bins: int,
    time_limit: float = TIME_LIMIT,
) -> Generator[pd.DataFrame, None, None]:
    """The rows that are finished, after each race. They are in the order of models and methods."""
    rows: dict[_Place, list[dict[str, Any]]] = {}
    with closing(_races([entry.model for entry in entries], methods, bins, time_limit)) as races:
        for (i, j), attempts in races:
            entry, revision = entries[i], methods[j].revision
            rows[i, j] = [_row(entry, truths[entry.name], one, revision) for one in attempts]
            ticks.tick(len(rows) / (len(entries) * len(methods)))
            yield pd.DataFrame([row for place in sorted(rows) for row in rows[place]])


def _described(model: Model) -> str:
    repeats = [Repeats.phrase] if model.input_kind == Repeats.name else []
    return on_one_line(", ".join([model.name, *phrases.history(model), *repeats]))


def _own_entries(models: Any) -> list[SuiteModel]:
    """Models that would share a name are numbered."""
    is_one = isinstance(models, Mapping) or hasattr(models, "named_modules")
    given = [models] if is_one else limits.one_or_many(models)
    sources = list(islice(given, MOST_MODELS + 1))  # a generator may be endless
    if not 1 <= len(sources) <= MOST_MODELS:
        raise MaxKError(
            f"Give from 1 to {MOST_MODELS:,} models, not {'more' if sources else 'none'}. Leave "
            "them out to score on the standard suite."
        )
    opened = [one if isinstance(one, Model) else load_model(one) for one in sources]
    names = [_described(model) for model in opened]
    counts = Counter(names)
    return [
        SuiteModel(OWN, name if counts[name] == 1 else f"{name} (model {number})", model)
        for number, (name, model) in enumerate(zip(names, opened, strict=True), start=1)
    ]


def _named_truth(name: str, model: Model, samples: int) -> tuple[str, pd.DataFrame]:
    return name, precise_truth(model, samples)


def measured_truths(entries: Sequence[SuiteModel], samples: int) -> dict[str, pd.DataFrame]:
    """By a model's name, in the order of `entries`."""
    calls = [(entry.name, entry.model, samples) for entry in entries]
    truths = {}
    with closing(as_finished(_named_truth, calls)) as finished:
        for name, truth in finished:
            truths[name] = truth
            ticks.tick(len(truths) / len(calls))
    return {entry.name: truths[entry.name] for entry in entries}


def score(
    methods: Method | Iterable[Method] = USUAL_METHODS,
    models: Model | ModelSource | Iterable[Model | ModelSource] | None = None,
    *,
    bins: int = 10,
    samples: int = TRUTH_SAMPLES,
    time_limit: float = TIME_LIMIT,
) -> pd.DataFrame:
    """A row for each method and model, the best method first. By default, on the standard suite.

    Plain sampling, given each method's time, has rows too. `error` is |estimate - truth|, and
    `error_per_v` is Σ P(v)·|estimate - truth| over the maxima v, which decides the order. Where a
    method gives no answer, `status` and `message` say why. `samples` is for the truths of `models`.
    A method fails on a model for which it takes over `time_limit` seconds.
    """
    given = check_methods(methods)
    estimators = list(map(with_revision, given))
    bins = limits.check_bins(bins)
    samples = limits.check_samples(samples)
    time_limit = limits.real("The time limit, in seconds,", time_limit, 0.001, math.inf)
    restart_workers_for(given)
    entries: Sequence[SuiteModel]
    if models is None:
        entries = suite.entries()
        truths = suite.stored_truths()
    else:
        entries = _own_entries(models)
        with ticks.part(0, 2):
            truths = measured_truths(entries, samples)
    tables = scores_so_far(entries, truths, estimators, bins, time_limit)
    with closing(tables), nullcontext() if models is None else ticks.part(1, 2):
        for so_far in tables:
            scores = so_far
    rank = {method: place for place, method in enumerate(ranking(scores))}
    citable = scores.assign(bins=bins, package=f"maxk {__version__}")
    return citable.sort_values(
        "method", key=lambda names: names.map(rank), kind="stable", ignore_index=True
    )
