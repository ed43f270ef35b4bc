"""What the commands share. A flag's value is read by the same code as a link's."""

import argparse
import os
import re
import sys
import time
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from maxk_core import parameters
from maxk_core.analysis.sweeps.grid import MAX_CASES
from maxk_core.atomic import as_path
from maxk_core.charts.models.training import SERIES
from maxk_core.checkpoints.loading import load_model
from maxk_core.checkpoints.zoo import ZOO, zoo_model
from maxk_core.errors import MaxKError, MaxKWarning, warn
from maxk_core.estimators.methods import METHODS
from maxk_core.model import phrases
from maxk_core.model.weights import Model
from maxk_core.parameters import PARAMETERS
from maxk_core.running import ticks
from maxk_core.running.threads import one_blas_thread
from maxk_core.scene import parsing
from maxk_core.scene.kinds import Setting, spelled
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import MODEL, OF_THE_MODEL

_QUIET_SECONDS = 2
_RANGE = re.compile(r"(?P<first>\d{1,10})(-|\.\.)(?P<last>\d{1,10})")  # 0-99 or 0..99
_THOUSANDS_MARK = re.compile(r",0\d")  # as in 1,000: no number in a list starts with a 0
# With `disable` as None, tqdm draws only on a terminal.
_BAR: dict[str, Any] = {"disable": None, "mininterval": 0.5, "miniters": 0}


def add_names(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--names",
        nargs="+",
        action="extend",
        metavar="X=TENSOR",
        help="which of the file's tensors is which matrix: E=tok.weight Q=q.weight.T ...",
    )


def add_model(parser: argparse.ArgumentParser, without: Collection[Setting[Any]] = ()) -> None:
    """MODEL, and what may be done to it."""
    parser.add_argument("model", metavar="MODEL", help=MODEL.about)
    add_names(parser)
    add_settings(parser, [s for s in OF_THE_MODEL if s not in (MODEL, *without)])


def add_settings(
    parser: argparse.ArgumentParser, settings: Iterable[Setting[Any]], **defaults: str
) -> None:
    """A flag for each setting. `defaults` replace the settings' own."""
    for setting in settings:
        about = setting.about
        if setting.options:
            about += f": {', '.join(setting.options)}"
        default = defaults.get(setting.name, setting.default)
        if default is not None:
            about += f" (default {spelled(default)})"
        words: dict[str, Any] = {}  # how many it takes, if not just one
        if setting.takes_many:
            words = {"nargs": "+", "action": "extend"}
        elif isinstance(setting.default, bool):
            words = {"nargs": "?", "const": "1"}
        about = about.replace("%", "%%")  # which argparse would take for a format
        parser.add_argument(
            setting.flag, metavar="X", default=defaults.get(setting.name), help=about, **words
        )


def add_methods(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--method",
        dest="methods",
        nargs="+",
        action="extend",
        metavar="X",
        help=f"methods (default {default})",
    )


def split(arguments: Iterable[str]) -> list[str]:
    """The values in a flag's arguments, which spaces or commas may separate."""
    return " ".join(arguments).replace(",", " ").split()


def whole_numbers(arguments: list[str]) -> Iterator[int]:
    if any(_THOUSANDS_MARK.search(argument) for argument in arguments):
        raise MaxKError(
            f"{' '.join(arguments)!r} looks like a number with a thousands mark. Leave it out."
        )
    for text in split(arguments):
        if span := _RANGE.fullmatch(text):
            numbers = range(int(span["first"]), int(span["last"]) + 1)
            if not 1 <= len(numbers) <= MAX_CASES:
                raise MaxKError(
                    f"The range {text} must run upwards and hold at most {MAX_CASES:,} values."
                )
            yield from numbers
        else:
            yield parsing.integer(text)


def method_names(arguments: list[str]) -> list[str]:
    names = []
    for argument in arguments:
        if argument in METHODS:  # a plugin's name may itself hold spaces or commas
            names.append(argument)
        else:
            names.extend(split([argument]))
    return names


def add_output(
    parser: argparse.ArgumentParser, about: str, *, required: bool = True, action: str = "store"
) -> None:
    parser.add_argument(
        "-o",
        dest="output",
        action=action,
        type=as_path,
        required=required,
        metavar="FILE",
        help=about,
    )
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")


def _path_of(source: str) -> str | Path:
    """A file in the working folder comes before one of the same name in the shared folder."""
    shared = Path(os.environ.get("MAXK_MODELS", "")) / source
    # pathlib's own checks raise on an over-long name.
    if not os.path.exists(source) and os.path.isfile(shared):  # noqa: PTH110, PTH113
        return shared
    return source


def _names_a_model(source: str) -> bool:
    return source in ZOO or os.path.exists(os.path.expanduser(_path_of(source)))  # noqa: PTH110, PTH111


def _series(words: list[str]) -> tuple[str, ...]:
    """A word may list several checkpoints with commas, unless it is the name of one."""
    sources: list[str] = []
    for word in words:
        parts = SERIES.read(word)
        is_list = len(parts) <= 1 or any(map(_names_a_model, parts))
        if is_list and not _names_a_model(word):
            sources += parts
        else:
            sources.append(word)
    return tuple(sources)


def read_values(args: argparse.Namespace) -> dict[str, Any]:
    """The parameters that the flags give."""
    given = {name: text for name, text in vars(args).items() if name in PARAMETERS}
    if given.get("series"):
        given["series"] = _series(given["series"])
    return parameters.checked(given)


def _tensor_names(words: list[str] | None) -> dict[str, str] | None:
    """The value of --names. A comma separates only where a matrix's letter follows it."""
    if words is None:
        return None
    names = {}
    for word in words:
        for pair in re.split(r",\s*(?=\w=)", word):
            matrix, _, tensor = pair.partition("=")
            if not tensor:
                raise MaxKError(f"--names takes pairs such as E=tok.weight, not {matrix!r}.")
            names[matrix] = tensor
    return names


def read_scene(args: argparse.Namespace) -> Scene:
    """The flags and their models. Warnings about a file are said as it is loaded."""
    values = read_values(args)
    names = _tensor_names(getattr(args, "names", None))
    main = values.get("model", MODEL.default)

    @cache
    def load(source: str) -> Model:
        if source in ZOO:
            return zoo_model(source)
        read = partial(load_model, _path_of(source), inputs=values.get("inputs"))
        is_overridden = source in (main, *values.get("series", ())) and source != values.get(
            "pin_model"
        )
        try:
            model = read(attn_scale=values.get("scale") if is_overridden else None, names=names)
        except MaxKError:
            if not names or source == main:
                raise
            model = read()  # another file on the line need not share MODEL's names
        if model.edited and values.get("sigma"):
            warn([f"{model.name}: {phrases.noise_misses_edits(model)}"])
        return model

    if names and set(parameters.model_names(values)) <= ZOO.keys():
        raise MaxKError(f"--names is for a checkpoint file, and {main} is from the zoo.")
    return parameters.scene_of(values, load).checked()


def say(line: str) -> None:
    tqdm.write(f"maxk: {line}", file=sys.stderr)


@contextmanager
def warnings_printed() -> Iterator[None]:
    """Around any command: each of our warnings is a line on stderr."""
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if category is MaxKWarning:
            say(f"warning: {message}")
        else:
            show_other(message, category, *where)

    with warnings.catch_warnings(action="always", category=MaxKWarning):
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def progress_bar(total: int, unit: str, done: int = 0) -> tqdm:
    return tqdm(total=total, initial=done, unit=unit, dynamic_ncols=True, **_BAR)


@contextmanager
def running() -> Iterator[None]:
    """Around any command: a bar, once the work has proved slow. It never goes back."""
    due = time.monotonic() + _QUIET_SECONDS
    bar: tqdm | None = None

    def draw(fraction: float) -> None:
        nonlocal bar
        # tqdm's own delay is not enough: a line written above the bar would draw it early.
        if bar is None and time.monotonic() >= due:
            bar = tqdm(total=1, leave=False, bar_format="{l_bar}{bar}| {elapsed}", **_BAR)
        if bar is not None:
            bar.update(max(min(fraction, 1) - bar.n, 0))

    try:
        with one_blas_thread(), ticks.watching(draw):
            yield
    finally:
        if bar is not None:
            bar.close()


def changed_as_text(args: argparse.Namespace) -> dict[str, str]:
    """For JSON: the parameters that the flags set to other than their defaults."""
    values = read_values(args).items()
    return {name: spelled(value) for name, value in values if value != PARAMETERS[name].default}
