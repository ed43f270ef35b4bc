import numpy as np
import pytest

import maxk_core as mk
from maxk_core.charts.input.detection import suspects_of
from tests.helpers import random_model, scene_from


def read(text):
    return suspects_of(scene_from(model=random_model(n=9, k=3), suspects=text))


def test_with_nothing_odd_the_chart_says_what_to_give():
    figure = mk.figure("detect", mk.load_model("hand-built").with_inputs("repeats"))
    assert "Give a suspect token" in figure.layout.annotations[0].text


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3\n8 0 4",
        "\ufeff1,2,3\r\n\r\n8,0,4\r\n",
        "1;2;3\n8\t0\t4",
        '"1 2 3"\n"8 0 4"',
        "[[1, 2, 3], [8, 0, 4]]",
        "[(1, 2, 3), (8, 0, 4)]",
        "[\n [1,\n 2,\n 3],\n [8, 0, 4]\n]",
        "tensor([[1, 2, 3],\n        [8, 0, 4]], device='cuda:0', dtype=torch.int32)",
        str(np.array([[1, 2, 3], [8, 0, 4]])),
        str([list(row) for row in np.array([[1, 2, 3], [8, 0, 4]])]),
        str(list(np.array([[1, 2, 3], [8, 0, 4]]))),
    ],
)
def test_suspects_are_read_as_people_paste_them(text):
    assert read(text) == ((1, 2, 3), (8, 0, 4))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 3\n4 5", "input 2: Wrong length"),
        ("a,b,c\n1,2,3", "input 1: 'a' is not"),
        ("1 2 9", "out of range"),
        ("[[1, 2, 3], ..., [8, 0, 4]]", "input 2: '...' is not"),
    ],
)
def test_a_bad_suspect_is_named(text, message):
    with pytest.raises(mk.MaxKError, match=message):
        read(text)
