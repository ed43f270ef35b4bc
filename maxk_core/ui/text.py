"""Words on a page that a visitor or a file may have supplied."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st

from maxk_core.errors import MaxKError

_MARKUP = re.compile(r"[\\`*_\[\]<>$~#|&!]")
# Streamlit finds links, emoji and colours after it has undone the escapes, so break those up.
_FOUND_LATER = re.compile(r"(:(?=\S)|www(?=\.)|@)", re.IGNORECASE)


def plain(text: str) -> str:
    """Markdown that shows `text` as it is."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return _FOUND_LATER.sub("\\1\u2060", escaped)


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        st.warning(plain(warning))


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show a user's fault in place of the block's output, and let the page carry on."""
    try:
        yield
    except MaxKError as error:
        st.error(plain(str(error)))
