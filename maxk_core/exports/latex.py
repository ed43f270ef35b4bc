"""Tables of text as LaTeX."""

import pandas as pd

# pandas escapes the rest. Without these, the default font prints ¡, ¿, a dash and a curly quote.
_SYMBOLS = str.maketrans(
    {
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "σ": r"$\sigma$",
        # At the start of a row, these would be read as options of the line break before.
        "[": "{[}",
        "*": "{*}",
    }
)
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def float_of(table: pd.DataFrame, caption: str) -> str:
    """A table that fits its column. It needs booktabs and graphicx. `caption` is LaTeX."""
    alignment = "l" + "r" * len(table.columns)
    tabular = table.to_latex(escape=True, column_format=alignment).translate(_SYMBOLS)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        r"\smallskip",
        _SHRINK_TO_FIT + "{%",
        tabular.rstrip() + "}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
