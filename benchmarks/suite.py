"""Remake the standard suite's truths, and train any of its checkpoints that is missing.

python -m benchmarks.suite
"""

import pandas as pd

import maxk_core as mk
from maxk_core.analysis.scoring import suite
from maxk_core.analysis.scoring.attempts import precise_truth
from maxk_core.running.executor import outcomes


def main() -> None:
    # Training does not repeat exactly on another processor, so a checkpoint that is there stays.
    for step in set(suite.STEPS).difference(suite.IN_THE_ZOO):
        path = suite.FOLDER / f"step-{step}.npz"
        if not path.exists():
            mk.save_model(mk.train(steps=step), path)

    entries = suite.entries_from(suite.Source())
    calls = [(entry.name, entry.model, suite.SAMPLES) for entry in entries]
    measured = {outcome.call[0]: outcome.result() for outcome in outcomes(precise_truth, calls)}
    in_order = {entry.name: measured[entry.name] for entry in entries}
    truths = pd.concat(in_order, names=["model"]).droplevel(1)
    truths["stderr"] = truths["stderr"].map("{:.3g}".format)
    truths.to_csv(suite.TRUTHS, float_format="%.12g", lineterminator="\n")


if __name__ == "__main__":
    main()
