"""The dashboard's pages, in the order of its menu. Each has a script of its name in pages/."""

from typing import NamedTuple


class Page(NamedTuple):
    title: str
    tab_parameter: str = ""  # what a link calls its tab. The script says which tabs there are


PAGES = {
    "overview": Page("Overview"),
    "tour": Page("Tour", "step"),
    "attention": Page("Attention"),
    "logits": Page("Logits"),
    "truth": Page("Estimate vs truth", "sweep"),
    "debugger": Page("Debugger", "view"),
    "proof": Page("Proof"),
    "input": Page("One input", "part"),
    "surprise": Page("Surprise"),
    "models": Page("Models", "tab"),
}
