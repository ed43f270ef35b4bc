"""Words on a page: those that a visitor or a file may have supplied, and the names of controls."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from maxk_core.errors import MaxKError

# The controls that a warning may have to name.
LABELS = {
    "v": "Maximum v",
    "last": "Last token xₖ",
    "logit": "Logit ℓ",
    "patch": "Replace by the truth",
    "prefixes": "Tokens below v",
    "sums": "Sums of copies",
}
_MARKUP = re.compile(r"[\\`*_\[\]<>$~#|&!]")
# Streamlit finds links, emoji and colours after it has undone the escapes, so break those up.
_FOUND_LATER = re.compile(r"(:(?=\S)|www(?=\.)|@)", re.IGNORECASE)


def label_of(setting: str) -> str:
    if setting.startswith("pin_"):
        return f"The pinned {label_of(setting.removeprefix('pin_'))}"
    return f"“{LABELS[setting]}”"


def plain(text: str) -> str:
    """Markdown that shows `text` as it is."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return _FOUND_LATER.sub("\\1\u2060", escaped)


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show a user's fault in place of the block's output, and let the page carry on."""
    try:
        yield
    except MaxKError as error:
        st.error(plain(str(error)))
