import pytest

from maxk_core.drawing import numerals


def test_numbers_are_written_with_enough_digits():
    assert [numerals.probability(p) for p in (0.92461, 0.9999, 0.99992)] == [
        "0.9246",
        "0.99990",
        "0.99992",
    ]
    assert [numerals.points(x) for x in (0.0206, -2e-5, 0)] == [
        "+2.06 pt",
        "−0.0020 pt",
        "0.00 pt",
    ]
    assert numerals.between(0.12349, 0.12351, 4) == "0.1234 to 0.1236"


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([3008 / 3, 1004, 3016 / 3], ["1002.67", "1004", "1005.33"]),
        ([-0.25, -4.63e-18, 1 / 3], ["−0.25", "0", "0.333"]),
        ([0.1 + 0.2, 0.3], ["0.3", "0.3"]),
        ([12345.6, 3e12], ["12346", "3×10¹²"]),
        ([2e-7, 3e-7], ["2×10⁻⁷", "3×10⁻⁷"]),
    ],
)
def test_labels_carry_the_digits_that_tell_them_apart(values, labels):
    assert numerals.distinct(values) == labels
