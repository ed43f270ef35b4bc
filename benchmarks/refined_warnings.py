"""How often `refined` misses in silence, or warns for nothing.

A miss is an estimate that is off by over 1 percentage point, or by over 30% of the true loss.

python -m benchmarks.refined_warnings [--inputs repeats]
"""

import argparse
import json
import os
from pathlib import Path

import pandas as pd

import maxk_core as mk
from benchmarks.odd_models import KINDS, odd_model, true_loss
from maxk_core.estimators.estimator import UnsupportedError
from maxk_core.model import inputs

BINS = 10
# The thresholds in `presumptions.py` were chosen on the first part alone.
PARTS = {"calibration": range(700), "held-out": range(1400, 1820)}
ORDINARY_SEEDS = {"calibration": range(20), "held-out": range(100, 120)}
TRAINED = ["overtrained", "undertrained", "k2", "k5", "large", "k4-repeats"]
AUTHORS = {"note": "k10-15000-steps", "early": "k10-400-steps", "five": "k5-9950-epochs"}
# What the odd models are made from. A repeat makes a base likelier.
BASES = [*["overtrained"] * 3, "undertrained", "k2", "k5", "k5", "large", "hand-built", "trigger"]
BASES += [*["note"] * 3, "early", "five"]
COLUMNS = ["Kind", "Models", "Refused", "Misses", "Silent misses", "Needless warnings"]


def reference_folder() -> Path | None:
    default = Path(__file__).resolve().parents[2] / "shared" / "reference"
    folder = Path(os.environ.get("MAXK_REFERENCE_DIR", default))
    if (folder / "checkpoints").is_dir():
        return folder
    print("Skipping the author's models: set MAXK_REFERENCE_DIR to the folder that holds them.\n")
    return None


def base_models(kind: str) -> dict[str, mk.Model]:
    models = {name: mk.load_model(name) for name in {*BASES, *TRAINED} - AUTHORS.keys()}
    if folder := reference_folder():
        for name, file in AUTHORS.items():
            models[name] = mk.load_model(folder / "checkpoints" / f"{file}.pth")
    return {name: model.with_inputs(kind) for name, model in models.items()}


def judge(models: dict[str, mk.Model], seeds: range, truths_file: Path | None) -> pd.DataFrame:
    """A row of `COLUMNS` for each seed's odd model. A silent miss is printed when it is found."""
    bases = [models[name] for name in BASES if name in models]
    truths = {}
    if truths_file and truths_file.exists():
        truths = json.loads(truths_file.read_text())
    rows = []
    for seed in seeds:
        kind, model = odd_model(bases, seed)
        if model.fingerprint not in truths:
            truths[model.fingerprint] = true_loss(model)
            if truths_file:
                truths_file.write_text(json.dumps(truths))
        loss, _ = truths[model.fingerprint]
        try:
            estimate = mk.estimate(model, BINS, "refined")
        except UnsupportedError:
            rows.append((kind, 1, True, False, False, False))
            continue
        estimated_loss = 1 - estimate.value
        missed = abs(estimated_loss - loss) > min(0.01, 0.3 * loss)
        warned = bool(estimate.warnings)
        rows.append((kind, 1, False, missed, missed and not warned, warned and not missed))
        if missed and not warned:
            print(
                f"Silent miss: seed {seed}, {kind}: {estimated_loss:.3g} for a loss of {loss:.3g}"
            )
    return pd.DataFrame(rows, columns=COLUMNS)


def print_totals(judged: pd.DataFrame) -> None:
    table = judged.groupby("Kind").sum().loc[list(KINDS)]
    table.loc["All"] = table.sum()
    print(f"\n| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for row in table.itertuples():
        print(f"| {' | '.join(map(str, row))} |")


def print_ordinary_warnings(models: dict[str, mk.Model], seeds: range) -> None:
    print(f"\nDraws that warn at σ=0.1, of {len(seeds)}:")
    for name in sorted(models.keys() & {"note", *TRAINED}):
        draws = (models[name].with_noise(0.1, seed) for seed in seeds)
        estimates = (mk.estimate(draw, BINS, "refined") for draw in draws)
        print(name, sum(1 for estimate in estimates if estimate.warnings), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, default="held-out")
    parser.add_argument("--truths", type=Path, help="a JSON file that keeps truths between runs")
    parser.add_argument("--inputs", choices=inputs.KINDS, default=inputs.Distinct.name)
    args = parser.parse_args()
    models = base_models(args.inputs)
    print_totals(judge(models, PARTS[args.part], args.truths))
    print_ordinary_warnings(models, ORDINARY_SEEDS[args.part])


if __name__ == "__main__":
    main()
