"""Checkpoints under the names that people give them, and what the reader says of them."""

import argparse
import json
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pytest
import torch

from maxk_core.checkpoints.files import read_model, survey
from maxk_core.checkpoints.files.names import UnclearNames
from maxk_core.checkpoints.loading import load_model
from maxk_core.checkpoints.native import to_npz
from maxk_core.errors import MaxKError
from tests.checkpoints.saving import (
    ATTN,
    CONFIG,
    MODEL,
    SQUARE,
    USUAL,
    WRITERS,
    as_npz,
    as_torch,
    lens,
    modules,
    note,
    prefixed,
)

pytestmark = pytest.mark.filterwarnings("error", "ignore::maxk_core.errors.MaxKWarning")

ONES = torch.ones(5)
LENS_4 = f"embed pos_embed {ATTN}q {ATTN}k {ATTN}v {ATTN}o unembed"
OWN = "lookup place ask offer carry mix answer"
OWN_NAMES = {
    letter: f"{name}.weight" if letter in "EP" else f"{name}.weight.T"
    for letter, name in zip("EPQKVOU", OWN.split(), strict=True)
}
EARLIER = [lens(MODEL.with_noise(1, seed)) for seed in range(2)]


def read(content, write=as_torch, **options):
    return read_model(write(content), "model.pt", **options)


def assert_is(model, expected=MODEL):
    assert model.fingerprint == expected.fingerprint


@pytest.mark.parametrize("model", [MODEL, SQUARE], ids=["oblong", "square"])
@pytest.mark.parametrize("prefix", ["", "module.net."])
@pytest.mark.parametrize(
    "names",
    [
        USUAL,
        LENS_4,
        "E P Q K V O U",
        "W_E W_pos W_Q W_K W_V W_O W_U",
        "embedding pos_embedding attn.query attn.key attn.value attn.out unembedding",
        "transformer.wte transformer.wpe h.0.wq h.0.wk h.0.wv h.0.wo lm_head",
        "token_embedding_table position_embedding_table sa.query sa.key sa.value out_proj lm_head",
        "embed.token embed.pos heads.0.to_q heads.0.to_k heads.0.to_v to_out readout",
    ],
)
def test_modules_under_the_usual_names(names, prefix, model):
    read_back = read(prefixed(prefix, modules(names, model, bias=True)))
    assert_is(read_back, model)
    assert "nn.Linear's layout for Q K V O U" in read_back.notes[0]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("prefix", ["", "net_"])
def test_flat_names(write, prefix):
    flat = {name.rpartition(".")[2]: value for name, value in lens(SQUARE).items()}
    assert_is(read(prefixed(prefix, flat), write), SQUARE)


class Net(torch.nn.Module):
    def __init__(self, **options):
        super().__init__()
        torch.manual_seed(0)
        self.embed = torch.nn.Embedding(6, 6)
        self.pos_embed = torch.nn.Parameter(torch.randn(1, 3, 6))
        self.attn = torch.nn.MultiheadAttention(6, 1, batch_first=True, **options)
        self.unembed = torch.nn.Linear(6, 6, bias=False)

    def forward(self, tokens):
        x = self.embed(tokens) + self.pos_embed
        return self.unembed(x + self.attn(x, x, x)[0])[:, -1]


def test_multihead_attention_matches_torch():
    net, tokens = Net().double(), torch.tensor([[3, 5, 1], [0, 2, 4]])
    net.attn.in_proj_bias.data[6:12] = torch.arange(6)  # on the keys
    state = net.state_dict()
    packed = {name.replace("in_proj_weight", "all"): value for name, value in state.items()}
    del packed["attn.in_proj_bias"]
    for model in (
        read(state),
        load_model(state),
        load_model(dict(net.named_parameters())),
        load_model(packed, names=dict.fromkeys("QKV", "attn.all.T")),
    ):
        np.testing.assert_allclose(model.logits(tokens), net(tokens).detach(), atol=1e-12)
        assert "one head" in model.notes[-1]


ZERO_MLP = {"blocks.0.mlp.W_in": torch.zeros(5, 20), "blocks.0.mlp.W_out": torch.zeros(20, 5)}
HARMLESS = {
    "tl_parameters": {**lens(), **ZERO_MLP, "blocks.0.mlp.b_in": torch.zeros(20)},
    "wrapped modules": {n.replace(".w", "._original_component.w"): t for n, t in modules().items()},
    "logged norms": {"model": lens(), "grad_norm": ONES, "weight_norm": ONES, "norm": ONES},
    "flat logs": {**lens(), "grad_norm": ONES, "W_E_norm": torch.ones(30), "t": torch.ones(30)},
    "norms by name": {**lens(), "weight_norms": dict.fromkeys(lens(), ONES)},
    "key bias": {**lens(), f"{ATTN}b_K": torch.ones(1, 4)},
    "key bias of a module": {**modules(), "k_proj.bias": torch.ones(4)},
    "GPT-2's mask": {**modules(), "attn.bias": torch.ones(1, 1, 3, 3).tril()},
    "history of one matrix": {**lens(), "history": [{"W_E": torch.ones(7, 5)}]},
}


@pytest.mark.parametrize("form", HARMLESS)
def test_what_changes_no_logit(form):
    assert_is(read(HARMLESS[form]))
    assert_is(load_model(HARMLESS[form]))


def test_transformer_lens_4_scales_whatever_its_config_says():
    config = {**CONFIG, "use_attn_scale": False}
    assert_is(read({"model": modules(LENS_4, bias=True), "cfg": config}))
    assert_is(read({**lens(), "cfg": {**config, "architecture": "TransformerLensNative"}}))
    assert read({**modules(LENS_4), "cfg": {**CONFIG, "attn_scale": 5.0}}).attn_scale == 0.2


@pytest.mark.parametrize(
    "content",
    [
        {"model": lens(), "checkpoints": EARLIER},
        {"saved": EARLIER, "state_dict": lens()},
        {"history": [{"step": 0, "model": EARLIER[0]}], **lens()},
        {"by_step": {100: EARLIER[0]}, "run": {"final": lens()}},
        {"init": EARLIER[0], "trained": lens()},
        (EARLIER, lens()),
    ],
)
def test_the_final_weights_beside_a_history(content):
    model = read(content)
    assert_is(model)
    assert "taken as the final ones" in model.notes[1]


def test_one_name_chooses_among_models():
    content = {"runs": [{**EARLIER[0], "attn_scale": 9.0}, lens()]}
    with pytest.raises(UnclearNames, match=r"more than one model.*runs\.1\.embed"):
        read(content)
    assert_is(read(content, names={"E": "runs.1.embed.W_E"}))


def test_inputs_shorter_than_p():
    long = lens(replace(MODEL, P=np.vstack([MODEL.P, np.ones((2, 5))])))
    model = read({"model": long, "config": {"n_ctx": 5, "seq_len": 3}})
    assert_is(model)
    assert "'config.seq_len' is 3, P has 5 rows" in model.notes[1]
    assert read(long).k == 5
    unclear = {**long, "args": {"seq_len": 4, "k": 3}}
    with pytest.raises(UnclearNames, match=r"is 4.*is 3.*5 rows.*W_pos\[:3\]"):
        read(unclear)
    assert_is(read(unclear, names={"P": "pos_embed.W_pos[:3]"}))


@pytest.mark.parametrize("key", ["opt", "args", "params", "metadata", "anything"])
@pytest.mark.parametrize(
    ("write", "wrap"),
    [(as_torch, lambda config: argparse.Namespace(**config)), (as_torch, json.dumps)]
    + [(write, dict) for write in WRITERS],
)
def test_a_config_counts_under_any_key(key, write, wrap):
    assert read({**lens(), key: wrap({"use_attn_scale": False})}, write).attn_scale == 1
    with pytest.raises(MaxKError, match="LNPre"):
        read({**lens(), key: wrap({"normalization_type": "LNPre"})}, write)


def test_one_statement_says_what_was_assumed_and_how_to_check_it():
    [statement] = read(modules()).notes
    assumed = "one head", "residual", "positions", "unscaled", "3 numbers from 0 to 6", "of 0.5"
    assert all(words in statement for words in ("unchecked", *assumed, "live module"))
    assert "attention scale" not in read(modules(), attn_scale=2).notes[0]
    assert "attention scale" not in read({**lens(), "config": CONFIG}).notes[0]
    assert read(MODEL, to_npz).notes == ()


@pytest.mark.parametrize("model", [MODEL, SQUARE], ids=["oblong", "square"])
def test_assigned_names(model):
    content = {"state_dict": prefixed("module.", modules(OWN, model, bias=True)), "epoch": 3}
    content["history"] = [modules(OWN, model.with_noise(1))]
    with pytest.raises(UnclearNames, match=r"lookup.weight' \(\d, \d\).*names="):
        read(content)
    assigned = read(content, names=OWN_NAMES)
    assert_is(assigned, model)
    assert assigned.metadata == {"names": OWN_NAMES}
    assert read(assigned, to_npz).metadata == {}  # the saved file needs no names


def test_assigned_names_beat_the_usual_ones():
    swapped = modules("tok pos k q v o head", SQUARE)
    assert_is(load_model(swapped, names={"Q": "k.weight.T", "K": "q.weight.T"}), SQUARE)
    as_stored = load_model(modules(model=SQUARE), names={"V": "v_proj.weight"})
    assert_is(as_stored, replace(SQUARE, V=SQUARE.V.T))
    assert "'v_proj.weight' without transposing" in as_stored.notes[1]


def test_a_tied_unembedding():
    state = {name: value for name, value in modules().items() if name != "head.weight"}
    with pytest.raises(UnclearNames, match=r"tied.*tok\.weight\.T"):
        load_model(state)
    assert_is(load_model(state, names={"U": "tok.weight.T"}), replace(MODEL, U=MODEL.E.T))


def test_a_survey_lists_shapes_and_guesses():
    found = survey(as_npz({**modules("tok pos ask k v o head"), "loss": ONES}))
    assert (len(found.shapes), found.shapes["ask.weight"]) == (7, (4, 5))
    assert ("".join(found.guesses), str(found.guesses["K"])) == ("EPKVOU", "k.weight.T")


def test_a_state_dict_in_memory_is_copied():
    state = note(dtype=torch.bfloat16)
    model = load_model(MappingProxyType({"model": state, "args": argparse.Namespace(n_heads=1)}))
    before = state["E"].double().numpy()
    state["E"].zero_()
    np.testing.assert_array_equal(model.E, before)
    assert_is(load_model(MODEL.weights, 0.5))


HEADS = {f"heads.{i}.{x}.weight": torch.ones(2, 5) for i in range(2) for x in "qkv"}
REFUSED = [
    ("more than one head", {**modules(OWN), **HEADS}, None),
    ("more than one head", {**modules(OWN), **HEADS}, OWN_NAMES),
    ("more than one head.*stacks", {name: torch.ones(4, 5, 2) for name in ("a", "b", "c")}, None),
    ("more than one head.*num_heads", {**modules(OWN), "args": {"num_heads": 4}}, None),
    ("could be Q.*head or layer", {**modules(), "second.q.weight": torch.ones(4, 5)}, None),
    ("LayerNorm", {**modules(OWN), "norm1.weight": ONES}, None),
    ("LayerNorm", {**modules(), "final_norm.weight": ONES}, None),
    ("LayerNorm", {**modules(), "norms.0.weight": ONES}, None),
    ("unknown tensors.*final_norm", {**modules(), "final_norm": ONES}, None),
    ("an MLP", {**lens(), **ZERO_MLP, "blocks.0.mlp.b_out": ONES}, None),
    ("extra learned key", Net(add_bias_kv=True).state_dict(), None),
    ("non-zero biases.*lookup", {**modules(OWN), "lookup.bias": ONES}, OWN_NAMES),
    ("unknown tensors.*fc", {**modules(OWN), "fc.weight": torch.ones(5, 5)}, OWN_NAMES),
    ("unknown tensors.*init_proj", {**modules(), "init_proj.weight": torch.ones(5, 5)}, None),
    ("holds no weights, only 'config', 'epoch'", {"config": CONFIG, "epoch": 3}, None),
    ("text but not JSON", {**lens(), "args": "Namespace(n_heads=2)"}, None),
    ("no tensor named 'nope'.*tok.weight", modules(), {"Q": "nope.T"}),
    ("could mean 'a.E', 'b.E'", {"a": note(), "b": note()}, {"E": "E"}),
    ("Mismatched shapes: K.*transposed", modules(), {"K": "k_proj.weight"}),
    (
        "one of E, P, Q, K, V, O, U, b_Q, b_K, b_V, b_O, b_U, not 'W'",
        modules(),
        {"W": "tok.weight"},
    ),
    ("must map matrices", modules(), ["tok.weight"]),
    ("only P can be cut", modules(), {"E": "tok.weight[:3]"}),
    ("more than its 3 rows", modules(), {"P": "pos.weight[:4]"}),
]


@pytest.mark.parametrize(("message", "content", "names"), REFUSED, ids=[r[0] for r in REFUSED])
def test_a_refusal_names_the_obstacle(message, content, names):
    with pytest.raises(MaxKError, match=message):
        read(content, names=names)
