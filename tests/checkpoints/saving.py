"""Checkpoints as people write them, for the other test_files modules."""

import io
import json
import zipfile

import numpy as np
import safetensors.torch
import torch

from maxk_core.checkpoints.loading import load_model
from tests.helpers import random_model

MODEL = random_model(n=7, k=3, d=5, d_head=4, attn_scale=0.5)  # 1/√d_head
SQUARE = random_model(n=4, k=3, d=4, attn_scale=0.5)  # no shape shows a transposition
CONFIG = {
    "n_layers": 1,
    "n_heads": 1,
    "d_model": 5,
    "d_head": 4,
    "n_ctx": 3,
    "d_vocab": 7,
    "d_vocab_out": 7,
    "attn_only": True,
    "normalization_type": None,
    "positional_embedding_type": "standard",
    "attention_dir": "causal",
    "use_local_attn": False,
    "use_attn_scale": True,
    "attn_scores_soft_cap": -1.0,
    "output_logits_soft_cap": -1.0,
}
ATTN = "blocks.0.attn."


def note(model=MODEL, dtype=torch.float64):
    weights = {**model.weights, "attn_scale": model.attn_scale}
    return {name: torch.tensor(value, dtype=dtype) for name, value in weights.items()}


def lens(model=MODEL, dtype=torch.float64):
    w = note(model, dtype)
    return {
        "embed.W_E": w["E"],
        "pos_embed.W_pos": w["P"],
        **{f"{ATTN}W_{x}": w[x][None] for x in "QKVO"},
        **{f"{ATTN}b_{x}": torch.zeros(1, model.d_head) for x in "QKV"},
        f"{ATTN}b_O": torch.zeros(model.d),
        f"{ATTN}mask": torch.ones(model.k, model.k).tril().bool(),
        f"{ATTN}IGNORE": torch.tensor(-torch.inf),
        "unembed.W_U": w["U"],
        "unembed.b_U": torch.zeros(model.n),
    }


USUAL = "tok pos q_proj k_proj v_proj o_proj head"


def modules(names=USUAL, model=MODEL, bias=False):
    """The state dict of two nn.Embedding and five nn.Linear modules."""
    state = {}
    for name, (letter, matrix) in zip(names.split(), model.weights.items(), strict=True):
        state[f"{name}.weight"] = torch.tensor(matrix if letter in "EP" else matrix.T.copy())
        if bias and letter not in "EP":
            state[f"{name}.bias"] = torch.zeros(matrix.shape[1])
    return state


def prefixed(prefix, weights):
    return {prefix + name: value for name, value in weights.items()}


def as_torch(content, **options):
    file = io.BytesIO()
    torch.save(content, file, **options)
    return file.getvalue()


def as_legacy(content):
    return as_torch(content, _use_new_zipfile_serialization=False)


def as_safetensors(content):
    tensors = {name: value for name, value in content.items() if torch.is_tensor(value)}
    metadata = {name: json.dumps(content[name]) for name in content if name not in tensors}
    return safetensors.torch.save(tensors, metadata or None)


def as_npz(content):
    file = io.BytesIO()
    np.savez(file, **{n: json.dumps(v) if isinstance(v, dict) else v for n, v in content.items()})
    return file.getvalue()


WRITERS = [as_torch, as_legacy, as_safetensors, as_npz]


def zipped(members, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def load(folder, data, **options):
    path = folder / "model.bin"  # whatever the content
    path.write_bytes(data)
    return load_model(path, **options)


class Call:
    """Pickles as a call of `function`."""

    def __init__(self, function, *args):
        self.call = function, args

    def __reduce__(self):
        return self.call
