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

_SEED = re.compile(r"seed[\W_]?\d+", re.IGNORECASE)


class _Point(NamedTuple):
    """What one row is about."""

    label: int | str
    model: Model
    case: Case
    done: float  # the fraction of the table that is there once this row is


def _numbers_in(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,12}", name)]


def _steps_in_recipes(recipes: Sequence[dict[str, Any]]) -> list[int] | None:
    """Only the recipes of one run differ in nothing but their steps."""
    steps = [recipe.get("steps") for recipe in recipes]
    shared = set(recipes[0]).intersection(*recipes) - {"steps"}
    is_one_run = all(recipe[key] == recipes[0][key] for recipe in recipes for key in shared)
    whole_steps = [step for step in steps if isinstance(step, int)]
    return whole_steps if is_one_run and len(set(whole_steps)) == len(recipes) else None


def _steps_in_names(names: Sequence[str]) -> list[int] | None:
    """The one number that tells the names apart, unless it is called a seed."""
    if len({tuple(_SEED.findall(name)) for name in names}) > 1:
        return None
    numbers = [_numbers_in(name) for name in names]
    if len({len(in_one_name) for in_one_name in numbers}) > 1:
        return None
    varying = [list(column) for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    return varying[0] if len(varying) == 1 else None


def steps_of(models: Sequence[Model]) -> list[int] | None:
    """Each one's training step, from its recipe or its name, if they can be of one run."""
    if len({(model.k, model.n, model.d) for model in models}) > 1:
        return None
    recipes: list[Any] = [model.metadata.get("recipe") for model in models]
    if all(isinstance(recipe, dict) and "steps" in recipe for recipe in recipes):
        return _steps_in_recipes(recipes)
    return _steps_in_names([model.name for model in models])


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
