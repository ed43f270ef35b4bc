"""Reading a sweep's rows, as they were written or as a spreadsheet saved them again.

A refusal is a clause, for the caller to say what could not be done.
"""

import re
from collections.abc import Callable
from enum import Enum, auto
from itertools import zip_longest
from pathlib import Path
from typing import Any

from maxk_core import limits
from maxk_core.analysis.spreadsheet import as_text
from maxk_core.analysis.sweeps.grid import COLUMNS
from maxk_core.analysis.sweeps.sheet import HEADER, Line, Sheet, read_sheet
from maxk_core.errors import MaxKError
from maxk_core.model.inputs import Distinct, Repeats

# The `weights` column: the model's hash, then the mark of a plugin's or a changed method's code.
# Its first letter tells the kind of inputs, even after a user has renamed the model.
HASH_LETTERS = {Distinct.name: "w", Repeats.name: "r"}
WHOLE_HASH = re.compile(r"[wr]\w{16}(-\S{8})?")
_WHOLE_NUMBER = re.compile(r"(?P<digits>\d{1,20})([.,]0+)?")  # 7, 7.0 or 7,00
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]000")  # 7.000 is seven in one locale, and 7000 in another
_NEGATIVE_NUMBER = re.compile(r"-[\d.,]+([eE][+-]?\d+)?")


class Ending(Enum):
    """What a last line with no line break is. A killed sweep leaves one, and so can an editor."""

    WHOLE = auto()
    TORN = auto()
    UNSURE = auto()  # it ends in a value that would look as good if it had been cut short


def text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise MaxKError('it is not CSV text in UTF-8. Save it as "CSV UTF-8"') from error


def read_rows(text: str) -> dict[int, dict[str, Any]]:
    """The rows by line number, without a torn last one. The columns of `COLUMNS` are enough."""
    sheet = read_sheet(text, COLUMNS)
    lines = list(sheet.lines)
    if sheet.open_line:
        ending = ending_of(sheet, sheet.open_line)
        if ending is Ending.UNSURE:
            raise maybe_cut_short(sheet.open_line)
        if ending is Ending.WHOLE:
            lines.append(sheet.open_line)
    return {line.number: read_row(sheet.columns, line) for line in lines}


def ending_of(sheet: Sheet, line: Line) -> Ending:
    """Judged by the last of a sweep's own columns, since it leaves a user's columns empty."""
    if "weights" not in sheet.columns:
        return Ending.WHOLE  # no sweep appends to such a file
    last = max(place for place, name in enumerate(sheet.columns) if name in HEADER)
    if len(line.fields) <= last or not line.fields[last].strip():
        return Ending.TORN
    if len(line.fields) > last + 1:
        return Ending.WHOLE
    column = sheet.columns[last]
    value = line.fields[last]
    if column == "weights":
        return Ending.WHOLE if WHOLE_HASH.fullmatch(value.strip()) else Ending.TORN
    is_as_above = any(other.fields[last : last + 1] == [value] for other in sheet.lines)
    if column in ("samples", "model") and is_as_above:  # these are the same in every row
        return Ending.WHOLE
    return Ending.UNSURE


def maybe_cut_short(line: Line) -> MaxKError:
    return MaxKError(
        f"line {line.number} ends in {line.fields[-1]!r:.40} with no line break, so it may have "
        "been cut short. Add a line break if it is whole, and delete the line if it is not"
    )


def read_row(columns: list[str], line: Line) -> dict[str, Any]:
    """The line's values by column. What is in a user's own columns stays text."""
    if any(field.strip() for field in line.fields[len(columns) :]):
        raise MaxKError(
            f"line {line.number} has {len(line.fields)} fields, but the header has "
            f"{len(columns)}. Name every column, and quote any value that holds the separator"
        )
    row: dict[str, Any] = {}
    for column, field in zip_longest(columns, line.fields, fillvalue=""):
        if column in _READERS:
            row[column] = _value(line, column, field.strip())
        elif column.strip():
            row[column] = field if _NEGATIVE_NUMBER.fullmatch(field) else as_text(field)
    return row


def damaged(line: Line, column: str, text: str, reason: str) -> MaxKError:
    value = f"{text!r:.40}" if text else "empty"
    return MaxKError(
        f"line {line.number} is damaged: {column} is {value} ({reason}). Correct it, or delete "
        "the line"
    )


def _value(line: Line, column: str, text: str) -> Any:
    try:
        return _READERS[column](text)
    except MaxKError as error:
        raise damaged(line, column, text, str(error).removesuffix(".")) from error


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError as error:
        raise MaxKError("it must be a plain number, such as 0.25") from error


def _whole_number(text: str) -> int:
    match = _WHOLE_NUMBER.fullmatch(text)
    if not match or _THOUSANDS.fullmatch(text):
        raise MaxKError("it must be a whole number, written with digits alone")
    return int(match["digits"])


def _probability(text: str) -> float:
    value = _number(text)
    if not 0 <= value <= 1:
        raise MaxKError("it must be between 0 and 1")
    return value


def _method(text: str) -> str:
    if not text:
        raise MaxKError("it must name a method")
    return as_text(text)


# For each column of `HEADER`, the function from its text to its value.
_READERS: dict[str, Callable[[str], Any]] = {
    "sigma": lambda text: limits.check_sigma(_number(text)),
    "seed": lambda text: limits.check_seed(_whole_number(text)),
    "bins": lambda text: limits.check_bins(_whole_number(text)),
    "method": _method,
    "estimate": _probability,
    "truth": _probability,
    "stderr": _probability,
    "low": _probability,
    "high": _probability,
    "error_per_v": lambda text: _probability(text) if text else None,  # a row of format 1 has none
    "warnings": as_text,
    "samples": _whole_number,
    "model": as_text,
    "weights": str,
}
