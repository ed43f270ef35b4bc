import timeit
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import maxk_core as mk
from maxk_core.algebra import kernels
from maxk_core.algebra.sorting import SHORT, quickest_sort, sort_in_short_rows
from maxk_core.limits import MAX_BINS


@pytest.mark.parametrize("b", [17, 20, 31, 64, 100, MAX_BINS])
def test_short_rows_sort_any_points_and_numpys_quicksort_never_gets_a_long_one(b):
    lengths = []

    class Watched(np.ndarray):
        def sort(self, axis=-1, kind=None):
            lengths.extend([self.shape[axis]] * (kind is None))
            super().sort(axis, kind)

    rng = np.random.default_rng(b)
    x, y = np.sort(rng.normal(size=(2, 1, b)))
    grids = [kernels.all_pairs(f, x, y) for f in (np.add, np.multiply, np.maximum)]
    points = np.vstack([*grids, -grids[0], grids[0].round(), rng.normal(size=b * b)])
    expected = np.sort(points)
    sort_in_short_rows(points.view(Watched))
    assert_array_equal(points, expected)
    assert max(lengths) <= SHORT


def test_the_quicker_sort_wins_the_race(monkeypatch):
    for seconds, winner in ((1, 3), np.ndarray.sort), ((3, 1), sort_in_short_rows):
        monkeypatch.setattr(timeit, "repeat", Mock(side_effect=[[t] for t in seconds]))
        assert quickest_sort.__wrapped__(100) is winner
    assert quickest_sort.__wrapped__(16) is np.ndarray.sort  # with no race


def test_an_estimate_is_the_same_whichever_sort_wins(monkeypatch):
    model, found = mk.load_model("k5").with_noise(0.1), []
    for sort in np.ndarray.sort, sort_in_short_rows:
        monkeypatch.setattr(kernels, "quickest_sort", lambda b, sort=sort: sort)
        found.append(mk.trace(model, 60, 30).value)
    assert found[0] == found[1]
