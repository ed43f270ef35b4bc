"""Users' text in a CSV file."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(name: str) -> str:
    """`name` in a form that a spreadsheet will not take for a formula."""
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name


def on_one_line(*sentences: object) -> str:
    return " ".join(" ".join(map(str, sentences)).split())
