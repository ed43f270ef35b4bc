"""What a tensor's name says: which of the note's matrices it holds, and which way round."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.model.files.contents import Tensor, quote, quote_some
from maxk_core.model.weights import MATRICES

LENS = {
    "E": "embed.W_E",
    "P": "pos_embed.W_pos",
    **{letter: f"blocks.0.attn.W_{letter}" for letter in "QKVO"},
    "U": "unembed.W_U",
}
HOW_TO_ASSIGN = (
    'on the upload form, with --names, or with names={"E": "tok.weight", "Q": "q.weight.T", ...}'
)

_EMBEDDING = r"emb(ed(ding)?)?s?(_table)?"
# The usual names of a module or parameter, in any case. The list is short on purpose: a wrong
# guess is worse than asking.
_WORDS = {
    "E": rf"(w_?)?e|wte|tok(ens?)?|((tok(en)?|word|input)_?)?{_EMBEDDING}|embed_tokens",
    "P": rf"(w_?)?(p|pos)|wpe|pos(ition(s|al)?)?(_?{_EMBEDDING})?|embed_positions",
    "Q": r"(w_?|to_)?(q|query)(_?proj|_linear)?",
    "K": r"(w_?|to_)?(k|key)(_?proj|_linear)?",
    "V": r"(w_?|to_)?(v|value)(_?proj|_linear)?",
    "QKV": r"(w_?|to_)?qkv(_?proj)?|in_proj(_weight)?|c_attn",
    "O": r"(w_?)?o(_?proj|_linear)?|out_proj|c_proj|to_out|attn_out"
    r"|((?<=attn\.)|(?<=attention\.))(out|proj)",
    "U": rf"(w_?)?u|un_?{_EMBEDDING}|(lm_)?head|readout",
}
_NAME = re.compile(
    # After an underscore only capitals count, or pos_embed would be an embed.
    r"(?P<prefix>|.*?\W|.*?_(?=[A-Z](_\w+)?$))(?i:"
    + "|".join(f"(?P<{letters}>{words})" for letters, words in _WORDS.items())
    + r")([./](?P<leaf>weight|kernel|embedding))?"
)
BIAS = re.compile(r"(\b|_)b_?[A-Z]$|\bb_\w+$|\.b$|bias(es)?\b")
HISTORY = re.compile(r"(\b|_)(history|checkpoints|snapshots)[./]")
_ASSIGNED = re.compile(r"(?P<name>.*?)(?P<transposed>\.T)?(\[:(?P<rows>\d{1,6})\])?", re.DOTALL)


class UnclearNames(MaxKError):
    """A refusal that assigning names could lift."""


@dataclass(frozen=True)
class Source:
    """Where in a file one of the note's matrices is."""

    name: str
    transposed: bool = False
    rows: int | None = None  # how many to take, if not all

    def __str__(self) -> str:
        return self.name + ".T" * self.transposed + (f"[:{self.rows}]" if self.rows else "")


@dataclass(frozen=True)
class Guess:
    letters: str  # QKV for the three packed in one tensor
    source: Source
    prefix: str  # what stands before the usual name


def tidy(name: str) -> str:
    """Without the wrappers that TransformerLens 4 puts around every module."""
    return name.replace("._original_component", "")


def guess(name: str, tensor: Tensor) -> Guess | None:
    match = _NAME.fullmatch(tidy(name))
    if not match or BIAS.search(name):
        return None
    letters = next(letters for letters in _WORDS if match[letters])
    if len(tensor.shape) < (1 if name == letters else 2):  # such as the number k, or a curve
        return None
    # nn.Linear holds the transpose of the matrix that it multiplies by. nn.Embedding does not.
    linear = name.endswith("weight") and letters not in ("E", "P")
    return Guess(letters, Source(name, linear), match["prefix"])


def assigned(names: object, tensors: Mapping[str, Tensor]) -> dict[str, Source]:
    """The user's own word on where the matrices are."""
    if not isinstance(names, Mapping) or not all(isinstance(v, str) for v in names.values()):
        raise MaxKError('The names must map matrices to text, as in {"Q": "q.weight.T"}.')
    for letter in names:
        limits.one_of("A matrix in the names", letter, MATRICES)
    return {letter: _source(letter, text, tensors) for letter, text in names.items()}


def _source(letter: str, text: str, tensors: Mapping[str, Tensor]) -> Source:
    match = _ASSIGNED.fullmatch(text)
    assert match  # it matches any text
    name, rows = match["name"], int(match["rows"]) if match["rows"] else None
    if rows is not None and (letter != "P" or rows < 2):
        raise MaxKError(f"{quote(text)} cannot be {letter}: only P can be cut, to 2 rows or more.")
    # People know the names in their state dict, whatever it was then wrapped in.
    fitting = [name] if name in tensors else [n for n in tensors if n.endswith(f".{name}")]
    fitting = [n for n in fitting if not HISTORY.search(n)] or fitting
    if not fitting:
        raise UnclearNames(
            f"It holds no tensor named {quote(name)}, which you gave for {letter}. It holds "
            f"{listing(tensors)}."
        )
    if len(fitting) > 1:
        raise UnclearNames(f"{quote(name)} could mean {quote_some(fitting)}. Give it in full.")
    return Source(fitting[0], bool(match["transposed"]), rows)


def listing(tensors: Mapping[str, Tensor], most: int = 12) -> str:
    shown = [f"{quote(name)} {tensors[name].shape}" for name in list(tensors)[:most]]
    return ", ".join(shown) + (f" and {len(tensors) - most:,} more" if len(tensors) > most else "")
