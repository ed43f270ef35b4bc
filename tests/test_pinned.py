"""Today's results against the pinned ones.

Each tolerance leaves a margin over the gaps between the AVX-512, AVX2, AVX and SSE4.2 code of
NumPy, OpenBLAS and PyTorch. NPY_DISABLE_CPU_FEATURES, OPENBLAS_CORETYPE and ATEN_CPU_CAPABILITY
choose among those.
"""

import io
import math
from dataclasses import dataclass, replace

import pandas as pd
import pytest

from maxk_core.checkpoints.zoo import ZOO
from maxk_core.estimators.methods import METHODS
from tests.pinned import FOLDER, PINNED, as_csv

ROUNDING = 1e-13  # a gap that is always allowed, for numbers at 0 or 1


@dataclass(frozen=True)
class Tolerance:
    """A gap relative to a number's distance from 0 or from 1, whichever is nearer.

    An accuracy near 1 is thus held by its loss.
    """

    relative: float
    widest_gap: float = math.inf

    def allows(self, value, pinned):
        if not math.isfinite(pinned):
            return value == pinned
        scale = min(abs(pinned), abs(1 - pinned))
        allowed_gap = min(self.relative * scale, self.widest_gap)
        return abs(value - pinned) <= allowed_gap + ROUNDING


DOUBLE = Tolerance(1e-8)  # processors differ by less than 1e-9
SINGLE = Tolerance(1e-5)  # by 2e-7
SINGLE_ON_THE_ZOO = Tolerance(5e-4)  # by 7e-5, since trained models have large logits
REFINED_STEP = Tolerance(1e-5, widest_gap=1.9e-9)  # by a gap of 9.4e-10
TIED_RANKS = Tolerance(2e-2, widest_gap=4e-4)  # by 6e-3, and by a gap of 1.5e-4

# These charts rest on `refined`, training or the surprise search, which use single precision.
SINGLE_CHARTS = {
    "chart-blur-accuracy",
    "chart-blur-estimates",
    "chart-bounds",
    "chart-bounds-per-v",
    "chart-cost",
    "chart-scatter",
    "chart-scoreboard",
    "chart-training",
    "chart-training-estimate",
}
# By chart and a label in the row: the rows that round differently from the rest of their table.
ODD_ROWS = {
    ("chart-ladder", "refined"): REFINED_STEP,
    ("chart-two-errors", "Condition"): REFINED_STEP,
    ("chart-detect", "Attention |z|"): replace(TIED_RANKS, widest_gap=2e-4),
    ("chart-detection", "Attention |z|"): TIED_RANKS,
}


def tolerance_of(name, row, column):
    if name in SINGLE_CHARTS:
        return SINGLE
    if name.startswith("zoo-") and column.startswith("refined"):
        return SINGLE_ON_THE_ZOO
    for label in row.values():
        if (name, label) in ODD_ROWS:
            return ODD_ROWS[name, label]
    return DOUBLE


def moved_cells(name, table, pinned):
    """The row number, column, value and pinned value of each cell that is out of tolerance."""
    assert list(table) == list(pinned)
    moved = []
    rows = zip(table.to_dict("records"), pinned.to_dict("records"), strict=True)
    for number, (row, pinned_row) in enumerate(rows):
        for column, pinned_value in pinned_row.items():
            value = row[column]
            if isinstance(pinned_value, str):
                holds = value == pinned_value
            else:
                holds = tolerance_of(name, pinned_row, column).allows(value, pinned_value)
            if not holds:
                moved.append((number, column, value, pinned_value))
    return moved


def read_table(source):
    return pd.read_csv(source, keep_default_na=False)


def read_pinned(name):
    return read_table(FOLDER / f"{name}.csv")


@pytest.mark.parametrize("name", PINNED)
def test_a_pinned_result_still_holds(name):
    table = read_table(io.StringIO(as_csv(PINNED[name]())))
    assert moved_cells(name, table, read_pinned(name)) == []


ACCURACIES = {
    **{f"zoo-{model}": ["paper 0.0", "refined 0.0", "refined 0.1"] for model in ZOO},
    "chart-series": ["estimate", "truth"],
    "chart-scatter": ["estimate", "truth"],
    "chart-detection": ["auroc"],
}
FAULTS = {
    "always 1": lambda accuracy: 1.0,
    "NaN": lambda accuracy: math.nan,
    "a loss 3% too large": lambda accuracy: 1 - 1.03 * (1 - accuracy),
    "a loss 3% too small": lambda accuracy: 1 - 0.97 * (1 - accuracy),
    "an accuracy 3% too small": lambda accuracy: 0.97 * accuracy,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_accuracy_is_rejected_in_every_row(fault):
    for name, columns in ACCURACIES.items():
        pinned = read_pinned(name)
        for column in columns:
            # Nearer to 0 or 1 than this, 3% is lost in rounding.
            resolved = pinned[pinned[column].between(1e-11, 1 - 1e-11)]
            wrong = resolved.assign(**{column: resolved[column].map(FAULTS[fault])})
            assert len(moved_cells(name, wrong, resolved)) == len(resolved) > 0, (name, column)


@pytest.mark.parametrize(
    ("name", "revision", "total"),
    [("paper", "v1", 717.705), ("as-published", "v1", 730.633), ("refined", "v3", 731.857)],
)
def test_a_method_whose_pins_have_moved_has_a_new_revision(name, revision, total):
    """Change the two together, or a resumed sweep will mix a method's old rows with new ones."""
    pins = pd.concat(read_pinned(f"zoo-{model}") for model in ZOO)
    found = pins[[f"{name} 0.0", f"{name} 0.1"]].to_numpy().sum()
    assert (METHODS[name].revision, found) == (revision, pytest.approx(total, abs=0.01))
