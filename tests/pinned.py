"""Results that a refactoring must not move.

`python -m tests.pinned [NAME ...]` remakes them. Do that only for a change that is meant.
"""

import sys
from functools import partial
from pathlib import Path

import pandas as pd

import maxk_core as mk
from maxk_core.charts.catalogue import CHARTS
from maxk_core.checkpoints.zoo import ZOO
from tests.helpers import random_model, scene_from

FOLDER = Path(__file__).parent / "fixtures" / "pinned"
SMALL = random_model(n=9, k=4)
QUICK = dict(model="small", bins=3, samples=500, draws=4, pin_bins=2, k=3, n=8, d=4, steps=20)
OWN_SETTINGS = {
    "failure-modes": dict(model="k2"),  # the small model fails everywhere, so has none
    "scoreboard": dict(against="step"),
}


def per_v(name):
    """A zoo model's A_v under each method, clean and noised."""
    models = {sigma: mk.load_model(name).with_noise(sigma) for sigma in (0.0, 0.1)}
    return pd.DataFrame(
        {
            f"{method} {sigma}": mk.estimate(model, 10, method).per_v["estimate"]
            for sigma, model in models.items()
            for method in ("paper", "as-published", "refined")
        }
    )


def chart_table(name):
    given = scene_from({"small": SMALL}, **QUICK | OWN_SETTINGS.get(name, {}))
    table = CHARTS[name].whole_table(CHARTS[name].scene(given))
    return table.drop(columns=["seconds", "samples_in_time"], errors="ignore")


PINNED = {
    **{f"zoo-{name}": partial(per_v, name) for name in ZOO},
    **{f"chart-{name}": partial(chart_table, name) for name in CHARTS},
}


def as_csv(table):
    # An accuracy of 1 - 1e-9 needs 15 digits for its loss to keep six.
    return table.to_csv(index=False, float_format="%.15g", lineterminator="\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or PINNED:
        (FOLDER / f"{name}.csv").write_text(as_csv(PINNED[name]()), encoding="utf-8")
