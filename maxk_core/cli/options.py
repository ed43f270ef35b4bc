"""Flags that several commands share. Values are read by the same code as a link's."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from maxk_core.errors import MaxKError
from maxk_core.scene.settings import FIELDS, Settings, parse


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=FIELDS["model"].metadata["about"])


def add_settings(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    for name in names:
        about, default = FIELDS[name].metadata, FIELDS[name].default
        options = f": {', '.join(about['options'])}" if about["options"] else ""
        usual = "" if default is None else f" (default {default})"
        parser.add_argument(
            f"--{name.replace('_', '-')}", metavar="X", help=about["about"] + options + usual
        )


def add_output(parser: argparse.ArgumentParser, about: str, *, required: bool = True) -> None:
    parser.add_argument("-o", "--output", type=Path, required=required, metavar="FILE", help=about)
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")


def read_settings(args: argparse.Namespace) -> Settings:
    given = {name: text for name, text in vars(args).items() if name in FIELDS and text is not None}
    settings, problems = parse(given)
    if problems:
        raise MaxKError(" ".join(problems))
    return settings


def progress_bar(total: int, unit: str, done: int = 0) -> tqdm:
    return tqdm(total=total, initial=done, unit=unit, dynamic_ncols=True, mininterval=0.5)
