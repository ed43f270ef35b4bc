"""Where the app's own files are, in a checkout and in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# An editable install keeps a stale copy under _app, so a checkout comes first.
_IN_CHECKOUT = all(
    (_PACKAGE.parent / name).is_file() for name in ("dashboard.py", "pyproject.toml")
)
APP = _PACKAGE.parent if _IN_CHECKOUT else _PACKAGE / "_app"
ASSETS = APP / "assets"
