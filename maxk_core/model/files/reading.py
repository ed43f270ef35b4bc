"""From a file's contents to a model, with notes on what had to be assumed or chosen."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from maxk_core.errors import MaxKError
from maxk_core.model.files import (
    architecture,
    config,
    containers,
    matrices,
    names,
    selection,
    special_tokens,
)
from maxk_core.model.files.assumptions import assumptions
from maxk_core.model.files.contents import Contents, plain, quote, quote_some
from maxk_core.model.files.names import Source
from maxk_core.model.files.scale import attention_scale
from maxk_core.model.files.selection import Found
from maxk_core.model.native import EDITED, FORMAT_VERSION
from maxk_core.model.weights import MATRICES, Model


def to_model(
    contents: Contents, name: str, attn_scale: float | None, assigned: Mapping[str, str] | None
) -> Model:
    metadata = _metadata(contents) if contents.container == containers.NPZ else {}
    is_native = contents.container == containers.NPZ and "format_version" in contents.entries
    contents, edited = _without_native_parts(contents) if is_native else (contents, {})

    given = {} if assigned is None else names.assigned(assigned, contents.tensors)
    found = selection.find_model(contents, given)
    configs = config.find_configs(found)
    config.check_architecture(configs)
    architecture.check_parts(found)
    weights: dict[str, Any] = matrices.take(found)
    n, d_head = len(weights["E"]), len(weights["O"])
    special_tokens.refuse_if_clear(found, n=n, positions=len(weights["P"]))
    k, notes = config.input_length(configs, found, rows=len(weights["P"]), n=n)
    config.check_shapes(configs, weights, k)
    weights["P"] = weights["P"][:k]
    notes += [*found.notes, *architecture.check_the_rest(found, weights), *_turns(found, given)]
    notes += special_tokens.warnings(found, n, k)

    # Edited scores hold the scale that they were saved under, so that one is needed too.
    scale, scale_source = attn_scale, "set by you"
    if scale is None or edited:
        scale, scale_source = attention_scale(configs, found, d_head)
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
        source=f"{contents.container}, {_description(found, given)}",
        scale_source=scale_source,
        notes=tuple(notes),
        edited=edited,
    )
    return model.with_scale(attn_scale) if edited and attn_scale is not None else model


def _without_native_parts(contents: Contents) -> tuple[Contents, dict[str, Any]]:
    """What is left without the metadata and the edited circuit matrices, and those matrices."""
    edited = {
        name.removeprefix(EDITED): tensor.values
        for name, tensor in contents.tensors.items()
        if name.startswith(EDITED)
    }
    parts = {"metadata", *(EDITED + name for name in edited)}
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
    if isinstance(metadata.get("names"), dict) and set(metadata["names"]) <= set(MATRICES):
        del metadata["names"]  # they were for the file that this one was saved from
    return metadata


def _turns(found: Found, given: Mapping[str, Source]) -> list[str]:
    """Which way round the matrices were taken, where a name is all there is to go by."""
    guessed = {x: source for x, source in found.sources.items() if x not in given}
    notes = []
    if turned := [x for x, source in guessed.items() if source.transposed]:
        notes.append(f"Read as nn.Linear weights, and so transposed: {', '.join(turned)}.")
    unturned = [
        source.name
        for letter, source in given.items()
        if letter in "QKVOU" and source.name.endswith("weight") and not source.transposed
    ]
    if unturned:
        notes.append(
            f"You assigned {quote_some(unturned)} without transposing. An nn.Linear weight needs "
            '".T" after its name.'
        )
    return notes


def _description(found: Found, given: Mapping[str, Source]) -> str:
    if given:
        parts = ["names assigned by you"]
    elif found.has_lens_names or found.has_note_names:
        parts = ["TransformerLens names" if found.has_lens_names else "the note's names"]
    else:
        parts = [
            f"{x}={quote(str(s).removeprefix(found.prefix))}" for x, s in found.sources.items()
        ]
    if found.wrapper:
        parts.append(f"under {quote(found.wrapper)}")
    if prefix := found.prefix.removeprefix(f"{found.wrapper}."):
        parts.append(f"prefix {quote(prefix)}")
    dtypes = {found.tensors[source.name].dtype for source in found.sources.values()}
    return ", ".join([*parts, " and ".join(sorted(dtypes))])
