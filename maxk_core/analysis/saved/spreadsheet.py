"""CSV text to cells and back, however a spreadsheet laid it out.

A refusal is a clause, for the caller to say what could not be done.
"""

import io
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import pandas as pd

from maxk_core.errors import MaxKError

_SEPARATORS = ",;\t|"
_FORMULA = r"[=+@-]"
_NEGATIVE_NUMBER = r"-[\d.,]+(?:[eE][+-]?\d+)?$"
_MOST_TITLE_LINES = 100


@dataclass(frozen=True, eq=False)
class Sheet:
    title: list[str]  # the lines above the header
    cells: pd.DataFrame  # text, indexed by each row's line number, without blank rows
    is_open: bool  # whether the last row has no line break after it


def read_sheet(text: str, known: Collection[str], required: Collection[str]) -> Sheet:
    """The `known` columns get their usual spelling. Any others are the user's, and keep theirs."""
    text = re.sub("\r\n?", "\n", text)
    lines = text.split("\n")
    start, separator = _find_header(lines, required)
    _refuse_another_header(lines, start, separator, required)
    rows = _rows(lines, start, separator)
    header = rows.iloc[0]
    names = _column_names(header, known)
    for name in known:
        if names.count(name) > 1:
            raise MaxKError(f"line {start + 1} has two columns named {name}. Rename one")
    if missing := [name for name in required if name not in names]:
        raise MaxKError(
            f"line {start + 1} has no column named {' or '.join(missing)}. Put back what was "
            "removed or renamed"
        )
    # Files that were joined end to end repeat the header.
    cells = rows[(rows != header).any(axis=1)].set_axis(names, axis="columns")
    is_open = not cells.empty and cells.index[-1] == rows.index[-1] and not _is_blank(lines[-1])
    title = [line for line in lines[:start] if not _is_blank(line) and "sep=" not in line[:5]]
    return Sheet([line.rstrip(separator) for line in title], cells, is_open)


def _is_blank(line: str) -> bool:
    return not line.strip(f'{_SEPARATORS} "')


def _spelling(name: str) -> str:
    """`Error Per V` becomes error_per_v."""
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


def _names_most(line: str, separator: str, required: Collection[str]) -> bool:
    return (
        len(set(map(_spelling, line.split(separator))).intersection(required)) > len(required) / 2
    )


def _find_header(lines: list[str], required: Collection[str]) -> tuple[int, str]:
    """The place of the first line that has most of the names, and what separates them."""
    for place, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            if _names_most(line, separator, required):
                return place, separator
    raise MaxKError(
        f"it has no header with the columns {', '.join(required)}. Check that it is the file "
        "you meant"
    )


def _refuse_another_header(
    lines: list[str], start: int, separator: str, required: Collection[str]
) -> None:
    header = lines[start]
    first_name = header.split(separator)[0] + separator
    for number, line in enumerate(lines[start:], start + 1):
        if (
            line.startswith(first_name)
            and line != header
            and _names_most(line, separator, required)
        ):
            raise MaxKError(
                f"line {number} is a header with other columns than that on line {start + 1}. "
                "Join the two files by their columns' names, as pandas.concat does"
            )


def _rows(lines: list[str], start: int, separator: str) -> pd.DataFrame:
    """The header and the rows below it that are not blank, by line number."""
    unpaired = [number for number, line in enumerate(lines, 1) if line.count('"') % 2]
    text = "\n".join(lines[start:])
    if text.count('"') % 2 and unpaired[-1] == len(lines):
        text += '"'  # the file stops inside a quoted field
    # A row may be longer than the header, and may run over several lines.
    width = 2 * max(line.count(separator) + 1 for line in lines[start:])
    try:
        rows = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            header=None,
            names=range(width),
            dtype=str,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            engine="python",  # which is strict, so that a stray quotation mark swallows no rows
        ).fillna("")
    except pd.errors.ParserError as error:
        where = f"line {unpaired[0]}" if unpaired else "it"
        raise MaxKError(f"{where} is not valid CSV ({error}). Check its quotation marks") from error
    heights = 1 + rows.apply(lambda column: column.str.count("\n")).sum(axis=1)
    rows.index = pd.Index(start + 1 + heights.cumsum() - heights)
    is_filled = rows.apply(lambda column: column.str.strip() != "")
    header_width = lines[start].count(separator) + 1
    if overlong := rows.index[is_filled.iloc[:, header_width:].any(axis=1)].tolist():
        raise MaxKError(
            f"line {overlong[0]} has more fields than the header. Name every column, and quote "
            "any value that holds the separator"
        )
    return rows.loc[is_filled.any(axis=1), is_filled.any()]


def _column_names(header: Iterable[str], known: Collection[str]) -> list[str]:
    """Beside a `model`, a `Model` is the user's own column."""
    exact = {field.strip() for field in header}
    names = []
    for field in header:
        name = _spelling(field)
        is_ours = name in known and (name == field.strip() or name not in exact)
        names.append(name if is_ours else field)
    return names


def guarded(value: object) -> object:
    """Text that a spreadsheet would take for a formula gains an apostrophe."""
    is_formula = isinstance(value, str) and re.match(f"(?!{_NEGATIVE_NUMBER}){_FORMULA}", value)
    return f"'{value}" if is_formula else value


def unguarded(texts: pd.Series) -> pd.Series:
    return texts.str.replace(f"^'(?={_FORMULA})", "", regex=True)


def as_csv(
    table: pd.DataFrame, *, header: bool = True, ours: Collection[str] | None = None
) -> bytes:
    """Text is guarded. Given `ours`, the other columns are a user's, whose formulas are meant."""
    safe = table.copy()
    for place, name in enumerate(table.columns):
        column = table.iloc[:, place]
        if (ours is None or name in ours) and column.dtype.kind == "O":
            safe.isetitem(place, column.map(guarded).to_numpy())
    if ours is None:
        safe = safe.rename(columns=guarded)
    text = safe.to_csv(index=False, header=header, lineterminator="\n")
    return text.encode(errors="replace")  # a file's name need not be valid Unicode


def on_one_line(*sentences: object) -> str:
    return " ".join(" ".join(map(str, sentences)).split())
