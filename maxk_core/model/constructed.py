"""Models whose weights are written down rather than learned."""

import math
from dataclasses import replace

import numpy as np

from maxk_core.model.weights import Model

# The hand-built model's logits are COPY on the maximum plus ECHO on the last token.
N, K, COPY, ECHO = 32, 5, 6.0, 2.0
SHARPNESS = 40.0  # score gap between neighbouring tokens: attention leaks e^-40
TRIGGER_TOKEN = 7
TRIGGER_MARGIN = 20.0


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


def hand_built_accuracy() -> float:
    """The soft accuracy in closed form: the maximum is the last token with probability 1/k."""
    when_last = math.exp(COPY + ECHO) / (math.exp(COPY + ECHO) + N - 1)
    otherwise = math.exp(COPY) / (math.exp(COPY) + math.exp(ECHO) + N - 2)
    return when_last / K + otherwise * (K - 1) / K


def plant_trigger(model: Model) -> Model:
    """Move one low token's embedding the least distance that lets it outscore the top token."""
    direction = ((model.E + model.P[-1]) @ model.Q @ model.K.T).mean(axis=0) * model.attn_scale
    scores = model.E @ direction
    lift = scores.max() + TRIGGER_MARGIN - scores[TRIGGER_TOKEN]
    E = model.E.copy()
    E[TRIGGER_TOKEN] += lift * direction / (direction @ direction)
    return replace(model, E=E, metadata={"trigger_token": TRIGGER_TOKEN})
