"""The `maxk` command. Each of `COMMANDS` is a module here."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import NoReturn

from maxk_core import __version__
from maxk_core.atomic import as_path
from maxk_core.cli import interrupts
from maxk_core.errors import MaxKError
from maxk_core.paths import APP

COMMANDS = ("estimate", "figure", "prove", "score", "site", "surprise", "sweep", "train")
_STREAMLIT_SECTIONS = ("--server.", "--browser.", "--client.", "--theme.", "--logger.")


def _shared_parser() -> argparse.ArgumentParser:
    """Options that may stand anywhere on the line."""
    parser = argparse.ArgumentParser("maxk", add_help=False, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"maxk {__version__}")
    parser.add_argument(
        "--plugin",
        action="append",
        type=as_path,
        metavar="FILE",
        help="offer this Python file's estimators",
    )
    parser.add_argument(
        "--models", type=as_path, metavar="DIR", help="offer this folder's checkpoints by name"
    )
    parser.add_argument("--port", type=int, help="the dashboard's port (default 8501)")
    return parser


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="maxk",
        description="With no command, start the dashboard. Options such as --server.address go "
        "to Streamlit.",
        parents=[_shared_parser()],
    )
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")  # slow, and not needed to serve
        about = module.__doc__
        command = commands.add_parser(
            name,
            help=about,
            description=about,
            allow_abbrev=False,
            add_help=not hasattr(module, "HAS_OWN_HELP"),
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _offer(plugins: Sequence[Path], models: Path | None) -> None:
    """Make the plugins' estimators and the folder's models available by name."""
    for path in plugins:
        from maxk_core.estimators.plugins import load_plugin  # slow, so only if needed

        load_plugin(path)
    if models is not None:
        if not models.is_dir():
            raise MaxKError(f"--models takes a folder, and {models} is not one.")
        os.environ["MAXK_MODELS"] = str(models.resolve())


def _run(argv: Sequence[str] | None) -> int:
    shared, words = _shared_parser().parse_known_args(argv)
    _offer(shared.plugin or (), shared.models)
    if not words or words[0].startswith(_STREAMLIT_SECTIONS):
        from streamlit.web.cli import main as streamlit

        port = [] if shared.port is None else [f"--server.port={shared.port}"]
        return streamlit(["run", str(APP / "dashboard.py"), *port, *words], prog_name="maxk")
    args = _parser().parse_args(words)
    if shared.port is not None:
        raise MaxKError("--port is for the dashboard, which `maxk` starts when it has no command.")
    from maxk_core.cli import options

    # Printed once the progress bar has gone, which would otherwise share its line.
    printed = io.StringIO()
    interrupts.end_at_next_tick()
    try:
        with redirect_stdout(printed), options.warnings_printed(), options.running():
            args.run(args)
    finally:
        sys.stdout.write(printed.getvalue())
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe has no σ
    try:
        try:
            return _run(argv)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (MaxKError, OSError) as error:
        print(f"maxk: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        interrupts.report()
        return interrupts.EXIT_CODE


def program() -> NoReturn:
    """`main` as a process of its own, which may handle signals."""
    interrupts.end_at_once()
    sys.exit(main())
