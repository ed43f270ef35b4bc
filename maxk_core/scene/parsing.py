"""Numbers and lists as people type and paste them."""

import re
import unicodedata

import numpy as np

from maxk_core.arrays import Floats, Ints
from maxk_core.errors import MaxKError
from maxk_core.limits import MAX_MAGNITUDE
from maxk_core.model.inputs import check_tokens

MAX_CHARACTERS = 5000

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
# 0,5 or 1.234,5
_DECIMAL_COMMA = re.compile(r"[+-]?(\d{1,3}(\.\d{3})+|\d+),\d+([eE][+-]?\d+)?", re.ASCII)
# 1,234 or 1,234.5
_THOUSANDS = re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d+)?", re.ASCII)
# A whole number with any one mark between its thousands: 10 000, 10_000 or 10.000
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[, _'.])\d{3}((?P=mark)\d{3})*", re.ASCII)
# What Python prints around numbers, as in tensor([1, 2], dtype=torch.int64).
_WRAPPER = re.compile(r"[\w.]*(tensor|array|int\d+|float\d+|list)\s*\(", re.IGNORECASE)
_KEYWORD = re.compile(r"\b(dtype|device|requires_grad|grad_fn)\s*=\s*[^,)]+")
_IN_PARENTHESES = re.compile(r"\([\d.]+\)")
_BRACKETS_AND_QUOTES = re.compile(r"""[][(){};'"]""")
_LEADING_ZERO_GROUP = re.compile(r"\d,0\d\d")  # 1,000


def _normalised(text: str) -> str:
    """Without invisible characters, and with plain digits, spaces and minus signs."""
    if len(text) > MAX_CHARACTERS:
        raise MaxKError(f"That is {len(text):,} characters, past the limit of {MAX_CHARACTERS:,}.")
    # Normalising would turn 10² into 102.
    for character in text:
        if unicodedata.category(character) == "No":
            raise MaxKError(f"{character!r} is not an ordinary digit. Write the number out.")
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFKC", visible).replace("−", "-").strip()


def _ambiguous(text: str) -> MaxKError:
    return MaxKError(
        f"{text[:40]!r} is ambiguous: the comma could be a decimal comma, a thousands mark or a "
        "separator. Write decimals with a point, and put a space after a comma that separates."
    )


def number(text: str) -> float:
    text = _normalised(text)
    if _DECIMAL_COMMA.fullmatch(text):
        raise _ambiguous(text)
    if text.endswith("%"):
        raise MaxKError(f"{text[:40]!r} is a percentage. Write it as a share, such as 0.9 for 90%.")
    if not _NUMBER.fullmatch(text):
        raise MaxKError(f"{text[:40]!r} is not a finite number.")
    return float(text)


def integer(text: str) -> int:
    """A whole number has no decimals, so 10,000 and 10 000 are ten thousand."""
    if grouped := _GROUPED.fullmatch(_normalised(text)):
        if grouped["mark"] == ".":
            raise MaxKError(
                f"{grouped[0][:40]!r} is ambiguous: the point may mark thousands. Leave it out."
            )
        text = grouped[0].replace(grouped["mark"], "")
    return _whole(text)


def _whole(text: str) -> int:
    value = number(text)
    if not value.is_integer() or abs(value) > 2**53:
        raise MaxKError(f"{text.strip()[:40]!r} is not a whole number within range.")
    return int(value)


def _commas_separate(words: list[str], *, whole: bool, has_semicolon: bool) -> bool:
    """Whether the text shows that its commas stand between numbers, and not inside them."""
    for word in words:
        group = word.strip(",")
        could_be_one_number = _DECIMAL_COMMA.fullmatch(group) or _THOUSANDS.fullmatch(group)
        if "," in group and not could_be_one_number:  # such as 1,2,3 or 0.5,1
            return True
    # Tokens have no decimals, so "1,2" and "1, 2,3" are lists unless semicolons do that job.
    if whole and words and not has_semicolon:
        return len(words) == 1 or words[0].endswith(",")
    return False


def _items(text: str, *, whole: bool) -> list[str]:
    """The text of each number in a list. `whole` says that none of them has decimals."""
    bare = _KEYWORD.sub(" ", _WRAPPER.sub(" ", _normalised(text)))
    bracketed = _IN_PARENTHESES.search(bare)
    if bracketed and bracketed[0] != bare.strip():
        raise MaxKError(
            f"{bracketed[0]!r} is ambiguous: a spreadsheet writes a negative number that way."
        )
    words = _BRACKETS_AND_QUOTES.sub(" ", bare).split()
    commas_separate = _commas_separate(words, whole=whole, has_semicolon=";" in bare)
    items = []
    for word in words:
        group = word.strip(",")
        if ",," in group:
            raise MaxKError(f"{group[:40]!r} has two commas with no number between them.")
        # Even where commas separate, 1,000 is not meant as 1 and 0.
        if _LEADING_ZERO_GROUP.search(group) or (not whole and _THOUSANDS.fullmatch(group)):
            raise _ambiguous(group)
        if "," in group and not commas_separate:
            raise _ambiguous(group)
        if group:
            items += group.split(",")
    if not items:
        raise MaxKError("There are no numbers here. Type some, such as 3, 1, 4.")
    return items


def numbers(text: str) -> Floats:
    values = np.array([number(item) for item in _items(text, whole=False)])
    if np.abs(values).max() > MAX_MAGNITUDE:
        raise MaxKError(f"Keep the numbers between -{MAX_MAGNITUDE:g} and {MAX_MAGNITUDE:g}.")
    return values


def tokens(text: str, *, n: int, k: int) -> Ints:
    return check_tokens([_whole(item) for item in _items(text, whole=True)], n=n, k=k)
