"""Finding the biases of Q, K, V, O and U among a file's tensors, and reading them."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from maxk_core.checkpoints.files import matrices, names
from maxk_core.checkpoints.files.contents import Contents, quote
from maxk_core.checkpoints.files.names import HOW_TO_ASSIGN_BIAS, Source, UnclearNames
from maxk_core.checkpoints.files.selection import Found, same
from maxk_core.errors import MaxKError
from maxk_core.model.weights import BIASES


def locate(found: Found, given: Mapping[str, Source], contents: Contents) -> Found:
    """`found` with its biases: where the user says, or beside their matrices, or by usual names.

    So a bias follows its matrix, even when that is assigned against its name.
    """
    places = {letter: [given[key].name] for letter, key in BIASES.items() if key in given}
    tensors = found.tensors | {name: contents.tensors[name] for [name] in places.values()}
    located = replace(found, tensors=tensors, biases=places)
    for search in _beside_matrix, _under_usual_name:
        # GPT-2 calls its mask `bias`, and gives it four axes.
        free = [name for name, tensor in located.others.items() if len(tensor.shape) < 4]
        new_places = {}
        for letter in BIASES:
            fitting = search(letter, free, found)
            if fitting and letter not in located.biases:
                first = tensors[fitting[0]]
                copies = [name for name in fitting[1:] if same(tensors[name], first)]
                new_places[letter] = [fitting[0], *copies]
        located = replace(located, biases=located.biases | new_places)
    return located


def _beside_matrix(letter: str, free: list[str], found: Found) -> list[str]:
    # If U is tied to E, a bias beside that matrix may as well be added to the embedding.
    embeddings = {source.name for source in found.candidates["E"]}
    wanted = set()
    for source in found.candidates[letter]:
        if source.name not in embeddings:
            wanted |= names.bias_names(source.name)
    return [name for name in free if names.tidy(name) in wanted]


def _under_usual_name(letter: str, free: list[str], found: Found) -> list[str]:
    """Only in a module that holds one of the matrices, since another may be anything."""
    prefixes = {found.prefix}
    for source in found.sources.values():
        separators = re.finditer(r"[./]", source.name)
        prefixes |= {source.name[: separator.end()] for separator in separators}
    return [
        name
        for name in free
        for prefix in prefixes
        if name.startswith(prefix)
        and prefix.startswith(found.prefix)
        and names.is_usual_bias(letter, names.tidy(name.removeprefix(prefix)))
    ]


def take(found: Found, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The biases by matrix, each (its columns,)."""
    return {
        letter: _bias(letter, found, columns=weights[letter].shape[1])
        for letter in BIASES
        if letter in found.biases
    }


def _bias(letter: str, found: Found, columns: int) -> np.ndarray:
    name = found.biases[letter][0]
    tensor = found.tensors[name]
    if tensor.is_zero:  # it adds nothing, whatever its shape and type
        return np.zeros(columns)
    values = matrices.numbers(name, found).ravel()
    if not np.isfinite(values).all():
        raise MaxKError(
            f"The bias {quote(name)} holds NaN or infinite values. Use a checkpoint that is finite."
        )
    # One tensor may hold the biases of Q, K and V end to end.
    owners = {owner for owner, copies in found.biases.items() if name in copies}
    is_packed = owners == set("QKV")
    length = 3 * columns if is_packed else columns
    if not tensor.is_vector or len(values) != length:
        raise UnclearNames(
            f"Mismatched shapes: the bias of {letter}, read from {quote(name)}, has shape "
            f"{tensor.shape} but must be ({length},). If it is another matrix's, assign it "
            f"{HOW_TO_ASSIGN_BIAS}."
        )
    if is_packed:
        return values.reshape(3, columns)["QKV".index(letter)]
    return values


def that_matter(biases: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Without those that are zero, and without the keys' if no other is left.

    A file whose biases change no logit is then the same model as one that has none, with the same
    fingerprint and the same draws of noise.
    """
    nonzero = {letter: bias for letter, bias in biases.items() if bias.any()}
    return {} if list(nonzero) == ["K"] else nonzero
