"""Evenly spread against random sampling on the standard suite: error and time at 100,000 inputs.

python -m benchmarks.baselines
"""

from functools import partial

import pandas as pd

from benchmarks.timing import median_seconds
from maxk_core.analysis.compare import error_per_v
from maxk_core.analysis.scoring.baselines import COUNTS, RANDOM, SAMPLERS, SPREAD, Baseline
from maxk_core.analysis.scoring.suite import standard
from maxk_core.analysis.truth.ground_truth import input_rng
from maxk_core.running.threads import one_blas_thread

SEEDS = 5
MOST_POINTS = 0.07
MOST_COST = 1.5  # times that of random sampling


def main() -> None:
    suite = standard()
    baselines = {kind: Baseline(kind, max(COUNTS)) for kind in SAMPLERS}
    errors, seconds = [], []
    for place, entry in enumerate(suite.entries):
        c, truth = entry.model.circuits, suite.truths[entry.name]["truth"]
        runs = {kind: partial(baseline.accuracies, c) for kind, baseline in baselines.items()}
        for kind, run in runs.items():
            for seed in range(SEEDS):
                error = error_per_v(c.inputs.chance, run(input_rng(seed, place)), truth)
                errors.append((kind, seed, 100 * error))
        seconds.append(
            median_seconds({k: partial(run, input_rng(0)) for k, run in runs.items()}, 3)
        )
    table = pd.DataFrame(errors, columns=["kind", "seed", "error"])
    print(f"Error for each v, in points (the aim for {SPREAD} is at most {MOST_POINTS}):")
    print(table.pivot_table("error", "kind", "seed", margins=True).round(4))
    mean = pd.DataFrame(seconds).mean()
    print(
        f"{mean[SPREAD]:.3f} s against {mean[RANDOM]:.3f} s, or {mean[SPREAD] / mean[RANDOM]:.2f} "
        f"times as long (the aim is at most {MOST_COST})"
    )


if __name__ == "__main__":
    with one_blas_thread():
        main()
