"""Writing the native model file: an .npz without pickles."""

import io
import json
import os
from typing import Any

import numpy as np

from maxk_core.atomic import ARGUMENT, as_path, write_whole
from maxk_core.errors import MaxKError
from maxk_core.model.weights import Model, check_model

FORMAT_VERSION = 3
EDITED = "edited."  # format 2 adds an array of this prefix for each circuit matrix set by hand
INPUTS = "inputs"  # format 3 adds the kind of inputs
READING = "reading"  # JSON: the fields of `KEPT`. A file without it has their defaults
KEPT: dict[str, Any] = {"checked": bool | None, "inputs_stated": bool, "notes": list}
WITH_BIASES = 3  # the first format that holds b_Q to b_U


def _for_json(value: object) -> object:
    """An array, a tensor or a NumPy number in the metadata, as plain Python."""
    if not hasattr(value, "tolist"):
        raise MaxKError(f"A model's metadata is saved as JSON, which cannot hold {value!r:.60}.")
    return value.tolist()


def to_npz(model: Model) -> bytes:
    arrays: dict[str, Any] = {
        **model.parameters,
        **{EDITED + name: matrix for name, matrix in model.edited.items()},
        "attn_scale": np.float64(model.attn_scale),
        INPUTS: np.str_(model.input_kind),
        READING: np.str_(json.dumps({name: getattr(model, name) for name in KEPT})),
        "format_version": np.int64(FORMAT_VERSION),
        "metadata": np.str_(json.dumps(dict(model.metadata), default=_for_json)),
    }
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def save_model(model: Model, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write `model` as a native file, whole or not at all."""
    if isinstance(path, Model):
        raise MaxKError("The arguments are swapped: call save_model(model, path).")
    write_whole(as_path(path), to_npz(check_model(model)), overwrite=overwrite, consent=ARGUMENT)
