"""Settings that show tokens which are not numbers, such as BOS, a separator or padding.

A model with these was trained on other inputs than the note's, though its weights look the same.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from maxk_core.checkpoints.files.config import as_count, is_in_config, is_optimizer_moment
from maxk_core.checkpoints.files.contents import first_few, plain, quote
from maxk_core.checkpoints.files.selection import Found

# Settings are matched in lower case.
_HOW_MANY = r"(n|num|number_of)_?"
# How many numbers there are to choose from: num_range, value_range.
_NUMBER_RANGE = re.compile(r"(n|num(ber)?s?|val(ue)?s?|int(eger)?s?)_range")
# The same, unless it is how many numbers one input has: n_numbers, num_values.
_NUMBER_COUNT = re.compile(rf"{_HOW_MANY}(num(ber)?s|values|vals|ints|integers)")
# How many tokens there are, special or not: vocab_size, n_vocab. `config` checks d_vocab.
_VOCABULARY_SIZE = re.compile(r"vocab(ulary)?(_?size)?|n_vocab")
# These may count the numbers, or something else, such as the tokens of one input.
_LOOSE_COUNT = re.compile(rf"n|{_HOW_MANY}(tokens?|digits|symbols|classes)")
_LARGEST_NUMBER = re.compile(r"max_?(num(ber)?|val(ue)?|int|digit)")
_MARKER = r"(bos|sos|eos|eot|sep|separator|pad|padding|cls|unk|ans|answer|mask|start|end)"
# Which token a marker is: bos_token_id, eos_token, decoder_start_token_id, padding_idx.
_MARKER_ID = re.compile(
    rf"(\w+_)?{_MARKER}_tok(en)?(_ids?|_idx|_index)?"
    r"|(bos|sos|eos|eot|sep|pad|padding|cls|unk|ans)_(id|idx|index)"
)
# A marker's name alone, as in {"BOS": 13} or {"<pad>": 0}. It could also be an amount of padding.
_BARE_MARKER = re.compile(r"[<\[]?(bos|sos|eos|sep|pad|cls)[>\]]?")
# A count of markers, a list of them or a switch: n_special_tokens, special_tokens, use_bos.
_HAS_MARKERS = re.compile(
    rf"({_HOW_MANY})?special(s|_tokens?)(_ids)?|(use|add)_(bos|eos|sep|cls)(_token)?"
)
_COUNTS = (_NUMBER_RANGE, _NUMBER_COUNT, _VOCABULARY_SIZE)
_PATTERNS = (*_COUNTS, _LOOSE_COUNT, _LARGEST_NUMBER, _MARKER_ID, _BARE_MARKER, _HAS_MARKERS)
_ANY_KEY = re.compile("|".join(pattern.pattern for pattern in _PATTERNS))
# Library configs fill in ids up to this one by themselves: BERT's pad is 0, and Llama's eos is 2.
_LARGEST_DEFAULT_ID = 2


@dataclass(frozen=True)
class _Setting:
    name: str  # in full, with dots
    key: str  # the last part of the name, in lower case
    value: Any
    in_config: bool

    def matches(self, *patterns: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(self.key) for pattern in patterns)

    def equals(self, number: int) -> bool:
        return type(self.value) is int and self.value == number

    def __str__(self) -> str:
        if isinstance(self.value, list | tuple | dict):
            return f"{quote(self.name)} lists {len(self.value)}"
        return f"{quote(self.name)} is {quote(self.value)}"


def obstacles(found: Found, *, n: int, positions: int) -> list[str]:
    """The refusal of a config that leaves no doubt: every result would be about another task."""
    settings = list(_settings(found))
    short_counts = [setting for setting in settings if _counts_too_few(setting, n, positions)]
    marker_ids = [setting for setting in settings if _marker_ids(setting, n)]
    chosen_on_purpose = any(
        max(_marker_ids(setting, n)) > _LARGEST_DEFAULT_ID for setting in marker_ids
    )
    all_are_numbers = any(
        setting.matches(_NUMBER_RANGE, _NUMBER_COUNT) and setting.equals(n) for setting in settings
    )
    if short_counts or (chosen_on_purpose and not all_are_numbers):
        return [
            f"Its config shows special tokens: {_first_few([*short_counts, *marker_ids])}, and the "
            f"vocabulary has {n} tokens. Here every token is a number and an input holds nothing "
            "else, so each result would be wrong. Use a model trained on numbers alone. If this "
            "one was, set those keys to None or remove them, and save it again."
        ]
    return []


def warnings(found: Found, n: int, k: int) -> list[str]:
    """A note on the settings that hint at special tokens, but may be unused or mean otherwise."""
    hints = [setting for setting in _settings(found) if _is_hint(setting, n, k)]
    if not hints:
        return []
    return [
        f"Its config suggests special tokens: {_first_few(hints)}. All {n} tokens were "
        "read as numbers, so the results are wrong if the model was trained with special tokens."
    ]


def _settings(found: Found) -> Iterator[_Setting]:
    for name, value in found.entries.items():
        key = name.rpartition(".")[2].lower()
        if _ANY_KEY.fullmatch(key) and value is not None and not is_optimizer_moment(name, value):
            yield _Setting(name, key, as_count(plain(value)), is_in_config(name, found))


def _counts_too_few(setting: _Setting, n: int, positions: int) -> bool:
    if type(setting.value) is not int or not 0 < setting.value < n:
        return False
    if setting.matches(_NUMBER_COUNT):
        return setting.value > positions  # so it cannot be the length of an input
    return setting.matches(_NUMBER_RANGE, _VOCABULARY_SIZE)


def _marker_ids(setting: _Setting, n: int) -> list[int]:
    """The tokens of the vocabulary that the setting names as markers."""
    if not setting.matches(_MARKER_ID):
        return []
    values = setting.value if isinstance(setting.value, list | tuple) else [setting.value]
    return [value for value in values if type(value) is int and 0 <= value < n]


def _is_hint(setting: _Setting, n: int, k: int) -> bool:
    value = setting.value
    if _marker_ids(setting, n):
        return True
    if setting.matches(_MARKER_ID, _BARE_MARKER):
        if isinstance(value, str):  # a marker's spelling, such as <eos>, but not an id such as -100
            return bool(re.search(r"[^\d\s.-]", value))
        return value is True or (type(value) is int and 0 <= value < n)
    if setting.matches(_HAS_MARKERS):
        return isinstance(value, int | list | tuple | dict) and bool(value)
    if type(value) is not int or not setting.in_config:
        return False
    if setting.matches(_NUMBER_COUNT, _LOOSE_COUNT):
        return 1 < value < n and value != k
    return setting.matches(_LARGEST_NUMBER) and 0 < value < n - 1


def _first_few(settings: list[_Setting], most: int = 6) -> str:
    return first_few([str(setting) for setting in settings[:most]], len(settings))
