"""What a file states is applied or refused, and every way of loading it says the same."""

import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch

import maxk_core as mk
from maxk_core.checkpoints.folder import Folder
from tests.checkpoints.saving import (
    MODEL,
    SQUARE,
    as_legacy,
    as_safetensors,
    as_torch,
    load,
    modules,
)


def with_config(config, **options):
    return mk.load_model({"model": modules(), "config": config}, **options)


@pytest.mark.parametrize(
    ("config", "scale"),
    [
        ({"softmax_scale": 0.3}, 0.3),
        ({"attention_multiplier": 0.3}, 0.3),
        ({"query_pre_attn_scalar": 16}, 0.25),
        ({"scale_attn_weights": False}, 1),
        ({"scale": False}, 1),
        ({"scale_attn": False}, 1),
        ({"scaling": 1.0}, 1),
        ({"scale": 1}, 1),
        ({"scale": 0.5}, 0.5),  # 1/√d_head
        ({"scale": 2}, 0.5),  # which must be its divisor
    ],
    ids=str,
)
def test_a_stated_scale_is_applied(config, scale):
    model = with_config(config)
    assert (model.attn_scale, model.scale_source) == (scale, f"the file's {next(iter(config))}")


@pytest.mark.parametrize(
    "config",
    [
        {"scale": 0.3},
        {"residual": False},
        {"clip_qkv": 8},
        {"add_zero_attn": True},
        {"scale_embedding": True},
        {"logit_scale": 0.1},
        {"position_embedding_type": "relative_key"},
        {"sliding_window": 2},
        {"norm": "rms"},
        {"heads": 2},
        {"no_residual": True},
        {"embed_scale": True},
        {"rope_theta": 10_000},
    ],
    ids=str,
)
def test_another_forward_pass_is_refused_by_its_key(config):
    [key] = config
    with pytest.raises(mk.MaxKError, match="window is 2" if "window" in key else f"'config.{key}'"):
        with_config(config)


def test_a_config_may_have_any_name():
    assert mk.load_model({"model": modules(), "hp": {"scale": 1.0}}).attn_scale == 1
    with pytest.raises(mk.MaxKError, match="no residual"):
        mk.load_model({"model": modules(), "arch": {"residual": False}})


def test_settings_that_are_off_or_are_about_training_change_nothing():
    off = dict(
        residual=True,
        clip_qkv=None,
        add_zero_attn=False,
        scale_embedding=False,
        norm_type=2,
        n_heads="1",
    )
    saved = {
        "model": modules(),
        "config": off,
        "scaler": {"scale": 65536.0},
        "log": {"residual": 0},
    }
    assert mk.load_model(saved).fingerprint == MODEL.fingerprint


def test_a_scale_kept_in_a_module_is_read_or_must_be_given():
    state = modules("tok pos attn.q attn.k attn.v attn.o head")
    assert mk.load_model({**state, "attn.scale": torch.tensor(1.0)}).attn_scale == 1
    unclear = {**state, "attn.scale": torch.tensor(3.0)}
    with pytest.raises(mk.MaxKError, match="may multiply the scores or divide"):
        mk.load_model(unclear)
    assert mk.load_model(unclear, attn_scale=3).attn_scale == 3


def test_transformer_lens_4_divides_by_its_scale_even_in_a_partial_config():
    attention = " ".join(f"blocks.0.attn.{letter}" for letter in "qkvo")
    state = modules(f"embed pos_embed {attention} unembed")
    assert mk.load_model({"model": state, "cfg": {"attn_scale": 4.0}}).attn_scale == 0.25


def test_a_config_json_beside_the_weights_is_read(tmp_path):
    path, config = tmp_path / "model.safetensors", tmp_path / "config.json"
    path.write_bytes(as_safetensors({name: w.contiguous() for name, w in modules().items()}))
    mk.save_model(MODEL, tmp_path / "native.npz")
    folder = Folder(tmp_path)
    assert folder.load(path.name).attn_scale == 0.5
    config.write_text(json.dumps({"softmax_scale": 0.3}), encoding="utf-8-sig")
    assert mk.load_model(path).attn_scale == folder.load(path.name).attn_scale == 0.3
    for text, cause in ('{"n_head": 2}', "more than one head"), ("{", "config.json beside it"):
        config.write_text(text)
        with pytest.raises(mk.MaxKError, match=cause):
            mk.load_model(path)
        assert mk.load_model(tmp_path / "native.npz").fingerprint == MODEL.fingerprint


@pytest.mark.parametrize("names", [None, dict.fromkeys("QKV", "attn.c_attn.weight")])
def test_gpt_2s_layout_opens_exactly(names):
    w = {letter: torch.tensor(matrix) for letter, matrix in SQUARE.weights.items()}
    state = {
        "wte.weight": w["E"],
        "wpe.weight": w["P"],
        "attn.c_attn.weight": torch.cat([w["Q"], w["K"], w["V"]], dim=1),
        "attn.c_proj.weight": w["O"],
        "lm_head.weight": w["U"].T,
    }
    assert mk.load_model(state, names=names).fingerprint == SQUARE.fingerprint


def test_tied_safetensors_open(tmp_path):
    net = torch.nn.ModuleDict({name: torch.nn.Linear(4, 4, bias=False) for name in "qkvo"})
    net.update({"wte": torch.nn.Embedding(6, 4), "wpe": torch.nn.Embedding(3, 4)})
    net.lm_head = torch.nn.Linear(4, 6, bias=False)
    net.lm_head.weight = net.wte.weight
    safetensors.torch.save_model(net, tmp_path / "tied.safetensors")
    opened = mk.load_model(tmp_path / "tied.safetensors")
    assert opened.fingerprint == mk.load_model(net.state_dict()).fingerprint


def test_files_without_a_checksum_or_in_protocol_3_open(tmp_path):
    torch.serialization.set_crc32_options(False)
    try:
        unsummed = as_torch(modules())
    finally:
        torch.serialization.set_crc32_options(True)
    legacy = as_torch(modules(), pickle_protocol=3, _use_new_zipfile_serialization=False)
    for data in unsummed, as_torch(modules(), pickle_protocol=3), legacy:
        assert load(tmp_path, data).fingerprint == MODEL.fingerprint


def optimizers_state():
    layer = torch.nn.Linear(3, 3)
    optimizer = torch.optim.Adam(layer.parameters())
    layer(torch.ones(3)).sum().backward()
    optimizer.step()
    return optimizer.state_dict()


def convolutions():
    layers = [torch.nn.Conv2d(3, 3, 3) for _ in range(6)]
    return torch.nn.Sequential(*layers, torch.nn.Linear(3, 3)).state_dict()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: as_torch(optimizers_state()), "optimizer's state"),
        (lambda: as_legacy(convolutions()), "has convolutions"),
        (lambda: b"a,b\n1,2\n", "It is text"),
    ],
)
def test_a_file_that_no_names_could_mend_is_told_what_it_is(tmp_path, data, cause):
    with pytest.raises(mk.MaxKError, match=cause) as refusal:
        load(tmp_path, data())
    assert not any(words in str(refusal.value) for words in ("ssign", "cut off"))


def test_a_misshapen_q_is_told_what_shape_it_must_have():
    with pytest.raises(
        mk.MaxKError, match=r"Q, read from 'Q', has shape \(4, 5\) but must have \(5, 4\)"
    ):
        mk.load_model({**MODEL.weights, "Q": MODEL.Q.T})


def test_python_the_commands_and_scores_say_the_same(maxk):
    model = mk.load_model("k2")
    np.savez("bare.npz", **{**model.weights, "V": model.V.T})
    with pytest.warns(UserWarning) as loading:
        mk.load_model("bare.npz")
    said = [str(warning.message) for warning in loading]
    assert ["unchecked" in said[0], "With V transposed" in said[1]] == [True, True]
    assert maxk("estimate bare.npz")[2].splitlines() == [f"maxk: warning: {one}" for one in said]
    with pytest.warns(UserWarning) as scoring:
        mk.score("paper", "bare.npz", bins=1)
    assert [str(warning.message) for warning in scoring] == said


def test_a_low_soft_accuracy_puts_a_reading_in_doubt_though_the_top_answer_is_right():
    model = mk.load_model("k2")
    faint = replace(model, U=model.U / 100)
    with pytest.warns(UserWarning, match="top answer on 100%.*reading is in doubt"):
        mk.load_model(faint.weights, model.attn_scale)
