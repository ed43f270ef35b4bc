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


def tabular(table: pd.DataFrame, about: str) -> str:
    """It needs the package booktabs. `about` goes above it, as a comment."""
    alignment = "l" + "r" * len(table.columns)
    code = table.to_latex(escape=True, column_format=alignment)
    return f"% {about}\n{code.translate(_SYMBOLS)}"
