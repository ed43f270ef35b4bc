"""Writing a file whole or not at all."""

import uuid
from pathlib import Path

from maxk_core.errors import MaxKError


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Refuse a hopeless destination before any long work is spent on it."""
    try:
        if path.is_dir():
            raise MaxKError(f"{path} is a folder. Name a file.")
        if not path.parent.is_dir():
            raise MaxKError(f"The folder {path.parent} does not exist. Create it first.")
        if path.exists() and not overwrite:
            raise MaxKError(f"{path} already exists. Choose another name, or pass --force.")
    except OSError as error:
        raise MaxKError(f"Cannot write {path}: {error.strerror}.") from error


def write_whole(path: Path, data: bytes, *, overwrite: bool) -> None:
    check_writable(path, overwrite=overwrite)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        raise MaxKError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)
