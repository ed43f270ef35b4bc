"""Remake the standard suite's truths, and train any of its checkpoints that is missing.

python -m benchmarks.suite
"""

import pandas as pd

import maxk_core as mk
from maxk_core.analysis.scoring import suite
from maxk_core.analysis.scoring.scoreboard import measured_truths

SAMPLES = 2_000_000


def main() -> None:
    # Training does not repeat exactly on another processor, so a checkpoint that is there stays.
    for step in suite.EXTRA_STEPS:
        path = suite.FOLDER / f"step-{step}.npz"
        if not path.exists():
            mk.save_model(mk.train(steps=step), path)

    truths = pd.concat(measured_truths(suite.entries(), SAMPLES), names=["model"]).droplevel(1)
    truths["stderr"] = truths["stderr"].map("{:.3g}".format)
    truths.to_csv(suite.TRUTHS, float_format="%.12g", lineterminator="\n")


if __name__ == "__main__":
    main()
