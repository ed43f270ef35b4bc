"""prove bounds on a model's accuracy, and list the inputs on which it does worst"""

import argparse
import json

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


def _report(scene: Scene, proof: Proof, args: argparse.Namespace, worst_count: int | None) -> None:
    s = scene.settings
    worst = worst_inputs(scene.model, worst_count) if worst_count else None
    if args.json:
        stated = {name: getattr(s, name) for name in ("model", "sigma", "seed", "metric")}
        found: dict[str, object] = {"low": proof.low, "high": proof.high, "cells": proof.cells}
        found["inputs"] = scene.loaded.inputs.name
        if args.per_v:
            found["per_v"] = proof.per_v.to_dict("records")
        if worst is not None:
            found |= {"worst": worst.to_dict("records"), "shared": worst.attrs["shared"]}
        print(json.dumps({**s.as_text(s.changed()), **stated, **found}))
        return
    low, high = outward(proof.low, proof.high)
    print(f"model     {scene.loaded.name}")
    print(f"inputs    {scene.loaded.inputs}")
    print(f"settings  {'; '.join([f'sigma {s.sigma:g}, seed {s.seed}', *scene.departures])}")
    print(f"metric    {METRICS[proof.metric]}")
    print(f"low       {low}\nhigh      {high}\ncells     {proof.cells:,}")
    if args.per_v:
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
    proofs = tightening(scene.model, scene.settings.cells, scene.settings.metric)
    proof = next(proofs)
    try:
        for proof in proofs:  # noqa: B007
            pass
    except KeyboardInterrupt:  # the bounds so far still hold
        _report(scene, proof, args, None)
        raise
    _report(scene, proof, args, args.worst)
