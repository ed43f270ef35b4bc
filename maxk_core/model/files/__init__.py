"""Reading model files."""

import io
import json
from pathlib import Path

import numpy as np

from maxk_core.model.weights import MATRICES, Model


def read_model(data: bytes, name: str, attn_scale: float | None = None) -> Model:
    with np.load(io.BytesIO(data), allow_pickle=False) as file:
        return Model(
            **{key: file[key] for key in MATRICES},
            attn_scale=float(file["attn_scale"]) if attn_scale is None else attn_scale,
            name=name,
            metadata=json.loads(str(file["metadata"])),
        )


def read_path(path: Path, attn_scale: float | None = None) -> Model:
    return read_model(path.read_bytes(), path.name, attn_scale)
