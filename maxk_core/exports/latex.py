"""Tables of text as LaTeX, which pdfLaTeX compiles with its default fonts."""

import unicodedata
from collections.abc import Iterator, Mapping

import pandas as pd

_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "−": "$-$",
    # Without these, the default font prints ¡, ¿ and a dash.
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as options of the line break before.
    "[": "{[}",
    "*": "{*}",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"  # those that have a command
_IN_THE_FONT = "ßæÆœŒøØłŁ×±°²³µ–—‘’“”"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_LAST_LATIN = "ž"
_MOST_LETTERS = 120  # across a page, in type of about 8 pt
_SHRINK_TO_FIT = r"\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def _typeset(character: str) -> str:
    """A character that the default fonts lack is written as its code, such as [U+4E2D]."""
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character in _GREEK:
        _, case, _, name = unicodedata.name(character).replace("LAMDA", "LAMBDA").split()
        return f"$\\{name.lower() if case == 'SMALL' else name.capitalize()}$"
    is_accented = (
        character <= _LAST_LATIN and unicodedata.normalize("NFD", character)[-1] in _ACCENTS
    )
    if " " <= character <= "~" or character in f"\n{_IN_THE_FONT}" or is_accented:
        return character
    return f"{{[}}U+{ord(character):04X}]"


def floats_of(tables: Mapping[str, pd.DataFrame]) -> str:
    """Tables that fit the page's width, by their captions. They need booktabs and graphicx."""
    return "\n".join(
        _float(part, "Continued." if i else caption)
        for caption, table in tables.items()
        for i, part in enumerate(_parts(table))
    )


def _parts(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A few columns at a time, so that shrinking a part to fit leaves it readable."""
    start = 0
    for end in range(2, table.shape[1] + 1):
        header = table.iloc[:, start:end].to_string().partition("\n")[0]
        if len(header) > _MOST_LETTERS and end - start > 1:
            yield table.iloc[:, start : end - 1]
            start = end - 1
    yield table.iloc[:, start:]


def _text(text: object) -> str:
    return "".join(map(_typeset, unicodedata.normalize("NFC", str(text))))


def _float(table: pd.DataFrame, caption: str) -> str:
    styled = table.style.format(_text)
    for axis in 0, 1:
        styled.format_index(_text, axis)
    alignment = "l" + "r" * len(table.columns)
    floated = styled.to_latex(
        caption=_text(caption),
        column_format=alignment,
        hrules=True,
        position_float="centering",
        environment="table*",
    )
    opened = floated.replace(r"\begin{tabular}", _SHRINK_TO_FIT + "{%\n" + r"\begin{tabular}")
    return opened.replace(r"\end{tabular}", r"\end{tabular}}")
