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
from maxk_core.model.health import model_warnings
from maxk_core.model.loading import load_model
from maxk_core.model.variant import VARIANT
from maxk_core.model.weights import Model
from maxk_core.model.zoo import ZOO
from maxk_core.running import ticks
from maxk_core.running.threads import one_blas_thread
from maxk_core.scene.kinds import spelled
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import FIELDS, Settings, parse

_QUIET_SECONDS = 2
_TAKES: dict[type, dict[str, Any]] = {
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
    """MODEL, and what may be done to it. Unlike the dashboard, a command adds no noise unasked."""
    parser.add_argument("model", metavar="MODEL", help=FIELDS["model"].metadata["about"])
    add_names(parser)
    add_settings(parser, variant, sigma="0")


def add_settings(parser: argparse.ArgumentParser, names: Iterable[str], **defaults: str) -> None:
    for name in names:
        about, default = FIELDS[name].metadata, defaults.get(name, FIELDS[name].default)
        options = f": {', '.join(about['options'])}" if about["options"] else ""
        usual = "" if default is None else f" (default {spelled(default)})"
        takes = _TAKES.get(type(FIELDS[name.removeprefix("pin_")].default), {})
        flag, text = f"--{name.replace('_', '-')}", about["about"] + options + usual
        parser.add_argument(flag, metavar="X", default=defaults.get(name), help=text, **takes)


def add_output(parser: argparse.ArgumentParser, about: str, *, required: bool = True) -> None:
    parser.add_argument(
        "-o", "--output", type=as_path, required=required, metavar="FILE", help=about
    )
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")


def read_settings(args: argparse.Namespace) -> Settings:
    given = {name: text for name, text in vars(args).items() if name in FIELDS and text is not None}
    settings, problems = parse(given)
    if problems:
        raise MaxKError(" ".join(problems))
    return settings


def _names(pairs: list[str] | None) -> dict[str, str] | None:
    if pairs is None:
        return None
    split = [pair.partition("=") for word in pairs for pair in re.split(r",\s*(?=\w+=)", word)]
    if odd := [matrix for matrix, _, tensor in split if not tensor]:
        raise MaxKError(f"--names takes pairs such as E=tok.weight, not {odd[0]!r}.")
    return {matrix: tensor for matrix, _, tensor in split}


def read_scene(args: argparse.Namespace) -> Scene:
    """The flags and their model. Notes and warnings about a file go to stderr."""
    s, names = read_settings(args), _names(getattr(args, "names", None))

    @cache
    def load(source: str) -> Model:
        if source in ZOO:
            return load_model(source)
        shared = Path(os.environ.get("MAXK_MODELS", "")) / source
        path = source if os.path.exists(source) or not os.path.isfile(shared) else shared  # noqa: PTH110, PTH113
        scale = s.scale if source == s.model != s.pin_model else None
        try:
            model = load_model(path, attn_scale=scale, names=names)
        except MaxKError:
            if not names or source == s.model:
                raise
            model = load_model(path)  # another file on the line need not share MODEL's names
        say(*(f"{model.name}: {note}" for note in model.notes))
        warn(model_warnings(model))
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
    return tqdm(
        total=total, initial=done, unit=unit, dynamic_ncols=True, mininterval=0.5, miniters=0
    )


@contextmanager
def running() -> Iterator[None]:
    """Around any command: a bar for the current loop, once the work has proved slow."""
    due, bars = time.monotonic() + _QUIET_SECONDS, list[tqdm]()

    def draw(fraction: float) -> None:
        # tqdm's own delay is not enough: a line written above the bar would draw it early.
        if not bars and time.monotonic() >= due:
            style = {"bar_format": "{l_bar}{bar}| {elapsed}", "mininterval": 0.5, "miniters": 0}
            bars.append(tqdm(total=1, leave=False, **style))
        for bar in bars:
            bar.update(min(fraction, 1) - bar.n)

    try:
        with one_blas_thread(), ticks.watching(draw):
            yield
    finally:
        for bar in bars:
            bar.close()
