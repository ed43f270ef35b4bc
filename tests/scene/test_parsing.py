import pytest

from maxk_core import MaxKError
from maxk_core.parameters import PARAMETERS
from maxk_core.scene import parsing


@pytest.mark.parametrize(
    "text",
    [
        "3 14 5",
        "3,14,5",
        "3, 14, 5,",
        "3, 14,5",
        "3;14; 5",
        "3\r\n14\r\n5\r\n",
        "3\t14\t5",
        "\ufeff3\u00a014\u200b 5",
        "３，１４，５",
        "[3, 14, 5]",
        "(3 14 5)",
        "['3', '14', '5']",
        "tensor([[ 3, 14,\n  5]], device='cuda:0')",
        "torch.tensor([3., 14., 5.], dtype=torch.float32)",
        "array([ 3, 14,  5], dtype=int32)",
        "[np.int64(3), np.int64(14), np.int64(5)]",
    ],
)
def test_lists_as_people_paste_them(text):
    assert parsing.tokens(text, n=64, k=3).tolist() == [3, 14, 5]
    if text != "3, 14,5":
        assert parsing.numbers(text).tolist() == [3, 14, 5]


@pytest.mark.parametrize("text", ["10000", "10,000", "10 000", "10\u202f000", "10'000", "1e4"])
def test_a_count_may_have_thousands_marks(text):
    assert PARAMETERS["steps"].read(text) == 10_000


def test_a_point_that_may_be_a_thousands_mark_is_named():
    with pytest.raises(MaxKError, match="ambiguous"):
        PARAMETERS["steps"].read("10.000")


def test_signs_decimals_and_exponents():
    assert parsing.numbers("−1.5, .25,+2e-1 3.").tolist() == [-1.5, 0.25, 0.2, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5", "'1,5' is ambiguous"),
        ("1,5; 2,5", "ambiguous"),
        ("1,5 2,5", "ambiguous"),
        ("1,5, 2,5", "ambiguous"),
        ("1.234,5 7", "ambiguous"),
        ("1,234.5 7", "ambiguous"),
        ("1,000,000 2", "ambiguous"),
        ("1,000, 2", "ambiguous"),
        ("1,000,2", "ambiguous"),
        ("1,500, 2,5,6", "'1,500' is ambiguous"),
        ("10², 3", "not an ordinary digit"),
        ("1 (3) 2", "negative"),
        ("1,,2", "two commas"),
        ("1 nan", "'nan' is not a finite number"),
        ("1 ... 9", "not a finite number"),
        ("1e999", "between"),
        ("[]", "no numbers"),
        ("1 " * 9000, "limit"),
    ],
)
def test_doubtful_numbers_are_named(text, cause):
    with pytest.raises(MaxKError, match=cause):
        parsing.numbers(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2", "k=3 tokens, not 2"),
        ("1,2", "k=3 tokens, not 2"),
        ("1 2 64", "Token 64 is out of range"),
        ("1 2 -3", "Token -3"),
        ("1 2 3.5", "'3.5' is not a whole number"),
        ("1,5; 2", "'1,5' is ambiguous"),
        ("1 2,5", "'2,5' is ambiguous"),
        ("1,000, 2", "'1,000' is ambiguous"),
        ("1 2 1e30", "whole number"),
    ],
)
def test_doubtful_tokens_are_named(text, cause):
    with pytest.raises(MaxKError, match=cause):
        parsing.tokens(text, n=64, k=3)
