"""Biases: in a model, and in every layout of file. Torch's own modules give the logits."""

import io
import itertools
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn

import maxk_core as mk
from maxk_core.checkpoints.files import read_model, survey
from maxk_core.checkpoints.files.names import UnclearNames
from maxk_core.checkpoints.native import to_npz
from tests.checkpoints.saving import (
    ATTN,
    MODEL,
    SQUARE,
    WRITERS,
    as_npz,
    as_torch,
    lens,
    modules,
    note,
    prefixed,
)
from tests.helpers import every_input

pytestmark = pytest.mark.filterwarnings("error", "ignore::maxk_core.errors.MaxKWarning")


def biased(model):
    rng = np.random.default_rng(1)
    return replace(model, biases={x: rng.normal(size=model.weights[x].shape[1]) for x in "QKVOU"})


BIASED = biased(MODEL)
SQUARE_BIASED = biased(SQUARE)  # no shape shows a bias on the wrong matrix
B = {letter: torch.tensor(bias) for letter, bias in SQUARE_BIASED.biases.items()}
W = note(SQUARE)


class Linears(nn.Module):
    def __init__(self, n, k, d, h):
        super().__init__()
        self.tok, self.pos = nn.Embedding(n, d), nn.Embedding(k, d)
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(d, h) for _ in range(3))
        self.o_proj, self.head = nn.Linear(h, d), nn.Linear(d, n)

    def forward(self, tokens):
        x = self.tok(tokens) + self.pos.weight
        mixed = nn.functional.scaled_dot_product_attention(
            self.q_proj(x), self.k_proj(x), self.v_proj(x), is_causal=True
        )
        return self.head(x + self.o_proj(mixed))[:, -1]


class Packed(nn.Module):
    def __init__(self, n, k, d):
        super().__init__()
        self.tok, self.pos = nn.Embedding(n, d), nn.Embedding(k, d)
        self.attn = nn.MultiheadAttention(d, 1, batch_first=True)
        self.head = nn.Linear(d, n)
        nn.init.normal_(self.attn.in_proj_bias)  # these two start at zero
        nn.init.normal_(self.attn.out_proj.bias)

    def forward(self, tokens):
        x = self.tok(tokens) + self.pos.weight
        return self.head(x + self.attn(x, x, x)[0])[:, -1]


@pytest.mark.parametrize("kind", ["distinct", "repeats"])
@pytest.mark.parametrize(
    ("build", "sizes"), [(Linears, (7, 3, 5, 4)), (Linears, (4, 4, 4, 4)), (Packed, (5, 2, 6))]
)
def test_logits_and_accuracy_are_those_of_torch(build, sizes, kind):
    torch.manual_seed(0)
    net = build(*sizes).double().requires_grad_(False)
    model = mk.load_model(net.state_dict()).with_inputs(kind)
    assert list(model.biases) == list("QKVOU")
    tokens = torch.tensor(every_input(model.n, model.k, kind))
    logits = net(tokens)
    assert_allclose(model.logits(tokens), logits, atol=1e-12)
    right = logits.softmax(1).gather(1, tokens.amax(1, keepdim=True))
    assert mk.ground_truth(model).value == pytest.approx(right.mean().item(), abs=1e-12)


def test_another_scale_applies_to_the_query_bias_too():
    rescaled = BIASED.circuits.with_scale(2)
    assert_allclose(BIASED.with_scale(2).circuits.EQKE, rescaled.EQKE, atol=1e-12)


def test_biases_are_copied_read_only_and_in_order():
    given = np.ones(7)
    model = mk.Model(*MODEL.weights.values(), biases={"U": given, "Q": torch.ones(4)})
    given[0] = 5
    for copy in model, pickle.loads(pickle.dumps(model)):
        assert list(copy.parameters) == [*"EPQKVOU", "b_Q", "b_U"]
        assert copy.fingerprint == model.fingerprint
        assert_array_equal(copy.biases["U"], 1)
        assert not copy.biases["U"].flags.writeable
        with pytest.raises(TypeError):
            copy.biases["O"] = np.ones(5)


@pytest.mark.parametrize(
    ("biases", "message"),
    [
        ({"E": np.ones(5)}, "one of Q, K, V, O, U, not 'E'"),
        ({"U": np.ones(5)}, "b_U has 5 entries but must have 7"),
        ({"Q": np.ones((2, 4))}, "b_Q must be a vector"),
        ({"O": np.full(5, np.nan)}, "b_O holds NaN"),
        ({"O": np.full(5, 1e13)}, "b_O holds a weight past the limit"),
        ({"V": "abcd"}, "b_V must hold real numbers"),
        ([np.ones(7)], "must map matrices to vectors"),
    ],
)
def test_bad_biases_are_refused(biases, message):
    with pytest.raises(mk.MaxKError, match=message):
        replace(MODEL, biases=biases)


def test_the_fingerprint_tells_whose_bias_it_is():
    choices = [{}, *({letter: np.ones(4)} for letter in "QKVOU"), {"U": np.zeros(4)}]
    assert len({replace(SQUARE, biases=biases).fingerprint for biases in choices}) == 7


@pytest.mark.parametrize("only", ["EPQKVOU", "V", "EU"])
def test_noise_on_biases_is_drawn_last_and_follows_the_matrix(only):
    noised = BIASED.with_noise(0.5, seed=3, only=list(only))
    assert (
        replace(noised, biases={}).fingerprint == MODEL.with_noise(0.5, 3, list(only)).fingerprint
    )
    rng = np.random.default_rng(3)
    rng.standard_normal(sum(matrix.size for matrix in MODEL.weights.values()))
    for letter in "QKVOU":
        bias = BIASED.biases[letter]
        draw = rng.standard_normal(len(bias))
        assert_array_equal(noised.biases[letter], bias + 0.5 * draw if letter in only else bias)


@pytest.mark.parametrize("biases", [BIASED.biases, {"K": np.ones(4)}, {"U": np.zeros(7)}])
def test_a_saved_model_keeps_even_biases_that_change_no_logit(biases):
    saved = replace(MODEL, biases=biases).with_circuits(EU=np.eye(7))
    data = to_npz(saved)
    assert np.load(io.BytesIO(data))["format_version"] == 3
    assert read_model(data, "saved.npz").fingerprint == saved.fingerprint


def linears(names):
    """Seven modules, of which the last five have biases."""
    biases = {f"{name}.bias": B[x] for x, name in zip(B, names.split()[2:], strict=True)}
    return {**modules(names, SQUARE), **biases}


def packed(weight, bias, transposed=True):
    rest = {name: value for name, value in USUAL.items() if name[:2] not in ("q.", "k.", "v.")}
    matrix = torch.cat([W[x] for x in "QKV"], dim=1)
    stored = matrix.T.contiguous() if transposed else matrix
    return {**rest, weight: stored, bias: torch.cat([B[x] for x in "QKV"])}


def flat(weight, bias):
    """Names such as W_Q and b_Q, from patterns such as W_{} and b_{}."""
    matrices = {weight.format(x): W[x] for x in "EPQKVOU"}
    return {**matrices, **{bias.format(x): B[x] for x in B}, "attn_scale": W["attn_scale"]}


def renamed(state, old, new):
    return {name.replace(old, new): value for name, value in state.items()}


USUAL = linears("tok pos q k v o head")
LAYOUTS = {
    "the note's": flat("{}", "b_{}"),
    "W_Q": flat("W_{}", "b_{}"),
    "WQ": flat("W{}", "b{}"),
    "Q_bias": flat("W_{}", "{}_bias"),
    "Flax": flat("{}/kernel", "{}/bias"),
    "TransformerLens": {
        **lens(SQUARE),
        **{f"{ATTN}b_{x}": B[x][None] for x in "QKV"},
        f"{ATTN}b_O": B["O"],
        "unembed.b_U": B["U"],
    },
    "TransformerLens 4": renamed(USUAL, ".", "._original_component."),
    "nn.Linear": linears("embedding pos attn.query attn.key attn.value attn.out unembedding"),
    "in_proj": packed("attn.in_proj_weight", "attn.in_proj_bias"),
    "qkv": packed("qkv.kernel", "qkv.bias", transposed=False),
    "c_attn": {
        **packed("attn.c_attn.weight", "attn.c_attn.bias"),
        "attn.bias": torch.ones(1, 1, 3, 3).tril(),
    },
    "two names": {**USUAL, "lm_head.weight": W["U"].T.contiguous(), "lm_head.bias": 1 * B["U"]},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_container(layout):
    for write, prefix in itertools.product(WRITERS, ["", "model.module."]):
        model = read_model(write(prefixed(prefix, LAYOUTS[layout])), "model")
        assert model.fingerprint == SQUARE_BIASED.fingerprint


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_every_precision(dtype):
    model = mk.load_model({name: value.to(dtype) for name, value in USUAL.items()})
    assert_array_equal(model.biases["V"], B["V"].to(dtype).double())


def test_the_biases_are_those_of_the_chosen_model():
    other = {name: 2 * value for name, value in USUAL.items()}
    assert mk.load_model({"init": other, "model": USUAL}).fingerprint == SQUARE_BIASED.fingerprint
    assert mk.load_model({"init": other, "model": modules(model=SQUARE)}).biases == {}


def test_says_which_were_read():
    model = mk.load_model({**modules(), "v_proj.bias": B["V"], "head.bias": torch.ones(7)})
    assert model.source.endswith("biases on V, U")


def test_biases_that_change_no_logit_leave_the_model_without_any():
    for state in lens(), {**lens(), f"{ATTN}b_K": torch.ones(1, 4)}:
        model = mk.load_model(state)
        assert (model.biases, model.fingerprint) == ({}, MODEL.fingerprint)
    assert list(mk.load_model({**state, "unembed.b_U": torch.ones(7)}).biases) == ["K", "U"]


OWN = "lookup place ask offer carry mix ff"  # the last could be an MLP's
ASSIGNED = {
    "beside assigned weights": (
        linears(OWN),
        {"E": "lookup.weight", "P": "place.weight"}
        | {x: f"{name}.weight.T" for x, name in zip(B, OWN.split()[2:], strict=True)},
    ),
    "following swapped weights": (
        linears("tok pos k q v o head"),
        {"Q": "k.weight.T", "K": "q.weight.T"},
    ),
    "an odd name": (renamed(USUAL, "head.bias", "shift"), {"b_U": "shift"}),
    "swapped": (
        {**USUAL, "o.bias": B["U"], "head.bias": B["O"]},
        {"b_U": "o.bias", "b_O": "head.bias"},
    ),
    "packed": (packed("qkv.weight", "shifts"), dict.fromkeys(["b_Q", "b_K", "b_V"], "shifts")),
}


@pytest.mark.parametrize("case", ASSIGNED)
def test_assigned_names(case):
    state, names = ASSIGNED[case]
    model = read_model(as_torch({"model": state}), "model", names=names)
    assert model.fingerprint == SQUARE_BIASED.fingerprint
    assert read_model(to_npz(model), "saved").metadata == {}


@pytest.mark.parametrize("name", ["head.bias", "unembed.b_U", "b_U"])
def test_the_bias_of_a_tied_unembedding(name):
    state = renamed(USUAL, "head.bias", name)
    del state["head.weight"]
    model = mk.load_model(prefixed("net.", state), names={"U": "tok.weight.T"})
    assert model.fingerprint == replace(SQUARE_BIASED, U=SQUARE.E.T).fingerprint


TIED = {name: value for name, value in USUAL.items() if not name.startswith("head")}
REFUSED = [
    ("not be placed: 'pos.bias'", {**USUAL, "pos.bias": B["O"]}, None),
    ("not be placed: 'tok.bias'", {**TIED, "tok.bias": B["U"]}, {"U": "tok.weight.T"}),
    ("not be placed: 'b_U'", {**USUAL, "b_U": B["O"]}, None),
    ("not be placed: 'probe.head.bias'", renamed(USUAL, "head.bias", "probe.head.bias"), None),
    ("not be placed: 'head.bias'", {**USUAL, "shift": B["O"]}, {"b_U": "shift"}),
    ("unknown tensors.*'shift'.*assign it", renamed(USUAL, "head.bias", "shift"), None),
    ("unknown tensors.*'shifts'", packed("qkv.weight", "shifts"), None),
    (r"'q.bias', has shape \(3,\) but must be \(4,\)", {**USUAL, "q.bias": torch.ones(3)}, None),
    (r"'o.bias', has shape \(2, 2\)", {**USUAL, "o.bias": torch.ones(2, 2)}, None),
    (
        r"'qkv.bias'.*must be \(12,\)",
        {**packed("qkv.weight", "qkv.bias"), "qkv.bias": B["Q"]},
        None,
    ),
    ("'k.bias' holds NaN", {**USUAL, "k.bias": B["K"] * torch.nan}, None),
    ("'v.bias' holds int8", {**USUAL, "v.bias": torch.ones(4, dtype=torch.int8)}, None),
    ("no tensor named 'nope', which you gave for b_Q", USUAL, {"b_Q": "nope"}),
]


@pytest.mark.parametrize(("message", "state", "names"), REFUSED, ids=[row[0] for row in REFUSED])
def test_a_bias_that_cannot_be_read_is_refused_by_name(message, state, names):
    with pytest.raises(mk.MaxKError, match=message):
        mk.load_model(state, names=names)


def test_an_odd_bias_opens_the_form_which_offers_it():
    data = as_npz(renamed(USUAL, "head.bias", "shift"))
    with pytest.raises(UnclearNames):
        read_model(data, "model")
    assert list(survey(data).vectors) == ["q.bias", "k.bias", "v.bias", "o.bias", "shift"]
