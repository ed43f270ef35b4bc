"""print a model's estimated and true soft accuracy"""

import argparse
import json

from maxk_core import parameters
from maxk_core.cli import options
from maxk_core.errors import warn
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import OF_THE_METHOD, SAMPLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_settings(parser, (*OF_THE_METHOD, SAMPLES))
    about = "measure the truth by importance sampling, for a tiny loss"
    parser.add_argument("--rare", action="store_const", const="1", help=about)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _print_json(scene: Scene, source: str) -> None:
    e = scene.experiment
    truth = e.truth
    results = {
        "warnings": e.estimate.warnings,
        "changes": e.departures,
        "inputs": e.base.inputs.name,
        "estimate": e.estimate.value,
        "truth": truth.value,
        "stderr": truth.stderr,
        "low": truth.low,
        "high": truth.high,
        "attn_scale": e.clean.attn_scale,
        "argmax": truth.argmax.value,
        "argmax_low": truth.argmax.low,
        "argmax_high": truth.argmax.high,
    }
    settings = {s.name: scene[s] for s in parameters.ALWAYS_STATED} | {"model": source}
    print(json.dumps(results | settings, default=str))


def _print_lines(scene: Scene) -> None:
    e = scene.experiment
    model = e.clean
    print(f"model     {model.name} (k={model.k}, n={model.n}, d={model.d}), from {model.source}")
    print(f"inputs    {model.inputs}")
    print(f"scale     {model.attn_scale:.5g} ({model.scale_source})")
    print(f"settings  sigma {e.sigma:g}, seed {e.seed}, {e.bins} bins, {e.method}")
    if e.departures:
        print(f"changes   {'; '.join(e.departures)}")

    truth = e.truth
    argmax = truth.argmax
    digits = ".10f" if e.rare else ".7f"
    print(f"estimate  {e.estimate.value:{digits}}")
    print(f"truth     {truth.value:{digits}}")
    print(f"stderr    {truth.stderr:{digits}}")
    span = f"{truth.low:{digits}} to {truth.high:{digits}} (95%, {truth.samples:,} inputs)"
    print(f"interval  {'exact' if truth.exact else span}")
    argmax_span = f"{argmax.low:{digits}} to {argmax.high:{digits}}, 95%"
    print(f"arg-max   {argmax.value:{digits}} ({'exact' if argmax.exact else argmax_span})")
    if e.rare and not truth.exact:
        print(f"loss      {1 - truth.value:.3e} ({1 - truth.high:.3e} to {1 - truth.low:.3e}, 95%)")


def run(args: argparse.Namespace) -> None:
    scene = options.read_scene(args)
    warn(scene.experiment.estimate.warnings)
    if args.json:
        _print_json(scene, args.model)
    else:
        _print_lines(scene)
