"""How far `refined` and `paper` fall from the truth: `python -m benchmarks.refined_accuracy`."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import maxk_core as mk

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


def row(label: str, model: mk.Model, sigma: float, truths: Sequence[float], bins: int) -> str:
    """Mean absolute error and bias, in percentage points, over seeds 0, 1, ..."""
    cells = [label, f"{sigma:g}", str(len(truths)), f"{np.mean(truths):.3f}"]
    draws = [model.with_noise(sigma, seed) for seed in range(len(truths))]
    for method in METHODS:
        estimates = np.array([mk.estimate(draw, bins, method).value for draw in draws])
        errors = 100 * (estimates - truths)
        cells += [f"{np.abs(errors).mean():.2f}", f"{errors.mean():+.2f}"]
    return f"| {' | '.join(cells)} |"


def reference_folder() -> Path | None:
    default = Path(__file__).resolve().parents[2] / "shared" / "reference"
    folder = Path(os.environ.get("MAXK_REFERENCE_DIR", default))
    if (folder / "noised_truth.csv").is_file():
        return folder
    print("Skipping the author's models: set MAXK_REFERENCE_DIR to the folder that holds them.\n")
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=80_000, help="inputs for each zoo truth")
    parser.add_argument("--bins", type=int, default=BINS)
    args = parser.parse_args()
    samples, bins = args.samples, args.bins
    reference = reference_folder()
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


if __name__ == "__main__":
    main()
