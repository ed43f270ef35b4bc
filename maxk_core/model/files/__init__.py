"""Reading model files. Nothing in a file is ever run; docs/files.md has the rules.

bytes -> `containers`, `torch_files` -> `contents` -> `names` -> `architecture`, `config` -> Model
"""

import json
import stat
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.model.files import architecture, config, containers, names
from maxk_core.model.files.contents import Contents, Tensor, check_size, plain, quote
from maxk_core.model.native import EDITED, FORMAT_VERSION
from maxk_core.model.weights import Model


def read_model(
    data: bytes, name: str, attn_scale: float | None = None, names: Mapping[str, str] | None = None
) -> Model:
    """The model in a file's bytes. `attn_scale` overrides whatever the file says."""
    if attn_scale is not None:
        limits.check_scale(attn_scale)
    try:
        return _read(data, name, attn_scale, names)
    except MaxKError as error:
        raise MaxKError(f"Cannot read {quote(name)}. {error}") from error
    except ImportError as error:
        raise MaxKError(f"Cannot read {quote(name)} without PyTorch. Install torch.") from error
    except Exception as error:  # zip, NumPy, safetensors and torch raise every kind on bad bytes
        raise MaxKError(
            f"Cannot read {quote(name)}. The file is damaged or cut off. Download or save it again."
        ) from error


def read_path(
    path: Path, attn_scale: float | None = None, names: Mapping[str, str] | None = None
) -> Model:
    """The model in the file at `path`, named after the file."""
    cannot = f"Cannot read {quote(str(path))}."
    try:
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):  # opening a pipe could wait for ever
            with path.open("rb") as file:
                data = file.read(limits.MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "The path is not valid"
        raise MaxKError(f"{cannot} {reason}. Check the path and its permissions.") from error
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a device, pipe or socket"
        raise MaxKError(f"{cannot} It is {kind}. Give the path of a model file.")
    return read_model(data, path.name, attn_scale, names)


def _read(
    data: bytes, name: str, attn_scale: float | None, assigned: Mapping[str, str] | None
) -> Model:
    check_size(len(data), "The file is")
    contents = containers.unpack(data)
    metadata = _native_metadata(contents) if contents.container == containers.NPZ else {}
    entries = dict(contents.entries)
    edited = {
        key.removeprefix(EDITED): entries.pop(key).values
        for key in contents.entries
        if key.startswith(EDITED) and "format_version" in entries
    }
    for letter, given in (assigned or {}).items():
        if not isinstance(tensor := entries.pop(given.removesuffix(".T"), None), Tensor):
            raise MaxKError(f"It holds no tensor named {quote(given)}.")
        flip = given.endswith(".T")
        entries[letter] = (
            replace(tensor, values=np.transpose(np.asarray(tensor.values))) if flip else tensor
        )
        metadata["names"] = dict(assigned or {})
    contents = replace(contents, entries=entries)
    found = names.find_model(contents)
    configs = config.find_configs(contents, found)
    config.check_architecture(configs)
    matrices = architecture.matrices(found)
    config.check_shapes(configs, matrices)
    override = attn_scale if edited else None  # edited scores hold the scale they were saved with
    if attn_scale is None or edited:
        attn_scale, scale_source = config.scale(configs, found, d_head=matrices["Q"].shape[1])
    else:
        scale_source = "set by you"
    model = Model(
        **matrices,
        attn_scale=attn_scale,
        name=name,
        metadata=metadata,
        source=f"{contents.container}, {found.description}",
        scale_source=scale_source,
        edited=edited,
    )
    return model if override is None else model.with_scale(override)


def _native_metadata(contents: Contents) -> dict[str, Any]:
    """Check the format version first, since a newer format may mean anything by the rest."""
    version = plain(contents.entries.get("format_version", FORMAT_VERSION))
    if not isinstance(version, int) or version < 1:
        raise MaxKError("Its format_version is not a whole number from 1 up. Save the model again.")
    if version > FORMAT_VERSION:
        raise MaxKError(
            f"It is in format {version}, newer than format {FORMAT_VERSION}, which this version "
            "reads. Upgrade maxk-dashboard."
        )
    try:
        metadata = json.loads(contents.entries.get("metadata", "{}"))
    except (ValueError, TypeError, RecursionError):
        metadata = None
    if not isinstance(metadata, dict):
        raise MaxKError("Its metadata is not a JSON object. Write it with json.dumps, or omit it.")
    return metadata
