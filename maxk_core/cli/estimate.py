"""print a model's estimated and true soft accuracy"""

import argparse
import json

from maxk_core.cli import options
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import METHOD, SHARED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_settings(parser, (*METHOD, "samples"))
    about = "measure the truth by importance sampling, for a tiny loss"
    parser.add_argument("--rare", action="store_const", const="1", help=about)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _print_json(scene: Scene) -> None:
    truth = scene.truth
    results = {
        "warnings": scene.estimate.warnings,
        "changes": scene.departures,
        "inputs": scene.loaded.inputs.name,
        "estimate": scene.estimate.value,
        "truth": truth.value,
        "stderr": truth.stderr,
        "low": truth.low,
        "high": truth.high,
        "attn_scale": scene.clean.attn_scale,
        "argmax": truth.argmax.value,
        "argmax_low": truth.argmax.low,
        "argmax_high": truth.argmax.high,
    }
    settings = {name: getattr(scene.settings, name) for name in SHARED}
    print(json.dumps(results | settings, default=str))


def _print_lines(scene: Scene) -> None:
    s = scene.settings
    model = scene.clean
    print(f"model     {model.name} (k={model.k}, n={model.n}, d={model.d}), from {model.source}")
    print(f"inputs    {model.inputs}")
    print(f"scale     {model.attn_scale:.5g} ({model.scale_source})")
    print(f"settings  sigma {s.sigma:g}, seed {s.seed}, {s.bins} bins, {s.method}")
    if scene.departures:
        print(f"changes   {'; '.join(scene.departures)}")

    truth = scene.truth
    argmax = truth.argmax
    digits = ".10f" if s.rare else ".7f"
    print(f"estimate  {scene.estimate.value:{digits}}")
    print(f"truth     {truth.value:{digits}}")
    print(f"stderr    {truth.stderr:{digits}}")
    span = f"{truth.low:{digits}} to {truth.high:{digits}} (95%, {truth.samples:,} inputs)"
    print(f"interval  {'exact' if truth.exact else span}")
    argmax_span = f"{argmax.low:{digits}} to {argmax.high:{digits}}, 95%"
    print(f"arg-max   {argmax.value:{digits}} ({'exact' if argmax.exact else argmax_span})")
    if s.rare and not truth.exact:
        print(f"loss      {1 - truth.value:.3e} ({1 - truth.high:.3e} to {1 - truth.low:.3e}, 95%)")


def run(args: argparse.Namespace) -> None:
    scene = options.read_scene(args)
    options.warn(scene.estimate.warnings)
    if args.json:
        _print_json(scene)
    else:
        _print_lines(scene)
