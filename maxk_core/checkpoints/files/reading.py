"""From a file's contents to a model, with notes on what had to be assumed or chosen."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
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
from maxk_core.checkpoints.files.config import Configs
from maxk_core.checkpoints.files.contents import Contents, plain, quote, quote_some
from maxk_core.checkpoints.files.names import Source, UnclearNames
from maxk_core.checkpoints.files.scale import attention_scale
from maxk_core.checkpoints.files.selection import Found
from maxk_core.checkpoints.native import EDITED, FORMAT_VERSION, INPUTS, KEPT, READING, WITH_BIASES
from maxk_core.errors import MaxKError
from maxk_core.model.inputs import KINDS, Distinct
from maxk_core.model.weights import MATRICES, SET_BY_YOU, Model


def to_model(
    contents: Contents, name: str, attn_scale: float | None, assigned: Mapping[str, str] | None
) -> Model:
    metadata = _metadata(contents) if contents.container.startswith(containers.NPZ) else {}
    native: dict[str, Any] = {}  # the fields that only a native file gives
    if is_native(contents):
        contents, native = _without_native_parts(contents, metadata)
    found, given = locate(contents, assigned)
    configs = config.find_configs(found)
    weights: dict[str, Any] = _weights(found, configs)

    n = len(weights["E"])
    k, notes = config.input_length(configs, found, rows=len(weights["P"]), n=n)
    config.check_shapes(configs, weights)
    weights["P"] = weights["P"][:k]
    notes += found.notes + _untransposed(given) + special_tokens.warnings(found, n, k)

    model_biases = biases.take(found, weights)
    # A saved model keeps even the biases that change no logit, since they take noise.
    if not (native and plain(contents.entries["format_version"]) >= WITH_BIASES):
        model_biases = biases.that_matter(model_biases)

    # A native file's scale is the one that it was edited or checked under, so that is read anyway.
    if attn_scale is None or native:
        scale, scale_source = attention_scale(configs, found, d_head=len(weights["O"]))
    else:
        scale, scale_source = attn_scale, SET_BY_YOU
    if assigned:
        metadata["names"] = dict(assigned)
    unchecked = _unchecked(found, given, k, n, scale, scale_source)
    model = Model(
        **weights,
        attn_scale=scale,
        name=name,
        metadata=metadata,
        source=f"{contents.container}, {description(found, given, model_biases)}",
        scale_source=scale_source,
        biases=model_biases,
        **native or {"checked": False, "notes": (unchecked, *notes)},
    )
    return model.with_scale(attn_scale) if native and attn_scale is not None else model


def is_native(contents: Contents) -> bool:
    return contents.container == containers.NPZ and "format_version" in contents.entries


def locate(
    contents: Contents, assigned: Mapping[str, str] | None
) -> tuple[Found, dict[str, Source]]:
    """The model's tensors, and those of its matrices that the user assigned."""
    all_given = {} if assigned is None else names.assigned(assigned, contents.tensors)
    given = {letter: source for letter, source in all_given.items() if letter in MATRICES}
    return biases.locate(selection.find_model(contents, given), all_given, contents), given


def _unchecked(
    found: Found, given: Mapping[str, Source], k: int, n: int, scale: float, scale_source: str
) -> str:
    """What weights alone cannot show, and how to check it."""
    assumed = [
        "one head",
        "a residual connection",
        "no normalisation",
        "learned positions added to unscaled embeddings",
        f"inputs of {k} numbers from 0 to {n - 1}",
    ]
    if linear := [x for x, source in found.sources.items() if source.transposed and x not in given]:
        assumed.append(f"nn.Linear's layout for {' '.join(linear)}")
    if scale_source.startswith("assumed"):
        assumed.append(f"an attention scale of {scale:.5g}, unless you set one")
    *most, last = assumed
    return (
        f"This reading is unchecked. It assumes {', '.join(most)} and {last}. To check it, pass "
        "the live module to mk.load_model."
    )


def _weights(found: Found, configs: Configs) -> dict[str, np.ndarray]:
    """The seven matrices, unless the file holds more than the note's model."""
    if computed := architecture.computed_weights(found):
        raise MaxKError(computed)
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


def _without_native_parts(
    contents: Contents, metadata: Mapping[str, Any]
) -> tuple[Contents, dict[str, Any]]:
    """The contents without the parts that only a native file has, and the fields they give."""
    edited = {
        name.removeprefix(EDITED): tensor.values
        for name, tensor in contents.tensors.items()
        if name.startswith(EDITED)
    }
    kind = _input_kind(contents)
    # Without a record of it, only a recipe or a choice of repeats shows that the inputs are right.
    fields = {"inputs_stated": kind != Distinct.name or "recipe" in metadata} | _kept(contents)
    parts = {"metadata", INPUTS, READING, *(EDITED + name for name in edited)}
    rest = {name: value for name, value in contents.entries.items() if name not in parts}
    return replace(contents, entries=rest), {**fields, "edited": edited, "input_kind": kind}


def _kept(contents: Contents) -> dict[str, Any]:
    """What a native file remembers of how its model was first read."""
    if READING not in contents.entries:
        return {}
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        kept = json.loads(contents.entries[READING])
        if all(isinstance(kept[name], kind) for name, kind in KEPT.items()):
            return {name: kept[name] for name in KEPT} | {"notes": tuple(map(str, kept["notes"]))}
    raise MaxKError(f"Its entry {quote(READING)} is damaged. Save the model again.")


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


def _untransposed(given: Mapping[str, Source]) -> list[str]:
    """A note on the likely slip of assigning an nn.Linear's weight as it is stored."""
    as_stored = [
        source.name
        for letter, source in given.items()
        if letter in "QKVOU" and source.name.endswith("weight") and not source.transposed
    ]
    if not as_stored:
        return []
    return [
        f"You assigned {quote_some(as_stored)} without transposing. An nn.Linear weight needs "
        '".T" after its name.'
    ]


def description(found: Found, given: Mapping[str, Source], biased: Collection[str]) -> str:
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
