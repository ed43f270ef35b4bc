"""Writing the native model file: an .npz without pickles."""

import io
import json
import os
from typing import Any

import numpy as np

from maxk_core.atomic import ARGUMENT, as_path, write_whole
from maxk_core.errors import MaxKError
from maxk_core.model.weights import Model, check_model

FORMAT_VERSION = 1


def to_npz(model: Model) -> bytes:
    arrays: dict[str, Any] = {
        **model.weights,
        "attn_scale": np.float64(model.attn_scale),
        "format_version": np.int64(FORMAT_VERSION),
        "metadata": np.str_(json.dumps(dict(model.metadata))),
    }
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def save_model(model: Model, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write `model` as a native file, whole or not at all."""
    if isinstance(path, Model):
        raise MaxKError("The arguments are swapped: call save_model(model, path).")
    write_whole(as_path(path), to_npz(check_model(model)), overwrite=overwrite, consent=ARGUMENT)
