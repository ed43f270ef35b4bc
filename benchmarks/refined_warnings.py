"""How often `refined` misses in silence, or warns for nothing.

python -m benchmarks.refined_warnings
"""

import argparse
import json
from pathlib import Path

import pandas as pd

import maxk_core as mk
from benchmarks.odd_models import KINDS, odd_model, true_loss
from benchmarks.refined_accuracy import BINS, reference_folder

# The thresholds in `presumptions.py` were chosen on the first part alone.
PARTS = {"calibration": range(700), "held-out": range(1400, 1820)}
ORDINARY_SEEDS = {"calibration": range(20), "held-out": range(100, 120)}
TRAINED = ["overtrained", "undertrained", "k2", "k5", "large"]
AUTHORS = {"note": "k10-15000-steps", "early": "k10-400-steps", "five": "k5-9950-epochs"}
# What the odd models are made from. A repeat makes a base likelier.
BASES = [*["overtrained"] * 3, "undertrained", "k2", "k5", "k5", "large", "hand-built", "trigger"]
BASES += [*["note"] * 3, "early", "five"]


def base_models() -> dict[str, mk.Model]:
    models = {name: mk.load_model(name) for name in BASES if name not in AUTHORS}
    if folder := reference_folder():
        for name, file in AUTHORS.items():
            models[name] = mk.load_model(folder / "checkpoints" / f"{file}.pth")
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, default="held-out")
    parser.add_argument("--truths", type=Path, help="a JSON file that keeps truths between runs")
    args, models = parser.parse_args(), base_models()
    truths = json.loads(args.truths.read_text()) if args.truths and args.truths.exists() else {}
    rows = []
    for seed in PARTS[args.part]:
        kind, model = odd_model([models[name] for name in BASES if name in models], seed)
        if model.fingerprint not in truths:
            truths[model.fingerprint] = true_loss(model)
            if args.truths:
                args.truths.write_text(json.dumps(truths))
        loss, found = truths[model.fingerprint][0], mk.estimate(model, BINS, "refined")
        missed, warned = abs(1 - found.value - loss) > min(0.01, 0.3 * loss), bool(found.warnings)
        rows.append((kind, 1, missed, missed and not warned, warned and not missed))
        if missed and not warned:
            print(
                f"Silent miss: seed {seed}, {kind}: {1 - found.value:.3g} for a loss of {loss:.3g}"
            )

    columns = ["Kind", "Models", "Misses", "Silent misses", "Needless warnings"]
    table = pd.DataFrame(rows, columns=columns).groupby("Kind").sum().loc[list(KINDS)]
    table.loc["All"] = table.sum()
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for row in table.itertuples():
        print(f"| {' | '.join(map(str, row))} |")

    seeds = ORDINARY_SEEDS[args.part]
    print(f"\nDraws that warn at σ=0.1, of {len(seeds)}:")
    for name in sorted(models.keys() & {"note", *TRAINED}):
        draws = (models[name].with_noise(0.1, seed) for seed in seeds)
        print(name, sum(bool(mk.estimate(d, BINS, "refined").warnings) for d in draws), flush=True)


if __name__ == "__main__":
    main()
