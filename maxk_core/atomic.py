"""Writing a file whole or not at all."""

import os
import uuid
from pathlib import Path

from maxk_core.errors import MaxKError

FLAG, ARGUMENT = "--force", "overwrite=True"  # how a command and the library agree to replace


def as_path(path: object) -> Path:
    """A user's path, with ~ expanded."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise MaxKError(f"Expected a file's path, not {path!r:.80}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on an unknown user)


def check_writable(path: Path, *, overwrite: bool, consent: str = FLAG) -> None:
    """Refuse a hopeless destination before any long work is spent on it."""
    try:
        if path.is_dir():
            raise MaxKError(f"{path} is a folder. Name a file.")
        if not path.parent.is_dir():
            raise MaxKError(f"The folder {path.parent} does not exist. Create it first.")
        if path.exists() and not overwrite:
            raise MaxKError(f"{path} already exists. Choose another name, or pass {consent}.")
    except OSError as error:
        raise MaxKError(f"Cannot write {path}: {error.strerror}.") from error


def write_whole(path: Path, data: bytes, *, overwrite: bool, consent: str = FLAG) -> None:
    check_writable(path, overwrite=overwrite, consent=consent)
    target = Path(os.path.realpath(path))  # a symbolic link stays, and its target is replaced
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(target)
    except OSError as error:
        raise MaxKError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)
