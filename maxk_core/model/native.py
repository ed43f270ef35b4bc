"""Writing the native model file: an .npz without pickles."""

import io
import json
from typing import Any

import numpy as np

from maxk_core.model.weights import Model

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
