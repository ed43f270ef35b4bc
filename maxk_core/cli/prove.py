"""prove bounds on a model's accuracy, and list the kinds of input on which it fails"""

import argparse
import json
from dataclasses import dataclass

import pandas as pd

from maxk_core import limits
from maxk_core.analysis.failures.report import (
    MOST_MODES,
    USUAL_COUNT,
    Report,
    find_modes,
)
from maxk_core.analysis.failures.worst import MAX_COUNT, worst_inputs
from maxk_core.charts.proof.bounds import CELLS, METRIC
from maxk_core.cli import options
from maxk_core.numerals import one_in, outward, rough_percent, round_outward
from maxk_core.proof import DEFAULT_CELLS, METRICS, Proof, tightening
from maxk_core.scene.scene import Scene
from maxk_core.scene.settings import SEED, SIGMA


@dataclass(frozen=True)
class _Failures:
    """Each is None unless it was asked for."""

    modes: Report | None = None
    worst: pd.DataFrame | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_settings(parser, [CELLS, METRIC], cells=str(DEFAULT_CELLS))
    parser.add_argument("--per-v", action="store_true", help="also give the bounds for each v")
    about = f"also list up to N failure modes (by default {USUAL_COUNT})"
    parser.add_argument("--modes", type=int, nargs="?", const=USUAL_COUNT, metavar="N", help=about)
    parser.add_argument("--worst", type=int, metavar="N", help="also list the N worst inputs found")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _print_json(scene: Scene, proof: Proof, args: argparse.Namespace, failures: _Failures) -> None:
    report: dict[str, object] = {
        **options.changed_as_text(args),
        "model": args.model,
        **{setting.name: scene[setting] for setting in (SIGMA, SEED, METRIC)},
        "inputs": scene.experiment.base.inputs.name,
        "low": proof.low,
        "high": proof.high,
        "cells": proof.cells,
    }
    if args.per_v:
        report["per_v"] = proof.per_v.to_dict("records")
    if failures.modes is not None:
        report["modes"] = failures.modes.table.to_dict("records")
        report["unexplained"] = failures.modes.unexplained
        report["summary"] = failures.modes.summary
    if failures.worst is not None:
        report["worst"] = failures.worst.to_dict("records")
        report["shared"] = failures.worst.attrs["shared"]
    print(json.dumps(report))


def _print_modes(modes: Report) -> None:
    print(f"\n{modes.summary}")
    for number, mode in enumerate(modes.table.to_dict("records"), 1):
        low, high = round_outward(mode["low"], mode["high"], 3)
        tokens = " ".join(map(str, mode["example"]))
        print(f"\nmode {number:<4} {mode['description']}")
        print(f"common    {one_in(mode['probability'])}")
        print(f"wrong on  {mode['error_rate']:.1%} of them (95%: {low:.1%} to {high:.1%})")
        print(f"share     {rough_percent(mode['share'])} of all mistakes")
        print(f"example   {tokens}, answered {mode['answer']}")


def _print_lines(scene: Scene, proof: Proof, args: argparse.Namespace, failures: _Failures) -> None:
    e = scene.experiment
    settings = [f"sigma {e.sigma:g}, seed {e.seed}", *e.departures]
    low, high = outward(proof.low, proof.high)
    print(f"model     {e.base.name}")
    print(f"inputs    {e.base.inputs}")
    print(f"settings  {'; '.join(settings)}")
    print(f"metric    {METRICS[proof.metric]}")
    print(f"low       {low}")
    print(f"high      {high}")
    print(f"cells     {proof.cells:,}")
    if args.per_v:
        print(f"\n{'v':>4}  {'P(v)':<8}  bounds")
        for row in proof.per_v.to_dict("records"):
            bounds = " to ".join(outward(row["low"], row["high"]))
            print(f"{row['v']:>4}  {row['probability']:.2e}  {bounds}")
    if failures.modes is not None:
        _print_modes(failures.modes)
    if failures.worst is not None:
        print(f"\n{failures.worst.to_string(index=False)}\n{failures.worst.attrs['shared']}")


def run(args: argparse.Namespace) -> None:
    scene = options.read_scene(args)
    if args.modes is not None:
        limits.whole("--modes", args.modes, 1, MOST_MODES)
    if args.worst is not None:
        limits.whole("--worst", args.worst, 1, MAX_COUNT)
    show = _print_json if args.json else _print_lines
    proofs = tightening(scene.experiment.shown, scene[CELLS], scene[METRIC])
    proof = next(proofs)
    try:
        for tighter in proofs:
            proof = tighter
        modes = (
            find_modes(scene.experiment.shown, args.modes, scene.experiment.seed)
            if args.modes
            else None
        )
        worst = worst_inputs(scene.experiment.shown, args.worst) if args.worst else None
    except KeyboardInterrupt:  # the bounds so far still hold
        show(scene, proof, args, _Failures())
        raise
    show(scene, proof, args, _Failures(modes, worst))
