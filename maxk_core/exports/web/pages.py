"""The templates beside this file, and the scripts and styles that they need."""

import base64
import hashlib
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs, get_plotlyjs_version

from maxk_core.drawing import narrow

_HERE = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def source(*names: str) -> str:
    return "\n".join((_HERE / name).read_text(encoding="utf-8") for name in names)


def script() -> str:
    return narrow.script() + source("live.js")


def cdn_attributes() -> dict[str, str]:
    """The attributes of a tag that loads the very plotly.js that would otherwise be inlined."""
    digest = hashlib.sha256(get_plotlyjs().encode()).digest()
    return {
        "src": f"https://cdn.plot.ly/plotly-{get_plotlyjs_version()}.min.js",
        "integrity": f"sha256-{base64.b64encode(digest).decode()}",
        "crossorigin": "anonymous",
    }


def render(template: str, **values: object) -> bytes:
    # A file's name may hold lone surrogates, which UTF-8 cannot.
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")
