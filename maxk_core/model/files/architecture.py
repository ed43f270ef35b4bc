"""Refusing tensors that are not the note's architecture, rather than reading them as if so."""

import re

import numpy as np

from maxk_core.errors import MaxKError
from maxk_core.model.files.contents import Tensor, plain, quote, quote_some
from maxk_core.model.files.names import BIAS, tidy
from maxk_core.model.files.selection import Found

# These patterns are searched for in a tensor's dotted name. `(\b|_)` is the edge of a word, also
# in snake_case.
_MLP = r"\b(mlp|ffn?\d?\b|feed_?forward)|\bW_(in|out|gate)\b"  # mlp, ff1, ffn, W_in
_LAYER_NORM = (
    r"\bln(\d|_|\b)"  # ln1, ln_final
    r"|(layer|rms)_?norm(?!s)"  # but layer_norms is a log
    r"|norms?[._]?(\d+|f|final)?[._](weight|w|bias|b|scale|gain|gamma|beta|g)$"  # norm1.weight
)
_PARTS = {
    "more than one layer": r"\b(blocks|layers|h)\.[1-9]",  # any layer after layer 0
    "more than one head": r"(\b|_)heads?[._]?[1-9]\d*[._]",  # heads.1.q, head2_q
    "LayerNorm": _LAYER_NORM,
    "an MLP": _MLP,
    "rotary position embeddings": r"rotary|\brope",
    "ALiBi position biases": r"alibi",
    "an extra learned key and value": r"\bbias_[kv]$",  # nn.MultiheadAttention's add_bias_kv
}
_WEIGHT = re.compile(r"weight$|\bW(_|$)")
_MASK = re.compile(r"(\b|_)(mask|tril|causal)$")
_KEY_BIAS = re.compile(r"(\b|_)(b_?[Kk]|(k|key)_bias)$")  # b_K, bk, key_bias
# What a training loop logs about the weights, often under the weights' own names.
_LOGGED = re.compile(
    r"(grad(ient)?|weight|param(eter)?|update)s?_?norm|\b(metrics|logs?|stats|grads)\."
)
# Tensors that a training loop or a format keeps beside the weights, and that decide no logit.
_BOOKKEEPING = re.compile(
    r"(\b|_)(IGNORE|attn_scale|loss(es)?|accs?|accuracy|accuracies|metrics?|history|steps?|epochs?"
    r"|seed|rng|lrs?|scheduler|config|cfg|pos(ition)?_ids)(\b|_)"
)


def not_ours(what: str, evidence: str) -> MaxKError:
    return MaxKError(
        f"The model has {what} ({evidence}). The estimator would be wrong about it: use a "
        "one-layer, one-head, attention-only model with learned positions, and without LayerNorm "
        "or biases."
    )


def check_parts(found: Found) -> None:
    """Refuse parts that their names give away, whether or not the seven matrices were found."""
    suspects = list(_extras(found))
    for sources in found.candidates.values():
        suspects += [source.name for source in sources[1:]]  # a second Q may be a second layer's
    # While matrices are missing, what looks like a shared prefix may be a part's name.
    prefix = found.prefix if all(found.candidates.values()) else ""
    for part, pattern in _PARTS.items():
        evidence = [
            name for name in suspects if re.search(pattern, tidy(name.removeprefix(prefix)))
        ]
        if evidence:
            raise not_ours(part, quote_some(evidence))


def check_the_rest(found: Found, weights: dict[str, np.ndarray]) -> list[str]:
    """Every other tensor must leave the logits alone. Returns notes."""
    notes = []
    unknown = []
    for name, tensor in _extras(found).items():
        if _is_mask(name, tensor):
            if found.is_beside(name) and not _hides_nothing(tensor, k=len(weights["P"])):
                raise not_ours("an attention mask that hides tokens from the last", quote(name))
        elif BIAS.search(name):
            if _is_zero(tensor):
                continue
            if not _is_key_bias(name, tensor, found):
                raise not_ours("non-zero biases", quote(name))
            notes.append(f"The key bias in {quote(name)} was left out: the softmax cancels it.")
        elif found.is_beside(name) and _may_change_logits(name, tensor, weights):
            unknown.append(name)
    if unknown:
        raise MaxKError(
            f"It holds unknown tensors beside the weights: {quote_some(unknown)}. Ignoring them "
            "could change the model's outputs. If they play no part, save the weights without them."
        )
    return notes


def _extras(found: Found) -> dict[str, Tensor]:
    """The tensors besides the seven matrices that could be parts of the model."""
    extras = {name: tensor for name, tensor in found.others.items() if not _LOGGED.search(name)}
    mlp = {name for name in extras if re.search(_MLP, name)}
    # TransformerLens 4 lists an MLP of zeros for a model that has none.
    if all(_is_zero(extras[name]) for name in mlp):
        return {name: tensor for name, tensor in extras.items() if name not in mlp}
    return extras


def _is_mask(name: str, tensor: Tensor) -> bool:
    if _MASK.search(name):
        return True
    return bool(BIAS.search(name)) and len(tensor.shape) == 4  # GPT-2 calls its mask `bias`


def _is_zero(tensor: Tensor) -> bool:
    return tensor.values is not None and not tensor.values.any()


def _is_key_bias(name: str, tensor: Tensor, found: Found) -> bool:
    """A bias on the keys adds the same number to every score. Any other changes the logits."""
    if tensor.values is None or not np.isfinite(tensor.values).all():
        return False
    keys_name = found.sources["K"].name
    is_in_keys_module = tidy(name) == re.sub(r"(weight|kernel)$", "bias", tidy(keys_name))
    is_packed = keys_name == found.sources["Q"].name  # one module makes queries, keys and values
    if is_in_keys_module and is_packed:
        on_queries, _, on_values = np.array_split(tensor.values.ravel(), 3)
        return not on_queries.any() and not on_values.any()
    return is_in_keys_module or bool(_KEY_BIAS.search(name))


def _may_change_logits(name: str, tensor: Tensor, weights: dict[str, np.ndarray]) -> bool:
    """Whether an unknown tensor could be a weight, rather than a record of the training."""
    if len(tensor.shape) < 2 and re.search(r"norms?(\b|_)", name):
        return tensor.shape == weights["E"].shape[1:]  # logged, unless it fits a LayerNorm's gain
    if _WEIGHT.search(name):
        return True
    if _BOOKKEEPING.search(name) or isinstance(plain(tensor), int):
        return False
    widths = {size for matrix in weights.values() for size in matrix.shape}
    is_curve = len(tensor.shape) == 1 and tensor.shape[0] not in {1, *widths}
    return not is_curve


def _hides_nothing(mask: Tensor, k: int) -> bool:
    """Only the last position's row matters, so causal and bidirectional masks are alike."""
    if mask.values is None:
        return False
    if mask.values.size == 0:  # newer TransformerLens builds the mask as it runs
        return True
    if mask.values.ndim < 2 or min(mask.shape[-2:]) < k:
        return False
    last_row = mask.values[..., k - 1, :k]
    # Some masks mark what is seen, and others what is hidden.
    return bool((last_row == 1).all() or (last_row == 0).all())
