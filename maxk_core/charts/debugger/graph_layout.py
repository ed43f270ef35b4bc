"""Where the graph's boxes sit, and the way that its edges take between them."""

from typing import Any

import numpy as np

from maxk_core.model.circuits import CIRCUITS

RESULT = "A_v"
_HALF = np.array([0.43, 0.37])  # a node's box, in columns and rows
_SMALL = np.array([0.19, 0.17])

# (column, row), with rows counted downwards.
PLACES = {
    "EQKE": (0.1, 0.5),
    "EQKP": (0.1, 1.5),
    "attn_presoft_max": (1, 0),
    "EQKE_other": (1, 1),
    "EQKP_other": (1, 2),
    "attn_presoft_other": (2.1, 1.5),
    "against_max": (3.2, 0.75),
    "against_other": (3.2, 2.25),
    "attn_prob_max_given_last": (4.3, 0),
    "attn_prob_other_given_last": (4.3, 1.5),
    "attn_prob_max": (5.4, 0),
    "attn_prob_other": (4.3, 3.25),
    "EVOU": (0.1, 3.6),
    "PVOU": (0.1, 4.8),
    "EVOU_other": (1, 3.25),
    "PVOU_other": (1, 4.25),
    "value_max": (1, 5.25),
    "value_other": (2.1, 3.25),
    "other_term": (3.2, 3.25),
    "others_term": (3.2, 4.35),
    "max_term": (5.4, 5.25),
    "attn_term": (4.3, 4.35),
    "EU": (0.1, 6.3),
    "PU": (1, 7.1),
    "EU_term": (1, 6.3),
    "logits": (2.1, 6.6),
    "correct_logit": (3.2, 6.15),
    "against_correct": (3.2, 7.05),
    "output": (4.3, 6.6),
    RESULT: (5.4, 6.6),
}
# Corners that take an edge around the boxes in its way.
_DETOURS: dict[tuple[str, str], list[tuple[float, float]]] = {
    ("EQKP", "attn_presoft_max"): [(0.42, 1.1), (0.42, 0.15)],
    ("EVOU", "value_max"): [(0.42, 4), (0.42, 5.4)],
    ("attn_presoft_max", "against_other"): [(2.62, 0.5), (2.62, 2.05)],
    ("attn_term", "logits"): [(3.75, 5), (2.3, 5)],
}


def half_size(name: str) -> np.ndarray:
    return _SMALL if name in CIRCUITS else _HALF


def _border(name: str, towards: Any) -> np.ndarray:
    """Where the line from a box's centre leaves the box."""
    step = np.subtract(towards, PLACES[name])
    return PLACES[name] + step / np.abs(step / half_size(name)).max()


def route(source: str, target: str) -> list[Any]:
    """The corners of an edge, from the border of one box to that of the other."""
    path: list[Any] = [PLACES[source], *_DETOURS.get((source, target), ()), PLACES[target]]
    return [_border(source, path[1]), *path[1:-1], _border(target, path[-2])]
