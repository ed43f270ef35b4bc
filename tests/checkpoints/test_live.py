"""Live modules, which open only if the reading gives their own logits."""

import copy
import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrize, prune

import maxk_core as mk

N, K, D = 8, 4, 8  # every matrix but P is square, so no shape shows which way round it goes
TOKENS = torch.randint(N, (200, K), generator=torch.Generator().manual_seed(1))


class Net(nn.Module):
    """By default, the note's model. It shares no code with the package."""

    def __init__(self, scale=D**-0.5, **slips):
        super().__init__()
        torch.manual_seed(0)
        self.wte, self.wpe = nn.Embedding(N, D), nn.Embedding(K, D)
        self.q_proj, self.k_proj, self.v_proj, self.o_proj = (nn.Linear(D, D) for _ in range(4))
        self.lm_head = nn.Linear(D, N)
        self.drop = nn.Dropout(0.5)
        self.hidden = SimpleNamespace(scale=scale, slips=slips)

    def forward(self, tokens):
        slips = self.hidden.slips
        x = self.wte(tokens) * slips.get("embedding", 1) + self.wpe.weight
        read = nn.functional.layer_norm(x, [D]) if slips.get("norm") else x
        q, k, v = (
            layer(read).unflatten(-1, (slips.get("heads", 1), -1)).transpose(1, 2)
            for layer in (self.q_proj, self.k_proj, self.v_proj)
        )
        mixed = ((q @ k.mT * self.hidden.scale).softmax(-1) @ v).transpose(1, 2).flatten(2)
        # As GPT-2's Conv1D does, with the transpose of what nn.Linear multiplies by.
        out = (
            mixed @ self.o_proj.weight + self.o_proj.bias
            if slips.get("conv")
            else self.o_proj(mixed)
        )
        logits = self.lm_head(self.drop(out) + slips.get("residual", 1) * x)
        return slips.get("returns", lambda logits: logits)(logits)


def assert_gives_the_logits_of(net, model, within=1e-5):
    with torch.no_grad():
        logits = net.eval()(TOKENS)[:, -1].double().numpy()
    np.testing.assert_allclose(model.logits(TOKENS.numpy()), logits, atol=within * np.ptp(logits))
    assert model.checked


@pytest.mark.parametrize("scale", [D**-0.5, 1, 1 / 32, 0.0371, 2.5, 1.01 * D**-0.5])
def test_the_scale_is_found(scale):
    model = mk.load_model(Net(scale))
    assert model.attn_scale == pytest.approx(scale, rel=1e-4)
    assert_gives_the_logits_of(Net(scale), model)
    assert model.notes == ()


@pytest.mark.parametrize("slips", [{"conv": True}, {"embedding": D**0.5}], ids=str)
def test_a_square_matrix_is_turned_and_a_scaled_embedding_is_applied(slips):
    assert_gives_the_logits_of(Net(**slips), mk.load_model(Net(**slips)))


RETURNS = {
    "the last position": lambda logits: logits[:, -1],
    "log-probabilities": lambda logits: logits.log_softmax(-1),
    "with a loss": lambda logits: (logits, None),
    "an output class": lambda logits: SimpleNamespace(logits=logits),
    "a dict": lambda logits: {"logits": logits.double()},
}


@pytest.mark.parametrize("returns", RETURNS)
def test_whatever_it_returns(returns):
    assert_gives_the_logits_of(Net(), mk.load_model(Net(returns=RETURNS[returns])))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16], ids=str)
def test_in_any_precision_a_right_one_opens_and_a_wrong_one_does_not(dtype):
    for net in Net(1).to(dtype), Net(1, returns=lambda logits: logits.to(dtype)):
        assert mk.load_model(net).attn_scale == 1
    with pytest.raises(mk.MaxKError, match="no residual"):
        mk.load_model(Net(residual=0).to(dtype))


def test_half_precision_hides_no_small_difference():
    net = Net(residual=0.99).bfloat16()
    with pytest.raises(mk.MaxKError, match="No reading"):
        mk.load_model(net)
    assert net.wte.weight.dtype == torch.bfloat16
    assert mk.load_model(Net(0.0371).bfloat16()).attn_scale == pytest.approx(0.0371, rel=1e-4)


def test_a_module_that_casts_for_itself_is_judged_in_its_own_precision():
    by_name = Net(1).bfloat16()
    by_name.lm_head.register_forward_pre_hook(lambda _, inputs: inputs[0].bfloat16())
    autocast = Net(1, returns=lambda logits: logits.float())
    autocast.forward = torch.autocast("cpu")(autocast.forward)
    for net in by_name, autocast:
        assert "half precision" in mk.load_model(net).scale_source


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_traced_module_opens_and_so_does_one_that_keeps_its_activations():
    net = Net()
    assert_gives_the_logits_of(net, mk.load_model(torch.jit.trace(net.eval(), TOKENS)))
    net.kept = []
    net.q_proj.register_forward_hook(lambda _, __, q: setattr(net, "q", q) or net.kept.append(q))
    net(TOKENS)
    model = mk.load_model(net)
    assert len(net.kept) == 1
    assert_gives_the_logits_of(net, model)


def test_weights_that_a_forward_pass_changes_are_put_back():
    net = Net()
    net.wte.max_norm = 1.0
    before = net.wte.weight.detach().clone()
    model = mk.load_model(net)
    assert torch.equal(net.wte.weight, before)
    assert_gives_the_logits_of(net, model)


class Rounded(nn.Module):
    def forward(self, weight):
        return (4 * weight).round() / 4


def test_pruned_and_parametrized_layers_open_live_and_their_files_say_so():
    pruned, rounded = Net(), Net()
    prune.l1_unstructured(pruned.q_proj, "weight", amount=0.5)
    with torch.no_grad():
        pruned.q_proj.weight_orig *= 2  # as a step of training does, after `weight` was last made
    for layer in rounded.wte, rounded.k_proj:
        parametrize.register_parametrization(layer, "weight", Rounded())
    for net, what in (pruned, "pruned"), (rounded, "parametrized"):
        assert_gives_the_logits_of(net, mk.load_model(net))
        with pytest.raises(mk.MaxKError, match=f"has {what} weights.*live module"):
            mk.load_model(net.state_dict())
    original = {"E": "wte.parametrizations.weight.original"}
    with pytest.raises(mk.MaxKError, match="parametrized"):
        mk.load_model(rounded.state_dict(), names=original)


def test_names_are_taken_where_needed_and_need_not_say_which_way_round():
    net = Net()
    net.ask, net.forward = net.q_proj, lambda tokens: Net.forward(inner, tokens)
    inner = copy.copy(net)
    inner._modules = dict(net._modules)
    del net.q_proj
    with pytest.raises(mk.MaxKError, match="no weights under known names for Q"):
        mk.load_model(net)
    assert_gives_the_logits_of(Net(), mk.load_model(net, names={"Q": "ask.weight"}))


@pytest.mark.parametrize(
    ("slips", "cause"),
    [
        ({"residual": 0}, "no residual connection"),
        ({"heads": 2}, "2 heads"),
        ({"norm": True}, "a normalisation"),
        ({"residual": 0.9}, "The cause was not found"),
        ({"returns": lambda logits: logits.tanh()}, "The cause was not found"),
    ],
)
def test_another_model_is_refused_with_the_difference_and_the_cause(slips, cause):
    with pytest.raises(mk.MaxKError, match=cause) as refusal:
        mk.load_model(Net(**slips))
    assert float(re.search(r"off by up to ([\d.e+-]+),", str(refusal.value))[1]) > 0.01


def test_a_masked_answer_hides_no_mismatch():
    def masked(net):
        net.lm_head.bias.data[0] = -1e9
        return net

    assert mk.load_model(masked(Net(0.0371))).attn_scale == pytest.approx(0.0371, rel=1e-3)
    with pytest.raises(mk.MaxKError, match="No reading"):
        mk.load_model(masked(Net(residual=0.99)))


@pytest.mark.parametrize(
    ("returns", "cause"),
    [
        (lambda logits: logits.argmax(-1), "no tensor of floats"),
        (lambda logits: logits.mT, r"floats of shape \(127, 8, 4\)"),
        (lambda logits: logits / 0, "NaN or infinite"),
        (lambda logits: logits.missing, "It failed on a batch.*AttributeError"),
    ],
)
def test_a_module_that_gives_no_logits_is_told_so(returns, cause):
    with pytest.raises(mk.MaxKError, match=cause):
        mk.load_model(Net(returns=returns))


def test_a_given_scale_must_match_too():
    assert mk.load_model(Net(1), attn_scale=1).checked
    with pytest.raises(mk.MaxKError, match=r"scale of 1, not 0\.5"):
        mk.load_model(Net(1), attn_scale=0.5)


@pytest.mark.parametrize("slips", [{}, {"heads": 2}], ids=str)
def test_the_module_is_left_as_it_was_found(slips):
    def count(module, _):
        module.calls += 1
        module.noise = torch.rand(1)

    net = Net(**slips)
    net.register_buffer("calls", torch.zeros((), dtype=int))
    net.register_forward_pre_hook(count)
    prune.l1_unstructured(net.q_proj, "weight", amount=0.5)
    net.v_proj.eval()
    weight, generator = net.q_proj.weight, torch.get_rng_state()
    with pytest.raises(mk.MaxKError) if slips else torch.enable_grad():
        mk.load_model(net)
    assert (net.training, net.v_proj.training, net.calls, hasattr(net, "noise")) == (
        True,
        False,
        0,
        False,
    )
    assert net.q_proj.weight is weight
    assert torch.equal(torch.get_rng_state(), generator)


def test_a_saved_model_remembers_how_it_was_read(tmp_path):
    checked, unchecked = mk.load_model(Net(), inputs="distinct"), mk.load_model(Net().state_dict())
    for number, model in enumerate([checked, unchecked, checked.with_scale(2)]):
        mk.save_model(model, tmp_path / f"{number}.npz")
        opened = mk.load_model(tmp_path / f"{number}.npz")
        assert (opened.checked, opened.inputs_stated) == (number == 0, number != 1)
        assert opened.notes == model.notes
        assert any("unchecked" in note for note in opened.notes) == (number > 0)
