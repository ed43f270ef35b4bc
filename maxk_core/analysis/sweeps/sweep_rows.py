"""Reading a sweep's CSV, as it was written or as a spreadsheet saved it again.

A refusal is a clause, for the caller to say what could not be done.
"""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from maxk_core import limits
from maxk_core.analysis.sweeps.grid import COLUMNS, KEY
from maxk_core.errors import MaxKError

# The hash comes last, so that a row which ends with it is known to be whole.
HEADER = (*COLUMNS, "samples", "model", "weights")
WHOLE_ROW = re.compile(r'w\w{16}(-\S{8})?["\s]*$')
_RESULTS = COLUMNS[len(KEY) :]
_NOT_TEXT = "it is not CSV text in UTF-8"


def text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise MaxKError(_NOT_TEXT) from error


def _row(number: int, header: list[str], fields: list[str]) -> dict[str, Any]:
    if len(fields) != len(header):
        raise MaxKError(f"line {number} has {len(fields)} fields, not {len(header)}")
    row: dict[str, Any] = {name: text.strip() for name, text in zip(header, fields, strict=True)}
    try:
        row |= {name: float(row[name].replace(",", ".")) for name in ("sigma", *_RESULTS)}
        for name in row.keys() & {"seed", "bins", "samples"}:
            if not row[name].isdecimal():
                raise ValueError(f"{name} is {row[name]!r}: write it with digits alone")
            row[name] = int(row[name])
        if not all(0 <= row[name] <= 1 for name in _RESULTS):
            raise ValueError("a result is not between 0 and 1")
        limits.check_sigma(row["sigma"])
        limits.check_seed(row["seed"])
        limits.check_bins(row["bins"])
    except ValueError as error:
        raise MaxKError(f"line {number} is damaged ({error})") from error
    return row


def read_rows(
    text: str, *, exact: bool, is_whole: Callable[[str], object] = WHOLE_ROW.search
) -> dict[int, dict[str, Any]]:
    """The rows by line number, without a torn last one. `exact` allows no header but `HEADER`."""
    # A spreadsheet saves with its locale's separator.
    separator = match[0] if (match := re.search(r"[,;\t]", text)) else ","
    try:
        header, *records = [*csv.reader(io.StringIO(text), delimiter=separator)] or [[]]
    except csv.Error as error:
        raise MaxKError(_NOT_TEXT) from error
    header = [name.strip() for name in header]
    ours = tuple(header) == HEADER
    if not (ours if exact else set(COLUMNS) <= set(header)):
        raise MaxKError(f"its first line is not a sweep's header ({','.join(HEADER)})")
    if ours and (tail := text.rpartition("\n")[2]) and not is_whole(tail):
        records = records[:-1]
    return {i: _row(i, header, fields) for i, fields in enumerate(records, 2) if any(fields)}
