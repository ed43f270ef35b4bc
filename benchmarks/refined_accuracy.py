"""How far `refined` and `paper` fall from the truth.

python -m benchmarks.refined_accuracy [--inputs repeats]
"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import maxk_core as mk
from benchmarks.race import trained_with_repeats
from maxk_core.model import inputs

BINS = 10
METHODS = ("refined", "paper")
# Zoo model, σ, number of noise draws.
ZOO_ROWS = [
    *((name, 0.1, 30) for name in ("overtrained", "undertrained", "k2", "k5", "large")),
    *((name, 0.1, 10) for name in ("untrained", "hand-built", "trigger")),
    ("overtrained", 0.3, 10),
]
HEADER = """\
| Model | σ | Draws | Mean truth | `refined` error | bias | `paper` error | bias |
|---|---|---|---|---|---|---|---|"""

# With repeats. The classes of ties were chosen on models trained from the seeds 0 to 2.
TRAINING_SEEDS = (3, 4)
REPEATS_SIGMA = 0.1
REPEATS_DRAWS = 10  # for each model
REPEATS_ZOO = ("k4-repeats", "overtrained", "undertrained", "k2", "large", "hand-built", "trigger")
REPEATS_HEADER = """\
| Model | Draws | Mean truth | `refined` error | bias | for each v | `paper` error | bias \
| for each v |
|---|---|---|---|---|---|---|---|---|"""


def row(label: str, model: mk.Model, sigma: float, truths: Sequence[float], bins: int) -> str:
    """Mean absolute error and bias, in percentage points, over seeds 0, 1, ..."""
    cells = [label, f"{sigma:g}", str(len(truths)), f"{np.mean(truths):.3f}"]
    draws = [model.with_noise(sigma, seed) for seed in range(len(truths))]
    for method in METHODS:
        estimates = np.array([mk.estimate(draw, bins, method).value for draw in draws])
        errors = 100 * (estimates - truths)
        cells += [f"{np.abs(errors).mean():.2f}", f"{errors.mean():+.2f}"]
    return f"| {' | '.join(cells)} |"


def repeats_row(label: str, models: Sequence[mk.Model], samples: int, bins: int) -> str:
    """Like `row`, with the error for each v too: Σ P(v)·|estimate - truth|."""
    draws = [
        model.with_inputs(inputs.Repeats.name).with_noise(REPEATS_SIGMA, i * REPEATS_DRAWS + j)
        for i, model in enumerate(models)
        for j in range(REPEATS_DRAWS)
    ]
    chance = draws[0].inputs.chance
    measured = [mk.ground_truth(draw, samples, seed) for seed, draw in enumerate(draws)]
    truths = np.array([truth.per_v["truth"] for truth in measured])  # (draws, V)
    cells = [label, str(len(draws)), f"{np.mean(truths @ chance):.3f}"]
    for method in METHODS:
        estimates = np.array([mk.estimate(draw, bins, method).per_v["estimate"] for draw in draws])
        errors = 100 * (estimates - truths)
        overall, for_each_v = errors @ chance, np.abs(errors) @ chance
        cells += [f"{np.abs(overall).mean():.2f}", f"{overall.mean():+.2f}"]
        cells.append(f"{for_each_v.mean():.2f}")
    return f"| {' | '.join(cells)} |"


def reference_folder() -> Path | None:
    default = Path(__file__).resolve().parents[2] / "shared" / "reference"
    folder = Path(os.environ.get("MAXK_REFERENCE_DIR", default))
    if (folder / "noised_truth.csv").is_file():
        return folder
    print("Skipping the author's models: set MAXK_REFERENCE_DIR to the folder that holds them.\n")
    return None


def print_repeats(reference: Path | None, samples: int, bins: int) -> None:
    print(REPEATS_HEADER)
    for k in 4, 10, 20:
        models = [trained_with_repeats(k, seed) for seed in TRAINING_SEEDS]
        print(repeats_row(f"Trained with repeats, k={k}", models, samples, bins), flush=True)
    if reference:
        model = mk.load_model(reference / "checkpoints" / "k10-15000-steps.pth")
        print(repeats_row("The note's", [model], samples, bins), flush=True)
    for name in REPEATS_ZOO:
        print(repeats_row(f"`{name}`", [mk.load_model(name)], samples, bins), flush=True)


def print_distinct(reference: Path | None, samples: int, bins: int) -> None:
    print(HEADER)
    if reference:
        model = mk.load_model(reference / "checkpoints" / "k10-15000-steps.pth")
        table = np.loadtxt(reference / "noised_truth.csv", delimiter=",", skiprows=1)
        print(row("The note's", model, 0.1, table[:, 1].tolist(), bins), flush=True)
    worst_stderr = 0.0
    for name, sigma, count in ZOO_ROWS:
        model = mk.load_model(name)
        truths = [
            mk.ground_truth(model.with_noise(sigma, seed), samples=samples, seed=seed)
            for seed in range(count)
        ]
        worst_stderr = max(worst_stderr, *(truth.stderr for truth in truths))
        print(row(f"`{name}`", model, sigma, [truth.value for truth in truths], bins), flush=True)
    print(f"\nb={bins}. A zoo truth has a standard error of at most {100 * worst_stderr:.2f} pt.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=80_000, help="inputs for each sampled truth")
    parser.add_argument("--bins", type=int, default=BINS)
    parser.add_argument("--inputs", choices=inputs.KINDS, default=inputs.Distinct.name)
    args = parser.parse_args()
    print_table = print_distinct if args.inputs == inputs.Distinct.name else print_repeats
    print_table(reference_folder(), args.samples, args.bins)


if __name__ == "__main__":
    main()
