import re

import numpy as np
import pytest
from scipy.special import expit

from maxk_core.drawing.scales import Scale


@pytest.mark.parametrize("span", [(-3, 3), (5, 12), (9.1, 9.3), (-90, 30), (0.2, 0.9), (-600, -2)])
def test_log_odds_ticks_read_as_the_probabilities_they_mark(span):
    axis = Scale("log-odds").axis("p", np.array(span))
    assert 2 <= len(axis["tickvals"]) == len(set(axis["ticktext"])) <= 7
    for tick, text in zip(axis["tickvals"], axis["ticktext"], strict=True):
        text = text.replace("≈ 1", "1−1e-14")
        digits = re.sub(r"(×?)10<sup>−(\d+)</sup>", lambda m: f"{'' if m[1] else 1}e-{m[2]}", text)
        tail = float(digits.removeprefix("1−"))
        tail = 1 - tail if tick > 0 and not text.startswith("1−") else tail
        assert tail == pytest.approx(expit(-abs(tick)), rel=0.01)
