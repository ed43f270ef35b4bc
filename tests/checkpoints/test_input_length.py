import numpy as np
import pytest

import maxk_core as mk
from tests.helpers import random_model


@pytest.mark.parametrize(
    ("beside", "k"),
    [
        ({"config": {"seq_len": "3"}}, 3),
        ({"config": {"seq_len": np.float64(3)}}, 3),
        ({"args": {"k": 3}}, 3),
        ({"k": 3}, 3),
        ({"metrics": {"k": 2}}, 5),
    ],
    ids=str,
)
def test_k_is_read_however_a_config_writes_it_and_never_from_metrics(beside, k):
    assert mk.load_model({"model": random_model(k=5).weights, **beside}).k == k
