"""prove bounds on a model's accuracy, and list the inputs on which it does worst"""

import argparse
import json

import pandas as pd

from maxk_core import limits
from maxk_core.analysis.proof.failures import MAX_COUNT, worst_inputs
from maxk_core.cli import options
from maxk_core.estimators.proof import DEFAULT_CELLS, METRICS, Proof, outward, tightening
from maxk_core.scene.scene import Scene


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_settings(parser, ["cells", "metric"], cells=str(DEFAULT_CELLS))
    parser.add_argument("--per-v", action="store_true", help="also give the bounds for each v")
    parser.add_argument("--worst", type=int, metavar="N", help="also list the N worst inputs found")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _print_json(scene: Scene, proof: Proof, per_v: bool, worst: pd.DataFrame | None) -> None:
    s = scene.settings
    report: dict[str, object] = {
        **s.as_text(s.changed()),
        **{name: getattr(s, name) for name in ("model", "sigma", "seed", "metric")},
        "inputs": scene.loaded.inputs.name,
        "low": proof.low,
        "high": proof.high,
        "cells": proof.cells,
    }
    if per_v:
        report["per_v"] = proof.per_v.to_dict("records")
    if worst is not None:
        report["worst"] = worst.to_dict("records")
        report["shared"] = worst.attrs["shared"]
    print(json.dumps(report))


def _print_lines(scene: Scene, proof: Proof, per_v: bool, worst: pd.DataFrame | None) -> None:
    s = scene.settings
    settings = [f"sigma {s.sigma:g}, seed {s.seed}", *scene.departures]
    low, high = outward(proof.low, proof.high)
    print(f"model     {scene.loaded.name}")
    print(f"inputs    {scene.loaded.inputs}")
    print(f"settings  {'; '.join(settings)}")
    print(f"metric    {METRICS[proof.metric]}")
    print(f"low       {low}")
    print(f"high      {high}")
    print(f"cells     {proof.cells:,}")
    if per_v:
        print(f"\n{'v':>4}  {'P(v)':<8}  bounds")
        for row in proof.per_v.to_dict("records"):
            bounds = " to ".join(outward(row["low"], row["high"]))
            print(f"{row['v']:>4}  {row['probability']:.2e}  {bounds}")
    if worst is not None:
        print(f"\n{worst.to_string(index=False)}\n{worst.attrs['shared']}")


def run(args: argparse.Namespace) -> None:
    scene = options.read_scene(args)
    if args.worst is not None:
        limits.whole("--worst", args.worst, 1, MAX_COUNT)
    report = _print_json if args.json else _print_lines
    proofs = tightening(scene.model, scene.settings.cells, scene.settings.metric)
    proof = next(proofs)
    try:
        for tighter in proofs:
            proof = tighter
        worst = worst_inputs(scene.model, args.worst) if args.worst else None
    except KeyboardInterrupt:  # the bounds so far still hold
        report(scene, proof, args.per_v, None)
        raise
    report(scene, proof, args.per_v, worst)
