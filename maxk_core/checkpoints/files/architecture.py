"""Finding all that sets a file's model apart from the note's, so that one refusal can list it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from maxk_core.checkpoints.files import config, special_tokens
from maxk_core.checkpoints.files.config import Configs, Part
from maxk_core.checkpoints.files.contents import Tensor, first_few, quote, quote_some
from maxk_core.checkpoints.files.names import BIAS, HOW_TO_CHECK, LENS, tidy
from maxk_core.checkpoints.files.selection import Found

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
_COMPUTED = {
    "parametrized": r"\bparametrizations\.|weight_[gu]$",  # also weight norm and spectral norm
    "pruned": r"(weight|bias|\bW_\w+)_orig$",
}
_MASK = re.compile(r"(\b|_)(mask|tril|causal)$")
# What a training loop logs about the weights, often under the weights' own names.
_LOGGED = re.compile(
    r"(grad(ient)?|weight|param(eter)?|update)s?_?norm|\b(metrics|logs?|stats|grads)\."
)
_MOST_SIGNS = 3  # that are quoted for each part


def obstacles(found: Found, configs: Configs) -> list[str]:
    """Sentences on what the names, the shapes and the config show. Matrices may yet be missing."""
    parts = [*_parts_by_name(found), *_parts_by_shape(found), *config.foreign_parts(configs)]
    about_tokens = []
    E, P = found.shapes.get("E"), found.shapes.get("P")
    # If the two embeddings differ in width, one is misread, and n and k are not known.
    if E and P and E[1] == P[1]:
        n, d = E
        positions = P[0]
        k = config.likely_length(configs, found, rows=positions)
        parts += _hiding_masks(found, k)
        parts += config.short_windows(configs, k)
        about_tokens += _unequal_vocabularies(found, n, d)
        about_tokens += special_tokens.obstacles(found, n=n, positions=positions)
    return [_parts_in_words(parts), *about_tokens] if parts else about_tokens


def computed_weights(found: Found) -> str | None:
    """The refusal of a file in which a weight is only stored as the parts that it is made from."""
    for what, pattern in _COMPUTED.items():
        if parts := [name for name in found.tensors if re.search(pattern, name)]:
            return (
                f"It has {what} weights ({quote_some(parts)}), which are not the ones that the "
                f"model uses. {HOW_TO_CHECK}"
            )
    return None


def unexplained(found: Found) -> dict[str, Tensor]:
    """The tensors that were not read, other than masks, logs and the signs of foreign parts."""
    return {
        name: tensor
        for name, tensor in _extras(found).items()
        if not _is_mask(name, tensor) and not _parts_in(name, found)
    }


def spare_matrices(found: Found) -> dict[str, Tensor]:
    """The tensors that could be matrices under unknown names."""
    return {
        name: tensor
        for name, tensor in found.others.items()
        if (name.endswith(".weight") or len(tensor.shape) >= 2)
        and not (BIAS.search(name) or _is_mask(name, tensor) or _parts_in(name, found))
    }


def _parts_in_words(parts: list[Part]) -> str:
    """Each part once, with the first few signs of it."""
    signs_of = defaultdict(list)
    for what, sign in parts:
        signs_of[what].append(sign)
    phrases = [
        f"{what} ({first_few(signs[:_MOST_SIGNS], len(signs))})" for what, signs in signs_of.items()
    ]
    if len(phrases) > 1:
        phrases[-1] = f"and {phrases[-1]}"
    if list(signs_of) == [config.SCALED_EMBEDDING]:  # which a forward pass can measure
        return f"The model has {phrases[0]}. {HOW_TO_CHECK}"
    return (
        f"The model has {'; '.join(phrases)}. The estimator would be wrong about it: use a "
        "one-layer, one-head, attention-only model with learned positions and without LayerNorm."
    )


def _parts_by_name(found: Found) -> Iterator[Part]:
    suspects = list(_extras(found))
    for sources in found.candidates.values():
        suspects += [source.name for source in sources[1:]]  # a second Q may be a second layer's
    for name in suspects:
        for what in _parts_in(name, found):
            yield what, quote(name)


def _parts_in(name: str, found: Found) -> list[str]:
    # While matrices are missing, what looks like a shared prefix may be a part's name.
    prefix = found.prefix if all(found.candidates.values()) else ""
    own_name = tidy(name.removeprefix(prefix))
    return [what for what, pattern in _PARTS.items() if re.search(pattern, own_name)]


def _parts_by_shape(found: Found) -> Iterator[Part]:
    for letter, source in found.sources.items():
        heads = _stack_height(found.tensors[source.name])
        if letter in "QKVO" and heads > 1:
            yield "more than one head", f"{quote(source.name)} has {heads} heads"
            break
    for name, tensor in _extras(found).items():
        if name.endswith("weight") and len(tensor.shape) > 3:
            yield "convolutions", quote(name)

    missing = [letter for letter, sources in found.candidates.items() if not sources]
    spare = spare_matrices(found)
    if missing == ["P"] and not spare:
        wanted = LENS["P"] if found.has_lens_names else "P"
        yield "no learned position embedding", f"{quote(wanted)} is missing"
    # Three or more stacks of equal height are likely Q, K and V, with a matrix for each head.
    stacks = [name for name, tensor in spare.items() if _stack_height(tensor) > 1]
    heights = {_stack_height(spare[name]) for name in stacks}
    if missing and len(stacks) >= 3 and len(heights) == 1:
        yield "more than one head", f"{quote_some(stacks)} are stacks of matrices"


def _stack_height(tensor: Tensor) -> int:
    return tensor.shape[0] if len(tensor.shape) == 3 else 1


def _unequal_vocabularies(found: Found, n: int, d: int) -> list[str]:
    U = found.shapes.get("U")
    if U is None or U[0] != d or U[1] == n:
        return []
    return [
        f"The model has unequal vocabularies: {n} input tokens but {U[1]} outputs. Use a model "
        "whose outputs are its input tokens, without an end marker or other extras."
    ]


def _extras(found: Found) -> dict[str, Tensor]:
    """The tensors besides the matrices and their biases that could be parts of the model."""
    extras = {name: tensor for name, tensor in found.others.items() if not _LOGGED.search(name)}
    mlp = {name for name in extras if re.search(_MLP, name)}
    # TransformerLens 4 lists an MLP of zeros for a model that has none.
    if all(extras[name].is_zero for name in mlp):
        return {name: tensor for name, tensor in extras.items() if name not in mlp}
    return extras


def _is_mask(name: str, tensor: Tensor) -> bool:
    if _MASK.search(name):
        return True
    return bool(BIAS.search(name)) and len(tensor.shape) == 4  # GPT-2 calls its mask `bias`


def _hiding_masks(found: Found, k: int) -> Iterator[Part]:
    for name, tensor in _extras(found).items():
        if _is_mask(name, tensor) and found.is_beside(name) and not _hides_nothing(tensor, k):
            yield "an attention mask that hides tokens from the last", quote(name)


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
