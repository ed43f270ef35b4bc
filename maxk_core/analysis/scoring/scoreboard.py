"""`score`: each method's errors on each model, beside those of sampling for as long.

A_v is the soft accuracy given the maximum v, and P(v) is that maximum's probability.
"""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maxk_core import __version__, limits
from maxk_core.analysis.compare import error_per_v
from maxk_core.analysis.scoring import suite
from maxk_core.analysis.scoring.suite import Entry
from maxk_core.analysis.scoring.summary import FAILED, OK, OWN, UNSUPPORTED, ranking, sampling_name
from maxk_core.analysis.scoring.yardsticks import precise_truth, sampled_accuracies
from maxk_core.analysis.spreadsheet import on_one_line
from maxk_core.arrays import Floats
from maxk_core.errors import MaxKError
from maxk_core.estimators.estimator import Estimator, UnsupportedError
from maxk_core.estimators.methods import Method, check_methods, estimate
from maxk_core.model import loading, phrases
from maxk_core.model.inputs import Repeats
from maxk_core.model.weights import Model
from maxk_core.running import ticks
from maxk_core.running.executor import as_finished

USUAL_METHODS = ("paper", "refined")
TRUTH_SAMPLES = 300_000  # for each model of the user's own
MOST_MODELS = 1000
_LEAST_LOSS = 1e-12  # a smaller loss is rounding, and would make a ratio infinite
_MEAN_OF_HALF_NORMAL = math.sqrt(2 / math.pi)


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
    place: tuple[int, int], model: Model, method: Estimator, bins: int
) -> tuple[tuple[int, int], list[_Attempt]]:
    """In a worker: the method, and then sampling for as long. `place` comes back with them."""
    _ = model.circuits  # both start from these, so neither pays for them
    attempt = _attempt(model, method, bins)
    start = time.perf_counter()
    sampled = sampled_accuracies(model, attempt.seconds)
    sampling = _Attempt(sampling_name(method.name), time.perf_counter() - start, sampled)
    return place, [attempt, sampling]


def _row(entry: Entry, truth: pd.DataFrame, attempt: _Attempt) -> dict[str, Any]:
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
        "model": entry.name,
        "family": entry.family,
        "estimate": value,
        "truth": true_value,
        "error": abs(value - true_value),
        "error_per_v": for_each_v,
        "loss_ratio": loss_ratio,
        "seconds": attempt.seconds,
        "warned": attempt.status == OK and attempt.message != "",
        "status": attempt.status,
        "message": attempt.message,
        "truth_error_per_v": _MEAN_OF_HALF_NORMAL * np.dot(inputs.chance, truth["stderr"]),
        "suite": OWN if entry.family == OWN else str(suite.VERSION),
    }


def scores_so_far(
    entries: Sequence[Entry],
    truths: Mapping[str, pd.DataFrame],
    methods: Sequence[Estimator],
    bins: int,
) -> Iterator[pd.DataFrame]:
    """The rows that are finished, after each race. They are in the order of models and methods."""
    calls = [
        ((i, j), entry.model, method, bins)
        for i, entry in enumerate(entries)
        for j, method in enumerate(methods)
    ]
    rows: dict[tuple[int, int], list[dict[str, Any]]] = {}
    with closing(as_finished(_race, calls)) as races:
        for place, attempts in races:
            entry = entries[place[0]]
            rows[place] = [_row(entry, truths[entry.name], attempt) for attempt in attempts]
            ticks.tick(len(rows) / len(calls))
            yield pd.DataFrame([row for place in sorted(rows) for row in rows[place]])


def _described(model: Model) -> str:
    repeats = [Repeats.phrase] if model.input_kind == Repeats.name else []
    return on_one_line(", ".join([model.name, *phrases.history(model), *repeats]))


def _own_entries(models: Any) -> list[Entry]:
    """Models that would share a name are numbered."""
    is_one_state_dict = isinstance(models, Mapping)
    sources = [models] if is_one_state_dict else list(limits.one_or_many(models))
    if not 1 <= len(sources) <= MOST_MODELS:
        raise MaxKError(
            f"Give from 1 to {MOST_MODELS:,} models, not {len(sources):,}. Leave them out to score "
            "on the standard suite."
        )
    opened = [one if isinstance(one, Model) else loading.open_model(one) for one in sources]
    names = [_described(model) for model in opened]
    counts = Counter(names)
    return [
        Entry(OWN, name if counts[name] == 1 else f"{name} (model {number})", model)
        for number, (name, model) in enumerate(zip(names, opened, strict=True), start=1)
    ]


def _named_truth(name: str, model: Model, samples: int) -> tuple[str, pd.DataFrame]:
    return name, precise_truth(model, samples)


def measured_truths(entries: Sequence[Entry], samples: int) -> dict[str, pd.DataFrame]:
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
    models: Model | loading.Source | Iterable[Model | loading.Source] | None = None,
    *,
    bins: int = 10,
    samples: int = TRUTH_SAMPLES,
) -> pd.DataFrame:
    """A row for each method and model, the best method first. By default, on the standard suite.

    Plain sampling, given each method's time, has rows too. `error` is |estimate - truth|, and
    `error_per_v` is Σ P(v)·|estimate - truth| over the maxima v, which decides the order. Where a
    method gives no answer, `status` and `message` say why. `samples` is for the truths of `models`.
    """
    estimators = check_methods(methods)
    bins = limits.check_bins(bins)
    samples = limits.check_samples(samples)
    entries: Sequence[Entry]
    if models is None:
        entries = suite.entries()
        truths = suite.stored_truths()
    else:
        entries = _own_entries(models)
        truths = measured_truths(entries, samples)
    for so_far in scores_so_far(entries, truths, estimators, bins):
        scores = so_far
    rank = {method: place for place, method in enumerate(ranking(scores))}
    citable = scores.assign(bins=bins, package=f"maxk {__version__}")
    return citable.sort_values(
        "method", key=lambda names: names.map(rank), kind="stable", ignore_index=True
    )
