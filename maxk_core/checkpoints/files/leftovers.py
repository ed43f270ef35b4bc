"""The tensors that were not read. None may be one that changes the logits."""

import re

import numpy as np

from maxk_core.checkpoints.files import architecture, config
from maxk_core.checkpoints.files.config import Configs
from maxk_core.checkpoints.files.contents import Tensor, plain, quote_some
from maxk_core.checkpoints.files.names import BIAS, HOW_TO_ASSIGN_BIAS
from maxk_core.checkpoints.files.selection import Found
from maxk_core.model.weights import MATRICES

_WEIGHT = re.compile(r"weight$|\bW(_|$)")
_KEY_BIAS = re.compile(r"(\b|_)(b_?[Kk]|(k|key)_bias)$")  # b_K, bk, key_bias
# Tensors that a training loop or a format keeps beside the weights, and that decide no logit.
_BOOKKEEPING = re.compile(
    r"(\b|_)(IGNORE|attn_scale|loss(es)?|accs?|accuracy|accuracies|metrics?|history|steps?|epochs?"
    r"|seed|rng|lrs?|scheduler|config|cfg|pos(ition)?_ids)(\b|_)"
)


def obstacles(found: Found, configs: Configs) -> list[str]:
    """Sentences on the unplaced biases and the unknown tensors."""
    shapes = found.shapes
    if len(shapes) < len(MATRICES):
        return []  # any of them could be the matrix that is missing
    positions, d = shapes["P"]
    shapes["P"] = config.likely_length(configs, found, rows=positions), d
    biases = []
    unknown = []
    settings = {place + key for place, keys in configs.items() for key in keys}
    for name, tensor in architecture.unexplained(found).items():
        if name in settings and not isinstance(plain(tensor), Tensor):
            continue  # a number, such as a scale, that the config applies or refuses
        if BIAS.search(name):
            if not tensor.is_zero and not _is_key_bias(name, tensor):
                biases.append(name)
        elif found.is_beside(name) and _may_change_logits(name, tensor, shapes):
            unknown.append(name)
    sentences = []
    if biases:
        sentences.append(
            f"It holds non-zero biases that could not be placed: {quote_some(biases)}. Only Q, K, "
            "V, O and U can have a bias, one each. If one is theirs, assign it "
            f"{HOW_TO_ASSIGN_BIAS}."
        )
    if unknown:
        sentences.append(
            f"It holds unknown tensors beside the weights: {quote_some(unknown)}. Ignoring them "
            "could change the model's outputs. If one is a bias, assign it. If they play no "
            "part, save the weights without them."
        )
    return sentences


def _is_key_bias(name: str, tensor: Tensor) -> bool:
    """It changes no logit, so it may stay where it is."""
    is_finite = tensor.values is not None and bool(np.isfinite(tensor.values).all())
    return is_finite and tensor.is_vector and bool(_KEY_BIAS.search(name))


def _may_change_logits(name: str, tensor: Tensor, shapes: dict[str, tuple[int, ...]]) -> bool:
    """Whether an unknown tensor could be a weight, rather than a record of the training."""
    if len(tensor.shape) < 2 and re.search(r"norms?(\b|_)", name):
        return tensor.shape == shapes["E"][1:]  # logged, unless it fits a LayerNorm's gain
    if _WEIGHT.search(name):
        return True
    if _BOOKKEEPING.search(name) or isinstance(plain(tensor), int):
        return False
    widths = {size for shape in shapes.values() for size in shape}
    is_curve = len(tensor.shape) == 1 and tensor.shape[0] not in {1, *widths}
    return not is_curve
