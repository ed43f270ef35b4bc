"""Writing a file whole or not at all, and finding out beforehand whether it can be written."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from maxk_core.errors import MaxKError

# How a user agrees to replace a file: on the command line, and in the library.
FLAG = "--force"
ARGUMENT = "overwrite=True"

_STANDARD_STREAMS = (0, 1, 2)  # the file descriptors of stdin, stdout and stderr
_ANY_WRITE_BIT = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def as_path(path: object) -> Path:
    """A user's path, with ~ expanded."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise MaxKError(f"Expected a file's path, not {path!r:.80}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on an unknown user)


def real_path(path: Path) -> Path:
    """Where `path` leads, through any symbolic links. Nothing need be there yet."""
    return Path(os.path.realpath(path))


@contextmanager
def writing(path: Path, remedy: str = "Choose another place or name.") -> Iterator[None]:
    """Turn the system's refusal, such as a full disk, into a message that names `path`."""
    try:
        yield
    except OSError as error:
        raise MaxKError(f"Cannot write {path}: {error.strerror or error}. {remedy}") from error


def check_writable(path: Path, *, overwrite: bool, consent: str = FLAG) -> None:
    """Refuse a hopeless destination before any long work is spent on it."""
    with writing(path):
        try:
            status = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            _check_folder_exists(path)
        else:
            _check_replaceable(path, status, overwrite=overwrite, consent=consent)
        # Only a real write shows a read-only mount, an access list or a full disk.
        with _scratch_beside(real_path(path)) as trial:
            trial.write_bytes(b"trial")


def write_whole(path: Path, data: bytes, *, overwrite: bool, consent: str = FLAG) -> None:
    """If `path` is a symbolic link, it stays one, and the file that it leads to is written."""
    check_writable(path, overwrite=overwrite, consent=consent)
    target = real_path(path)
    with writing(path), _scratch_beside(target) as partial:
        partial.write_bytes(data)
        partial.replace(target)


def _check_folder_exists(path: Path) -> None:
    folder = real_path(path).parent if path.is_symlink() else path.parent
    if not folder.is_dir():
        raise MaxKError(
            f"Cannot write {path}: the folder {folder} does not exist. Create it first."
        )


def _check_replaceable(
    path: Path, status: os.stat_result, *, overwrite: bool, consent: str
) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise MaxKError(f"{path} is a folder. Name a file.")
    if not stat.S_ISREG(status.st_mode) or _is_standard_stream(status):
        raise MaxKError(
            f"{path} is a pipe, a device or a standard stream, and is never replaced. "
            "Name an ordinary file."
        )
    if not overwrite:
        raise MaxKError(f"{path} already exists. Choose another name, or pass {consent}.")
    # A rename ignores the permissions of the file that it replaces, so they are checked here.
    if not status.st_mode & _ANY_WRITE_BIT:
        raise MaxKError(f"{path} is read-only. Choose another name, or make it writable.")
    os.close(os.open(path, os.O_WRONLY))


def _is_standard_stream(status: os.stat_result) -> bool:
    """/dev/stdout looks like an ordinary file when the shell has redirected it to one."""
    for descriptor in _STANDARD_STREAMS:
        with suppress(OSError):  # the stream may be closed
            if status.st_ino and os.path.samestat(status, os.fstat(descriptor)):
                return True
    return False


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    """An unused name in the folder of `target`. A file left under it is removed."""
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
    finally:
        with suppress(OSError):
            scratch.unlink()
