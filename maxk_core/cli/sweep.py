"""run a grid over noise, seeds, bins and methods into a CSV file; run it again to resume"""

import argparse
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager

from maxk_core.analysis.saved.sweep_file import open_sweep
from maxk_core.analysis.sweeps.grid import Case, grid, run_cases
from maxk_core.atomic import check_writable
from maxk_core.cli import options
from maxk_core.errors import MaxKError, warn
from maxk_core.estimators.methods import check_method
from maxk_core.running import ticks
from maxk_core.scene import parsing
from maxk_core.scene.experiment import Experiment
from maxk_core.scene.settings import CHOICES, SAMPLES, SEED, SIGMA

_CONNECT_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser, without=(SIGMA, SEED))
    for flags, dest, about in (
        (("--sigma",), "sigmas", "noise levels (default 0)"),
        (("--seed", "--seeds"), "seeds", "seeds, or ranges such as 0-99 (default 0)"),
        (("--bins",), "bin_counts", "bin counts, or ranges (default 10)"),
    ):
        parser.add_argument(*flags, dest=dest, nargs="+", action="extend", metavar="X", help=about)
    options.add_methods(parser, "paper")
    options.add_settings(parser, (*CHOICES, SAMPLES))
    options.add_output(parser, "the CSV file; --force discards its rows")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def _cases(args: argparse.Namespace, e: Experiment) -> list[Case]:
    sigmas = parsing.numbers(" ".join(args.sigmas or ["0"])).tolist()
    seeds = options.whole_numbers(args.seeds or ["0"])
    bin_counts = options.whole_numbers(args.bin_counts or ["10"])
    method_names = options.method_names(args.methods or ["paper"])
    methods = [check_method(name).changed(**e.choices) for name in method_names]
    return grid(e.variant, sigmas, seeds, bin_counts, methods)


def _point_out_a_lone_seed(cases: list[Case]) -> None:
    """`--seeds 100` is easily meant as a hundred draws."""
    seeds = {case.variant.seed for case in cases}
    seed = max(seeds)
    if len(seeds) == 1 and seed > 1:
        options.say(f"This is the one seed {seed}. For {seed} draws, write --seeds 0-{seed - 1}.")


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
    model = scene.experiment.base
    samples = scene.experiment.samples
    cases = _cases(args, scene.experiment)
    _point_out_a_lone_seed(cases)
    if args.sigmas is None and len({case.variant.seed for case in cases}) > 1:
        options.say("Without --sigma there is no noise, so every seed has the same estimate.")
    check_writable(args.output, overwrite=True)
    # The scheduler comes first, so that --force discards nothing if it does not answer.
    with (
        _executor(args.scheduler) as executor,
        open_sweep(args.output, model, cases, samples, restart=args.force) as file,
    ):
        if file.dropped_line:
            options.say(f"{args.output}: dropped line {file.dropped_line}, which looked cut short.")
        if file.outdated:
            options.say(
                f"{args.output}: the method has changed since {file.outdated} of these rows were "
                "made. They are kept, and made again under its new revision."
            )
        to_do = file.to_do
        already_there = len(cases) - len(to_do)
        with (
            options.progress_bar(len(cases), "row", already_there) as bar,
            ticks.watching(lambda _: bar.update(0)),  # keeps its clock going through a long row
            closing(run_cases(model, to_do, samples, executor)) as rows,
        ):
            for row in rows:
                file.append(row)
                if row["warnings"]:
                    warn([f"σ {row['sigma']:g}, seed {row['seed']}: {row['warnings']}"])
                bar.update()
    print(f"{args.output}: {len(to_do)} new rows, {already_there} already there")
    print(f"Inputs are {model.inputs}.")
