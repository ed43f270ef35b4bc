"""The one reader of saved results, whether they are a sweep's or a score's.

A refusal is a clause, for the caller to say what could not be done.
"""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from maxk_core.analysis.saved.formats import Format
from maxk_core.analysis.saved.spreadsheet import read_sheet
from maxk_core.errors import MaxKError

_MISSING = ("NA", "NaN", "nan")  # as R and others write an empty cell


@dataclass(frozen=True, eq=False)
class Saved:
    title: list[str]  # the lines that a user put above the header
    table: pd.DataFrame  # in today's format, by line number; a user's own columns stay text
    torn_line: int | None  # a last line that a kill or a full disk cut short, which is left out


def read_saved(source: Path | pd.DataFrame, form: Format) -> Saved:
    """A DataFrame is read as its CSV text, so that both are checked alike."""
    text = source.to_csv(index=False) if isinstance(source, pd.DataFrame) else _text_of(source)
    sheet = read_sheet(text, form.columns, form.required)
    cells = sheet.cells.copy()
    for name in _ours(cells, form):
        column, texts = form.columns[name], cells[name].str.strip()
        may_lack = column.is_numeric and column.may_be_empty
        cells[name] = texts.mask(texts.isin(_MISSING), "") if may_lack else texts
    cells = form.upgrade(cells)
    table, is_faulty = _values(cells, form)
    torn_line = None
    # Only a sweep's file grows by rows, and so can be torn. Each of them ends in its hash.
    if sheet.is_open and "weights" in cells:
        line = cells.index[-1]
        if _ours(sheet.cells, form)[-1] != "weights":
            _check_ending(sheet.cells.iloc[:, -1], form)
        elif is_faulty["weights"][line] and not _has_notes(cells.loc[line], form):
            torn_line = line
            table, is_faulty = table.drop(index=line), is_faulty.drop(index=line)
    _refuse_first_fault(cells, is_faulty, form)
    for name in _ours(table, form):
        table[name] = table[name].astype(form.columns[name].dtype)
    return Saved(sheet.title, table, torn_line)


def _text_of(path: Path) -> str:
    try:
        # Unlike `read_text`, this lets the file stop halfway through a character.
        return codecs.getincrementaldecoder("utf-8-sig")().decode(path.read_bytes())
    except UnicodeDecodeError as error:
        raise MaxKError('it is not CSV text in UTF-8. Save it as "CSV UTF-8"') from error


def _ours(cells: pd.DataFrame, form: Format) -> list[str]:
    return [name for name in cells.columns if name in form.columns]


def _values(cells: pd.DataFrame, form: Format) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table, and which of our own cells are not valid."""
    names = _ours(cells, form)
    numeric = [name for name in names if form.columns[name].is_numeric]
    has_decimal_comma = any(cells[name].str.match(r"0,|\d,\d{4}").any() for name in numeric)
    table, is_faulty = cells.copy(), {}
    for name in names:
        column, texts = form.columns[name], cells[name]
        table[name] = column.read(_plain(texts, has_decimal_comma) if name in numeric else texts)
        is_faulty[name] = table[name].isna() & ~(column.may_be_empty & (texts == ""))
    return table, pd.DataFrame(is_faulty)


def _plain(numbers: pd.Series, has_decimal_comma: bool) -> pd.Series:
    """With a decimal point, and without the other mark where it stands between thousands."""
    mark = f"[{'.' if has_decimal_comma else ','}'’\\s]"
    is_grouped = numbers.str.fullmatch(re.compile(rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+(?:[.,]\d*)?"))
    ungrouped = numbers.mask(is_grouped, numbers.str.replace(re.compile(mark), "", regex=True))
    return ungrouped.str.replace(",", ".")


def _has_notes(row: pd.Series, form: Format) -> bool:
    return any(text.strip() for name, text in row.items() if name not in form.columns)


def _check_ending(texts: pd.Series, form: Format) -> None:
    """A last value other than the hash would look as good if it had been cut short."""
    if texts.name in form.columns and texts.iloc[-1] not in set(texts.iloc[:-1]):
        raise MaxKError(
            f"line {texts.index[-1]} ends in {texts.iloc[-1]!r:.40} with no line break, so it may "
            "have been cut short. Add a line break if it is whole, and delete the line if it is not"
        )


def _refuse_first_fault(cells: pd.DataFrame, is_faulty: pd.DataFrame, form: Format) -> None:
    if not is_faulty.any(axis=None):
        return
    line = is_faulty.index[is_faulty.any(axis=1)][0]
    name = str(is_faulty.loc[line].idxmax())
    text = cells[name][line]
    raise MaxKError(
        f"line {line} is damaged: {name} is {f'{text!r:.40}' if text else 'empty'} (it must "
        f"{form.columns[name].must}). Correct it, or delete the line"
    )
