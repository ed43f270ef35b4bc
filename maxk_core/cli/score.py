"""score estimators on the standard suite, or on your own models"""

import argparse
import textwrap

import pandas as pd

from maxk_core import __version__, limits
from maxk_core.analysis.saved.spreadsheet import as_csv
from maxk_core.analysis.scoring import suite, summary
from maxk_core.analysis.scoring.scoreboard import TIME_LIMIT, TRUTH_SAMPLES, USUAL_METHODS, score
from maxk_core.atomic import check_writable, write_whole
from maxk_core.cli import options
from maxk_core.errors import MaxKError, warn
from maxk_core.estimators.plugins import ORIGINS
from maxk_core.exports import latex
from maxk_core.model.weights import Model
from maxk_core.scene import parsing
from maxk_core.scene.settings import BINS, INPUTS

_LINE_WIDTH = 110
_FOR_OWN_MODELS = ("inputs", "samples", "names")
_KEY = (
    "Errors are absolute, in percentage points, and are means over the models. The error for each "
    "v is averaged over the input's maximum v, and decides the order. The net error is that of the "
    "overall estimate. The loss factor is how many times too high or too low the estimated loss "
    "typically is. Warned counts the models on which a method warned. Each sampling row runs the "
    "model on random inputs for as long as the method that it names."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "zoo names or checkpoints to score on, in place of the standard suite"
    parser.add_argument("own_models", nargs="*", metavar="MODEL", help=about)
    options.add_methods(parser, "paper, refined and any from --plugin FILE.py")
    options.add_settings(parser, [BINS, INPUTS])
    about = f"inputs run for each MODEL's truth (default {TRUTH_SAMPLES})"
    parser.add_argument("--samples", metavar="X", help=about)
    about = f"seconds that a method may take on one model (default {TIME_LIMIT:g})"
    parser.add_argument("--time-limit", metavar="X", default=str(TIME_LIMIT), help=about)
    options.add_names(parser)
    about = "a .csv file gets every row, and a .tex file the summary; give -o twice for both"
    options.add_output(parser, about, required=False, action="append")


def _own_models(args: argparse.Namespace) -> list[Model] | None:
    if not args.own_models:
        for name in _FOR_OWN_MODELS:
            if getattr(args, name) is not None:
                raise MaxKError(f"--{name} is for your own models. The suite never changes.")
        return None
    flags = vars(args)
    scenes = [
        options.read_scene(argparse.Namespace(**flags, model=source)) for source in args.own_models
    ]
    return [scene.experiment.base for scene in scenes]


def _tables(scores: pd.DataFrame, bins: int) -> dict[str, pd.DataFrame]:
    """By their captions, which read the same as text and as LaTeX."""
    if (scores["suite"] == summary.OWN).all():
        models, group = "your own models", "model"
    else:
        models, group = f"suite {suite.VERSION}", "family"
    overall = f"Scored with maxk {__version__} on {models}, at b = {bins}.\n{_KEY}"
    in_detail = (
        f"The error for each v, by {group}, in percentage points. The truths' own error is "
        f"{100 * summary.truths_error(scores):.2g} on average."
    )
    return {overall: summary.overall(scores), in_detail: summary.in_detail(scores)}


def run(args: argparse.Namespace) -> None:
    suffixes = {path: path.suffix[1:].lower() for path in args.output or ()}
    for path, suffix in suffixes.items():
        limits.one_of("The file's extension", suffix, ("csv", "tex"))
        check_writable(path, overwrite=args.force)
    values = options.read_values(args)
    bins = values.get("bins", BINS.default)
    methods = options.method_names(args.methods or [*USUAL_METHODS, *ORIGINS])
    samples = values.get("samples", TRUTH_SAMPLES)
    time_limit = parsing.number(args.time_limit)
    models = _own_models(args)
    scores = score(methods, models, bins=bins, samples=samples, time_limit=time_limit)

    warn(summary.warnings_about(scores))
    tables = _tables(scores, bins)
    for caption, table in tables.items():
        for line in caption.splitlines():
            print(textwrap.fill(line, _LINE_WIDTH))
        print(f"\n{table.to_string(line_width=_LINE_WIDTH)}\n")
    for path, suffix in suffixes.items():
        data = as_csv(scores) if suffix == "csv" else latex.floats_of(tables).encode()
        write_whole(path, data, overwrite=args.force)
