import io

import pandas as pd
import pytest

from tests.pinned import FOLDER, PINNED, as_csv

# Processors round differently: `refined` and training are in single precision, and ranks can tie.
SINGLE = ("refined", "training", "cost", "scatter", "detect", "blur", "bounds")


@pytest.mark.parametrize("name", PINNED)
def test_a_pinned_result_still_holds(name):
    found, pinned = pd.read_csv(io.StringIO(as_csv(name))), pd.read_csv(FOLDER / f"{name}.csv")
    assert list(found) == list(pinned)
    for column in pinned:
        single = any(word in f"{name} {column}" for word in SINGLE)
        tolerance = {"rtol": 1e-3, "atol": 1e-5} if single else {"rtol": 1e-7, "atol": 1e-9}
        pd.testing.assert_series_equal(
            found[column], pinned[column], check_dtype=False, **tolerance
        )
