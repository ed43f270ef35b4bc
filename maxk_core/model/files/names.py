"""Finding the one model among a file's entries, by its matrices' names."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from maxk_core.errors import MaxKError
from maxk_core.model.files.contents import Contents, Tensor, quote, quote_some
from maxk_core.model.weights import MATRICES

LENS, NOTE = "TransformerLens names", "the note's names"
SCHEMES = {
    LENS: {
        "E": "embed.W_E",
        "P": "pos_embed.W_pos",
        **{letter: f"blocks.0.attn.W_{letter}" for letter in "QKVO"},
        "U": "unembed.W_U",
    },
    NOTE: {letter: letter for letter in MATRICES},
}
# An optimizer may keep its moments under the weights' own names.
OPTIMIZER = re.compile(r"\b(optimi[sz]ers?(_states?)?(_dict)?|optim|opt|opt_state)\b")
# Fewer is chance: W_Q, W_K, W_V and W_O end in four of the note's names.
_ENOUGH_NAMES = 5


@dataclass(frozen=True)
class Found:
    scheme: str
    prefix: str  # everything before the scheme's names, the wrapper included
    wrapper: str  # the dotted name of the dict that holds the weights; "" at the top
    tensors: dict[str, Tensor]  # those under the prefix, without it
    siblings: dict[str, Tensor]  # the rest of the wrapper's
    elsewhere: dict[str, Tensor]  # the rest of the file's, but for the optimizer's

    @property
    def description(self) -> str:
        parts = [self.scheme]
        if self.wrapper:
            parts.append(f"under {quote(self.wrapper)}")
        if prefix := self.prefix.removeprefix(f"{self.wrapper}."):
            parts.append(f"prefix {quote(prefix)}")
        dtypes = {self.tensors[name].dtype for name in SCHEMES[self.scheme].values()}
        return ", ".join([*parts, " and ".join(sorted(dtypes))])


def find_model(contents: Contents) -> Found:
    """The likeliest model, which may yet lack matrices or have too many."""
    tensors = {
        name: value
        for name, value in contents.entries.items()
        if isinstance(value, Tensor) and not OPTIMIZER.search(name)
    }
    votes = Counter(
        (scheme, name.removesuffix(ending))
        for scheme, endings in SCHEMES.items()
        for name in tensors
        for ending in endings.values()
        if name.endswith(ending)
    ).most_common()
    if not votes:
        raise MaxKError(
            f"It holds {quote_some(list(tensors)) or 'no tensors'}, but no weights under known "
            f"names. Use {LENS} (embed.W_E, ...) or {NOTE} ({', '.join(MATRICES)})."
        )
    (scheme, prefix), _ = votes[0]
    rivals = [place for place, count in votes[1:] if count >= _ENOUGH_NAMES]
    for rival_scheme, rival in rivals:
        ours, theirs = _under(prefix, tensors, rival), _under(rival, tensors, prefix)
        if rival_scheme != scheme or not _same(ours, theirs):
            places = [start + SCHEMES[s]["E"] for s, start in [(scheme, prefix), *rivals]]
            raise MaxKError(
                f"It holds more than one model, at {quote_some(places)}. Save the one that you "
                "mean in a file of its own."
            )
        tensors = {name: t for name, t in tensors.items() if not _owns(rival, name, prefix)}
    dicts = (prefix[:i] for i in reversed(range(len(prefix))) if prefix[i] == ".")
    wrapper = next((name for name in dicts if isinstance(contents.entries.get(name), dict)), "")
    inside = f"{wrapper}." if wrapper else ""
    rest = {name: t for name, t in tensors.items() if not name.startswith(prefix)}
    siblings = {name: t for name, t in rest.items() if name.startswith(inside)}
    elsewhere = {name: t for name, t in rest.items() if name not in siblings}
    return Found(scheme, prefix, wrapper, _under(prefix, tensors), siblings, elsewhere)


def _owns(prefix: str, name: str, rival: str | None) -> bool:
    """Whether `name` is under `prefix`, and not under a longer `rival`."""
    taken = rival is not None and len(rival) > len(prefix) and name.startswith(rival)
    return name.startswith(prefix) and not taken


def _under(prefix: str, tensors: dict[str, Tensor], rival: str | None = None) -> dict[str, Tensor]:
    return {n.removeprefix(prefix): t for n, t in tensors.items() if _owns(prefix, n, rival)}


def _same(ours: dict[str, Tensor], theirs: dict[str, Tensor]) -> bool:
    return ours.keys() == theirs.keys() and all(
        np.array_equal(np.asarray(ours[name].values), np.asarray(theirs[name].values))
        for name in ours
    )
