"""Refusing tensors that are not the note's architecture, rather than reading them as if so."""

import re

import numpy as np

from maxk_core.errors import MaxKError
from maxk_core.model.files.contents import Tensor, plain, quote, quote_some
from maxk_core.model.files.names import BIAS, tidy
from maxk_core.model.files.selection import Found

_MLP = r"\b(mlp|ffn?\d?\b|feed_?forward)|\bW_(in|out|gate)\b"
_PARTS = {
    "more than one layer": r"\b(blocks|layers|h)\.[1-9]",
    "more than one head": r"(\b|_)heads?[._]?[1-9]\d*[._]",
    "LayerNorm": r"\bln(\d|_|\b)|(layer|rms)_?norm(?!s)"
    r"|norms?[._]?(\d+|f|final)?[._](weight|w|bias|b|scale|gain|gamma|beta|g)$",
    "an MLP": _MLP,
    "rotary position embeddings": r"rotary|\brope",
    "ALiBi position biases": r"alibi",
    "an extra learned key and value": r"\bbias_[kv]$",  # nn.MultiheadAttention's add_bias_kv
}
_WEIGHT = re.compile(r"weight$|\bW(_|$)")
_MASK = re.compile(r"(\b|_)(mask|tril|causal)$")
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
    """Parts that their names give away, whether or not the seven matrices were found."""
    doubles = [source.name for sources in found.candidates.values() for source in sources[1:]]
    suspects = [*_extras(found), *doubles]
    start = found.prefix if all(found.candidates.values()) else ""  # or it may be a part's name
    for what, pattern in _PARTS.items():
        evidence = [n for n in suspects if re.search(pattern, tidy(n.removeprefix(start)))]
        if evidence:
            raise not_ours(what, quote_some(evidence))


def check_the_rest(found: Found, weights: dict[str, np.ndarray]) -> list[str]:
    """Every other tensor must leave the logits alone. Returns notes."""
    notes, unknown = [], []
    for name, tensor in _extras(found).items():
        if _MASK.search(name) or (BIAS.search(name) and len(tensor.shape) == 4):  # as in GPT-2
            if found.is_beside(name) and not _hides_nothing(tensor, k=len(weights["P"])):
                raise not_ours("an attention mask that hides tokens from the last", quote(name))
        elif BIAS.search(name):
            if not _is_zero(tensor):
                _check_key_bias(name, tensor, found)
                notes.append(f"The key bias in {quote(name)} was left out: the softmax cancels it.")
        elif found.is_beside(name) and _may_count(name, tensor, weights):
            unknown.append(name)
    if unknown:
        raise MaxKError(
            f"It holds unknown tensors beside the weights: {quote_some(unknown)}. Ignoring them "
            "could change the model's outputs. If they play no part, save the weights without them."
        )
    return notes


def _extras(found: Found) -> dict[str, Tensor]:
    """Without logs, and without the MLP of zeros that TransformerLens 4 lists for no MLP."""
    extras = {n: t for n, t in found.others.items() if not _LOGGED.search(n)}
    mlp = {name for name in extras if re.search(_MLP, name)}
    absent = mlp if all(_is_zero(extras[name]) for name in mlp) else set()
    return {name: tensor for name, tensor in extras.items() if name not in absent}


def _is_zero(tensor: Tensor) -> bool:
    return tensor.values is not None and not tensor.values.any()


def _check_key_bias(name: str, tensor: Tensor, found: Found) -> None:
    """A bias on the keys adds the same number to every score. Any other changes the logits."""
    keys = found.sources["K"].name
    its_own = tidy(name) == re.sub(r"(weight|kernel)$", "bias", tidy(keys))
    if tensor.values is not None and np.isfinite(tensor.values).all():
        if its_own and keys == found.sources["Q"].name:  # packed: queries, keys, values
            on_queries, _, on_values = np.array_split(tensor.values.ravel(), 3)
            if not on_queries.any() and not on_values.any():
                return
        elif its_own or re.search(r"(\b|_)(b_?[Kk]|(k|key)_bias)$", name):
            return
    raise not_ours("non-zero biases", quote(name))


def _may_count(name: str, tensor: Tensor, weights: dict[str, np.ndarray]) -> bool:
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
    row = mask.values[..., k - 1, :k]
    return bool((row == 1).all() or (row == 0).all())  # some mark what is seen, some what is hidden
