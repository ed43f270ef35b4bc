"""count the bits of a model that must be read to support a claimed accuracy"""

import argparse
import json

from maxk_core.analysis.surprise.result import CAUTION
from maxk_core.charts.surprise import claims
from maxk_core.cli import options
from maxk_core.scene.settings import SEED, SIGMA


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_settings(parser, [claims.CLAIM], accuracy="0.99")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    scene = options.read_scene(args)
    e = scene.experiment
    result = claims.accounts(scene)
    if args.json:
        tables = {
            "totals": result.totals.to_dict("records"),
            "blocks": result.blocks.to_dict("records"),
        }
        stated = {"model": args.model} | {s.name: scene[s] for s in (SIGMA, SEED, claims.CLAIM)}
        stated["inputs"] = scene.experiment.base.inputs.name
        changed = options.changed_as_text(args)
        print(json.dumps({**changed, **stated, "verdict": result.verdict, **tables}))
        return
    print(
        "; ".join(
            [f"model {scene.experiment.base.name}", *scene.experiment.departures, f"seed {e.seed}"]
        )
    )
    print(f"inputs: {scene.experiment.base.inputs}")
    print(result, end="\n\n")
    for name, rows in result.blocks.groupby("reading", sort=False):
        blocks = []
        for row in rows.to_dict("records"):
            cost = f"{row['block']} {row['bits']:,.0f}"
            blocks.append(f"{cost} (rank {row['rank']})" if row["rank"] else cost)
        print(f"{name:<9} {'; '.join(blocks)}")
    print(f"\nEach accuracy is that of fresh blurred models, with its 95% interval. {CAUTION}")
