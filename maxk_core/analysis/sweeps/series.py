"""Estimate and truth along a series of checkpoints, and by which weights get noise.

Each table is a sweep's, with one more column in front that labels the rows: the training `step`,
the `place` in the series, or what the noise is on.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from maxk_core.analysis.results import Growing
from maxk_core.analysis.sweeps.grid import Case, evaluate
from maxk_core.analysis.sweeps.trends import as_result
from maxk_core.model.weights import MATRICES, Model
from maxk_core.running.cache import remembered


class _Point(NamedTuple):
    """What one row is about."""

    label: int | str
    model: Model
    case: Case
    done: float  # the fraction of the table that is there once this row is


def _numbers_in(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,12}", name)]


def steps_of(models: Sequence[Model]) -> list[int] | None:
    """Each one's training step: from its recipe, or the one number that tells the names apart."""
    recipes = [model.metadata.get("recipe") for model in models]
    steps: list[Any] = [recipe.get("steps") for recipe in recipes if isinstance(recipe, dict)]
    if len(steps) == len(models) and all(isinstance(step, int) for step in steps):
        return steps
    numbers = [_numbers_in(model.name) for model in models]
    if len({len(in_one_name) for in_one_name in numbers}) > 1:
        return None
    varying = [list(column) for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    return varying[0] if len(varying) == 1 else None


def _labelled(points: Iterable[_Point], column: str, samples: int) -> Growing:
    """A row for each point. They are computed in this thread, since their models may differ."""
    rows = []
    labels = []
    for point in points:
        rows.append(remembered(evaluate)(point.model, samples, point.case))
        labels.append(point.label)
        result = as_result(rows, point.done)
        result.table.insert(0, column, pd.Series(labels))
        yield result


def along_steps(run: Iterable[tuple[int, Model]], last: int, case: Case, samples: int) -> Growing:
    """A row for each (step, model) of a training run that ends at step `last`, as it arrives."""
    points = (_Point(step, model, case, done=step / max(last, 1)) for step, model in run)
    return _labelled(points, "step", samples)


def along_series(models: Sequence[Model], case: Case, samples: int) -> Growing:
    """By `step` where the checkpoints tell it, and otherwise by `place` in the order given."""
    steps = steps_of(models)
    if steps:
        column = "step"
        ordered = sorted(zip(steps, models, strict=True), key=lambda pair: pair[0])
    else:
        column = "place"
        ordered = list(enumerate(models, 1))
    points = (
        _Point(label, model, case, done=i / len(ordered))
        for i, (label, model) in enumerate(ordered, 1)
    )
    return _labelled(points, column, samples)


def sensitivity(model: Model, case: Case, samples: int) -> Growing:
    """No noise, the case's noise on each matrix alone, and the same draw on all of them."""
    variant = case.variant
    variants = {
        "none": replace(variant, sigma=0.0),
        **{name: replace(variant, noise_on=(name,)) for name in MATRICES},
        "all": replace(variant, noise_on=MATRICES),
    }
    points = (
        _Point(name, model, case._replace(variant=variants[name]), done=i / len(variants))
        for i, name in enumerate(variants, 1)
    )
    return _labelled(points, "noise_on", samples)
