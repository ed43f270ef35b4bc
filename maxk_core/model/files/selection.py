"""Finding the one model among a file's entries."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from maxk_core.errors import MaxKError
from maxk_core.model.files import names
from maxk_core.model.files.contents import METADATA, Contents, Tensor, quote, quote_some
from maxk_core.model.files.names import Guess, Source, UnclearNames
from maxk_core.model.weights import MATRICES

# An optimizer may keep its moments under the weights' own names.
OPTIMIZER = re.compile(r"\b(optimi[sz]ers?(_states?)?(_dict)?|optim|opt|opt_state)\b")
_EARLIER = re.compile(r"(\b|_)(history|checkpoints|snapshots|init|initial|earlier)(\b|_)")
_DEEPEST = 24  # separators in a prefix
_INDEX = re.compile(r"(?<![A-Za-z\d])\d+")


@dataclass(frozen=True)
class Found:
    candidates: dict[str, list[Source]]  # for each matrix; one, if all is well
    prefix: str  # what the weights' names share, the wrapper included
    wrapper: str  # the dotted name of the dict that holds the weights; "" at the top
    entries: dict[str, Any]  # the file's, without its other models
    tensors: dict[str, Tensor]  # those among the entries, without an optimizer's
    notes: list[str]

    @property
    def sources(self) -> dict[str, Source]:
        return {letter: found[0] for letter, found in self.candidates.items() if found}

    @property
    def others(self) -> dict[str, Tensor]:
        """The tensors that are none of the seven matrices."""
        used = {source.name for found in self.candidates.values() for source in found}
        return {name: tensor for name, tensor in self.tensors.items() if name not in used}

    def is_beside(self, name: str) -> bool:
        """Whether `name` is in the dict that holds the weights."""
        return not self.wrapper or name.startswith(f"{self.wrapper}.")

    def is_named(self, endings: Mapping[str, str]) -> bool:
        return all(s.name == self.prefix + endings[x] for x, s in self.sources.items())

    @property
    def has_lens_names(self) -> bool:
        return self.is_named(names.LENS)

    @property
    def has_note_names(self) -> bool:
        return self.is_named({letter: letter for letter in MATRICES})


def find_model(contents: Contents, given: Mapping[str, Source]) -> Found:
    """The likeliest model, which may yet lack matrices or have too many."""
    tensors = {n: t for n, t in contents.tensors.items() if not OPTIMIZER.search(n)}
    chosen = [source.name for source in given.values()]
    tensors |= {name: contents.tensors[name] for name in chosen}
    _check_for_weights(contents, tensors)
    guesses = [guess for name, tensor in tensors.items() if (guess := names.guess(name, tensor))]
    models = _models(guesses)
    if chosen:
        prefix = _prefix_of(chosen, models, contents)
    else:
        prefix = _final(models, tensors) if models else _shared([g.prefix for g in guesses])
    entries = _without_others(contents, prefix, models) | {name: tensors[name] for name in chosen}
    tensors = {name: tensor for name, tensor in tensors.items() if name in entries}
    ours = [g for g in guesses if g.source.name in tensors and g.source.name.startswith(prefix)]
    candidates = {letter: _candidates(letter, ours, given) for letter in MATRICES}
    dicts = (cut[:-1] for cut in _cuts(prefix) if cut.endswith("."))
    wrapper = next((name for name in dicts if isinstance(entries.get(name), dict)), "")
    return Found(candidates, prefix, wrapper, entries, tensors, _choice(prefix, models, chosen))


def _candidates(letter: str, guesses: list[Guess], given: Mapping[str, Source]) -> list[Source]:
    if letter in given:
        return [given[letter]]

    def is_free(guess: Guess) -> bool:
        """Not assigned to another matrix than its name says. U alone may be tied to E."""
        taken = {x for x, source in given.items() if source.name == guess.source.name}
        return taken <= set("EU" if letter == "E" else guess.letters)

    return [guess.source for guess in guesses if letter in guess.letters and is_free(guess)]


def _without_others(contents: Contents, prefix: str, models: Collection[str]) -> dict[str, Any]:
    """The entries, without other models and without earlier copies of single matrices."""

    def is_ours(name: str) -> bool:
        cuts = _cuts(name) if len(models) > 1 else []
        owner = next((cut for cut in cuts if cut in models or cut == prefix), prefix)
        is_earlier = name in contents.tensors and names.HISTORY.search(name.removeprefix(prefix))
        return owner == prefix and not is_earlier

    return {name: value for name, value in contents.entries.items() if is_ours(name)}


def _check_for_weights(contents: Contents, tensors: dict[str, Tensor]) -> None:
    if not any(len(t.shape) >= 2 or name.endswith(".weight") for name, t in tensors.items()):
        top = [name for name in contents.entries if "." not in name and name != METADATA]
        held = top or list(contents.tensors)
        raise MaxKError(
            f"This file holds no weights{f', only {quote_some(held, 8)}' if held else ''}. Save "
            "the model's state_dict in it."
        )


def _cuts(name: str) -> list[str]:
    """The prefixes of `name` that end at a separator, longest first."""
    marks = islice(re.finditer(r"[\W_]", name), _DEEPEST)
    return ["", *(name[: mark.end()] for mark in marks)][::-1]


def _shared(texts: list[str]) -> str:
    cuts = _cuts(texts[0]) if texts else [""]
    return next(cut for cut in cuts if all(text.startswith(cut) for text in texts))


def _models(guesses: list[Guess]) -> dict[str, list[Guess]]:
    """Each whole set of seven matrices, under the longest prefix that holds it."""
    under = defaultdict(list)
    for guess in guesses:
        for cut in _cuts(guess.prefix):
            under[cut].append(guess)
    models: dict[str, list[Guess]] = {}
    claimed: set[Guess] = set()
    for prefix in sorted(under, key=len, reverse=True):
        free = [guess for guess in under[prefix] if guess not in claimed]
        if set("".join(guess.letters for guess in free)) == set(MATRICES):
            models[prefix] = free
            claimed.update(free)
    return dict(sorted(models.items()))


def _prefix_of(chosen: list[str], models: Collection[str], contents: Contents) -> str:
    """Naming one matrix of a model chooses that model."""
    cuts = _cuts(_shared(chosen))
    dicts = (cut for cut in cuts if isinstance(contents.entries.get(cut[:-1]), dict))
    return next((cut for cut in cuts if cut in models), next(dicts, ""))


def _final(models: dict[str, list[Guess]], tensors: dict[str, Tensor]) -> str:
    """Weights that stand alone, rather than in a numbered series or under a name like history."""
    ranks = {p: (bool(_EARLIER.search(p)), len(_INDEX.findall(p))) for p in models}
    best = min(ranks.values())
    first, *rivals = sorted((p for p in models if ranks[p] == best), key=len)

    def values(prefix: str) -> list[Tensor]:
        return [tensors[g.source.name] for g in sorted(models[prefix], key=lambda g: g.letters)]

    for rival in rivals:
        ours, theirs = values(first), values(rival)
        if len(ours) != len(theirs) or not all(map(same, ours, theirs)):
            places = [min(models[p], key=lambda g: g.letters).source.name for p in (first, *rivals)]
            raise UnclearNames(
                f"It holds more than one model, at {quote_some(places)}. Save the one that you "
                f'mean in a file of its own, or choose it: names={{"E": {quote(places[-1])}}}.'
            )
    return first


def _choice(prefix: str, models: Collection[str], chosen: list[str]) -> list[str]:
    others = [other.rstrip(".") for other in models if other != prefix]
    if chosen or not others:
        return []
    place = f"under {quote(prefix.rstrip('.'))}" if prefix else "at the top of the file"
    return [
        f"The weights {place} were taken as the final ones. The earlier or other copies under "
        f"{quote_some(others)} were not used."
    ]


def same(one: Tensor, other: Tensor) -> bool:
    return np.array_equal(np.asarray(one.values), np.asarray(other.values))
