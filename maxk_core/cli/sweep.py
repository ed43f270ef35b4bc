"""run a grid over noise, seeds, bins and methods into a CSV file; run it again to resume"""

import argparse
import re
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager

from maxk_core.analysis.sweeps.grid import MAX_CELLS, grid, run_cells
from maxk_core.analysis.sweeps.sweep_file import open_sweep
from maxk_core.atomic import check_writable
from maxk_core.cli import options
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import METHODS, check_method
from maxk_core.running import ticks
from maxk_core.scene import parsing
from maxk_core.scene.settings import CHOICES

_CONNECT_SECONDS = 10
_RANGE = re.compile(r"(\d{1,10})(?:-|\.\.)(\d{1,10})")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, ("scale", "noise_on", "edit"))
    for flags, dest, about in (
        (("--sigma", "--sigmas"), "sigmas", "noise levels (default 0.1)"),
        (("--seed", "--seeds"), "seeds", "seeds, or ranges such as 0-99 (default 0)"),
        (("--bins",), "bin_counts", "bin counts, or ranges (default 10)"),
        (("--method", "--methods"), "methods", "methods (default paper)"),
    ):
        parser.add_argument(*flags, dest=dest, nargs="+", action="extend", metavar="X", help=about)
    options.add_settings(parser, (*CHOICES, "samples"))
    options.add_output(parser, "the CSV file")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def _split(words: list[str]) -> list[str]:
    return " ".join(words).replace(",", " ").split()


def _methods(words: list[str]) -> list[str]:
    """A plugin's name may itself hold spaces or commas."""
    return [name for word in words for name in ([word] if word in METHODS else _split([word]))]


def _whole_numbers(words: list[str]) -> Iterator[int]:
    if any(re.search(r",0\d", word) for word in words):
        raise MaxKError(
            f"{' '.join(words)!r} looks like a number with a thousands mark. Leave it out."
        )
    for word in _split(words):
        if not (span := _RANGE.fullmatch(word)):
            yield parsing.integer(word)
        elif 0 <= int(span[2]) - int(span[1]) < MAX_CELLS:
            yield from range(int(span[1]), int(span[2]) + 1)
        else:
            raise MaxKError(
                f"The range {word} must run upwards and hold at most {MAX_CELLS:,} values."
            )


@contextmanager
def _executor(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise MaxKError('--scheduler needs Dask: pip install "dask[distributed]".') from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise MaxKError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False)


def run(args: argparse.Namespace) -> None:
    scene = options.read_scene(args)
    model, s, samples = scene.loaded, scene.settings, scene.settings.samples
    choices = {name: getattr(s, name) for name in CHOICES}
    sigmas = parsing.numbers(" ".join(args.sigmas or ["0.1"])).tolist()
    cells = grid(
        s.variant,
        sigmas,
        _whole_numbers(args.seeds or ["0"]),
        _whole_numbers(args.bin_counts or ["10"]),
        [check_method(name).changed(**choices) for name in _methods(args.methods or ["paper"])],
    )
    if len(seeds := {cell.variant.seed for cell in cells}) == 1 and (seed := seeds.pop()) > 1:
        options.say(f"This is the one seed {seed}. For {seed} draws, write --seeds 0-{seed - 1}.")
    check_writable(args.output, overwrite=True)
    with (
        _executor(args.scheduler) as executor,
        open_sweep(args.output, model, cells, samples, restart=args.force) as file,
    ):
        left = [cell for cell in cells if cell.key not in file.done]
        with (
            options.progress_bar(len(cells), "row", len(cells) - len(left)) as bar,
            ticks.watching(lambda _: bar.update(0)),  # keeps its clock going through a long row
            closing(run_cells(model, left, samples, executor)) as rows,
        ):
            for row in rows:
                file.append(row)
                options.warn(f"σ {row['sigma']:g}, seed {row['seed']}: {w}" for w in row.warnings)
                bar.update()
    print(f"{args.output}: {len(left)} new rows, {len(cells) - len(left)} already there")
