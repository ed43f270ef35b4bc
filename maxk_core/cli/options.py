"""What the commands share. A flag's value is read by the same code as a link's."""

import argparse
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from tqdm import tqdm

from maxk_core.atomic import as_path
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import METHODS
from maxk_core.model import phrases
from maxk_core.model.health import model_warnings
from maxk_core.model.loading import open_model
from maxk_core.model.variant import VARIANT
from maxk_core.model.weights import Model
from maxk_core.model.zoo import ZOO
from maxk_core.running import ticks
from maxk_core.running.threads import one_blas_thread
from maxk_core.scene.kinds import spelled
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import FIELDS, Settings, parse, read

_NO_NOISE = {"sigma": "0"}  # unlike the dashboard, a command adds none unasked
_QUIET_SECONDS = 2
# With `disable` as None, tqdm draws only on a terminal.
_BAR: dict[str, Any] = {"disable": None, "mininterval": 0.5, "miniters": 0}
# By the type of a setting: how many words its flag takes, if not just one.
_WORDS_TAKEN: dict[type, dict[str, Any]] = {
    bool: {"nargs": "?", "const": "1"},
    tuple: {"nargs": "+", "action": "extend"},
}


def add_names(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--names",
        nargs="+",
        action="extend",
        metavar="X=TENSOR",
        help="which of the file's tensors is which matrix: E=tok.weight Q=q.weight.T ...",
    )


def add_model(parser: argparse.ArgumentParser, variant: Iterable[str] = VARIANT) -> None:
    """MODEL, and what may be done to it."""
    parser.add_argument("model", metavar="MODEL", help=FIELDS["model"].metadata["about"])
    add_names(parser)
    add_settings(parser, variant)


def add_settings(parser: argparse.ArgumentParser, names: Iterable[str], **defaults: str) -> None:
    """A flag for each named setting. `defaults` replace the settings' own."""
    for name in names:
        field = FIELDS[name]
        about = field.metadata["about"]
        if field.metadata["options"]:
            about += f": {', '.join(field.metadata['options'])}"
        default = (_NO_NOISE | defaults).get(name, field.default)
        if default is not None:
            about += f" (default {spelled(default)})"
        kind = type(FIELDS[name.removeprefix("pin_")].default)  # a pin's own default is None
        words = _WORDS_TAKEN.get(kind, {})
        parser.add_argument(
            flag(name), metavar="X", default=defaults.get(name), help=about, **words
        )


def add_methods(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--method",
        "--methods",
        dest="methods",
        nargs="+",
        action="extend",
        metavar="X",
        help=f"methods (default {default})",
    )


def split(arguments: Iterable[str]) -> list[str]:
    """The values in a flag's arguments, which spaces or commas may separate."""
    return " ".join(arguments).replace(",", " ").split()


def method_names(arguments: list[str]) -> list[str]:
    names = []
    for argument in arguments:
        if argument in METHODS:  # a plugin's name may itself hold spaces or commas
            names.append(argument)
        else:
            names.extend(split([argument]))
    return names


def flag(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def add_output(
    parser: argparse.ArgumentParser, about: str, *, required: bool = True, action: str = "store"
) -> None:
    parser.add_argument(
        "-o", "--output", action=action, type=as_path, required=required, metavar="FILE", help=about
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
        parts = read("series", word)
        is_list = len(parts) <= 1 or any(map(_names_a_model, parts))
        if is_list and not _names_a_model(word):
            sources += parts
        else:
            sources.append(word)
    return tuple(sources)


def read_settings(args: argparse.Namespace) -> Settings:
    given = {name: text for name, text in vars(args).items() if name in FIELDS and text is not None}
    if "series" in given:
        given["series"] = _series(given["series"])
    settings, problems = parse(_NO_NOISE | given)
    if problems:
        raise MaxKError(" ".join(problems))
    return settings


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
    """The flags and their model. Notes and warnings about a file go to stderr."""
    s = read_settings(args)
    names = _tensor_names(getattr(args, "names", None))

    @cache
    def load(source: str) -> Model:
        if source in ZOO:
            return open_model(source)
        path = _path_of(source)
        is_overridden = source == s.model and source != s.pin_model
        try:
            model = open_model(path, attn_scale=s.scale if is_overridden else None, names=names)
        except MaxKError:
            if not names or source == s.model:
                raise
            model = open_model(path)  # another file on the line need not share MODEL's names
        say(*(f"{model.name}: {note}" for note in model.notes))
        if model.edited and s.sigma:
            say(f"{model.name}: {phrases.noise_misses_edits(model)}")
        warn(model_warnings(model, s.inputs))
        return model

    if names and {s.model, s.pin_model or s.model, *s.series} <= ZOO.keys():
        raise MaxKError(f"--names is for a checkpoint file, and {s.model} is from the zoo.")
    return Scene(s, load).checked()


def say(*lines: str) -> None:
    for line in lines:
        tqdm.write(f"maxk: {line}", file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    say(*(f"warning: {warning}" for warning in warnings))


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
