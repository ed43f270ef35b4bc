"""Estimate and truth along a series of checkpoints, and by which weights get noise."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from maxk_core.analysis.results import Growing
from maxk_core.analysis.sweeps.grid import Case, evaluate
from maxk_core.analysis.sweeps.trends import as_result
from maxk_core.model.weights import MATRICES, Model
from maxk_core.running.cache import remembered


def steps_of(models: Sequence[Model]) -> list[int] | None:
    """Each one's training step: from its recipe, or the one number that tells the names apart."""
    recipes = [model.metadata.get("recipe") for model in models]
    steps: list[Any] = [recipe.get("steps") for recipe in recipes if isinstance(recipe, dict)]
    if len(steps) == len(models) and all(isinstance(step, int) for step in steps):
        return steps
    numbers = [[int(text) for text in re.findall(r"\d{1,12}", model.name)] for model in models]
    if len(set(map(len, numbers))) > 1:
        return None
    varying = [list(column) for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    return varying[0] if len(varying) == 1 else None


def _labelled(
    runs: Iterable[tuple[float, object, Model, Case]], column: str, samples: int
) -> Growing:
    """A row for each (fraction done, label, model, case), in this thread: the models differ."""
    rows, labels = [], []
    for fraction, label, model, case in runs:
        rows.append(remembered(evaluate)(model, samples, case))
        labels.append(label)
        result = as_result(rows, fraction)
        result.table.insert(0, column, pd.Series(labels))
        yield result


def along_steps(run: Iterable[tuple[int, Model]], last: int, case: Case, samples: int) -> Growing:
    return _labelled(((s / max(last, 1), s, model, case) for s, model in run), "step", samples)


def along_series(models: Sequence[Model], case: Case, samples: int) -> Growing:
    """By `step` where the checkpoints tell it, and otherwise by `place` in the order given."""
    steps = steps_of(models)
    run = sorted(zip(steps or range(1, len(models) + 1), models, strict=True), key=lambda x: x[0])
    runs = ((i / len(run), x, model, case) for i, (x, model) in enumerate(run, 1))
    return _labelled(runs, "step" if steps else "place", samples)


def sensitivity(model: Model, case: Case, samples: int) -> Growing:
    """No noise, the case's noise on each matrix alone, and the same draw on all of them."""
    variant = case.variant
    variants = {
        "none": replace(variant, sigma=0.0),
        **{name: replace(variant, noise_on=(name,)) for name in MATRICES},
        "all": replace(variant, noise_on=MATRICES),
    }
    runs = (
        (i / len(variants), name, model, case._replace(variant=one))
        for i, (name, one) in enumerate(variants.items(), 1)
    )
    return _labelled(runs, "noise_on", samples)
