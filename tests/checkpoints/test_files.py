"""The same weights in every form give the same model."""

import argparse
import io
import itertools
import subprocess
import sys
from collections import defaultdict, deque
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from maxk_core.checkpoints.loading import load_model
from maxk_core.checkpoints.native import save_model, to_npz
from tests.checkpoints.saving import (
    ATTN,
    CONFIG,
    MODEL,
    WRITERS,
    as_legacy,
    as_npz,
    as_safetensors,
    as_torch,
    lens,
    load,
    note,
    prefixed,
)
from tests.helpers import torch_logits

pytestmark = pytest.mark.filterwarnings("error", "ignore::maxk_core.errors.MaxKWarning")

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1.npz"
TOKENS = list(itertools.permutations(range(MODEL.n), MODEL.k))


class AttributeDict(dict):
    """As Lightning keeps its hyperparameters."""


@dataclass
class ConfigDict:
    use_attn_scale: bool


@dataclass(slots=True)
class Slotted:
    use_attn_scale: bool


def assert_logits(model, expected=MODEL, tolerance=1e-12):
    np.testing.assert_allclose(model.logits(TOKENS), torch_logits(expected, TOKENS), atol=tolerance)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("names", [lens, note])
@pytest.mark.parametrize("prefix", ["", "model.module._orig_mod.", "net/"])
def test_every_container_naming_and_prefix(tmp_path, write, names, prefix):
    assert_logits(load(tmp_path, write(prefixed(prefix, names()))))


@pytest.mark.parametrize(
    ("write", "dtype"),
    [
        *itertools.product(WRITERS, ["float32", "float16"]),
        *itertools.product([as_torch, as_legacy, as_safetensors], ["bfloat16"]),
    ],
)
def test_every_precision(tmp_path, write, dtype):
    kind = getattr(torch, dtype)
    model = load(tmp_path, write(lens(dtype=kind)))
    assert_logits(model, tolerance=20 * torch.finfo(kind).eps)
    np.testing.assert_array_equal(model.E, note(dtype=kind)["E"].double().numpy())
    assert model.source.endswith(f", {dtype}")


def nested(weights):
    tree = {}
    for name, value in weights.items():
        *parents, leaf = name.split(".")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = value
    return tree


def cyclic():
    content = {"model": lens()}
    content["self"] = content
    return content


OPTIMIZER = {"state": {0: {"exp_avg": torch.ones(7, 5)}}, "param_groups": [{"lr": 0.1}]}
FORMS = {
    "model": {"model": lens(), "model_config": argparse.Namespace(**CONFIG)},
    "model_state_dict": {"model_state_dict": lens(), "optimizer_state_dict": OPTIMIZER},
    "nested wrappers": {"run": {"model": {"state_dict": lens()}}},
    "nested names": {"params": nested(lens())},
    "tuple": (lens(), CONFIG),
    "lightning": {
        "state_dict": prefixed("model.", lens()),
        "hyper_parameters": AttributeDict(cfg=CONFIG, out=Path("runs")),
        "optimizer_states": [OPTIMIZER],
    },
    "logs": {"model": lens(), "log": defaultdict(int, a=1), "last": deque([np.float32(1)])},
    "data beside it": {"model": lens(), "test_inputs": torch.ones(9, 3)},
    "flat bookkeeping": {**note(), "train_loss": torch.ones(9), "k": torch.tensor(3)},
    "moments by name": {"model": note(), "optimizer": {"exp_avg": note(MODEL.with_noise(1))}},
    "equal copies": {"model": lens(), "best": lens()},
    "equal copy under a prefix": {**lens(), **prefixed("ema.", lens())},
    "parameters": {name: torch.nn.Parameter(value) for name, value in note().items()},
    "views": {**note(), "U": torch.cat([note()["U"]] * 2).T.contiguous().T[5:]},
    "numpy": {**MODEL.weights, "E": np.asfortranarray(MODEL.E), "attn_scale": np.float32(0.5)},
    "empty mask": {**lens(), f"{ATTN}mask": torch.zeros(0, 0, dtype=torch.bool)},
    "mask of the future": {**note(), "mask": torch.ones(3, 3).triu(1).bool()},
    "bidirectional": {"model": lens(), "cfg": {**CONFIG, "attention_dir": "bidirectional"}},
    "wide window": {"model": lens(), "cfg": {"use_local_attn": True, "window_size": 3}},
    "cycle": cyclic(),
}


@pytest.mark.parametrize("write", [as_torch, as_legacy])
@pytest.mark.parametrize("form", FORMS)
def test_what_training_scripts_save(tmp_path, write, form):
    assert_logits(load(tmp_path, write(FORMS[form])))


@pytest.mark.parametrize("write", [as_torch, as_legacy])
def test_saved_on_a_gpu(tmp_path, monkeypatch, write):
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda _: "cuda:1")
        data = write(lens())
    assert b"cuda:1" in data
    assert_logits(load(tmp_path, data))


def test_a_module_beside_the_weights_is_ignored(tmp_path):
    assert_logits(load(tmp_path, as_torch({**lens(), "criterion": torch.nn.MSELoss()})))


def test_whole_numbers_written_by_hand(tmp_path):
    weights = {name: np.rint(3 * matrix).astype(int) for name, matrix in MODEL.weights.items()}
    assert_logits(load(tmp_path, as_npz(weights)), replace(MODEL, **weights, attn_scale=1))


def test_says_what_was_read(tmp_path):
    model = load(tmp_path, as_torch({"state_dict": prefixed("module.", lens(dtype=torch.half))}))
    assert model.name == "model.bin"
    assert model.source == (
        "torch file, TransformerLens names, under 'state_dict', prefix 'module.', float16"
    )


BARE = {name: value for name, value in note().items() if name != "attn_scale"}


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    ("content", "scale", "source"),
    [
        (lens(), 0.5, "assumed 1/√d_head"),
        (BARE, 1, "assumed 1:"),
        ({**BARE, "attn_scale": 0.3}, 0.3, "the file's attn_scale"),
        ({**BARE, "config": {"n_ctx": 3, "attn_scale": 0.3}}, 0.3, "the file's attn_scale"),
        ({**BARE, "config": CONFIG}, 0.5, "config: 1/√d_head"),
        ({**lens(), "attn_scale": 0.3, "config": CONFIG}, 0.3, "the file's attn_scale"),
        ({**lens(), "config": CONFIG}, 0.5, "config: 1/√d_head"),
        ({**lens(), "config": {**CONFIG, "attn_scale": -1.0}}, 0.5, "config: 1/√d_head"),
        ({**lens(), "config": {**CONFIG, "attn_scale": np.sqrt(25)}}, 0.2, "1 over its attn_scale"),
        ({**lens(), "config": {"attn_scale": 5}}, 0.2, "1 over its attn_scale"),
        ({**lens(), "cfg": {"use_attn_scale": False, "attn_scale": 5}}, 1, "is false"),
    ],
)
def test_attention_scale(tmp_path, write, content, scale, source):
    model = load(tmp_path, write(content))
    assert_logits(model, MODEL.with_scale(scale))
    assert source in model.scale_source


@pytest.mark.parametrize("kind", [argparse.Namespace, AttributeDict, ConfigDict, Slotted])
def test_config_objects(tmp_path, kind):
    assert load(tmp_path, as_torch({**lens(), "cfg": kind(use_attn_scale=False)})).attn_scale == 1


def test_safetensors_metadata_written_with_str(tmp_path):
    config = {**CONFIG, "use_attn_scale": False}
    data = safetensors.torch.save(lens(), {key: str(value) for key, value in config.items()})
    assert load(tmp_path, data).attn_scale == 1


def test_override_replaces_even_an_unusable_scale(tmp_path):
    model = load(tmp_path, as_npz({**BARE, "attn_scale": np.nan}), attn_scale=2)
    assert (model.attn_scale, model.scale_source) == (2, "set by you")


def test_a_saved_model_opens_whole(tmp_path):
    metadata = {"σ": [1, None], "config": {"n_layers": 2, "attn_scale": 9}}  # never interpreted
    saved = replace(MODEL, metadata=metadata, attn_scale=1 / 3).with_noise(0.1)
    save_model(saved, tmp_path / "saved.npz")
    opened = load_model(tmp_path / "saved.npz")
    assert (opened.fingerprint, opened.metadata) == (saved.fingerprint, saved.metadata)


def test_format_1_still_opens():
    model = load_model(FORMAT_1)
    expected = [
        [-0.104632422418, 0.23083363902, -0.216813161494, 0.157248031714],
        [0.244348895666, 0.311029669542, -0.477750211557, 0.394566830526],
    ]
    np.testing.assert_allclose(model.logits([[2, 0, 3], [1, 3, 0]]), expected, atol=1e-11)
    assert model.metadata == {"about": "format 1, σ=0", "recipe": {"seed": 1}}
    assert model.attn_scale == 0.7


def test_format_2_still_opens():
    model = load_model(FORMAT_1.with_name("format-2.npz"))
    plain = load_model(FORMAT_1)
    assert list(model.edited) == ["EQKE", "EU"]
    np.testing.assert_array_equal(model.circuits.EQKE, np.eye(4))
    np.testing.assert_array_equal(model.circuits.EU, np.arange(16).reshape(4, 4))
    np.testing.assert_array_equal(model.circuits.EVOU, plain.circuits.EVOU)


def test_format_3_still_opens():
    """It holds format 1's weights, with two biases and repeats."""
    model, plain = load_model(FORMAT_1.with_name("format-3.npz")), load_model(FORMAT_1)
    assert model.inputs.name == "repeats"
    assert list(model.biases) == ["K", "U"]
    tokens = [[2, 0, 3], [1, 1, 0]]
    np.testing.assert_allclose(model.logits(tokens), plain.logits(tokens) + np.arange(4))


@pytest.mark.parametrize("kind", ["distinct", "repeats"])
def test_a_saved_model_keeps_its_inputs(tmp_path, kind):
    saved = MODEL.with_inputs(kind)
    opened = load(tmp_path, to_npz(saved))
    assert (opened.inputs.name, opened.fingerprint) == (kind, saved.fingerprint)
    assert np.load(io.BytesIO(to_npz(saved)))["format_version"] == 3


def test_a_saved_model_keeps_its_edits(tmp_path):
    edited = MODEL.with_circuits(EQKE=np.eye(7), PU=np.ones((3, 7)))
    assert load(tmp_path, to_npz(edited)).fingerprint == edited.fingerprint
    rescaled = load(tmp_path, to_npz(edited), attn_scale=2)
    np.testing.assert_array_equal(rescaled.circuits.EQKE, 4 * np.eye(7))


def test_only_torch_files_import_torch(tmp_path):
    (tmp_path / "half").write_bytes(as_safetensors(lens(dtype=torch.bfloat16)))
    script = (
        "import sys; from maxk_core.checkpoints.loading import load_model\n"
        "for path in sys.argv[1:]: load_model(path)\n"
        "assert 'torch' not in sys.modules"
    )
    command = [sys.executable, "-c", script, FORMAT_1, tmp_path / "half"]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize(
    "name", ["k10-15000-steps", "k10-400-steps", "k5-9950-epochs", "k2-32-epochs"]
)
def test_the_authors_checkpoints(reference, name):
    model = load_model(reference / "checkpoints" / f"{name}.pth")
    assert (f"k{model.k}", model.n, model.d) == (name.partition("-")[0], 64, 32)
    assert model.attn_scale == pytest.approx(32**-0.5, rel=1e-15)
    assert model.scale_source.startswith("the TransformerLens config")
