import threading
from concurrent.futures import ThreadPoolExecutor

import loky
import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import maxk_core as mk
from tests.helpers import random_model

BLAS = ThreadpoolController().select(user_api="blas")


def blas_threads():
    return {library["num_threads"] for library in BLAS.info() if "numpy" in library["filepath"]}


def overlapping_estimates():
    """BLAS's threads before, during and after two estimates, of which the first ends first."""
    first_started, second_started, first_ended = (threading.Event() for _ in range(3))
    counts = [blas_threads()]

    def estimate(started, may_end):
        def spy(c, bins):
            counts.append(blas_threads())
            started.set()
            assert may_end.wait(60)
            return np.ones(c.n - c.k + 1)

        mk.estimate(random_model(), method=mk.Estimator("spy", spy))

    with ThreadPoolExecutor(2) as threads:
        first = threads.submit(estimate, first_started, second_started)
        assert first_started.wait(60)
        second = threads.submit(estimate, second_started, first_ended)
        first.result()
        first_ended.set()
        second.result()
        return [*counts, blas_threads()]


@pytest.mark.slow
def test_overlapping_estimates_hold_blas_to_one_thread_and_give_the_others_back():
    # In a process of its own, since the tests themselves limit BLAS.
    with loky.ProcessPoolExecutor(1, env={"OPENBLAS_NUM_THREADS": "2"}) as process:
        before, *during, after = process.submit(overlapping_estimates).result()
    if before != {2}:
        pytest.skip("this NumPy's BLAS has no threads to set")
    assert (during, after) == ([{1}, {1}], {2})


@pytest.mark.slow
def test_training_gives_torch_its_threads_back():
    import torch

    before, seen = torch.get_num_threads(), set()
    torch.set_num_threads(3)
    try:
        mk.train(2, 4, 2, steps=1, on_checkpoint=lambda _: seen.add(torch.get_num_threads()))
        assert (seen, torch.get_num_threads()) == ({1}, 3)
    finally:
        torch.set_num_threads(before)
