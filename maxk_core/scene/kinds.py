"""The kinds of setting: dataclass fields that know how to read and check a value."""

import csv
import io
from collections.abc import Callable, Collection
from dataclasses import field
from typing import Any

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.scene import parsing

Check = Callable[[Any], Any]  # returns a value in its proper type, or raises MaxKError

_FLAG_VALUES = {"0": False, "1": True, "false": False, "true": True}


def setting(default: Any, parse: Check, about: str, options: Collection[str] = ()) -> Any:
    """A field of `Settings`. `parse` takes a value or its text. `about` is its flag's help."""
    return field(default=default, metadata={"parse": parse, "about": about, "options": options})


def text(default: str | None, about: str) -> Any:
    def parse(value: object) -> str:
        if not isinstance(value, str | list | tuple):
            raise MaxKError(f"It must be text or a list, not {value!r}.")
        return value if isinstance(value, str) else " ".join(map(str, value))

    return setting(default, parse, about)


def number(default: float | None, check: Check, about: str, read: Check = parsing.number) -> Any:
    def parse(value: object) -> Any:
        checked = check(read(value) if isinstance(value, str) else value)
        return checked + 0  # which turns -0.0 into 0.0

    return setting(default, parse, about)


def integer(default: int | None, check: Check, about: str) -> Any:
    return number(default, check, about, parsing.integer)


def whole(default: int | None, low: int, high: int, about: str) -> Any:
    return integer(default, lambda value: limits.whole("It", value, low, high), about)


def real(default: float | None, low: float, high: float, about: str) -> Any:
    return number(default, lambda value: limits.real("It", value, low, high), about)


def choice(options: Collection[str], about: str, default: str | None = None) -> Any:
    """One of the options: the first, unless there is another `default`."""

    def parse(value: object) -> str:
        return limits.one_of("It", str(value), options)

    return setting(default or next(iter(options)), parse, about, options)


def override(options: Collection[str], about: str) -> Any:
    """One of the options, or None to leave it as the method has it."""
    parse = choice(options, about).metadata["parse"]
    return setting(None, parse, f"{about}; by default as the method has it", options)


def flag(default: bool, about: str) -> Any:
    def parse(value: object) -> bool:
        return _FLAG_VALUES[limits.one_of("It", str(value).lower(), _FLAG_VALUES)]

    return setting(default, parse, about)


def several(default: tuple[Any, ...], check: Check, about: str) -> Any:
    """`check` gets a list. As text it is separated by commas or spaces, or is "none"."""

    def parse(value: object) -> Any:
        items = " ".join(map(str, limits.one_or_many(value))).replace(",", " ").split()
        return tuple(check([item for item in items if item != "none"]))

    return setting(default, parse, about)


def names(default: tuple[str, ...], about: str) -> Any:
    """Names of files, which may hold anything: as text they are one line of CSV."""

    def parse(value: object) -> tuple[str, ...]:
        if isinstance(value, tuple):
            return tuple(map(str, value))
        lines = [" ".join(str(line).splitlines()) for line in limits.one_or_many(value)]
        return tuple(name for row in csv.reader(lines) for name in row if name not in ("", "none"))

    return setting(default, parse, about)


def captioned(phrase: str | Callable[[Any], str], kind: Any) -> Any:
    """The setting `kind`, with its phrase for a caption: a format, or a function of its value.

    An empty phrase leaves it out of captions, which suits a setting that the picture itself shows.
    A setting with no phrase at all is captioned "name = value".
    """
    wording = phrase.format if isinstance(phrase, str) else phrase
    return field(default=kind.default, metadata={**kind.metadata, "caption": wording})


def pin(twin: Any, what: str) -> Any:
    """The value of the setting `twin` on the other side of a comparison. None means the same."""
    return setting(None, twin.metadata["parse"], f"the {what} to compare with")


def spelled(value: object) -> str:
    """A value as text that its setting reads back exactly."""
    if isinstance(value, tuple):
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(value)
        return line.getvalue() or "none"
    return str(int(value) if isinstance(value, bool) else value)
