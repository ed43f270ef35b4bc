"""What a tensor's name says: which of the note's matrices it holds, and which way round."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from maxk_core import limits
from maxk_core.checkpoints.files.contents import Tensor, first_few, quote, quote_some
from maxk_core.errors import MaxKError
from maxk_core.model.weights import BIASES, MATRICES

LENS = {
    "E": "embed.W_E",
    "P": "pos_embed.W_pos",
    **{letter: f"blocks.0.attn.W_{letter}" for letter in "QKVO"},
    "U": "unembed.W_U",
}
ASSIGNABLE = (*MATRICES, *BIASES.values())
HOW_TO_ASSIGN = (
    'on the upload form, with --names, or with names={"E": "tok.weight", "Q": "q.weight.T", ...}'
)
HOW_TO_CHECK = "Load the live module in Python instead, with mk.load_model(module), and save that."
HOW_TO_ASSIGN_BIAS = 'on the upload form, with --names, or with names={"b_U": "out.bias", ...}'

_EMBEDDING = r"emb(ed(ding)?)?s?(_table)?"  # emb, embed, embeddings, embedding_table
# The usual names of a module or parameter, in upper or lower case: see docs/reference/files.md.
# The list is short on purpose: a wrong guess is worse than asking.
_USUAL_NAMES = {
    "E": rf"(w_?)?e|wte|tok(ens?)?|((tok(en)?|word|input)_?)?{_EMBEDDING}|embed_tokens",
    "P": rf"(w_?)?(p|pos)|wpe|pos(ition(s|al)?)?(_?{_EMBEDDING})?|embed_positions",
    "Q": r"(w_?|to_)?(q|query)(_?proj|_linear)?",
    "K": r"(w_?|to_)?(k|key)(_?proj|_linear)?",
    "V": r"(w_?|to_)?(v|value)(_?proj|_linear)?",
    "QKV": r"(w_?|to_)?qkv(_?proj)?|in_proj(_weight)?|c_attn",
    "O": r"(w_?)?o(_?proj|_linear)?|out_proj|c_proj|to_out|attn_out"
    r"|((?<=attn\.)|(?<=attention\.))(out|proj)",  # a bare out or proj only within attention
    "U": rf"(w_?)?u|un_?{_EMBEDDING}|(lm_)?head|readout",
}
# What may stand before a usual name: nothing, or any text that ends in a separator such as a dot.
# An underscore separates only before a capital, as in attn_Q, or pos_embed would be an embed.
_PREFIX = r"|.*?\W|.*?_(?=[A-Z](_\w+)?$)"
# One group for each matrix, named by its letters.
_ANY_USUAL_NAME = "|".join(f"(?P<{letters}>{usual})" for letters, usual in _USUAL_NAMES.items())
_PARAMETER = r"[./](weight|kernel|embedding)"  # what torch or Flax calls a module's matrix
_NAME = re.compile(rf"(?P<prefix>{_PREFIX})(?i:{_ANY_USUAL_NAME})({_PARAMETER})?")
BIAS = re.compile(r"(\b|_)b_?[A-Z]$|\bb_\w+$|\.b$|bias(es)?\b")  # bQ, b_out, ln.b, q.bias
# How a matrix's name turns into its bias's, as (what to replace, with what).
_TO_BIAS = (
    (r"(weight|kernel)$", "bias"),  # q.weight, in_proj_weight, q/kernel
    (r"(?<![A-Za-z])[Ww](?=(_?[A-Za-z\d]+)?$)", "b"),  # W_Q, wq, W1, q.w
    (r"(?<![A-Za-z])(?=[A-Za-z]$)", "b_"),  # Q
    (r"$", "_bias"),  # query
)
HISTORY = re.compile(r"(\b|_)(history|checkpoints|snapshots)[./]")
# What a user assigns: a tensor's name, then perhaps .T, then perhaps [:rows].
_ASSIGNED = re.compile(r"(?P<name>.*?)(?P<transposed>\.T)?(\[:(?P<rows>\d{1,6})\])?", re.DOTALL)


class UnclearNames(MaxKError):
    """A refusal that assigning names, or a scale, could lift."""


@dataclass(frozen=True)
class Source:
    """Where in a file one of the note's matrices, or a bias, is."""

    name: str
    transposed: bool = False
    rows: int | None = None  # how many to take, if not all

    def __str__(self) -> str:
        """As a user would assign it: q.weight.T, or pos.weight[:3]."""
        text = self.name
        if self.transposed:
            text += ".T"
        if self.rows:
            text += f"[:{self.rows}]"
        return text


@dataclass(frozen=True)
class Guess:
    letters: str  # QKV for the three packed in one tensor
    source: Source
    prefix: str  # what stands before the usual name


def tidy(name: str) -> str:
    """Without the wrappers that TransformerLens 4 puts around every module."""
    return name.replace("._original_component", "")


def guess(name: str, tensor: Tensor) -> Guess | None:
    """Which matrix the tensor is, if it has one of the usual names."""
    match = _NAME.fullmatch(tidy(name))
    if not match or BIAS.search(name):
        return None
    letters = next(letters for letters in _USUAL_NAMES if match[letters])
    # A number called k, or a curve called v, is no matrix. But a vector under the note's own
    # letter is taken, so that it is refused for its shape rather than as missing.
    fewest_axes = 1 if name == letters else 2
    if len(tensor.shape) < fewest_axes:
        return None
    # nn.Linear holds the transpose of the matrix that it multiplies by. nn.Embedding does not.
    is_linear = (
        name.endswith("weight") and letters not in ("E", "P") and not is_conv1d(name, tensor)
    )
    return Guess(letters, Source(name, is_linear), match["prefix"])


def is_conv1d(name: str, tensor: Tensor) -> bool:
    """Whether it holds Q, K and V as GPT-2's Conv1D does, in the shape (d, 3d)."""
    return name.endswith("c_attn.weight") and tensor.shape[1:] == (3 * tensor.shape[0],)


def bias_names(matrix_name: str) -> set[str]:
    """What the bias that goes with the matrix of this name may be called."""
    name = tidy(matrix_name)
    return {re.sub(old, new, name) for old, new in _TO_BIAS} - {name}


def is_usual_bias(letter: str, name: str) -> bool:
    """Whether a name without its prefix says whose bias it is: b_U, lm_head.bias, unembed.b_U."""
    module = "|".join(usual for letters, usual in _USUAL_NAMES.items() if letter in letters)
    pattern = rf"b_?{letter}|({module})[._/](bias|b_{letter})"
    return bool(re.fullmatch(pattern, name, re.IGNORECASE))


def assigned(names: object, tensors: Mapping[str, Tensor]) -> dict[str, Source]:
    """Where the user's `names` say that the matrices and biases are."""
    if not isinstance(names, Mapping) or not all(isinstance(text, str) for text in names.values()):
        raise MaxKError('The names must map matrices to text, as in {"Q": "q.weight.T"}.')
    for letter in names:
        limits.one_of("A key of the names", letter, ASSIGNABLE)
    return {letter: _source(letter, text, tensors) for letter, text in names.items()}


def _source(letter: str, text: str, tensors: Mapping[str, Tensor]) -> Source:
    match = _ASSIGNED.fullmatch(text)
    assert match  # it matches any text
    name = match["name"]
    rows = int(match["rows"]) if match["rows"] else None
    if rows is not None and (letter != "P" or rows < 2):
        raise MaxKError(f"{quote(text)} cannot be {letter}: only P can be cut, to 2 rows or more.")
    fitting = _full_names(name, tensors)
    if not fitting:
        raise UnclearNames(
            f"It holds no tensor named {quote(name)}, which you gave for {letter}. It holds "
            f"{listing(tensors)}."
        )
    if len(fitting) > 1:
        raise UnclearNames(f"{quote(name)} could mean {quote_some(fitting)}. Give it in full.")
    return Source(fitting[0], bool(match["transposed"]), rows)


def _full_names(name: str, tensors: Mapping[str, Tensor]) -> list[str]:
    """The tensors that `name` could mean: people know a state dict's names, not its wrappers."""
    if name in tensors:
        return [name]
    fitting = [full_name for full_name in tensors if full_name.endswith(f".{name}")]
    outside_history = [full_name for full_name in fitting if not HISTORY.search(full_name)]
    return outside_history or fitting


def listing(tensors: Mapping[str, Tensor], most: int = 12) -> str:
    shown = [f"{quote(name)} {tensors[name].shape}" for name in list(tensors)[:most]]
    return first_few(shown, len(tensors))
