"""Finding the one model among a file's entries."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from maxk_core.checkpoints.files import names
from maxk_core.checkpoints.files.contents import METADATA, Contents, Tensor, quote, quote_some
from maxk_core.checkpoints.files.names import Guess, Source, UnclearNames
from maxk_core.errors import MaxKError
from maxk_core.model.weights import MATRICES

# An optimizer may keep its moments under the weights' own names.
OPTIMIZER = re.compile(r"\b(optimi[sz]ers?(_states?)?(_dict)?|optim|opt|opt_state)\b")
# A name that marks weights from before the end of training.
_EARLIER = re.compile(r"(\b|_)(history|checkpoints|snapshots|init|initial|earlier)(\b|_)")
_MOST_SEPARATORS = 24  # in a prefix; it bounds the work on a very long name
_INDEX = re.compile(r"(?<![A-Za-z\d])\d+")  # the 3 of runs.3 or step_3, but not of gpt3


@dataclass(frozen=True)
class Found:
    """The model that was picked out of a file, with whatever lies around it."""

    candidates: dict[str, list[Source]]  # for each matrix; one, if all is well
    prefix: str  # what the weights' names share, the wrapper included
    wrapper: str  # the dotted name of the dict that holds the weights; "" at the top
    entries: dict[str, Any]  # the file's, without its other models
    tensors: dict[str, Tensor]  # those among the entries, without an optimizer's
    notes: list[str]
    # For each matrix with a bias: that tensor's name, and then those of any equal copies.
    biases: dict[str, list[str]] = field(default_factory=dict)

    @property
    def sources(self) -> dict[str, Source]:
        return {letter: sources[0] for letter, sources in self.candidates.items() if sources}

    @property
    def others(self) -> dict[str, Tensor]:
        """The tensors that are none of the seven matrices, and none of their biases."""
        used = {source.name for sources in self.candidates.values() for source in sources}
        used.update(*self.biases.values())
        return {name: tensor for name, tensor in self.tensors.items() if name not in used}

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The rows and columns, the note's way round, of each matrix found that has them."""
        shapes: dict[str, tuple[int, ...]] = {}
        for letter, source in self.sources.items():
            stored = self.tensors[source.name].shape[-2:]
            if len(stored) == 2:
                shapes[letter] = stored[::-1] if source.transposed else stored
        return shapes

    def is_beside(self, name: str) -> bool:
        """Whether `name` is in the dict that holds the weights."""
        return not self.wrapper or name.startswith(f"{self.wrapper}.")

    def is_named(self, endings: Mapping[str, str]) -> bool:
        return all(
            source.name == self.prefix + endings[letter] for letter, source in self.sources.items()
        )

    @property
    def has_lens_names(self) -> bool:
        return self.is_named(names.LENS)

    @property
    def has_lens_4_names(self) -> bool:
        return self.sources["Q"].name.endswith("blocks.0.attn.q.weight")

    @property
    def has_note_names(self) -> bool:
        return self.is_named({letter: letter for letter in MATRICES})


def find_model(contents: Contents, given: Mapping[str, Source]) -> Found:
    """The likeliest model, which may yet lack matrices or have too many."""
    assigned = {source.name: contents.tensors[source.name] for source in given.values()}
    all_tensors = {
        name: tensor for name, tensor in contents.tensors.items() if not OPTIMIZER.search(name)
    }
    all_tensors |= assigned
    _check_for_weights(contents, all_tensors)

    all_guesses = _guesses(all_tensors)
    models = _whole_models(all_guesses)
    notes: list[str] = []
    if assigned:
        prefix = _prefix_of_assigned(list(assigned), models, contents)
    elif models:
        prefix = _prefix_of_final(models, all_tensors)
        notes = _choice_notes(prefix, models)
    else:
        prefix = _shared_prefix([guess.prefix for guess in all_guesses])

    entries = _without_other_models(contents, prefix, models) | assigned
    tensors = {name: tensor for name, tensor in all_tensors.items() if name in entries}
    guesses = [
        guess
        for guess in all_guesses
        if guess.source.name in tensors and guess.source.name.startswith(prefix)
    ]
    candidates = {letter: _candidates(letter, guesses, given) for letter in MATRICES}
    if "O" not in given and any(names.is_conv1d(name, tensor) for name, tensor in tensors.items()):
        candidates["O"] = [replace(source, transposed=False) for source in candidates["O"]]
    return Found(candidates, prefix, _wrapper(prefix, entries), entries, tensors, notes)


def _guesses(tensors: dict[str, Tensor]) -> list[Guess]:
    guesses = []
    for name, tensor in tensors.items():
        if guess := names.guess(name, tensor):
            guesses.append(guess)
    return guesses


def _wrapper(prefix: str, entries: dict[str, Any]) -> str:
    """The name of the innermost dict that `prefix` passes through, or "" if there is none."""
    for start in _prefixes(prefix):
        name = start.removesuffix(".")
        if start.endswith(".") and isinstance(entries.get(name), dict):
            return name
    return ""


def _candidates(letter: str, guesses: list[Guess], given: Mapping[str, Source]) -> list[Source]:
    if letter in given:
        return [given[letter]]

    def is_free(guess: Guess) -> bool:
        """Whether the user has not given this tensor to another matrix than its name says."""
        given_to = {other for other, source in given.items() if source.name == guess.source.name}
        may_serve = "EU" if letter == "E" else guess.letters  # U may be tied to E
        return given_to <= set(may_serve)

    return [guess.source for guess in guesses if letter in guess.letters and is_free(guess)]


def _without_other_models(
    contents: Contents, prefix: str, models: Collection[str]
) -> dict[str, Any]:
    """The entries, without other models and without earlier copies of single matrices."""

    def is_another_models(name: str) -> bool:
        """An entry belongs to the model with the longest prefix that fits it."""
        if len(models) <= 1:
            return False
        for start in _prefixes(name):
            if start == prefix:
                return False
            if start in models:
                return True
        return False

    def is_earlier_copy(name: str) -> bool:
        return name in contents.tensors and bool(names.HISTORY.search(name.removeprefix(prefix)))

    return {
        name: value
        for name, value in contents.entries.items()
        if not is_another_models(name) and not is_earlier_copy(name)
    }


def _check_for_weights(contents: Contents, tensors: dict[str, Tensor]) -> None:
    if {"state", "param_groups"} <= contents.entries.keys():
        raise MaxKError("It holds an optimizer's state, and no weights. Save the model's instead.")
    if any(len(tensor.shape) >= 2 or name.endswith(".weight") for name, tensor in tensors.items()):
        return
    top_level = [name for name in contents.entries if "." not in name and name != METADATA]
    held = top_level or list(contents.tensors)
    instead = f", only {quote_some(held, 8)}" if held else ""
    raise MaxKError(f"This file holds no weights{instead}. Save the model's state_dict in it.")


def _prefixes(name: str) -> list[str]:
    """The starts of `name` that end at a separator, longest first: a.b_c gives a.b_, a. and ""."""
    separators = islice(re.finditer(r"[\W_]", name), _MOST_SEPARATORS)
    shortest_first = ["", *(name[: separator.end()] for separator in separators)]
    return shortest_first[::-1]


def _shared_prefix(texts: list[str]) -> str:
    if not texts:
        return ""
    return next(
        start for start in _prefixes(texts[0]) if all(text.startswith(start) for text in texts)
    )


def _whole_models(guesses: list[Guess]) -> dict[str, list[Guess]]:
    """Each whole set of seven matrices, under the longest prefix that holds it."""
    guesses_under = defaultdict(list)
    for guess in guesses:
        for prefix in _prefixes(guess.prefix):
            guesses_under[prefix].append(guess)
    models: dict[str, list[Guess]] = {}
    claimed: set[Guess] = set()
    for prefix in sorted(guesses_under, key=len, reverse=True):
        unclaimed = [guess for guess in guesses_under[prefix] if guess not in claimed]
        letters = {letter for guess in unclaimed for letter in guess.letters}
        if letters == set(MATRICES):
            models[prefix] = unclaimed
            claimed.update(unclaimed)
    return dict(sorted(models.items()))


def _prefix_of_assigned(assigned: list[str], models: Collection[str], contents: Contents) -> str:
    """Naming one matrix of a model chooses that model, or else the dict that holds the matrix."""
    prefixes = _prefixes(_shared_prefix(assigned))
    for prefix in prefixes:
        if prefix in models:
            return prefix
    for prefix in prefixes:
        if isinstance(contents.entries.get(prefix[:-1]), dict):
            return prefix
    return ""


def _prefix_of_final(models: dict[str, list[Guess]], tensors: dict[str, Tensor]) -> str:
    """Prefer weights that stand alone to those in a numbered series or under a name like history.

    Models that are equally likely must be copies of each other.
    """

    def rank(prefix: str) -> tuple[bool, int]:
        """The lower, the likelier to be the final weights."""
        return bool(_EARLIER.search(prefix)), len(_INDEX.findall(prefix))

    def tensor_names(prefix: str) -> list[str]:
        """In the order of their letters, so that E is first."""
        in_order = sorted(models[prefix], key=lambda guess: guess.letters)
        return [guess.source.name for guess in in_order]

    best_rank = min(map(rank, models))
    likeliest = sorted((prefix for prefix in models if rank(prefix) == best_rank), key=len)
    first, *rivals = likeliest
    ours = [tensors[name] for name in tensor_names(first)]
    for rival in rivals:
        theirs = [tensors[name] for name in tensor_names(rival)]
        if len(ours) != len(theirs) or not all(map(same, ours, theirs)):
            places = [tensor_names(prefix)[0] for prefix in likeliest]
            raise UnclearNames(
                f"It holds more than one model, at {quote_some(places)}. Save the one that you "
                f'mean in a file of its own, or choose it: names={{"E": {quote(places[-1])}}}.'
            )
    return first


def _choice_notes(prefix: str, models: Collection[str]) -> list[str]:
    others = [other.rstrip(".") for other in models if other != prefix]
    if not others:
        return []
    place = f"under {quote(prefix.rstrip('.'))}" if prefix else "at the top of the file"
    return [
        f"The weights {place} were taken as the final ones. The earlier or other copies under "
        f"{quote_some(others)} were not used."
    ]


def same(first: Tensor, second: Tensor) -> bool:
    return np.array_equal(np.asarray(first.values), np.asarray(second.values))
