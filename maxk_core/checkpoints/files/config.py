"""What a file's settings say: parts that have no weights, shapes, and the length of an input."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from maxk_core import limits
from maxk_core.checkpoints.files.contents import Tensor, plain, quote
from maxk_core.checkpoints.files.names import UnclearNames
from maxk_core.checkpoints.files.selection import OPTIMIZER, Found
from maxk_core.errors import MaxKError

Configs = dict[str, dict[str, Any]]  # dotted name with its final dot -> settings
Part = tuple[str, str]  # something that the note's model lacks, and what shows that a file has it

_HEADS = ("n_heads", "n_head", "nhead", "num_head", "num_heads", "num_attention_heads", "heads")
_LENGTHS = (
    "seq_len",
    "seq_length",
    "sequence_length",
    "input_len",
    "input_length",
    "list_len",
    "k",
)
_LAYERS = ("n_layers", "n_layer", "num_layers", "num_hidden_layers")
SCALED_EMBEDDING = "a scaled embedding"
_OFF = (False, "", "none", "None")
_LEARNED = ("standard", "learned", "absolute", True)
# What a part is called, the values that the note's model can have, and the settings that state it.
# TransformerLens writes -1 for "off" and for "work it out".
_STATED_PARTS: list[tuple[str, tuple[object, ...], Iterable[str]]] = [
    ("more than one layer", (1,), _LAYERS),
    ("more than one head", (1, -1), _HEADS),
    ("LayerNorm", _OFF, ["normalization_type", "norm_type", "norm", "layer_norm", "layernorm"]),
    ("LayerNorm", _OFF, ["use_norm", "use_ln", "use_layernorm", "use_layer_norm"]),
    ("LayerNorm", _OFF, ["post_embedding_ln", "use_qk_norm", "qk_norm"]),
    ("an MLP", (True,), ["attn_only"]),
    ("an MLP", _OFF, ["use_mlp"]),
    ("no residual connection", (True,), ["residual", "use_residual", "residual_connection"]),
    ("no residual connection", (True,), ["skip_connection", "use_skip_connection"]),
    ("no residual connection", _OFF, ["no_residual"]),
    ("a scaled residual connection", (1,), ["residual_scale", "residual_multiplier"]),
    (SCALED_EMBEDDING, _OFF, ["scale_embedding", "scale_embeddings"]),
    (SCALED_EMBEDDING, (1,), ["embed_scale", "embedding_scale", "embedding_multiplier"]),
    (SCALED_EMBEDDING, (True,), ["no_scale_embedding"]),
    ("scaled logits", (1,), ["logit_scale", "logits_scaling", "output_multiplier"]),
    ("a temperature", (1,), ["attn_temperature", "softmax_temperature"]),
    (
        "another positional scheme",
        _LEARNED,
        ["positional_embedding_type", "position_embedding_type"],
    ),
    ("another positional scheme", _LEARNED, ["use_pos_embed", "use_positional_embedding"]),
    ("another positional scheme", _OFF, ["rotary", "use_rotary", "rope", "use_rope"]),
    ("another positional scheme", _OFF, ["alibi", "use_alibi", "rope_theta", "rotary_pct"]),
    ("an unknown attention direction", ("causal", "bidirectional"), ["attention_dir"]),
    ("clipped queries, keys and values", (-1, 0), ["clip_qkv"]),
    ("an extra key and value", _OFF, ["add_zero_attn", "add_bias_kv", "use_attention_sinks"]),
    (
        "a soft cap on its attention scores",
        (-1, 0),
        ["attn_scores_soft_cap", "attn_logit_softcapping"],
    ),
    ("a soft cap on its logits", (-1, 0), ["output_logits_soft_cap", "final_logit_softcapping"]),
]
_REQUIRED = {key: (allowed, what) for what, allowed, keys in _STATED_PARTS for key in keys}
SCALE_FACTORS = (
    "attn_scale",
    "attention_scale",
    "softmax_scale",
    "qk_scale",
    "attention_multiplier",
)
SCALE_SWITCHES = ("scale", "scale_attn", "scale_attention", "scale_attn_weights")  # true or false
UNCLEAR_SCALES = ("scale", "scaling")  # which may multiply or divide
_SCALES = {*SCALE_FACTORS, *SCALE_SWITCHES, *UNCLEAR_SCALES}
_SCALES |= {"use_attn_scale", "query_pre_attn_scalar"}
# Among metrics, these are as likely the k of a top-k, a gradient's norm or a loss's scale.
_COMMON_WORDS = ("k", "norm", "residual", "scale", "scaling", "heads")
_RECORD_NAME = re.compile(r"scaler|amp\b|metric|log|history|stats|result|loss", re.IGNORECASE)
_SHAPES = {  # setting -> (matrix, axis)
    "d_vocab": ("E", 0),
    "d_model": ("E", 1),
    "n_ctx": ("P", 0),
    "d_head": ("Q", 1),
    "d_vocab_out": ("U", 1),
}
_LOCAL = ("use_local_attn", "window_size", "attn_types", "sliding_window")
_KEYS = {*_REQUIRED, *_SHAPES, *_LOCAL, *_LENGTHS, *_SCALES, "architecture"}
_CONFIG_NAME = re.compile(r"config|cfg|param|args|opt|metadata|settings", re.IGNORECASE)
_DISTINCTIVE_KEYS = "|".join(sorted(_KEYS - {*_COMMON_WORDS, "architecture"}))
# A setting in a config that was saved with str(): n_heads=2, or 'n_heads': 2.
_SETTING_IN_TEXT = re.compile(rf"\b({_DISTINCTIVE_KEYS})\W? ?[:=]")


def find_configs(found: Found) -> Configs:
    """Known settings wherever they are, since every training script has its own place for them."""
    configs: Configs = defaultdict(dict)
    for name, value in found.entries.items():
        key = name.rpartition(".")[2]
        if name == f"{found.prefix}attn_scale":  # the prefix need not end in a dot
            key = "attn_scale"
        if isinstance(value, str) and _CONFIG_NAME.search(key) and _SETTING_IN_TEXT.search(value):
            raise MaxKError(
                f"Its config {quote(name)} is text but not JSON. Write it with json.dumps."
            )
        if key not in _KEYS or value is None or is_optimizer_moment(name, value):
            continue
        if key in ("norm", "norm_type") and type(plain(value)) in (int, float):
            continue  # which norm of a vector, as in the clipping of gradients
        if key in _COMMON_WORDS and not _is_a_setting(name, value, found):
            continue
        place = name.removesuffix(key)
        is_count = key in (*_LENGTHS, *_HEADS, *_LAYERS)
        configs[place][key] = as_count(plain(value)) if is_count else plain(value)
    return configs


def _is_a_setting(name: str, value: object, found: Found) -> bool:
    """Whether it is a plain value, and not part of a record of the training."""
    if isinstance(plain(value), Tensor | dict | list):
        return False
    parent, _, key = name.rpartition(".")
    is_in_module = any(source.name.startswith(f"{parent}.") for source in found.sources.values())
    is_elsewhere = key != "k" and not (_RECORD_NAME.search(parent) or OPTIMIZER.search(parent))
    return is_in_module or is_in_config(name, found) or is_elsewhere


def is_in_config(name: str, found: Found) -> bool:
    """Whether the entry is under a name such as `config` or `args`, or beside the weights."""
    parent = name.rpartition(".")[0]
    return found.prefix.startswith(parent) or bool(_CONFIG_NAME.search(parent))


def is_optimizer_moment(name: str, value: object) -> bool:
    """`opt` holds options as often as an optimizer, whose moments are tensors further down."""
    parent = name.rpartition(".")[0]
    grandparent = parent.rpartition(".")[0]
    return isinstance(value, Tensor) and bool(OPTIMIZER.search(grandparent))


def as_count(value: Any) -> Any:
    """3.0 or "3" as the int 3, and any other value as it is."""
    if not isinstance(value, str | float):
        return value
    if match := re.fullmatch(r"(?P<digits>\d{1,9})(\.0*)?", str(value)):
        return int(match["digits"])
    return value


def _is_among(value: object, allowed: tuple[object, ...]) -> bool:
    """Python takes True for 1, but `embed_scale=True` is no factor of 1."""
    return any(one is True for one in allowed) if value is True else value in allowed


def foreign_parts(configs: Configs) -> Iterator[Part]:
    for place, config in configs.items():
        for key, (allowed, what) in _REQUIRED.items():
            if key in config and not _is_among(config[key], allowed):
                has_no_layer = key in _LAYERS and config[key] == 0
                evidence = f"{quote(place + key)} is {quote(config[key])}"
                yield "no attention layer" if has_no_layer else what, evidence


def short_windows(configs: Configs, k: int) -> Iterator[Part]:
    for config in configs.values():
        window = config.get("sliding_window", config.get("window_size"))
        is_local = config.get("use_local_attn") and config.get("attn_types") != ["global"]
        is_local = is_local or "sliding_window" in config
        window_holds_input = isinstance(window, int) and window >= k
        if is_local and not window_holds_input:
            yield "local attention", f"its window is {quote(window)}, and k is {k}"


def check_shapes(configs: Configs, matrices: dict[str, Any]) -> None:
    for place, config in configs.items():
        for key, (letter, axis) in _SHAPES.items():
            size = matrices[letter].shape[axis]
            if config.get(key, -1) not in (-1, size):
                raise MaxKError(
                    f"Its config contradicts its weights: {quote(place + key)} is "
                    f"{quote(config[key])}, but {letter} gives {size}. Save the weights with the "
                    "config that they were trained under."
                )


def likely_length(configs: Configs, found: Found, rows: int) -> int:
    """The k that `input_length` gives, unless it refuses."""
    asked = found.sources["P"].rows or min(_stated_lengths(configs), default=rows)
    return min(asked, rows)


def input_length(configs: Configs, found: Found, rows: int, n: int) -> tuple[int, list[str]]:
    """k, with notes. P often has more rows than the inputs that it was trained on had tokens."""
    positions = found.sources["P"]
    if positions.rows:
        if positions.rows > rows:
            raise MaxKError(f"{quote(str(positions))} asks for more than its {rows} rows.")
        return positions.rows, []
    stated = _stated_lengths(configs)
    k = min(stated, default=rows)
    facts = ", ".join([*list(stated.values())[:3], f"P has {rows} rows"])
    most = min(rows, n, limits.MAX_K)
    if len(stated) > 1 or k > most:
        choice = quote(f"{positions}[:{min(k, most)}]")
        raise UnclearNames(
            f"The length k of its inputs is unclear: {facts}, and k must be at most {most}. Choose "
            f'it by the rows of P to use: names={{"P": {choice}}}.'
        )
    if k == rows:
        return k, []
    return k, [f"k={k} was taken, with the first {k} rows of P: {facts}."]


def _stated_lengths(configs: Configs) -> dict[int, str]:
    """Each input length that a setting gives, with a phrase that says where."""
    stated = {}
    for place, config in configs.items():
        for key in _LENGTHS:
            length = config.get(key)
            if type(length) is int and 2 <= length <= limits.MAX_N:
                stated[length] = f"{quote(place + key)} is {length}"
    return stated
