"""A suite of a user's own models, in one list or in named families."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from maxk_core import limits
from maxk_core.analysis.saved.spreadsheet import on_one_line
from maxk_core.analysis.scoring.suite import ALL, OWN, Suite, SuiteModel
from maxk_core.checkpoints.loading import load_model
from maxk_core.errors import MaxKError
from maxk_core.model import phrases
from maxk_core.model.inputs import Repeats
from maxk_core.model.weights import Model

SAMPLES = 300_000  # for each truth
MOST_MODELS = 1000


def _is_module(source: object) -> bool:
    return hasattr(source, "named_modules")


def _has_families(models: object) -> bool:
    """A state dict is a mapping too, but of tensors."""
    holds_models = Model | str | os.PathLike | list | tuple | Iterator
    return isinstance(models, Mapping) and all(
        isinstance(value, holds_models) or _is_module(value) for value in models.values()
    )


def _family_name(given: object) -> str:
    name = on_one_line(given)
    if name in ("", ALL):
        raise MaxKError(f"A family cannot be named {given!r}. Give it another name.")
    return name


def _sources(models: Any) -> Iterator[tuple[str, Any]]:
    """Each model as it was given, with its family."""
    for name, members in (models if _has_families(models) else {OWN: models}).items():
        is_one = isinstance(members, Mapping) or _is_module(members)
        sources = list(
            islice([members] if is_one else limits.one_or_many(members), MOST_MODELS + 1)
        )
        if not sources and name != OWN:
            raise MaxKError(f"The family {name!r} has no models. Give it some, or leave it out.")
        yield from ((_family_name(name), source) for source in sources)


def _described(model: Model) -> str:
    repeats = [Repeats.phrase] if model.input_kind == Repeats.name else []
    return on_one_line(", ".join([model.name, *phrases.history(model), *repeats]))


def own_suite(models: Any) -> Suite:
    """Models that would share a name are numbered."""
    given = list(islice(_sources(models), MOST_MODELS + 1))  # a generator may be endless
    if not 1 <= len(given) <= MOST_MODELS:
        raise MaxKError(
            f"Give from 1 to {MOST_MODELS:,} models, not {'more' if given else 'none'}. Leave "
            "them out to score on the standard suite."
        )
    opened = [(family, one if isinstance(one, Model) else load_model(one)) for family, one in given]
    counts = Counter(_described(model) for _, model in opened)
    entries = []
    for number, (family, model) in enumerate(opened, start=1):
        name = _described(model)
        suffix = f" (model {number})" if counts[name] > 1 else ""
        entries.append(SuiteModel(family, name + suffix, model))
    return Suite(OWN, tuple(entries), samples=SAMPLES)
