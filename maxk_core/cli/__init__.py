"""The `maxk` command."""

import argparse
import sys
from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from maxk_core.errors import MaxKError
from maxk_core.paths import APP

_STREAMLIT_SECTIONS = ("--server.", "--browser.", "--client.", "--theme.", "--logger.")


def _serve(options: Sequence[str]) -> int:
    from streamlit.web.cli import main as streamlit

    return streamlit(["run", str(APP / "dashboard.py"), *options], prog_name="maxk")


def _parser() -> argparse.ArgumentParser:
    from maxk_core.cli import estimate, figure, sweep, train  # slow, and not needed to serve

    parser = argparse.ArgumentParser(
        prog="maxk",
        description="With no command, start the dashboard. Options such as --server.port 8600 "
        "go to Streamlit.",
    )
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in estimate, figure, sweep, train:
        name, about = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0].startswith(_STREAMLIT_SECTIONS):
        return _serve(words)
    args = _parser().parse_args(words)
    try:
        with threadpool_limits(1, user_api="blas"):  # the products are too small to share out
            args.run(args)
    except (MaxKError, OSError) as error:
        print(f"maxk: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("maxk: interrupted", file=sys.stderr)
        return 130
    return 0
