"""Small models, and a forward pass that shares no code with the package."""

import itertools
import math
import time

import numpy as np

import maxk_core as mk
from maxk_core import parameters
from maxk_core.checkpoints.zoo import zoo_model
from maxk_core.model.constructed import COPY, ECHO, K, N
from maxk_core.model.weights import Model


def random_model(n=7, k=3, d=5, d_head=None, seed=0, std=0.6, attn_scale=0.7):
    rng = np.random.default_rng(seed)
    h = d_head or d
    shapes = [(n, d), (k, d), (d, h), (d, h), (d, h), (h, d), (d, n)]
    return Model(*(std * rng.standard_normal(shape) for shape in shapes), attn_scale=attn_scale)


class Tails(mk.Algebra):
    """Finer bins at both ends."""

    @property
    def masses(self):
        return np.diff(-np.cos(np.linspace(0, np.pi, self.size + 1))) / 2


class Shrunk(mk.Algebra):
    """Its bins are not the means of their points."""

    def of(self, points, weights=1.0, logs=False):
        means = super().of(points, weights, logs).values
        return super().of((means + means[..., :1]) / 2, self.masses, logs)


def torch_logits(model, tokens):
    """Section 2 of the note, for the last position: (S, k) tokens -> (S, n) logits."""
    import torch

    w = {name: torch.tensor(matrix) for name, matrix in model.weights.items()}
    res = w["E"][torch.tensor(np.asarray(tokens))] + w["P"]
    last = res[:, -1:]  # which sees every position, so it needs no mask
    presoft = last @ w["Q"] @ w["K"].T @ res.transpose(1, 2) * model.attn_scale
    return ((last + presoft.softmax(-1) @ res @ w["V"] @ w["O"]) @ w["U"])[:, 0].numpy()


def every_input(n, k, kind):
    if kind == "repeats":
        return list(itertools.product(range(n), repeat=k))
    return list(itertools.permutations(range(n), k))


def brute_force(model):
    """Every input, and the probability that the model gives its maximum."""
    tokens = np.array(every_input(model.n, model.k, model.input_kind))
    logits = torch_logits(model, tokens)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return tokens, weights[np.arange(len(tokens)), tokens.max(axis=1)] / weights.sum(axis=1)


def hand_built_accuracy():
    """The soft accuracy in closed form: the maximum is the last token with probability 1/k."""
    when_last = math.exp(COPY + ECHO) / (math.exp(COPY + ECHO) + N - 1)
    otherwise = math.exp(COPY) / (math.exp(COPY) + math.exp(ECHO) + N - 2)
    return when_last / K + otherwise * (K - 1) / K


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def scene_from(models=None, /, **given):
    """The scene of a link's parameters, so with its σ of 0.1. `models` are some beside the zoo."""
    values = parameters.checked({"sigma": 0.1, **given})
    return parameters.scene_of(values, lambda name: (models or {}).get(name) or zoo_model(name))
