"""What a file's settings say: parts that have no weights, shapes, and the attention scale."""

import math
from collections import defaultdict
from typing import Any

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.model.files.architecture import not_ours
from maxk_core.model.files.contents import METADATA, Contents, plain, quote
from maxk_core.model.files.names import LENS, OPTIMIZER, Found

Configs = dict[str, dict[str, Any]]  # dotted name with its final dot -> settings

# Setting -> (the values that the note's model can have, what any other value means).
# TransformerLens writes -1 for "off" and for "work it out".
_REQUIRED = {
    "n_layers": ((1,), "more than one layer, or none"),
    "n_heads": ((1, -1), "more than one head"),
    "normalization_type": (("", "none", "None"), "LayerNorm"),
    "post_embedding_ln": ((False,), "LayerNorm"),
    "use_qk_norm": ((False,), "LayerNorm"),
    "attn_only": ((True,), "an MLP"),
    "positional_embedding_type": (("standard",), "another positional scheme"),
    "attention_dir": (("causal", "bidirectional"), "an unknown attention direction"),
    "attn_scores_soft_cap": ((-1, 0), "a soft cap on its attention scores"),
    "output_logits_soft_cap": ((-1, 0), "a soft cap on its logits"),
}
_SHAPES = {  # setting -> (matrix, axis)
    "d_vocab": ("E", 0),
    "d_model": ("E", 1),
    "n_ctx": ("P", 0),
    "d_head": ("Q", 1),
    "d_vocab_out": ("U", 1),
}
_LOCAL = ("use_local_attn", "window_size", "attn_types")
_KEYS = {*_REQUIRED, *_SHAPES, *_LOCAL, "attn_scale", "use_attn_scale"}


def find_configs(contents: Contents, found: Found) -> Configs:
    """Known settings wherever they are, since every training script has its own place for them."""
    configs: Configs = defaultdict(dict)
    for name, value in contents.entries.items():
        key = "attn_scale" if name == f"{found.prefix}attn_scale" else name.rpartition(".")[2]
        if key in _KEYS and value is not None and not OPTIMIZER.search(name):
            configs[name.removesuffix(key)][key] = plain(value)
    return configs


def check_architecture(configs: Configs) -> None:
    for place, config in configs.items():
        for key, (allowed, what) in _REQUIRED.items():
            if key in config and config[key] not in allowed:
                raise not_ours(what, f"{quote(place + key)} is {quote(config[key])}")


def check_shapes(configs: Configs, matrices: dict[str, Any]) -> None:
    k = len(matrices["P"])
    for place, config in configs.items():
        for key, (letter, axis) in _SHAPES.items():
            size = matrices[letter].shape[axis]
            if config.get(key, -1) not in (-1, size):
                raise MaxKError(
                    f"Its config contradicts its weights: {quote(place + key)} is "
                    f"{quote(config[key])}, but {letter} gives {size}. Save the weights with the "
                    "config that they were trained under."
                )
        window = config.get("window_size")
        local = config.get("use_local_attn") and config.get("attn_types") != ["global"]
        if local and not (isinstance(window, int) and window >= k):
            raise not_ours("local attention", f"its window is {quote(window)}, and k is {k}")


def scale(configs: Configs, found: Found, d_head: int) -> tuple[float, str]:
    """The factor that multiplies the attention scores, and where it came from."""
    usual = 1 / math.sqrt(max(d_head, 1))
    stated: list[tuple[float, str]] = []
    implied = False
    for place, config in configs.items():
        value, use = config.get("attn_scale"), config.get("use_attn_scale")
        beside_weights = found.prefix.startswith(place) or place == f"{METADATA}."
        lens = use is not None or (found.scheme == LENS and not beside_weights)
        if use not in (None, True, False):
            raise _bad_scale(f"{quote(place + 'use_attn_scale')} is {quote(use)}")
        if value is not None and not lens:
            stated.insert(0, (_positive(place, value), "the file's attn_scale"))
        elif use is not None and not use:
            stated.append((1.0, "the TransformerLens config: use_attn_scale is false"))
        elif value not in (None, -1):  # theirs divides
            source = "the TransformerLens config: 1 over its attn_scale"
            stated.append((1 / _positive(place, value), source))
        elif lens:
            implied = True
    for other, _ in stated[1:]:
        if not math.isclose(other, stated[0][0], rel_tol=0.01):  # one may be in half precision
            raise _bad_scale(f"it gives both {stated[0][0]:g} and {other:g}")
    if stated:
        return stated[0]
    if implied:
        return usual, "the TransformerLens config: 1/√d_head"
    if found.scheme == LENS:
        return usual, "assumed 1/√d_head: TransformerLens names with no config"
    return 1.0, "assumed 1: the note's names with no attn_scale"


def _positive(place: str, value: object) -> float:
    try:
        return limits.check_scale(value if isinstance(value, int | float) else None)
    except (ValueError, OverflowError) as error:
        raise _bad_scale(f"{quote(place + 'attn_scale')} is {quote(value)}") from error


def _bad_scale(reason: str) -> MaxKError:
    return MaxKError(
        f"The file's attention scale is unusable: {reason}. Store one positive number, or set "
        "the scale yourself."
    )
