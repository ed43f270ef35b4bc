"""Text that is too long for an address stays on the server, and the address holds a key to it.

The key is the text's hash, so only someone who had the text, or was given the link, can ask for it.
"""

import hashlib
import threading
from urllib.parse import quote_plus

from cachetools import LRUCache

ABOUT = (
    "So long a list does not fit in a link. The address holds a key to it instead, which works on "
    "this server until it stops."
)
_MOST_IN_ADDRESS = 2000  # characters; servers and proxies refuse a whole address from about 8,000
_KEY = "held-by-server-"

_texts: LRUCache[str, str] = LRUCache(64 * 2**20, len)
_lock = threading.Lock()


def is_long(text: str) -> bool:
    return len(quote_plus(text, errors="replace")) > _MOST_IN_ADDRESS


def shortened(text: str) -> str:
    if not is_long(text):
        return text
    key = _KEY + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
    with _lock:
        if len(text) <= _texts.maxsize:
            _texts[key] = text
    return key


def in_full(text: str) -> str | None:
    """None for a key whose text is no longer held."""
    with _lock:
        return _texts.get(text) if text.startswith(_KEY) else text
