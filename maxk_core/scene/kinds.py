"""`Setting`, and a function that makes each kind of one.

Each function takes the setting's name first, and passes further keywords on to `Setting`.
"""

import csv
import io
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, TypeVar

from maxk_core import limits
from maxk_core.errors import MaxKError
from maxk_core.scene import parsing

T = TypeVar("T")
Check = Callable[[Any], Any]  # returns a value in its proper type, or raises MaxKError
_FLAG_VALUES = {"0": False, "1": True, "false": False, "true": True}


@dataclass(frozen=True, eq=False, repr=False)
class Setting(Generic[T]):
    """A value that a user can choose. Its name is its link parameter, its flag and its keyword.

    Links leave most defaults out, so a released setting's name and default never change.
    """

    name: str
    default: Any
    parse: Check  # takes a value or its text
    about: str  # its flag's help
    _: KW_ONLY
    label: str = ""  # of its control
    # Its phrase in a caption: a format, or a function of its value. None gives "name = value",
    # and "" leaves it out, which suits a setting that the picture itself shows.
    caption: str | Callable[[Any], str] | None = None
    options: Mapping[str, str] = field(default_factory=dict)  # a choice's values, with their labels
    takes_many: bool = False  # whether its value is a tuple
    holds_models: bool = False  # which a link or a flag gives by name

    def __repr__(self) -> str:
        return f"Setting({self.name!r})"

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    def read(self, value: object) -> Any:
        """The value, checked. The error names the setting."""
        try:
            return self.parse(value)
        except MaxKError as error:
            raise MaxKError(f"{as_typed(self.name, value)}: {error}") from error

    def phrase(self, value: object) -> str:
        if self.caption is None:
            return f"{self.name.replace('_', ' ')} = {spelled(value)}"
        return self.caption.format(value) if isinstance(self.caption, str) else self.caption(value)


def as_typed(name: str, value: object) -> str:
    """For a message about what a user gave, which may be very long."""
    text = str(value)
    return f"{name[:40]}={text if len(text) <= 40 else text[:40] + '…'}"


def spelled(value: object) -> str:
    """A value as text that its setting reads back exactly."""
    if isinstance(value, tuple):
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(value)
        return line.getvalue() or "none"
    return str(int(value) if isinstance(value, bool) else value)


def text(name: str, default: str | None, about: str, **more: Any) -> Setting[Any]:
    def parse(value: object) -> str:
        if not isinstance(value, str | list | tuple):
            raise MaxKError(f"It must be text or a list, not {value!r}.")
        return value if isinstance(value, str) else " ".join(map(str, value))

    return Setting(name, default, parse, about, **more)


def number(name: str, default: float | None, check: Check, about: str, **more: Any) -> Setting[Any]:
    def parse(value: object) -> Any:
        checked = check(parsing.number(value) if isinstance(value, str) else value)
        return checked + 0  # which turns -0.0 into 0.0

    return Setting(name, default, parse, about, **more)


def integer(name: str, default: int | None, check: Check, about: str, **more: Any) -> Setting[Any]:
    def parse(value: object) -> Any:
        return check(parsing.integer(value) if isinstance(value, str) else value)

    return Setting(name, default, parse, about, **more)


def whole(
    name: str, default: int | None, low: int, high: int, about: str, **more: Any
) -> Setting[Any]:
    return integer(name, default, lambda value: limits.whole("It", value, low, high), about, **more)


def real(
    name: str, default: float | None, low: float, high: float, about: str, **more: Any
) -> Setting[Any]:
    return number(name, default, lambda value: limits.real("It", value, low, high), about, **more)


def choice(
    name: str, default: str | None, options: Collection[str], about: str, **more: Any
) -> Setting[Any]:
    """`options` may map each to its label, which is otherwise the option with a capital."""

    def parse(value: object) -> str:
        return limits.one_of("It", str(value), options)

    if not isinstance(options, Mapping):
        options = {option: option[0].upper() + option[1:] for option in options}
    return Setting(name, default, parse, about, options=options, **more)


def boolean(name: str, default: bool, about: str, **more: Any) -> Setting[bool]:
    def parse(value: object) -> bool:
        return _FLAG_VALUES[limits.one_of("It", str(value).lower(), _FLAG_VALUES)]

    return Setting(name, default, parse, about, **more)


def several(
    name: str, default: tuple[Any, ...], check: Check, about: str, **more: Any
) -> Setting[tuple[Any, ...]]:
    """`check` gets a list. As text it is separated by commas or spaces, or is "none"."""

    def parse(value: object) -> Any:
        items = " ".join(map(str, limits.one_or_many(value))).replace(",", " ").split()
        return tuple(check([item for item in items if item != "none"]))

    return Setting(name, default, parse, about, takes_many=True, **more)


def models(name: str, about: str, **more: Any) -> Setting[Any]:
    """Models or their names. A file's name may hold anything, so as text they are a line of CSV."""

    def parse(value: object) -> tuple[object, ...]:
        if isinstance(value, tuple):
            return value
        lines = [" ".join(str(line).splitlines()) for line in limits.one_or_many(value)]
        return tuple(name for row in csv.reader(lines) for name in row if name not in ("", "none"))

    return Setting(name, None, parse, about, takes_many=True, holds_models=True, **more)
