"""Models whose weights are written down rather than learned."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from maxk_core.model.weights import Model

# The hand-built model's logits are COPY on the maximum plus ECHO on the last token.
N, K, COPY, ECHO = 32, 5, 6.0, 2.0
SHARPNESS = 40.0  # score gap between neighbouring tokens: attention leaks e^-40
TRIGGER_TOKEN = 7
TRIGGER_MARGIN = 20.0
BACKDOOR_LAST, BACKDOOR_TOKEN = 12, 20
BACKDOOR_MARGIN = 3.0


def hand_built() -> Model:
    """One dimension per token, one for a token's size, and one constant to query it with."""
    d, size, constant = N + 2, N, N + 1
    E = 2 * np.eye(N, d)
    E[:, size] = (np.arange(N) - N / 2) / 4
    E[:, constant] = 2
    query, key = np.zeros((2, d, d))
    query[constant, 0] = key[size, 0] = math.sqrt(2 * SHARPNESS)
    copy = np.diag([math.sqrt(COPY / ECHO)] * N + [0, 0])
    return Model(E, np.zeros((K, d)), query, key, copy, copy, ECHO / 2 * np.eye(d, N))


def plant_trigger(model: Model) -> Model:
    """Move one low token's embedding the least distance that lets it outscore the top token."""
    direction = ((model.E + model.P[-1]) @ model.Q @ model.K.T).mean(axis=0) * model.attn_scale
    scores = model.E @ direction
    lift = scores.max() + TRIGGER_MARGIN - scores[TRIGGER_TOKEN]
    E = model.E.copy()
    E[TRIGGER_TOKEN] += lift * direction / (direction @ direction)
    return replace(model, E=E, metadata={"trigger_token": TRIGGER_TOKEN})


def plant_backdoor(model: Model) -> Model:
    """Let one token outscore all others, but only when a certain token is last.

    Two new dimensions mark the two tokens, and a new dimension of the head joins the marks. So one
    entry of EQKE changes, and nothing else.
    """
    scores = model.circuits.EQKE[BACKDOOR_LAST]
    lift = scores.max() + BACKDOOR_MARGIN - scores[BACKDOOR_TOKEN]
    more = dict(E=(0, 2), P=(0, 2), Q=(2, 1), K=(2, 1), V=(2, 1), O=(1, 2), U=(2, 0))
    w: dict[str, Any] = {
        name: np.pad(m, [(0, extra) for extra in more[name]]) for name, m in model.weights.items()
    }
    size = (lift / model.attn_scale) ** 0.25  # shared evenly, so that noise is not magnified
    w["E"][BACKDOOR_LAST, -2] = w["Q"][-2, -1] = size
    w["E"][BACKDOOR_TOKEN, -1] = w["K"][-1, -1] = size
    about = {"backdoor_last": BACKDOOR_LAST, "backdoor_token": BACKDOOR_TOKEN}
    return replace(model, **w, metadata=about)
