"""From a file's contents to a model, with notes on what had to be assumed or chosen."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from maxk_core.checkpoints.files import (
    architecture,
    biases,
    config,
    containers,
    leftovers,
    matrices,
    names,
    selection,
    special_tokens,
)
from maxk_core.checkpoints.files.assumptions import assumptions
from maxk_core.checkpoints.files.config import Configs
from maxk_core.checkpoints.files.contents import Contents, plain, quote, quote_some
from maxk_core.checkpoints.files.names import Source, UnclearNames
from maxk_core.checkpoints.files.scale import attention_scale
from maxk_core.checkpoints.files.selection import Found
from maxk_core.checkpoints.native import EDITED, FORMAT_VERSION, INPUTS, WITH_BIASES
from maxk_core.errors import MaxKError
from maxk_core.model.inputs import KINDS, Distinct
from maxk_core.model.weights import MATRICES, Model


def to_model(
    contents: Contents, name: str, attn_scale: float | None, assigned: Mapping[str, str] | None
) -> Model:
    is_npz = contents.container == containers.NPZ
    is_native = is_npz and "format_version" in contents.entries
    metadata = _metadata(contents) if is_npz else {}
    edited: dict[str, Any] = {}
    input_kind = Distinct.name
    if is_native:
        input_kind = _input_kind(contents)
        contents, edited = _without_native_parts(contents)

    all_given = {} if assigned is None else names.assigned(assigned, contents.tensors)
    given = {letter: source for letter, source in all_given.items() if letter in MATRICES}
    found = biases.locate(selection.find_model(contents, given), all_given, contents)
    configs = config.find_configs(found)
    weights: dict[str, Any] = _weights(found, configs)

    n = len(weights["E"])
    k, notes = config.input_length(configs, found, rows=len(weights["P"]), n=n)
    config.check_shapes(configs, weights)
    weights["P"] = weights["P"][:k]
    notes += found.notes
    model_biases = biases.take(found, weights)
    # A saved model keeps even the biases that change no logit, since they take noise.
    saved_with_biases = is_native and plain(contents.entries["format_version"]) >= WITH_BIASES
    if not saved_with_biases:
        model_biases = biases.that_matter(model_biases)
        notes += biases.notes(found, kept=model_biases)
    notes += _transposition_notes(found, given)
    notes += special_tokens.warnings(found, n, k)

    # Edited scores hold the scale that they were saved under, so that one is needed too.
    if attn_scale is None or edited:
        scale, scale_source = attention_scale(configs, found, d_head=len(weights["O"]))
    else:
        scale = attn_scale
        scale_source = "set by you"
    if scale_source.startswith("assumed"):
        notes.append(
            f"The attention scale is {scale:.5g} ({scale_source}). Set it if that is wrong."
        )
    if not is_native:
        notes += assumptions(configs, found, k=k, n=n)
    if assigned:
        metadata["names"] = dict(assigned)
    model = Model(
        **weights,
        attn_scale=scale,
        name=name,
        metadata=metadata,
        source=f"{contents.container}, {_description(found, given, model_biases)}",
        scale_source=scale_source,
        notes=tuple(notes),
        edited=edited,
        input_kind=input_kind,
        biases=model_biases,
    )
    if edited and attn_scale is not None:
        return model.with_scale(attn_scale)
    return model


def _weights(found: Found, configs: Configs) -> dict[str, np.ndarray]:
    """The seven matrices, unless the file holds more than the note's model."""
    foreign = architecture.obstacles(found, configs)
    left_over = leftovers.obstacles(found, configs)
    if foreign:
        raise MaxKError(" ".join([*foreign, *left_over]))
    weights = matrices.take(found)  # first, since a misnamed matrix may explain what is left over
    if left_over:
        raise UnclearNames(" ".join(left_over))
    return weights


def _input_kind(contents: Contents) -> str:
    kind = contents.entries.get(INPUTS, Distinct.name)
    if not isinstance(kind, str) or kind not in KINDS:
        raise MaxKError(
            f"Its entry {quote(INPUTS)} is {quote(plain(kind))}, but must be the text "
            f"{' or '.join(map(quote, KINDS))}. Save the model again."
        )
    return kind


def _without_native_parts(contents: Contents) -> tuple[Contents, dict[str, Any]]:
    """What is left without the parts that only a native file has, and its edited matrices."""
    edited = {
        name.removeprefix(EDITED): tensor.values
        for name, tensor in contents.tensors.items()
        if name.startswith(EDITED)
    }
    parts = {"metadata", INPUTS, *(EDITED + name for name in edited)}
    rest = {name: value for name, value in contents.entries.items() if name not in parts}
    return replace(contents, entries=rest), edited


def _metadata(contents: Contents) -> dict[str, Any]:
    """Check the format version first, since a newer format may mean anything by the rest."""
    version = plain(contents.entries.get("format_version", FORMAT_VERSION))
    if not isinstance(version, int) or version < 1:
        raise MaxKError("Its format_version is not a whole number from 1 up. Save the model again.")
    if version > FORMAT_VERSION:
        raise MaxKError(
            f"It is in format {version}, newer than format {FORMAT_VERSION}, which this version "
            "reads. Upgrade maxk-dashboard."
        )
    stored = contents.entries.get("metadata", {})
    try:
        metadata = dict(stored) if isinstance(stored, dict) else json.loads(stored)
    except (ValueError, TypeError, RecursionError):
        metadata = None
    if not isinstance(metadata, dict):
        raise MaxKError("Its metadata is not a JSON object. Write it with json.dumps, or omit it.")
    if isinstance(metadata.get("names"), dict) and set(metadata["names"]) <= set(names.ASSIGNABLE):
        del metadata["names"]  # they were for the file that this one was saved from
    return metadata


def _transposition_notes(found: Found, given: Mapping[str, Source]) -> list[str]:
    """Which way round the matrices were taken, where a name is all there is to go by."""
    notes = []
    transposed_by_guess = [
        letter
        for letter, source in found.sources.items()
        if source.transposed and letter not in given
    ]
    if transposed_by_guess:
        letters = ", ".join(transposed_by_guess)
        notes.append(f"Read as nn.Linear weights, and so transposed: {letters}.")
    not_transposed = [
        source.name
        for letter, source in given.items()
        if letter in "QKVOU" and source.name.endswith("weight") and not source.transposed
    ]
    if not_transposed:
        notes.append(
            f"You assigned {quote_some(not_transposed)} without transposing. An nn.Linear weight "
            'needs ".T" after its name.'
        )
    return notes


def _description(found: Found, given: Mapping[str, Source], biased: Collection[str]) -> str:
    """The names, place and type of the weights, for `Model.source`."""
    parts = []
    if given:
        parts.append("names assigned by you")
    elif found.has_lens_names:
        parts.append("TransformerLens names")
    elif found.has_note_names:
        parts.append("the note's names")
    else:
        for letter, source in found.sources.items():
            parts.append(f"{letter}={quote(str(source).removeprefix(found.prefix))}")
    if found.wrapper:
        parts.append(f"under {quote(found.wrapper)}")
    if prefix := found.prefix.removeprefix(f"{found.wrapper}."):
        parts.append(f"prefix {quote(prefix)}")
    dtypes = {found.tensors[source.name].dtype for source in found.sources.values()}
    parts.append(" and ".join(sorted(dtypes)))
    if biased:
        parts.append(f"biases on {', '.join(biased)}")
    return ", ".join(parts)
