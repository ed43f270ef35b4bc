"""print a model's estimated and true soft accuracy"""

import argparse
import json

from maxk_core.cli import options
from maxk_core.scene.settings import METHOD, SHARED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_settings(parser, (*METHOD, "samples"))
    about = "measure the truth by importance sampling, for a tiny loss"
    parser.add_argument("--rare", action="store_const", const="1", help=about)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    scene = options.read_scene(args)
    s, model, truth = scene.settings, scene.clean, scene.truth
    numbers = {"estimate": scene.estimate.value, "truth": truth.value, "stderr": truth.stderr}
    argmax = truth.argmax
    options.warn(scene.estimate.warnings)
    changes = [*(f"its own {name}" for name in scene.loaded.edited), *s.departures()]
    if args.json:
        settings = {name: getattr(s, name) for name in SHARED}
        more = {"low": truth.low, "high": truth.high, "attn_scale": model.attn_scale}
        more |= {"argmax": argmax.value, "argmax_low": argmax.low, "argmax_high": argmax.high}
        said = {"warnings": scene.estimate.warnings, "changes": changes}
        print(json.dumps({**said, **numbers, **more, **settings}, default=str))
        return
    print(f"model     {model.name} (k={model.k}, n={model.n}, d={model.d}), from {model.source}")
    print(f"scale     {model.attn_scale:.5g} ({model.scale_source})")
    print(f"settings  sigma {s.sigma:g}, seed {s.seed}, {s.bins} bins, {s.method}")
    if changes:
        print(f"changes   {'; '.join(changes)}")
    d = 10 if s.rare else 7  # decimals
    for name, number in numbers.items():
        print(f"{name:<9} {number:.{d}f}")
    sampled = f"{truth.low:.{d}f} to {truth.high:.{d}f} (95%, {truth.samples:,} inputs)"
    print(f"interval  {'exact' if truth.exact else sampled}")
    sampled = f"{argmax.low:.{d}f} to {argmax.high:.{d}f}, 95%"
    print(f"arg-max   {argmax.value:.{d}f} ({'exact' if argmax.exact else sampled})")
    if s.rare and not truth.exact:
        print(f"loss      {1 - truth.value:.3e} ({1 - truth.high:.3e} to {1 - truth.low:.3e}, 95%)")
