"""score estimators on the standard suite, on fresh models, or on your own"""

import argparse

from maxk_core import limits
from maxk_core.analysis.saved.spreadsheet import as_csv
from maxk_core.analysis.scoring import own, suite
from maxk_core.analysis.scoring.scoreboard import TIME_LIMIT, USUAL_METHODS, score
from maxk_core.atomic import check_writable, write_whole
from maxk_core.cli import options
from maxk_core.errors import MaxKError
from maxk_core.estimators.methods import check_methods
from maxk_core.estimators.plugins import ORIGINS
from maxk_core.exports.score_summary import summarise
from maxk_core.model.weights import Model
from maxk_core.scene import parsing
from maxk_core.scene.settings import BINS, INPUTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "maxk score [MODEL ...] [options]"  # a flag's list would swallow later models
    add = parser.add_argument
    about = "zoo names or checkpoints to score on, in place of the standard suite"
    add("own_models", nargs="*", metavar="MODEL", help=about)
    about = "a family's name, and then its models; give it once for each family"
    add("--family", nargs="+", action="append", metavar=("NAME", "MODEL"), help=about)
    add("--fresh", metavar="SEED", help="train new models from this seed, which takes minutes")
    options.add_methods(parser, "paper, refined and any from --plugin FILE.py")
    about = f"bin counts, or ranges (default {BINS.default})"
    add("--bins", dest="bin_counts", nargs="+", action="extend", metavar="X", help=about)
    options.add_settings(parser, [INPUTS])
    about = f"inputs for each truth (default {own.SAMPLES}, or {suite.SAMPLES} with --fresh)"
    add("--samples", metavar="X", help=about)
    about = f"seconds that a method may take on one model (default {TIME_LIMIT:g})"
    add("--time-limit", metavar="X", default=str(TIME_LIMIT), help=about)
    options.add_names(parser)
    about = "a .csv file gets every row, and a .tex file the summary; give -o twice for both"
    options.add_output(parser, about, required=False, action="append")


def _families(args: argparse.Namespace) -> dict[str, list[Model]] | None:
    named = [[suite.OWN, *args.own_models]] if args.own_models else []
    families: dict[str, list[Model]] = {}
    for name, *sources in named + (args.family or []):
        scenes = [options.read_scene(argparse.Namespace(**vars(args), model=s)) for s in sources]
        families.setdefault(name, []).extend(scene.experiment.base for scene in scenes)
    if families:
        return families
    for flag in ("inputs", "names") if args.fresh else ("inputs", "names", "samples"):
        if getattr(args, flag) is not None:
            raise MaxKError(f"--{flag} is for your own models. The suite never changes.")
    return None


def run(args: argparse.Namespace) -> None:
    suffixes = {path: path.suffix[1:].lower() for path in args.output or ()}
    for path, suffix in suffixes.items():
        limits.one_of("The file's extension", suffix, ("csv", "tex"))
        check_writable(path, overwrite=args.force)
    scores = score(
        check_methods(options.method_names(args.methods or [*USUAL_METHODS, *ORIGINS])),
        fresh=None if args.fresh is None else parsing.integer(args.fresh),
        bins=list(options.whole_numbers(args.bin_counts or [str(BINS.default)])),
        samples=options.read_values(args).get("samples"),
        time_limit=parsing.number(args.time_limit),
        models=_families(args),
    )
    for path, suffix in suffixes.items():
        if suffix == "csv":
            write_whole(path, as_csv(scores), overwrite=args.force)
    summary = summarise(scores)
    print(summary)
    for path, suffix in suffixes.items():
        if suffix == "tex":
            write_whole(path, summary.to_latex().encode(), overwrite=args.force)
