"""Splitting a sweep's CSV text into a header and lines, however a spreadsheet laid it out.

A refusal is a clause, for the caller to say what could not be done.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from maxk_core.analysis.sweeps.grid import COLUMNS, LATER_COLUMNS
from maxk_core.errors import MaxKError

# The hash of the weights comes last, so that a row which ends with it is known to be whole.
HEADER = (*COLUMNS, *LATER_COLUMNS, "samples", "model", "weights")
_SEPARATORS = ",;\t"  # a spreadsheet saves with its locale's separator


@dataclass(frozen=True)
class Line:
    number: int  # as an editor counts lines, from 1
    fields: list[str]


@dataclass(frozen=True)
class Sheet:
    columns: list[str]  # those of `HEADER` in any order, and any that the user added
    lines: list[Line]  # without blank ones
    open_line: Line | None  # a last line with no line break after it; it is not among `lines`


def read_sheet(text: str, required: Sequence[str]) -> Sheet:
    """The sheet in `text`, which must have the `required` columns."""
    separator = max(_SEPARATORS, key=lambda candidate: _known_columns(text, candidate))
    header = _header(text, separator, required)
    columns = _column_names(header)
    _, *below = _split(text, separator)
    # Files that were joined end to end repeat the header.
    lines = [line for line in below if line.fields != header.fields]

    after_last_break = text.rpartition("\n")[2]
    if lines and lines[-1] is below[-1] and after_last_break.replace(separator, "").strip():
        return Sheet(columns, lines[:-1], open_line=lines[-1])
    return Sheet(columns, lines, open_line=None)


def _split(text: str, separator: str) -> Iterator[Line]:
    """The lines that are not blank. A quoted field may run over several lines of text."""
    # Unless the reader is strict, a stray quotation mark swallows all the rows below it.
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    number = 1
    try:
        for fields in reader:
            if any(field.strip() for field in fields):
                yield Line(number, fields)
            number = reader.line_num + 1
    except csv.Error as error:
        if number <= text.count("\n") or "end of data" not in str(error):
            raise MaxKError(
                f"line {number} is not valid CSV ({error}). Check its quotation marks"
            ) from error
        # The file stops inside a quoted field of its last line, which a lenient reader can split.
        last_line = text.rpartition("\n")[2]
        yield Line(number, next(csv.reader([last_line], delimiter=separator)))


def _column_names(header: Line) -> list[str]:
    """A sweep's own columns may have gained spaces or capitals. Others keep their names."""
    stripped = [field.strip() for field in header.fields]
    names = []
    for field, name in zip(header.fields, stripped, strict=True):
        if name in HEADER:
            names.append(name)
        elif name.lower() in HEADER and name.lower() not in stripped:
            names.append(name.lower())
        else:
            names.append(field)
    return names


def _first_line(text: str, separator: str) -> Line:
    with suppress(MaxKError, StopIteration):  # a quoted header is invalid under a wrong separator
        return next(_split(text, separator))
    return Line(1, [])


def _known_columns(text: str, separator: str) -> int:
    return len(set(HEADER).intersection(_column_names(_first_line(text, separator))))


def _header(text: str, separator: str, required: Sequence[str]) -> Line:
    header = _first_line(text, separator)
    names = _column_names(header)
    for name in HEADER:
        if names.count(name) > 1:
            raise MaxKError(f"line {header.number} has two columns named {name}. Rename one")
    missing = [name for name in required if name not in names]
    if not missing:
        return header
    if len(missing) < len(required) / 2:
        raise MaxKError(
            f"line {header.number} is not a sweep's header, since it has no column named "
            f"{' or '.join(missing)}. Put back what was removed or renamed"
        )
    for number, line in enumerate(text.split("\n"), start=1):
        if number > header.number and all(name in line for name in required):
            raise MaxKError(f"its header is on line {number}. Delete the lines above that one")
    raise MaxKError(
        f"its first line is not a sweep's header ({','.join(HEADER)}), with commas, semicolons "
        "or tabs between the names. Check that it is the file you meant"
    )
