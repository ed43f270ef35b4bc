"""count the bits of a model that must be read to support a claimed accuracy"""

import argparse
import json

from maxk_core.analysis.surprise.result import CAUTION
from maxk_core.charts.surprise import claims
from maxk_core.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_settings(parser, ["accuracy"], accuracy="0.99")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    scene = options.read_scene(args)
    s = scene.settings
    result = claims.accounts(scene)
    if args.json:
        tables = {
            "totals": result.totals.to_dict("records"),
            "blocks": result.blocks.to_dict("records"),
        }
        stated = {name: getattr(s, name) for name in ("model", "sigma", "seed", "accuracy")}
        stated["inputs"] = scene.loaded.inputs.name
        print(json.dumps({**s.as_text(s.changed()), **stated, "verdict": result.verdict, **tables}))
        return
    print("; ".join([f"model {scene.loaded.name}", *scene.departures, f"seed {s.seed}"]))
    print(f"inputs: {scene.loaded.inputs}")
    print(result, end="\n\n")
    for name, rows in result.blocks.groupby("reading", sort=False):
        blocks = []
        for row in rows.to_dict("records"):
            cost = f"{row['block']} {row['bits']:,.0f}"
            blocks.append(f"{cost} (rank {row['rank']})" if row["rank"] else cost)
        print(f"{name:<9} {'; '.join(blocks)}")
    print(f"\nEach accuracy is that of fresh blurred models, with its 95% interval. {CAUTION}")
