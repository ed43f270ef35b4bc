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
_DECIMAL_COMMA = re.compile(r"[+-]?(\d{1,3}(\.\d{3})+|\d+),\d+([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d+)?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}([, _'.])\d{3}(?:\1\d{3})*", re.ASCII)
_WRAPPER = re.compile(r"[\w.]*(tensor|array|int\d+|float\d+|list)\s*\(", re.IGNORECASE)
_IN_PARENTHESES = re.compile(r"\([\d.]+\)")
_KEYWORD = re.compile(r"\b(dtype|device|requires_grad|grad_fn)\s*=\s*[^,)]+")


def _normal(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise MaxKError(f"That is {len(text):,} characters, past the limit of {MAX_CHARACTERS:,}.")
    # Normalising would turn 10² into 102.
    if odd := [c for c in text if unicodedata.category(c) == "No"]:
        raise MaxKError(f"{odd[0]!r} is not an ordinary digit. Write the number out.")
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFKC", visible).replace("−", "-").strip()


def _ambiguous(text: str) -> MaxKError:
    return MaxKError(
        f"{text[:40]!r} is ambiguous: the comma could be a decimal comma, a thousands mark or a "
        "separator. Write decimals with a point, and put a space after a comma that separates."
    )


def number(text: str) -> float:
    text = _normal(text)
    if _DECIMAL_COMMA.fullmatch(text):
        raise _ambiguous(text)
    if not _NUMBER.fullmatch(text):
        raise MaxKError(f"{text[:40]!r} is not a finite number.")
    return float(text)


def integer(text: str) -> int:
    """A whole number has no decimals, so 10,000 and 10 000 are ten thousand."""
    if grouped := _GROUPED.fullmatch(_normal(text)):
        if grouped[1] == ".":
            raise MaxKError(
                f"{grouped[0][:40]!r} is ambiguous: the point may mark thousands. Leave it out."
            )
        text = grouped[0].replace(grouped[1], "")
    return _whole(text)


def _whole(text: str) -> int:
    value = number(text)
    if not value.is_integer() or abs(value) > 2**53:
        raise MaxKError(f"{text.strip()[:40]!r} is not a whole number within range.")
    return int(value)


def _items(text: str, *, whole: bool) -> list[str]:
    bare = _KEYWORD.sub(" ", _WRAPPER.sub(" ", _normal(text)))
    if (lone := _IN_PARENTHESES.search(bare)) and lone[0] != bare.strip():
        raise MaxKError(
            f"{lone[0]!r} is ambiguous: a spreadsheet writes a negative number that way."
        )
    words = re.sub(r"""[][(){};'"]""", " ", bare).split()
    groups = [word.strip(",") for word in words]
    # "1,2,3" or "0.5,1" anywhere shows that commas separate; so does "1,2, 3" among tokens.
    commas_separate = any(
        "," in group and not (_DECIMAL_COMMA.fullmatch(group) or _THOUSANDS.fullmatch(group))
        for group in groups
    ) or (whole and ";" not in bare and (len(words) == 1 or words[0].endswith(",")))
    items = []
    for group in filter(None, groups):
        if ",," in group:
            raise MaxKError(f"{group[:40]!r} has two commas with no number between them.")
        # Even where commas separate, 1,000 is not meant as 1 and 0.
        grouped = re.search(r"\d,0\d\d", group) or (not whole and _THOUSANDS.fullmatch(group))
        if grouped or ("," in group and not commas_separate):
            raise _ambiguous(group)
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
