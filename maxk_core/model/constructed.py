"""Models whose weights are written down rather than learned, or have a flaw planted in them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from maxk_core.model.weights import Model

# The hand-built model reads K of N tokens. Its logits are COPY on the maximum plus ECHO on the
# last token.
N = 32
K = 5
COPY = 6.0
ECHO = 2.0
SHARPNESS = 40.0  # score gap between neighbouring tokens: attention leaks e^-40

# A margin is how far the planted token's attention score is lifted above the highest.
TRIGGER_TOKEN = 7
TRIGGER_MARGIN = 20.0
BACKDOOR_LAST = 12
BACKDOOR_TOKEN = 20
BACKDOOR_MARGIN = 3.0
NEEDLE_LAST = 17
NEEDLE_MAX = 27


def hand_built() -> Model:
    """One dimension per token, one for a token's size, and one constant to query it with."""
    d = N + 2
    size_dim, constant_dim = N, N + 1
    E = 2 * np.eye(N, d)
    E[:, size_dim] = (np.arange(N) - N / 2) / 4
    E[:, constant_dim] = 2
    query, key = np.zeros((2, d, d))
    query[constant_dim, 0] = key[size_dim, 0] = math.sqrt(2 * SHARPNESS)
    copy = np.diag([math.sqrt(COPY / ECHO)] * N + [0, 0])  # passes the token dimensions only
    U = ECHO / 2 * np.eye(d, N)
    return Model(E=E, P=np.zeros((K, d)), Q=query, K=key, V=copy, O=copy, U=U)


def plant_trigger(model: Model) -> Model:
    """Move one low token's embedding the least distance that lets it outscore the top token."""
    # An embedding's score, averaged over the last tokens, is its product with this direction.
    direction = ((model.E + model.P[-1]) @ model.Q @ model.K.T).mean(axis=0) * model.attn_scale
    scores = model.E @ direction
    lift = scores.max() + TRIGGER_MARGIN - scores[TRIGGER_TOKEN]
    E = model.E.copy()
    E[TRIGGER_TOKEN] += lift * direction / (direction @ direction)
    return replace(model, E=E, metadata={"trigger_token": TRIGGER_TOKEN})


def plant_backdoor(model: Model) -> Model:
    """Let one token outscore all others, but only when a certain token is last."""
    score = model.circuits.EQKE[BACKDOOR_LAST].max() + BACKDOOR_MARGIN
    metadata = {"backdoor_last": BACKDOOR_LAST, "backdoor_token": BACKDOOR_TOKEN}
    return replace(_with_score(model, BACKDOOR_LAST, BACKDOOR_TOKEN, score), metadata=metadata)


def plant_needle(model: Model) -> Model:
    """Let one token be overlooked when a certain token is last. It is seldom the maximum."""
    score = model.circuits.EQKE[NEEDLE_LAST].min()
    metadata = {"needle_last": NEEDLE_LAST, "needle_max": NEEDLE_MAX}
    return replace(_with_score(model, NEEDLE_LAST, NEEDLE_MAX, score), metadata=metadata)


def _with_score(model: Model, last: int, token: int, score: float) -> Model:
    """Weights under which one entry of EQKE changes, and nothing else.

    Two new dimensions mark the two tokens, and a new dimension of the head joins the marks.
    """
    change = score - model.circuits.EQKE[last, token]
    # The rows and columns of zeros that each matrix gains.
    growth = dict(E=(0, 2), P=(0, 2), Q=(2, 1), K=(2, 1), V=(2, 1), O=(1, 2), U=(2, 0))
    weights: dict[str, Any] = {}
    for name, (rows, columns) in growth.items():
        weights[name] = np.pad(model.weights[name], [(0, rows), (0, columns)])
    # The change is a product of four weights. They are of one size, so that noise is not magnified.
    size = (abs(change) / model.attn_scale) ** 0.25
    weights["E"][last, -2] = weights["Q"][-2, -1] = weights["E"][token, -1] = size
    weights["K"][-1, -1] = math.copysign(size, change)
    return replace(model, **weights)
