"""Refusing tensors that are not the note's architecture, rather than reading them as if so."""

import re
from typing import Any

import numpy as np

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.model.files.contents import Tensor, plain, quote, quote_some
from maxk_core.model.files.names import NOTE, SCHEMES, Found

_PARTS = {
    "more than one layer": r"\b(blocks|layers)\.[1-9]",
    "LayerNorm": r"\bln(\d|_|\b)|(\b|_|layer|rms)norm(\d|_|\b)",
    "an MLP": r"\bmlp|\bW_(in|out|gate)\b",
    "rotary position embeddings": r"rotary|\brope",
    "ALiBi position biases": r"alibi",
}
_BIAS = re.compile(r"\bb_\w+$|bias(es)?\b")
_WEIGHT = re.compile(r"weight$|\bW(_|$)")
# Tensors that a training loop or a format keeps beside the weights, and that decide no logit.
_BOOKKEEPING = re.compile(
    r"(\b|_)(IGNORE|attn_scale|loss(es)?|acc|accuracy|accuracies|metrics?|history|steps?|epochs?"
    r"|seed|rng|lr|scheduler|config|cfg)(\b|_)"
)


def not_ours(what: str, evidence: str) -> MaxKError:
    return MaxKError(
        f"The model has {what} ({evidence}). The estimator would be wrong about it: use a "
        "one-layer, one-head, attention-only model with learned positions, and without LayerNorm "
        "or biases."
    )


def matrices(found: Found) -> dict[str, Any]:
    """The seven matrices in the note's shapes, if they are all there is to the model."""
    names = SCHEMES[found.scheme]
    extras = {name: t for name, t in found.tensors.items() if name not in names.values()}
    others = found.elsewhere | found.siblings | extras
    for what, pattern in _PARTS.items():
        if evidence := [name for name in others if re.search(pattern, name)]:
            raise not_ours(what, quote_some(evidence))
    weights = {
        letter: _matrix(letter, found.tensors[name], name, found.scheme)
        for letter, name in names.items()
        if name in found.tensors
    }
    missing = [name for letter, name in names.items() if letter not in weights]
    if missing == [names["P"]]:
        raise not_ours("no learned position embedding", f"{quote(names['P'])} is missing")
    if missing:
        raise MaxKError(
            f"Matrices are missing: {', '.join(missing)}. Save the whole model's state_dict."
        )
    _check_shapes(weights)
    _check_biases(others)
    _check_extras(found.siblings | extras, found.scheme, k=len(weights["P"]))
    return weights


def _matrix(letter: str, tensor: Tensor, name: str, scheme: str) -> np.ndarray:
    values = tensor.values
    # Whole numbers are fine in a model written by hand. Narrow ones are codes that need a scale.
    by_hand = scheme == NOTE and tensor.dtype in ("int32", "int64")
    if values is None or not (values.dtype.kind == "f" or by_hand):
        raise MaxKError(
            f"{quote(name)} holds {tensor.dtype} values. Quantised, integer, complex, sparse and "
            "meta tensors cannot be read: save the weights as dense float32."
        )
    if letter in "QKVO" and values.ndim == 3 and len(values):
        if len(values) > 1:
            raise not_ours("more than one head", f"{quote(name)} has {len(values)} heads")
        values = values[0]
    if values.ndim != 2:
        raise MaxKError(
            f"{quote(name)} has {values.ndim} axes, so it is not a matrix. Check what was saved "
            "under that name."
        )
    if max(values.shape) > max(limits.MAX_N, limits.MAX_D):  # before it is copied as float64
        raise MaxKError(
            f"{quote(name)} has shape {values.shape}, past the limits of n ≤ {limits.MAX_N:,} and "
            f"d ≤ {limits.MAX_D:,}. Use a smaller model."
        )
    return values


def _check_shapes(weights: dict[str, np.ndarray]) -> None:
    """`Model` checks the rest."""
    (n, d), (width, outputs) = weights["E"].shape, weights["U"].shape
    if width == d and outputs != n:
        raise MaxKError(
            f"The model has unequal vocabularies: {n} input tokens but {outputs} outputs. Use a "
            "model whose outputs are its input tokens, without an end marker or other extras."
        )


def _check_biases(tensors: dict[str, Tensor]) -> None:
    for name, tensor in tensors.items():
        if _BIAS.search(name) and (tensor.values is None or tensor.values.any()):
            raise not_ours("non-zero biases", quote(name))


def _check_extras(tensors: dict[str, Tensor], scheme: str, k: int) -> None:
    unknown = []
    for name, tensor in tensors.items():
        bookkeeping = _BOOKKEEPING.search(name) or isinstance(plain(tensor), int)
        if re.search(r"(\b|_)mask$", name) and tensor.values is not None:
            if not _hides_nothing(tensor.values, scheme, k):
                raise not_ours("an attention mask that hides tokens from the last", quote(name))
        elif not _BIAS.search(name) and (_WEIGHT.search(name) or not bookkeeping):
            unknown.append(name)
    if unknown:
        raise MaxKError(
            f"It holds unknown tensors beside the weights: {quote_some(unknown)}. Ignoring them "
            "could change the model's outputs. If they play no part, save the weights without them."
        )


def _hides_nothing(mask: np.ndarray, scheme: str, k: int) -> bool:
    """Only the last position's row matters, so causal and bidirectional masks are alike."""
    if mask.size == 0:  # newer TransformerLens builds the mask as it runs
        return True
    if mask.ndim < 2 or min(mask.shape[-2:]) < k:
        return False
    row = mask[..., k - 1, :k]
    # TransformerLens marks what is seen. Other code as often marks what is hidden.
    return bool((row == 1).all() or (scheme == NOTE and (row == 0).all()))
